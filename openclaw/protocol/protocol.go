// Package protocol is the language of the daemon and the OpenClaw plugin: JSON frames, one on each line.
package protocol

import "encoding/json"

// Version changes when one side could no longer follow the other. New fields, methods and events do not change it.
const Version = 1

// Frame is a request, its answer or an event.
type Frame struct {
	ID     uint64          `json:"id,omitempty"` // a request without one gets no answer
	Method string          `json:"method,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *Error          `json:"error,omitempty"`

	Names    *Names    `json:"names,omitempty"` // at hello, and at a ping when they have changed
	Turn     *Turn     `json:"turn,omitempty"`
	Delivery *Delivery `json:"delivery,omitempty"`
	Tool     *ToolCall `json:"tool,omitempty"`
}

// The daemon's requests, with their parameters and results.
const (
	MethodHello    = "hello"    // Hello; answered after an event for each turn, marker and spooled message
	MethodStatus   = "status"   // nothing → Status; it needs no hello, and is the same in every version
	MethodPing     = "ping"     // Health
	MethodInspect  = "inspect"  // Message → Inspection
	MethodPair     = "pair"     // Sender → Pairing
	MethodUpload   = "upload"   // Upload
	MethodDiscard  = "discard"  // Ref; no Offer follows its upload
	MethodNote     = "note"     // Message, whose Body tells what its sender did
	MethodOffer    = "offer"    // Offer; Turn events follow
	MethodWithdraw = "withdraw" // Ref; the next Turn event tells whether it was in time
	MethodAbort    = "abort"    // Ref; no further event follows
	MethodForget   = "forget"   // Forget
)

// Error is the plugin's answer to a request that it could not serve.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// The codes of an Error.
const (
	CodeVersion = "version"
	CodeAccount = "account"
	CodeBusy    = "busy"
	CodeHeld    = "held" // the gateway runs, but has not started the channel
	CodeFailed  = "failed"
)

// Hello attaches a daemon.
type Hello struct {
	Version int    `json:"version"`
	Account string `json:"account"`
	Health
}

// Health is what a daemon says of itself, for `openclaw channels status`.
type Health struct {
	PID     int    `json:"pid,omitempty"`
	Problem string `json:"problem,omitempty"` // why it has no link to Inline
}

// Status is what the plugin says of itself.
type Status struct {
	Version int     `json:"version"`
	Account string  `json:"account"`
	Held    bool    `json:"held,omitempty"`   // as CodeHeld
	Daemon  *Health `json:"daemon,omitempty"` // the one that is attached

	OpenClaw string `json:"openclaw,omitempty"` // its release
}

// Message is a request to the agent. Ids travel as strings, since they do not fit a JavaScript number.
type Message struct {
	MessageID string `json:"messageId"` // Inline's id, a dash, and whatever makes it unique
	Chat      int64  `json:"chat,string"`
	Parent    int64  `json:"parent,string,omitempty"`
	Direct    bool   `json:"direct,omitempty"`
	InDirect  bool   `json:"inDirect,omitempty"` // Parent is a DM
	Title     string `json:"title,omitempty"`
	Sender    Sender `json:"sender"`
	Body      string `json:"body"`
	Command   string `json:"command,omitempty"`
	ReplyTo   int64  `json:"replyTo,string,omitempty"`
	Date      int64  `json:"date"`
	Mentioned bool   `json:"mentioned,omitempty"`
	Commands  bool   `json:"commands,omitempty"` // the sender may use them

	Context *Context    `json:"context,omitempty"`
	File    *Attachment `json:"file,omitempty"`
}

// Sender is who wrote a Message.
type Sender struct {
	ID       int64  `json:"id,string"`
	Name     string `json:"name,omitempty"`
	Username string `json:"username,omitempty"`
	Bot      bool   `json:"bot,omitempty"`
}

// Inspection is what OpenClaw knows about a Message.
type Inspection struct {
	Session  string   `json:"session"`
	QueueCap int      `json:"queueCap"` // with more waiting in the session, OpenClaw cuts the oldest down to a summary
	Owners   []string `json:"owners"`   // on all channels; Inline's users are bare ids
	Paired   bool     `json:"paired"`
	Command  bool     `json:"command"`
	Named    bool     `json:"named"` // Body matches a name pattern of the session's agent
}

// Pairing is a sender's pending request to be let in.
type Pairing struct {
	Code string `json:"code"` // empty while too many are pending
}

// Offer hands a request over.
type Offer struct {
	ID      string  `json:"id"`
	Message Message `json:"message"`
	Record  string  `json:"record"` // the plugin keeps it for the next daemon
}

// Ref names a turn.
type Ref struct {
	ID string `json:"id"`
}

// Forget removes the markers and spool files that the daemon's own commit has made needless.
type Forget struct {
	Turns      []string `json:"turns,omitempty"`
	Deliveries []string `json:"deliveries,omitempty"`
}

// Turn reports on an offered request.
type Turn struct {
	ID     string `json:"id"`
	State  State  `json:"state"`
	Reason string `json:"reason,omitempty"`
	Error  string `json:"error,omitempty"`

	// These tell a daemon about a turn that began before it attached.
	Session string `json:"session,omitempty"`
	AgeMs   int64  `json:"ageMs,omitempty"` // in this state
	Record  string `json:"record,omitempty"`
}

// State is how far a request has come.
type State string

// The states. From Adopted and Ended on, the plugin holds a marker until it is told to forget.
const (
	Offered  State = "offered"  // OpenClaw has given no sign yet
	Deferred State = "deferred" // it waits behind another turn, in memory only
	Adopted  State = "adopted"  // it runs, and OpenClaw would resume it after a crash
	Ended    State = "ended"    // nothing more comes of it; a command ends without being adopted
	Returned State = "returned" // it has not run, and may be offered again
)

// The reasons of a Turn.
const (
	Cleared     = "cleared"     // Ended: it was a command that cancelled the requests before it
	Withdrawn   = "withdrawn"   // Returned: as the daemon asked
	Unavailable = "unavailable" // Returned: OpenClaw is shutting down
	Rejected    = "rejected"    // Returned: for any other cause
)
