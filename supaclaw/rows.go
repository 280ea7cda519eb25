package supaclaw

import (
	"context"
	"slices"
	"strconv"
	"time"

	"inline-bridge/internal/clip"
	"inline-bridge/state"
)

// answerWait is how many flush intervals a request's row may wait for its answer's, so that a turn costs one request.
const answerWait = 12

type messageRow struct {
	ID        string         `json:"id"`
	SessionID string         `json:"session_id"`
	Role      string         `json:"role"`
	Content   string         `json:"content"`
	CreatedAt time.Time      `json:"created_at"`
	Metadata  map[string]any `json:"metadata"`
}

// writeRows does the next step of the log, or says how long until that is due.
func (l *Log) writeRows(ctx context.Context, hurry bool) (wait time.Duration, more bool, err error) {
	if wait, err = l.dueIn(); err != nil || wait < 0 || wait > 0 && !hurry {
		return max(wait, 0), false, err
	}
	chores, err := l.next(state.LogLane, l.settings.MaxBatch)
	switch end := slices.IndexFunc(chores, func(c state.Chore) bool { return c.End }); {
	case len(chores) == 0:
		return 0, false, err
	case end == 0:
		err = l.endSession(ctx, chores[0])
	case end > 0:
		chores = chores[:end]
		fallthrough
	default:
		err = l.isolating(ctx, chores, l.writeMessages)
	}
	return 0, err == nil, err
}

// dueIn is negative for an empty log.
func (l *Log) dueIn() (wait time.Duration, err error) {
	wait = -1
	err = l.store.View(func(tx *state.Tx) {
		if tx.CountChores(state.LogLane, l.settings.MaxBatch) == l.settings.MaxBatch {
			wait = 0
			return
		}
		var oldest time.Time
		for chore := range tx.Chores(state.LogLane) {
			if oldest.IsZero() {
				oldest = chore.At
			}
			patience := l.settings.FlushEvery
			if !chore.Answer && !chore.End {
				patience *= answerWait
			}
			// A row from the future means that the clock has been set back.
			if wait = max(patience-time.Since(oldest), 0); time.Until(oldest) > time.Second {
				wait = 0
			}
			if chore.Answer || chore.End {
				return
			}
		}
	})
	return wait, err
}

func (l *Log) writeMessages(ctx context.Context, chores []state.Chore) error {
	err := l.insertMessages(ctx, chores)
	if hasCode(err, foreignKeyViolation) { // supaclaw's own clean-up deletes open sessions too
		l.sessions.Purge()
		for i := range chores {
			chores[i].SessionID = ""
		}
		err = l.insertMessages(ctx, chores)
	}
	if err != nil {
		return err
	}
	return l.store.Update(func(tx *state.Tx) {
		for _, chore := range chores {
			tx.RemoveChore(&chore)
			if l.settings.AutoRemember && !shorterThan(chore.Text, l.settings.MinRemember) {
				chore.Lane, chore.Text = state.MemoryLane, clip.Bytes(chore.Text, memoryBytes)
				tx.AddChore(&chore)
			}
		}
	})
}

func (l *Log) insertMessages(ctx context.Context, chores []state.Chore) error {
	if err := l.findSessions(ctx, chores); err != nil {
		return err
	}
	rows := make([]messageRow, len(chores))
	for i, c := range chores {
		rows[i] = messageRow{
			ID: l.idOf("message", c.Key), SessionID: c.SessionID, Role: role(c.Said), Content: storable(c.Text), CreatedAt: c.At, Metadata: metadataOf(c),
		}
	}
	return l.insert(ctx, "messages", rows)
}

// metadataOf has channel and timestamp as supaclaw's own hook writes them.
func metadataOf(c state.Chore) map[string]any {
	at := c.At
	if c.Date != 0 {
		at = time.Unix(c.Date, 0)
	}
	metadata := map[string]any{"channel": channel, "timestamp": at.UTC().Format(time.RFC3339)}
	for name, id := range map[string]int64{"chatId": c.Chat, "messageId": c.MessageID, "senderId": c.Sender.ID} {
		if id != 0 {
			metadata[name] = strconv.FormatInt(id, 10)
		}
	}
	for name, text := range map[string]string{"senderName": c.Sender.Name, "senderUsername": c.Sender.Username} {
		if text != "" {
			metadata[name] = storable(text)
		}
	}
	return metadata
}
