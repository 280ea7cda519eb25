package config

// Agent says what OpenClaw is asked for, beside answers.
type Agent struct{}

var agentKeys = []key[Account]{
	{name: "blockStreaming"},
	{name: "blockStreamingCoalesce"},
	{name: "commands"},
	{name: "defaultTo"},
	{name: "draftChunk"},
	{name: "execApprovals", access: true},
	{name: "streaming"},
	{name: "streamMode"},
	{name: "streamViaEditMessage"},
}
