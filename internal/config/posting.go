package config

// Posting says how answers are laid out in the chat. The zero value is the default.
type Posting struct {
	PlainText    bool // Markdown is posted as it is written
	AtParagraphs bool // a long answer is cut between paragraphs, even if that leaves a part short
}

var postingKeys = []key[Account]{
	{name: "chunkMode", read: func(r *reader, v value, a *Account) {
		a.Posting.AtParagraphs = oneOf(r, v, "length", "newline") == "newline"
	}},
	{name: "parseMarkdown", read: func(r *reader, v value, a *Account) { a.Posting.PlainText = !r.boolean(v) }},
}
