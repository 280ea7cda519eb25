package config

import (
	"math"
	"strconv"
	"strings"
	"time"

	"inline-bridge/internal/config/json5"
)

// Conversation says what wakes the agent, beside a mention, and what it is shown.
type Conversation struct {
	History, DMHistory, ParentHistory int
	Visibility                        Visibility
	SystemPrompt                      string

	ReplyWakes         bool // a reply to the bot needs no mention
	ThreadNeedsMention bool // even where the bot has spoken
	ThreadMode         ThreadMode

	Debounce, VoiceWait time.Duration
	MediaMax            int64 // bytes

	Reactions         Reactions
	ReactionAllowlist People
	AckReaction       string
}

// Visibility says whose messages the agent sees as context.
type Visibility string

// The visibilities.
const (
	SeeAll      Visibility = "all"
	SeeQuoted   Visibility = "allowlist_quote"
	SeeAdmitted Visibility = "allowlist"
)

// ThreadMode says when an answer opens a reply thread.
type ThreadMode string

// The thread modes.
const (
	ThreadOnRequest ThreadMode = "auto"
	ThreadAlways    ThreadMode = "thread"
	ThreadNever     ThreadMode = "main"
)

// ThreadModes lists them.
var ThreadModes = []ThreadMode{ThreadOnRequest, ThreadAlways, ThreadNever}

// Reactions says which reactions the agent hears of.
type Reactions string

// The choices.
const (
	NoReactions     Reactions = "off"
	OwnReactions    Reactions = "own"
	AllReactions    Reactions = "all"
	ListedReactions Reactions = "allowlist"
)

// AllowBots says whether other bots can wake the agent.
type AllowBots string

// The choices. The zero value ignores them.
const (
	AnyBotMessage AllowBots = "true"
	BotMentions   AllowBots = "mentions"
)

const (
	maxHistory = 500
	maxWait    = time.Minute
)

var defaultConversation = Conversation{
	History: 50, DMHistory: 6, ParentHistory: 10, Visibility: SeeQuoted, ThreadMode: ThreadOnRequest,
	VoiceWait: 8 * time.Second, MediaMax: 300 << 20, Reactions: OwnReactions,
}

func conversationKey(name string, read func(*reader, value, *Conversation)) key[Account] {
	return key[Account]{name: name, read: func(r *reader, v value, a *Account) { read(r, v, &a.Conversation) }}
}

var conversationKeys = []key[Account]{
	conversationKey("historyLimit", func(r *reader, v value, c *Conversation) {
		c.History = r.historyLimit(v)
		c.DMHistory = c.History // unless the next key is set
	}),
	conversationKey("dmHistoryLimit", func(r *reader, v value, c *Conversation) { c.DMHistory = r.historyLimit(v) }),
	conversationKey("replyThreadParentHistoryLimit", func(r *reader, v value, c *Conversation) { c.ParentHistory = r.historyLimit(v) }),
	conversationKey("systemPrompt", func(r *reader, v value, c *Conversation) { c.SystemPrompt = r.text(v) }),
	conversationKey("replyToBotWithoutMention", func(r *reader, v value, c *Conversation) { c.ReplyWakes = r.boolean(v) }),
	conversationKey("replyThreadRequireExplicitMention", func(r *reader, v value, c *Conversation) { c.ThreadNeedsMention = r.boolean(v) }),
	conversationKey("replyThreadMode", func(r *reader, v value, c *Conversation) { c.ThreadMode = r.threadMode(v) }),
	conversationKey("debounceMs", func(r *reader, v value, c *Conversation) { c.Debounce = r.wait(v) }),
	conversationKey("voiceTranscriptWaitMs", func(r *reader, v value, c *Conversation) { c.VoiceWait = r.wait(v) }),
	conversationKey("mediaMaxMb", func(r *reader, v value, c *Conversation) { c.MediaMax = r.megabytes(v) }),
	conversationKey("ackReaction", func(r *reader, v value, c *Conversation) { c.AckReaction = r.text(v) }),
	conversationKey("reactionNotifications", func(r *reader, v value, c *Conversation) {
		c.Reactions = oneOf(r, v, OwnReactions, AllReactions, ListedReactions, NoReactions)
	}),
	{name: "reactionAllowlist", access: true, read: func(r *reader, v value, a *Account) { a.Conversation.ReactionAllowlist = r.people(v) }},
	{name: "contextVisibility", access: true, read: func(r *reader, v value, a *Account) {
		a.Conversation.Visibility = oneOf(r, v, SeeAll, SeeQuoted, SeeAdmitted)
	}},
	{name: "allowBots", access: true, read: func(r *reader, v value, a *Account) {
		if choice := oneOf(r, v, AnyBotMessage, BotMentions, "false"); choice != "false" {
			a.Access.AllowBots = choice
		}
	}},
}

// inheritFromOpenClaw reads the settings for all channels, which this channel's own then replace.
// A fault there is OpenClaw's to report, and leaves our defaults.
func (r *reader) inheritFromOpenClaw(c *Conversation) {
	defer func(before Conversation, earlier *Error) {
		if r.err != earlier {
			*c, r.err = before, earlier
		}
	}(*c, r.err)
	if v := r.get(r.root, "messages", "groupChat", "historyLimit"); v.is(json5.Number) {
		c.History = r.historyLimit(v)
	}
	inbound := r.get(r.root, "messages", "inbound")
	for _, v := range []value{r.get(inbound, "debounceMs"), r.get(inbound, "byChannel", "inline")} {
		if v.present() {
			c.Debounce = r.wait(v)
		}
	}
	if v := r.get(r.root, "agents", "defaults", "mediaMaxMb"); v.present() {
		c.MediaMax = r.megabytes(v)
	}
}

func (r *reader) threadMode(v value) ThreadMode { return oneOf(r, v, ThreadModes...) }

func (r *reader) historyLimit(v value) int {
	n := r.wholeNumber(v, 0)
	if n > maxHistory {
		r.warnf(v, "is taken as %d, the most messages that are shown", maxHistory)
	}
	return min(n, maxHistory)
}

func (r *reader) wait(v value) time.Duration {
	wait := r.milliseconds(v, 0)
	if wait > maxWait {
		r.failf(v, "must be at most %d, since a chat's other messages wait as well", maxWait.Milliseconds())
	}
	return wait
}

func (r *reader) megabytes(v value) int64 {
	n, err := strconv.ParseFloat(strings.TrimSpace(r.text(v)), 64)
	if err != nil || !(n > 0) || n > math.MaxInt32 {
		r.failf(v, "must be a number of megabytes above 0")
	}
	return int64(n * (1 << 20))
}
