package monitor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"inline-bridge/state"
)

// Decide says what becomes of a message as it leaves the inbox, under the rules of that moment, and gathers what goes with
// it. It fills in the sender, which for someone new takes a lookup. It may be asked about one message many times.
func (m *Monitor) Decide(ctx context.Context, in *state.Inbound, s state.Standing) (v state.Verdict, err error) {
	var chat state.Chat
	var habits state.Habits
	var marker state.Taken
	err = m.opts.Store.View(func(tx *state.Tx) {
		chat, _ = tx.Chat(in.Chat)
		habits = tx.Habits(in.Chat)
		marker, _ = tx.Taken(in.Chat, in.MessageID)
	})
	if err = cmp.Or(err, m.vouch(in, s), m.rememberOwners(s)); err != nil {
		return v, err
	}
	name, _ := splitCommand(in.Command)
	s.Command = s.Command || ownCommands[name] != nil || slices.Contains(forOwners, name)
	if v, err = m.judge(ctx, in, s, chat, habits); err == nil && v.Action == state.Run && marker.Unheard {
		err = m.heard(in)
	}
	if err != nil {
		return state.Verdict{}, err
	}

	switch {
	case in.Press != 0 && v.Action != state.Run:
		m.toast(in.Press, textNotYours)
		return state.Verdict{}, nil
	case in.Press != 0:
		m.toast(in.Press, "")
	}
	switch {
	case ownCommands[name] != nil:
		return m.obey(in, v)
	case slices.Contains(forOwners, name):
		return m.reserve(in, name, s, v)
	case v.Action == state.Note && !m.stillNews(ctx, in):
		return state.Verdict{}, nil
	case v.Action != state.Run || s.Command:
		return v, nil
	case m.overdue(in):
		return v, nil // it is about to be parked
	}
	return m.prepare(ctx, in, s, v, chat, habits)
}

// judge applies the rules on who may speak and what wakes the agent.
func (m *Monitor) judge(ctx context.Context, in *state.Inbound, s state.Standing, chat state.Chat, habits state.Habits) (v state.Verdict, err error) {
	woken := s.Named
	if entry, _ := m.rules.admit(in, s); entry != refused && !woken && !in.Note && !m.rules.wakes(in) {
		if woken, err = m.wakesUnasked(ctx, in, habits); err != nil {
			return v, err
		}
	}
	v, hint := m.rules.verdict(in, s, woken)
	if v.Named = s.Named; hint != "" {
		m.logRefusal(in, hint)
	}
	if v.Action != state.Ignore && !in.Sender.LookedUp {
		sender, err := m.people.lookUp(ctx, in.Sender.ID, chat)
		if err != nil {
			return v, fmt.Errorf("look up user %d: %w", in.Sender.ID, err)
		}
		in.Sender = sender
	}
	if in.Sender.Bot && (v.Action != state.Run || s.Command || !m.rules.hearsBot(in)) {
		return state.Verdict{}, nil
	}
	if v.Action != state.Run || m.rules.AllowBots == "" {
		return v, nil
	}
	v.Commands = v.Commands && !in.Sender.Bot
	switch turns, err := m.countBot(in); {
	case turns == maxBotTurns+1:
		m.opts.Log.Warn("stopped answering other bots in a chat until a person writes there", "chat", in.Chat, "bot", in.Sender.ID)
		return state.Verdict{Notice: "I have stopped answering other bots here until a person writes."}, err
	case turns > maxBotTurns:
		return state.Verdict{}, err
	default:
		return v, err
	}
}

// prepare completes the verdict on a request that is about to be run.
func (m *Monitor) prepare(ctx context.Context, in *state.Inbound, s state.Standing, v state.Verdict, chat state.Chat, habits state.Habits) (_ state.Verdict, err error) {
	if in.Attachment != nil {
		if m.attach(in, &v); v.Action != state.Run {
			return v, nil
		}
	}
	if len(in.Parts) == 0 {
		m.acknowledge(in)
	}
	if err := m.gather(ctx, in); err != nil {
		return v, err
	}
	if v.Thread, err = m.openThread(ctx, in, habits); err == nil && m.opts.Gateway {
		v.Context = m.context(ctx, in, chat, s)
	}
	return v, err
}

// vouch notes whom OpenClaw knows, so that their next backlog is not cut short as a stranger's would be.
func (m *Monitor) vouch(in *state.Inbound, s state.Standing) error {
	news := map[int64]bool{}
	if known := s.Paired || m.rules.owner(in.Sender.ID, s); known || in.Direct {
		news[in.Sender.ID] = known
	}
	for _, owner := range s.Owners {
		news[owner] = true
	}
	err := m.opts.Store.View(func(tx *state.Tx) {
		maps.DeleteFunc(news, func(id int64, known bool) bool { return tx.Vouched(id) == known })
	})
	if err != nil || !m.opts.Gateway || len(news) == 0 {
		return err
	}
	return m.opts.Store.Update(func(tx *state.Tx) {
		for id, known := range news {
			tx.SetVouched(id, known)
		}
	})
}
