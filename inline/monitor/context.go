package monitor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"inline-bridge/internal/config"
	"inline-bridge/state"
)

// contextPatience is how long a request waits for its context. It then goes without.
const contextPatience = 10 * time.Second

// context gathers what the agent may see around a request.
func (m *Monitor) context(ctx context.Context, in *state.Inbound, chat state.Chat, s state.Standing) *state.Context {
	ctx, cancel := context.WithTimeout(ctx, contextPatience)
	defer cancel()
	settings, limit := m.opts.Conversation, m.opts.Conversation.History
	if in.Direct {
		limit = settings.DMHistory
	}
	first := in.MessageID
	if in.Press != 0 { // it is about what has been said up to now
		first = state.UnknownMessage
	}

	var c state.Context
	var fetched bool
	var historyErr, originErr, quoteErr error
	c.History, fetched, historyErr = m.history.before(ctx, in.Chat, first, limit)
	if in.Parent != 0 {
		parentLimit := *cmp.Or(groupValue(m.rules, in, func(g config.Group) *int { return g.ParentHistory }), &settings.ParentHistory)
		o, asked, err := m.history.originOf(ctx, in.Chat, parentLimit)
		c.Anchor, c.ParentHistory, originErr, fetched = o.anchor, o.before, err, fetched || asked
	}
	if in.ReplyTo != 0 {
		c.Quote, quoteErr = m.history.message(ctx, in.Chat, in.ReplyTo)
	}
	if err := errors.Join(historyErr, originErr, quoteErr); err != nil {
		m.opts.Log.Warn("a request goes to the agent without some of its context", "chat", in.Chat, "key", in.Key, "error", err)
	}

	visible := func(line state.Line) bool {
		if settings.Visibility == config.SeeAll || line.Own || line.Sender.ID == in.Sender.ID {
			return true
		}
		other := *in
		other.Sender = line.Sender
		entry, _ := m.rules.admit(&other, state.Standing{Owners: s.Owners})
		return entry != refused
	}
	// Names are looked up only in a chat that was cold anyway.
	named := func(line state.Line) state.Line {
		if line.Sender = m.people.known(line.Sender.ID); fetched && !line.Sender.LookedUp {
			if sender, err := m.people.lookUp(ctx, line.Sender.ID, chat); err == nil {
				line.Sender = sender
			}
		}
		return line
	}
	for _, lines := range []*[]state.Line{&c.History, &c.ParentHistory} {
		*lines = slices.DeleteFunc(slices.Clone(*lines), func(line state.Line) bool { return line.Body == "" || !visible(line) })
		for i, line := range *lines {
			(*lines)[i] = named(line)
		}
	}
	for _, pointedAt := range []**state.Line{&c.Quote, &c.Anchor} {
		if line := *pointedAt; line != nil && (settings.Visibility == config.SeeQuoted || visible(*line)) {
			*pointedAt = new(named(*line))
		} else {
			*pointedAt = nil
		}
	}

	if c.SystemPrompt = settings.SystemPrompt; !private(in) {
		c.SystemPrompt = strings.TrimSpace(c.SystemPrompt + "\n\n" + groupValue(m.rules, in, func(g config.Group) string { return g.SystemPrompt }))
	}
	return &c
}
