package monitor

import (
	"context"
	"slices"
	"strings"
	"time"

	"inline-bridge/internal/wait"
	"inline-bridge/state"
)

const (
	transcriptPoll = 100 * time.Millisecond
	maxMerged      = 20
)

// gather waits for what may yet belong to a request: its transcript, or its sender's next words. If that changes the
// stored request, the dispatcher notices and asks again.
func (m *Monitor) gather(ctx context.Context, in *state.Inbound) error {
	switch {
	case m.opts.Preview:
	case in.Attachment != nil && in.Attachment.Kind == voice && in.Body == "":
		return m.awaitTranscript(ctx, in)
	case m.opts.Conversation.Debounce > 0 && mergeable(in):
		if err := wait.For(ctx, min(time.Until(in.Arrived.Add(m.opts.Conversation.Debounce)), m.opts.Conversation.Debounce)); err != nil {
			return err
		}
		return m.opts.Store.Update(func(tx *state.Tx) { m.merge(tx, in.Chat, in.ID) })
	}
	return nil
}

func (m *Monitor) awaitTranscript(ctx context.Context, in *state.Inbound) error {
	for waits := true; waits && time.Since(in.Arrived).Abs() < m.opts.Conversation.VoiceWait; {
		if err := wait.For(ctx, transcriptPoll); err != nil {
			return err
		}
		err := m.opts.Store.View(func(tx *state.Tx) {
			stored, found := tx.Inbound(in.Chat, in.ID)
			waits = found && stored.Body == ""
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func mergeable(in *state.Inbound) bool {
	return in.Command == "" && in.Attachment == nil && in.Press == 0 && !in.Note && !in.Released
}

// merge folds the messages that directly follow a request into it, if the same person sent them in quick succession.
// It runs just before the hand-over, so none of them can be with the agent.
func (m *Monitor) merge(tx *state.Tx, chat int64, id uint64) {
	head, found := tx.Inbound(chat, id)
	if !found {
		return
	}
	debounce, parts, lastDate := m.opts.Conversation.Debounce, partsOf(&head), head.Date
	var merged []state.Inbound
	for next := range tx.Ready(chat, id) {
		// Messages of a backlog arrive together, so their dates have a say too.
		quick := next.Arrived.Sub(head.Arrived) <= debounce && time.Duration(next.Date-lastDate-1)*time.Second <= debounce
		if !quick || len(parts) >= maxMerged || next.Sender.ID != head.Sender.ID || !mergeable(&next) || next.ForOther || next.ReplyTo != 0 {
			break
		}
		parts, merged = append(parts, partsOf(&next)...), append(merged, next)
		head.Arrived, head.Mentioned, lastDate = next.Arrived, head.Mentioned || next.Mentioned, next.Date
	}
	if len(merged) == 0 {
		return
	}
	for _, next := range merged {
		tx.RemoveInbound(&next)
		if marker, ok := tx.Taken(chat, next.MessageID); ok && marker.Record == next.ID {
			marker.Record, marker.Unheard = head.ID, false
			tx.PutTaken(chat, next.MessageID, marker)
		}
	}
	setParts(&head, parts)
	tx.PutInbound(&head)
}

func partsOf(in *state.Inbound) []state.Part {
	if len(in.Parts) > 0 {
		return in.Parts
	}
	return []state.Part{{MessageID: in.MessageID, Body: in.Body}}
}

func setParts(in *state.Inbound, parts []state.Part) {
	in.Parts = slices.DeleteFunc(parts, func(p state.Part) bool { return p.Body == "" })
	bodies := make([]string, len(in.Parts))
	for i, part := range in.Parts {
		bodies[i] = part.Body
	}
	in.Body = strings.Join(bodies, "\n")
}

// rewrite gives a request the new content of one of its messages, which is empty if that was deleted.
func rewrite(in, edited *state.Inbound) {
	if len(in.Parts) == 0 {
		in.Body, in.Command, in.Attachment = edited.Body, edited.Command, edited.Attachment
		in.Mentioned = in.Mentioned || edited.Mentioned
		return
	}
	for i, part := range in.Parts {
		if part.MessageID == edited.MessageID {
			in.Parts[i].Body = edited.Body
		}
	}
	setParts(in, in.Parts)
}
