package config

// Posting says how answers are laid out in the chat.
type Posting struct{}

var postingKeys = []key[Account]{
	{name: "chunkMode"},
	{name: "parseMarkdown"},
}
