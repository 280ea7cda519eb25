package protocol

// Context is what the agent may see around a Message. All but SystemPrompt is people's text.
type Context struct {
	SystemPrompt  string `json:"systemPrompt,omitempty"`
	History       []Said `json:"history,omitempty"` // oldest first
	Quote         *Said  `json:"quote,omitempty"`
	Anchor        *Said  `json:"anchor,omitempty"` // the message that the thread hangs from
	ParentHistory []Said `json:"parentHistory,omitempty"`
	Memories      string `json:"memories,omitempty"`
}

// Said is a message shown as context.
type Said struct {
	MessageID int64  `json:"messageId,string"`
	Sender    Sender `json:"sender"`
	Own       bool   `json:"own,omitempty"` // the bot wrote it
	Date      int64  `json:"date"`
	Body      string `json:"body"`
}

// Attachment describes what was uploaded for an Offer.
type Attachment struct {
	Kind string `json:"kind"` // photo, video, document or voice; a voice message's Body is its transcript
	Name string `json:"name,omitempty"`
	MIME string `json:"mime,omitempty"`
	Size int64  `json:"size"`
}

// Upload is a part of the file for the Offer of the same ID. One at offset 0 starts the file afresh.
type Upload struct {
	ID     string `json:"id"`
	Offset int64  `json:"offset"`
	Data   []byte `json:"data"`
}

// Names tells by what people call the agents.
type Names struct {
	Patterns []string `json:"patterns"` // JavaScript's regular expressions, which ignore letter case
}
