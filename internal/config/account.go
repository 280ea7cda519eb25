// Package config reads one account's settings from OpenClaw's file or a small one of our own.
package config

import (
	"slices"
	"time"
)

// Account is everything that one daemon needs, with inheritance and defaults applied.
type Account struct {
	ID      string
	Path    string // the file that was read; empty if there was none
	Enabled bool
	BaseURL string
	Token   Secret // empty if none is set
	Socket  string // where the plugin listens

	Access         Access
	TextChunkLimit int
	CatchUp        CatchUp
	TurnTimeout    time.Duration
}

// CatchUp bounds the search for missed messages.
type CatchUp struct {
	MaxAge     time.Duration
	CheckEvery time.Duration
}

// Policy is the value of dmPolicy or groupPolicy.
type Policy string

// The policies. An unset groupPolicy lets the bot into any group but admits only known people.
const (
	Unset     Policy = ""
	Pairing   Policy = "pairing"
	Allowlist Policy = "allowlist"
	Open      Policy = "open"
	Disabled  Policy = "disabled"
)

// Access says who may reach the agent.
type Access struct {
	DMPolicy       Policy
	GroupPolicy    Policy
	AllowFrom      People
	GroupAllowFrom People
	Owners         People // commands.ownerAllowFrom, when the file is OpenClaw's own
	RequireMention bool
	Groups         map[int64]Group
	AnyGroup       *Group // groups["*"]
}

// Group overrides the account's rules for one chat.
type Group struct {
	RequireMention *bool
	AllowFrom      People
}

// People is a sender list.
type People struct {
	IDs      []int64
	Everyone bool // "*"
	Set      bool // it had entries, even if none of them can match
}

// Names reports whether the list holds this very id, which a wildcard does not.
func (p People) Names(id int64) bool { return slices.Contains(p.IDs, id) }
