package state

import "time"

// Dates of type int64 are Unix seconds on Inline's clock. Values of type time.Time are on ours.

// Inbound is a message that waits for the agent.
type Inbound struct {
	ID        uint64 `json:"id"`  // its place in the queue, set by AddInbound
	Key       string `json:"key"` // "<message id>-<suffix>": unique even when Inline reuses the id
	Chat      int64  `json:"chat"`
	Parent    int64  `json:"parent,omitempty"` // of a reply thread, the outermost chat, whose rules it takes
	Direct    bool   `json:"direct,omitempty"`
	InDirect  bool   `json:"inDirect,omitempty"` // Parent is a DM
	Title     string `json:"title,omitempty"`
	Seq       int64  `json:"seq,omitempty"`
	MessageID int64  `json:"messageId"`
	ReplyTo   int64  `json:"replyTo,omitempty"`
	Date      int64  `json:"date"`
	Sender    Person `json:"sender"`
	Body      string `json:"body"`
	Command   string `json:"command,omitempty"` // Body without our name, when that starts with a slash
	Mentioned bool   `json:"mentioned,omitempty"`
	Undecided bool   `json:"undecided,omitempty"` // nothing is known yet that lets the sender in
	Rules     uint64 `json:"rules,omitempty"`     // set when the access rules have changed while it waited
	Released  bool   `json:"released,omitempty"`  // the operator wants it run, however old
}

// Address is where answers to the message go.
func (in *Inbound) Address() Address {
	if in.Direct {
		return Address{User: in.Sender.ID}
	}
	return Address{Chat: in.Chat}
}

// Person is an Inline account.
type Person struct {
	ID       int64  `json:"id"`
	Name     string `json:"name,omitempty"`
	Username string `json:"username,omitempty"`
	Bot      bool   `json:"bot,omitempty"`
	LookedUp bool   `json:"lookedUp,omitempty"` // false while only the id is known
}

// Reply is something to post, as the agent or the bridge wrote it, before it is split into Outbound parts.
type Reply struct {
	Key     string // the same key is posted once, however often it is offered
	To      string // a target, as ParseTarget reads it
	Text    string
	ReplyTo int64
	Silent  bool
	Notice  bool // the bridge's own words, whose failure draws no further notice
}

// Outbound is one message to post: the whole of a short Reply, or a part of a long one.
type Outbound struct {
	ID       uint64    `json:"id"` // its place in the queue, set by AddOutbound
	Key      string    `json:"key"`
	Part     int       `json:"part,omitempty"` // from 0
	Parts    int       `json:"parts"`
	To       Address   `json:"to"`
	Text     string    `json:"text"`
	RandomID int64     `json:"randomId"`
	ReplyTo  int64     `json:"replyTo,omitempty"`
	Silent   bool      `json:"silent,omitempty"`
	Notice   bool      `json:"notice,omitempty"`
	Queued   time.Time `json:"queued"`
}

// Parked is work that could not be done and waits for the operator. One of Inbound, Outbound and Gap is set.
type Parked struct {
	ID       uint64     `json:"id"` // set by Park; a request keeps the ID that it had in the inbox
	Reason   string     `json:"reason"`
	At       time.Time  `json:"at"`
	Inbound  *Inbound   `json:"inbound,omitempty"`
	Outbound []Outbound `json:"outbound,omitempty"` // the parts that were not posted
	Gap      *Gap       `json:"gap,omitempty"`
}

// Gap is a run of seqs that Inline no longer has.
type Gap struct {
	Chat   int64 `json:"chat"`
	From   int64 `json:"from"`
	To     int64 `json:"to"`
	After  int64 `json:"after,omitempty"`  // the date of the last update before it
	Pruned bool  `json:"pruned,omitempty"` // the server said so, rather than just leaving the seqs out
}

// Verdict is what the access rules say of an Inbound at the moment of dispatch.
type Verdict struct {
	Action   Action
	Commands bool // the sender may use slash commands
}

// Action is what to do with an Inbound.
type Action int

// The actions.
const (
	Ignore        Action = iota // drop it without a word
	Run                         // hand it to the agent
	Pair                        // drop it, and give the sender a pairing code
	RefuseCommand               // drop it, and say that the sender may not use commands
)

// Standing is what only the agent's side knows about an Inbound. It is zero for the echo agent.
type Standing struct {
	Owners    []int64 // OpenClaw's owners who are Inline users
	HasOwners bool    // OpenClaw has an owner list, on whichever channel
	Paired    bool    // the sender is approved in OpenClaw's pairing store
	Command   bool    // Inbound.Command is one that OpenClaw knows
	CanPair   bool    // there is a pairing store
}
