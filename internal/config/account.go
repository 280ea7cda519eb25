// Package config reads one account's settings from OpenClaw's file or a small one of our own.
package config

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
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

	Gateway        Gateway
	Access         Access
	Conversation   Conversation
	Posting        Posting
	Actions        Actions
	Supaclaw       *Supaclaw // nil if conversations are not logged
	Agent          Agent
	TextChunkLimit int
	CatchUp        CatchUp
	Metrics        string // where to serve /metrics, /healthz and /readyz; empty for nowhere
	TurnTimeout    time.Duration

	Warnings []string // for the operator; each names its file, line and key

	unusable *Error // why RequireToken refuses, where the file says more than the fields do
}

// DefaultAccount is the account's id when none is named.
const DefaultAccount = "default"

// Defaults gives the settings of the default account when nothing is configured.
func Defaults() *Account { return defaultsFor(DefaultAccount) }

func defaultsFor(id string) *Account {
	return &Account{
		Conversation:   defaultConversation,
		ID:             id,
		Enabled:        true,
		BaseURL:        "https://api.inline.chat",
		Socket:         filepath.Join(OpenClawStateDir(), "inline-bridge", id+".sock"),
		Access:         Access{DMPolicy: Pairing, RequireMention: true},
		TextChunkLimit: 4000,
		CatchUp:        CatchUp{MaxAge: 12 * time.Hour, CheckEvery: time.Minute},
		TurnTimeout:    time.Hour,
	}
}

// RequireToken refuses, with an *Error, an account that cannot connect: it is disabled, or its token is missing or unreadable.
// Load leaves this check to the commands that connect.
func (a *Account) RequireToken() error {
	switch {
	case a.Enabled && a.Token != "":
		return nil
	case a.unusable != nil:
		return a.unusable
	case !a.Enabled:
		return &Error{File: a.Path, Key: "channels.inline.enabled", Problem: disabled}
	}
	key, otherWay := "channels.inline", "or set INLINE_TOKEN"
	if a.ID != DefaultAccount {
		key, otherWay = key+".accounts."+a.ID, "or pass the systemd credential "+credentialName
	}
	return &Error{File: a.Path, Key: key, Problem: "no bot token: set token or tokenFile there, " + otherWay}
}

const (
	disabled       = "the account is turned off: set enabled to true"
	credentialName = "inline-token"
)

var (
	plainAccountID = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)
	oddCharacters  = regexp.MustCompile(`[^a-z0-9_-]+`)
)

// NormalizeAccount spells an account id as OpenClaw does. The result is safe as a file name.
func NormalizeAccount(id string) string {
	id = strings.ToLower(strings.TrimSpace(id))
	if !plainAccountID.MatchString(id) {
		id = strings.Trim(oddCharacters.ReplaceAllString(id, "-"), "-")
		id = id[:min(len(id), 64)]
	}
	switch id {
	case "", "__proto__", "prototype", "constructor": // OpenClaw refuses these as object keys
		return DefaultAccount
	}
	return id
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
	AllowBots      AllowBots
	Approvers      People // if set, the only people who may answer an approval
	AnyGroup       *Group // groups["*"]
}

// Group overrides the account's rules for one chat.
type Group struct {
	RequireMention *bool
	AllowFrom      People

	ThreadMode         ThreadMode
	ThreadNeedsMention *bool
	ParentHistory      *int
	SystemPrompt       string
}

// People is a sender list.
type People struct {
	IDs      []int64
	Everyone bool // "*"
	Set      bool // it had entries, even if none of them can match
}

// Names reports whether the list holds this very id, which a wildcard does not.
func (p People) Names(id int64) bool { return slices.Contains(p.IDs, id) }

// Command spells one of our own commands for an account, as advice quotes it.
func Command(name, account string) string {
	if account != DefaultAccount {
		name += " --account " + account
	}
	return "`inline-bridge " + name + "`"
}
