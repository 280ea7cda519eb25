package monitor

import (
	"context"
	"fmt"
	"log/slog"
	"maps"

	"inline-bridge/state"
)

// Decide says what becomes of a message as it leaves the inbox, under the rules of that moment. It fills in the sender,
// which for someone new takes a lookup.
func (m *Monitor) Decide(ctx context.Context, in *state.Inbound, s state.Standing) (state.Verdict, error) {
	verdict, hint := m.rules.verdict(in, s)
	if hint != "" {
		m.logRefusal(in, hint)
	}
	if err := m.vouch(in, s); err != nil || verdict.Action == state.Ignore {
		return state.Verdict{}, err
	}
	if !in.Sender.LookedUp {
		var chat state.Chat
		if err := m.opts.Store.View(func(tx *state.Tx) { chat, _ = tx.Chat(in.Chat) }); err != nil {
			return state.Verdict{}, err
		}
		sender, err := m.people.lookUp(ctx, in.Sender.ID, chat)
		if err != nil {
			return state.Verdict{}, fmt.Errorf("look up user %d: %w", in.Sender.ID, err)
		}
		in.Sender = sender
	}
	if in.Sender.Bot {
		return state.Verdict{}, nil
	}
	return verdict, nil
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

func (m *Monitor) logRefusal(in *state.Inbound, hint string) {
	if private(in) || in.Mentioned {
		m.logOnce(fmt.Sprint(in.Chat, in.Sender.ID, hint), slog.LevelInfo, "refused a message", "chat", in.Chat, "sender", in.Sender.ID, "fix", hint)
	}
}

func (m *Monitor) logOnce(key string, level slog.Level, text string, attrs ...any) {
	if said, _ := m.told.ContainsOrAdd(key, struct{}{}); !said {
		m.opts.Log.Log(context.Background(), level, text, attrs...)
	}
}
