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

	Note       bool        `json:"note,omitempty"`  // Body tells of an edit, a deletion or a reaction
	Press      int64       `json:"press,omitempty"` // the interaction's id, if Body is the value of a button on MessageID
	Attachment *Attachment `json:"attachment,omitempty"`
	Parts      []Part      `json:"parts,omitempty"` // if Body joins several quick messages
	Arrived    time.Time   `json:"arrived,omitzero"`

	MaybeNamed  bool `json:"maybeNamed,omitempty"`  // it matches the name pattern of some agent
	InOwnThread bool `json:"inOwnThread,omitempty"` // the bot had lately spoken in this thread
	ForOther    bool `json:"forOther,omitempty"`    // it opens by mentioning someone else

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

// Attachment describes a file that came with a message.
type Attachment struct {
	Kind string `json:"kind"` // photo, video, document or voice
	Name string `json:"name,omitempty"`
	MIME string `json:"mime,omitempty"`
	Size int64  `json:"size,omitempty"`
	URL  string `json:"url,omitempty"` // signed, and so a secret
}

// Part is one message of a merged Inbound.
type Part struct {
	MessageID int64  `json:"messageId"`
	Body      string `json:"body"`
}

// Person is an Inline account.
type Person struct {
	ID       int64  `json:"id"`
	Name     string `json:"name,omitempty"`
	Username string `json:"username,omitempty"`
	Bot      bool   `json:"bot,omitempty"`
	LookedUp bool   `json:"lookedUp,omitempty"` // false while only the id is known
}

// Parked is work that could not be done and waits for the operator. One of Inbound, Outbound, Chore and Gap is set.
type Parked struct {
	ID       uint64     `json:"id"` // set by Park; a request keeps the ID that it had in the inbox
	Reason   string     `json:"reason"`
	At       time.Time  `json:"at"`
	Inbound  *Inbound   `json:"inbound,omitempty"`
	Outbound []Outbound `json:"outbound,omitempty"` // the parts that were not posted
	Chore    *Chore     `json:"chore,omitempty"`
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
