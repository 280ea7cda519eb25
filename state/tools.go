package state

import (
	"encoding/json"
	"io"
)

// ToolCall is the agent's use of one of its tools in Inline. Only Params comes from the model.
type ToolCall struct {
	Tool   string          // "message", or the name of a tool of ours
	Action string          // of the message tool
	Params json.RawMessage // as OpenClaw passes them
	Key    string          // unique to the call, and the same if it is made again

	Sender int64   // whose turn it is; 0 for one that no person in Inline began
	Owner  bool    // OpenClaw gives the turn an owner's rights
	Chat   Address // where the turn takes place; zero if not in Inline
}

// ToolResult is what the model gets back.
type ToolResult struct {
	Value any // as JSON
	// File, if set, goes to OpenClaw's media store, and its path into the result. The caller closes it.
	File     io.ReadCloser
	FileName string
	FileMIME string
}
