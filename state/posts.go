package state

import (
	"encoding/json"
	"time"
)

// AgentKey goes before the name by which the agent knows a message of its own, to make the key of its Reply.
const AgentKey = "agent/"

// Reply is something to post, as the agent or the bridge wrote it, before it is split into Outbound parts.
type Reply struct {
	Key     string // the same key is posted once, however often it is offered
	To      string // a target, as ParseTarget reads it
	Text    string
	ReplyTo int64
	Quotes  string // instead of ReplyTo, the key of an earlier reply in the same chat
	Silent  bool
	File    *Upload    // Text is then its caption
	Buttons [][]Button // in rows; they go under the last part
	Nudge   bool       // it asks for attention, and needs no text
	Notice  bool       // the bridge's own words, whose failure draws no further notice

	Forwards []Forward  // instead of all that, messages to copy
	Parts    []Outbound // if set, what it was split into ahead of the transaction

	Agent     bool // the agent wrote it: its internal blocks are left out, and it finishes the chat's draft
	EndsDraft bool // the turn is over, so a draft that no answer has finished is removed; it needs no text and no key
}

// Forward names a message to copy. Inline reuses ids, so its author and date belong to the name.
type Forward struct {
	From      Address `json:"from"`
	MessageID int64   `json:"messageId"`
	Author    int64   `json:"author"`
	Date      int64   `json:"date"`

	Tried bool   `json:"tried,omitempty"` // and the outcome is unknown
	Head  int64  `json:"head,omitempty"`  // the last seq that the receiving chat had before that try
	Text  uint32 `json:"text,omitempty"`  // a hash of what it copied
}

// MenuEntry is a command in the bot's menu.
type MenuEntry struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// Upload is a file that waits in the outbox's own folder.
type Upload struct {
	Stash      string `json:"stash"` // its name there
	Name       string `json:"name,omitempty"`
	MIME       string `json:"mime,omitempty"`
	AsDocument bool   `json:"asDocument,omitempty"`
	AsVoice    bool   `json:"asVoice,omitempty"`

	// Set once Inline has the file.
	Kind string `json:"kind,omitempty"`
	ID   int64  `json:"id,omitempty"`
}

// Button has a label and one of the other fields.
type Button struct {
	Label string `json:"label"`
	Value string `json:"value,omitempty"` // comes back as the presser's message; a slash command is run as one
	URL   string `json:"url,omitempty"`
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
	Quotes   string    `json:"quotes,omitempty"`
	Silent   bool      `json:"silent,omitempty"`
	Nudge    bool      `json:"nudge,omitempty"`
	Notice   bool      `json:"notice,omitempty"`
	Queued   time.Time `json:"queued"`

	Whole  string `json:"whole,omitempty"` // on a reply's last part, all its text, for the conversation log
	Posted int64  `json:"-"`               // the id that Inline has just given it

	Entities json.RawMessage `json:"entities,omitempty"`
	File     *Upload         `json:"file,omitempty"`
	Forward  *Forward        `json:"forward,omitempty"`
	Buttons  [][]Button      `json:"buttons,omitempty"`
	Draft    *Draft          `json:"draft,omitempty"` // the draft that it replaces, or removes if it is Empty
}

// Empty reports that there is nothing to post.
func (out *Outbound) Empty() bool {
	return out.Text == "" && out.File == nil && out.Forward == nil && !out.Nudge
}
