package protocol

import "encoding/json"

// MethodResult answers a ToolCall with a ToolResult.
const MethodResult = "result"

// ToolCall is the agent's use of a tool. Only Params comes from the model; OpenClaw vouches for the rest.
type ToolCall struct {
	ID     string          `json:"id"`
	Tool   string          `json:"tool"`
	Action string          `json:"action,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
	Key    string          `json:"key,omitempty"` // the same if the call is made again

	Sender int64  `json:"sender,string,omitempty"`
	Owner  bool   `json:"owner,omitempty"`
	Chat   string `json:"chat,omitempty"` // where the turn takes place, if in Inline
}

// ToolResult has a Value or an Error. A File was uploaded before it, under the call's ID.
type ToolResult struct {
	ID    string      `json:"id"`
	Value any         `json:"value,omitempty"`
	Error string      `json:"error,omitempty"`
	File  *Attachment `json:"file,omitempty"`
}
