package monitor

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"inline-bridge/internal/config"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const followCommand = "follow"

// Command is one that the bridge adds to OpenClaw's.
type Command struct{ Name, Description string }

// Commands lists them, for the bot's menu.
var Commands = []Command{
	{followCommand, "Answer here without being mentioned"},
	{"unfollow", "Answer here only when mentioned"},
	{"threadreply", "Choose when answers open a thread"},
	{"stats", "Show this session's usage and cost (owners)"},
	{"crons", "List scheduled jobs, or run one (owners)"},
	{bridgeCommand, "Show the bridge's status (owners)"},
}

// ownCommands change a chat's habits, and say what they now are.
var ownCommands = map[string]func(m *Monitor, in *state.Inbound, argument string, h *state.Habits) string{
	followCommand: func(_ *Monitor, _ *state.Inbound, _ string, h *state.Habits) string {
		h.Follow = new(true)
		return "I am following this chat, so there is no need to mention me. /unfollow ends that."
	},
	"unfollow": func(m *Monitor, in *state.Inbound, _ string, h *state.Habits) string {
		if h.Follow = new(false); !m.rules.needsMention(in) {
			return "I am set up to answer here without a mention, which only the person who runs this bot can change."
		}
		return "I will answer here only when I am mentioned. /follow undoes that."
	},
	"threadreply": (*Monitor).setThreadMode,
}

var threadModeTexts = map[config.ThreadMode]string{
	config.ThreadOnRequest: "I answer in the chat, and in a thread when asked to.",
	config.ThreadAlways:    "I answer each request in a thread of its own.",
	config.ThreadNever:     "I always answer in the chat.",
}

func (m *Monitor) setThreadMode(in *state.Inbound, argument string, h *state.Habits) string {
	switch mode := config.ThreadMode(strings.ToLower(argument)); {
	case in.Parent != 0:
		return "This is a thread already. Use /threadreply in the chat that it belongs to."
	case mode == "default":
		h.ThreadMode = ""
	case slices.Contains(config.ThreadModes, mode):
		h.ThreadMode = string(mode)
	default:
		return threadModeTexts[m.threadMode(in, *h)] + " Change that with /threadreply and one of auto, thread, main or default."
	}
	return threadModeTexts[m.threadMode(in, *h)]
}

func splitCommand(command string) (name, argument string) {
	word, _, _ := strings.Cut(firstWord(command), ":") // OpenClaw reads "/name: argument" too
	return strings.ToLower(strings.TrimPrefix(word, "/")), strings.TrimSpace(strings.TrimPrefix(command[len(word):], ":"))
}

// obey runs one of our own commands if the verdict allows it. Doing it twice changes nothing more.
func (m *Monitor) obey(in *state.Inbound, v state.Verdict) (state.Verdict, error) {
	name, argument := splitCommand(in.Command)
	err := m.opts.Store.Update(func(tx *state.Tx) {
		tx.ChangeHabits(in.Chat, func(h *state.Habits) {
			h.FollowAsked = h.FollowAsked && name != followCommand
			switch {
			case v.Action != state.Run:
			case in.Direct:
				v = state.Verdict{Action: state.Handled, Notice: "That is for groups. Here I answer every message."}
			default:
				v = state.Verdict{Action: state.Handled, Notice: ownCommands[name](m, in, argument, h)}
			}
		})
	})
	return v, err
}

func (m *Monitor) threadMode(in *state.Inbound, h state.Habits) config.ThreadMode {
	return cmp.Or(config.ThreadMode(h.ThreadMode), groupValue(m.rules, in, func(g config.Group) config.ThreadMode { return g.ThreadMode }), m.opts.Conversation.ThreadMode)
}

var (
	asksForThread  = regexp.MustCompile(`(?i)\b((reply|answer|respond|continue|move (this|it)|take (this|it))\b[^.?!\n]{0,30}\b(in|into|to) (an? )?(new |separate |reply )?thread\b|(start|open|create|make|use) an? (new |separate |reply )?thread\b([.,!?:]|$| for| on| about| and| please))`)
	refusesThreads = regexp.MustCompile(`(?i)\b(don['’]?t|do not|never|not|no need to|without)\b[^.,;?!\n]{0,30}\bthread`)
)

func wantsThread(text string) bool {
	return strings.Contains(strings.ToLower(text), "thread") && asksForThread.MatchString(text) && !refusesThreads.MatchString(text)
}

// openThread returns the reply thread in which the request is to be answered, or 0 for its own chat.
func (m *Monitor) openThread(ctx context.Context, in *state.Inbound, h state.Habits) (int64, error) {
	if m.opts.Preview || in.Direct || in.Parent != 0 || in.Press != 0 {
		return 0, nil
	}
	if mode := m.threadMode(in, h); mode == config.ThreadNever ||
		mode == config.ThreadOnRequest && !wantsThread(in.Body) {
		return 0, nil
	}
	// Inline returns the thread that the message already has, so this is safe to repeat.
	result, err := m.opts.Server.Call(ctx, &pb.CreateSubthreadInput{ParentChatId: in.Chat, ParentMessageId: &in.MessageID})
	if err != nil && ctx.Err() != nil {
		return 0, fmt.Errorf("open a thread: %w", err)
	} else if err != nil {
		m.opts.Log.Warn("could not open a thread, so the answer goes to the chat", "chat", in.Chat, "error", err)
	}
	return result.GetCreateSubthread().GetChat().GetId(), nil
}
