package state

import (
	"context"
	"io"
)

// Verdict is what the access rules say of an Inbound at the moment of dispatch, and all that goes to the agent with it.
type Verdict struct {
	Action   Action
	Commands bool // the sender may use slash commands
	Named    bool // the text calls the agent by name, which counts as a mention
	// Notice is posted in the chat, once, no later than the commit that takes the message out of the inbox.
	Notice string

	// The rest is set only for Run.
	Thread  int64 // a reply thread that was opened on the message; the turn and its answers belong there
	Context *Context
	File    *File
}

// Action is what to do with an Inbound.
type Action int

// The actions.
const (
	Ignore        Action = iota // drop it
	Run                         // hand it to the agent
	Pair                        // drop it, and give the sender a pairing code
	RefuseCommand               // drop it, and say that the sender may not use commands
	Note                        // tell the agent of it in the background, without a turn
	Handled                     // the bridge has done what it asks; drop it
)

// Context is what the agent may see around a message. All but SystemPrompt is people's text.
type Context struct {
	SystemPrompt  string
	History       []Line // oldest first, up to the message
	Quote         *Line  // the message that it replies to
	Anchor        *Line  // in a reply thread, the message that it hangs from
	ParentHistory []Line // and those before that
	Memories      string // recalled, in supaclaw's format
}

// Line is a message shown as context.
type Line struct {
	MessageID int64
	Sender    Person
	Own       bool // the bot wrote it
	Date      int64
	Body      string // Markdown
}

// File is a message's attachment, which is fetched when it is opened.
type File struct {
	Attachment
	// Open waits out an outage of Inline. The reader fails rather than end early or exceed the size limit.
	Open func(ctx context.Context) (io.ReadCloser, error)
}

// Standing is what only the agent's side knows about an Inbound. It is zero for the echo agent.
type Standing struct {
	Owners    []int64 // OpenClaw's owners who are Inline users
	HasOwners bool    // OpenClaw has an owner list, on whichever channel
	Paired    bool    // the sender is approved in OpenClaw's pairing store
	Command   bool    // Inbound.Command is one that OpenClaw knows
	Named     bool    // Inbound.Body matches a name pattern of the chat's agent; asked only if Inbound.MaybeNamed
	CanPair   bool    // there is a pairing store
}
