package protocol

// Delivery is a message from OpenClaw. It stays in the spool until the daemon says to forget its name.
type Delivery struct {
	Name    string `json:"name"`
	Key     string `json:"key"` // the same each time that OpenClaw sends this message
	To      string `json:"to"`
	Text    string `json:"text,omitempty"`
	ReplyTo string `json:"replyTo,omitempty"`
	Silent  bool   `json:"silent,omitempty"`
	Failure bool   `json:"failure,omitempty"` // it stands for an error, whose text is withheld
}
