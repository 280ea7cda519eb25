package monitor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"inline-bridge/internal/config"
	"inline-bridge/state"
)

const (
	noteLife    = time.Hour
	noteText    = 500 // characters of an edited message
	maxWaiting  = 200 // records in a chat's inbox, beyond which notes are left out
	reactionKey = "r"
)

// note queues news for the agent that starts no turn. People's text in it is quoted, so that it cannot pose as more news.
func (m *Monitor) note(tx *state.Tx, chat state.Chat, sender, message, date int64, kind, format string, args ...any) {
	in := m.envelope(chat, sender, message, date)
	in.Note, in.Body, in.Key = true, fmt.Sprintf(format, args...), fmt.Sprintf("%d-%s%d", message, kind, tx.LastID())
	if m.opts.Gateway && sender != m.bot() && !in.Sender.Bot && m.screen(tx, &in) && !tx.WaitingAtLeast(chat.ID, maxWaiting) {
		tx.AddInbound(&in)
	}
}

func (m *Monitor) reaction(tx *state.Tx, chat state.Chat, message, sender int64, verb, emoji string) {
	switch settings := m.opts.Conversation; settings.Reactions {
	case config.NoReactions:
		return
	case config.ListedReactions:
		if !settings.ReactionAllowlist.Everyone && !settings.ReactionAllowlist.Names(sender) {
			return
		}
	case config.OwnReactions:
		if line, known := m.history.cached(chat.ID, message); known && !line.Own {
			return
		}
	}
	m.note(tx, chat, sender, message, m.opts.Store.ServerNow().Unix(), reactionKey, "%s the reaction %.32q on message %d", verb, emoji, message)
}

// stillNews drops a note that has grown stale, or that turns out to be about a reaction to someone else's message.
func (m *Monitor) stillNews(ctx context.Context, in *state.Inbound) bool {
	if m.opts.Store.ServerNow().Sub(time.Unix(in.Date, 0)) > noteLife {
		return false
	}
	if m.opts.Conversation.Reactions != config.OwnReactions || !strings.HasPrefix(in.Key, fmt.Sprintf("%d-%s", in.MessageID, reactionKey)) {
		return true
	}
	line, known := m.history.cached(in.Chat, in.MessageID)
	if known {
		return line.Own
	}
	ctx, cancel := context.WithTimeout(ctx, contextPatience)
	defer cancel()
	found, _ := m.history.message(ctx, in.Chat, in.MessageID) // a note is not worth a retry
	return found != nil && found.Own
}
