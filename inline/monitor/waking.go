package monitor

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"inline-bridge/internal/config"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const (
	threadMemory = 24 * 60 * 60 // seconds for which a thread needs no mention after the bot has spoken in it
	spokeGrain   = 10 * 60      // so that most posts cost no commit
	maxBotTurns  = 20
)

var anyText = regexp.MustCompile("")

// SetNames takes the patterns, in JavaScript's syntax, by which people call the agents.
func (m *Monitor) SetNames(patterns []string) {
	m.compileNames(patterns)
	_ = m.opts.Store.Update(func(tx *state.Tx) { // the store reports its own failure
		if !slices.Equal(tx.NamePatterns(), patterns) {
			tx.PutNamePatterns(patterns)
		}
	})
}

// compileNames makes only a sieve: OpenClaw has the last word, and is asked about everything if Go cannot read a pattern.
func (m *Monitor) compileNames(patterns []string) {
	var names *regexp.Regexp
	if len(patterns) > 0 && m.opts.Gateway {
		names, _ = regexp.Compile("(?i)(?:" + strings.Join(patterns, ")|(?:") + ")")
		names = cmp.Or(names, anyText)
	}
	m.names.Store(names)
}

// mayWake is asked as a message comes in, and errs on the side of keeping it. wakes decides.
func (m *Monitor) mayWake(in *state.Inbound, message *pb.Message, habitsOf func(chat int64) state.Habits) bool {
	if m.rules.wakes(in) {
		return true
	}
	names := m.names.Load()
	in.MaybeNamed = names != nil && names.MatchString(message.GetMessage())
	if name, _ := splitCommand(in.Command); in.MaybeNamed || in.Command != "" && m.opts.Gateway || ownCommands[name] != nil || name == bridgeCommand {
		return true
	}
	if in.ForOther {
		return false
	}
	habits := habitsOf(in.Chat)
	in.InOwnThread = habits.Spoke != 0 && in.Date-habits.Spoke < threadMemory+spokeGrain &&
		!*cmp.Or(groupValue(m.rules, in, func(g config.Group) *bool { return g.ThreadNeedsMention }), &m.opts.Conversation.ThreadNeedsMention)
	if in.InOwnThread || habits.FollowAsked || habits.Follow != nil && *habits.Follow {
		return true
	}
	if !m.opts.Conversation.ReplyWakes || in.ReplyTo == 0 {
		return false
	}
	quoted, known := m.history.cached(in.Chat, in.ReplyTo)
	return !known || quoted.Own
}

// wakesUnasked reports whether a group message that does not mention the bot is for it all the same.
func (m *Monitor) wakesUnasked(ctx context.Context, in *state.Inbound, habits state.Habits) (bool, error) {
	switch {
	case in.ForOther, habits.Follow != nil && !*habits.Follow:
		return false, nil
	case habits.Follow != nil, in.InOwnThread:
		return true, nil
	case !m.opts.Conversation.ReplyWakes || in.ReplyTo == 0:
		return false, nil
	}
	quoted, err := m.history.message(ctx, in.Chat, in.ReplyTo)
	return quoted != nil && quoted.Own, err
}

// spoke takes note of one of the bot's own posts.
func (m *Monitor) spoke(tx *state.Tx, chat state.Chat, u *pb.Update, replayed bool) {
	if replayed {
		m.parkAnswered(tx, chat.ID, u)
	}
	if chat.Parent != 0 {
		tx.ChangeHabits(chat.ID, func(h *state.Habits) {
			if u.GetDate() > h.Spoke+spokeGrain {
				h.Spoke = u.GetDate()
			}
		})
	}
}

// personWrote ends a run of exchanges with other bots. Threads count with their parent, or each new one would start afresh.
func (m *Monitor) personWrote(tx *state.Tx, in *state.Inbound) {
	if m.rules.AllowBots != "" && in.Sender.LookedUp && !in.Sender.Bot {
		tx.ChangeHabits(ruledBy(in), func(h *state.Habits) { h.BotTurns = 0 })
	}
}

// countBot counts a request once, however often it is decided. It goes by turns and not by time, so a slow loop ends too.
func (m *Monitor) countBot(in *state.Inbound) (turns int, err error) {
	if turns, counted := m.counted.Get(in.ID); counted {
		return turns, nil
	}
	err = m.opts.Store.Update(func(tx *state.Tx) {
		if !in.Sender.Bot {
			m.personWrote(tx, in)
			return
		}
		tx.ChangeHabits(ruledBy(in), func(h *state.Habits) {
			if h.LastBot != in.ID && h.BotTurns <= maxBotTurns+1 {
				h.LastBot, h.BotTurns = in.ID, h.BotTurns+1
			}
			turns = h.BotTurns
		})
	})
	if err == nil {
		m.counted.Add(in.ID, turns)
	}
	return turns, err
}
