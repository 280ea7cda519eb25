package monitor

import (
	"crypto/sha256"
	"fmt"
	"hash/fnv"
	"io"

	pb "inline-bridge/proto"
	"inline-bridge/state"
)

func textHash(message *pb.Message) uint64 {
	h := fnv.New64a()
	_, _ = io.WriteString(h, message.GetMessage())
	return h.Sum64()
}

// messageKey starts with the id, which the agent may quote, and goes on with what tells two uses of an id apart.
func messageKey(chat, id int64, t state.Taken) string {
	sum := sha256.Sum256(fmt.Append(nil, chat, t.Seq, t.Sender, t.Date, t.Text))
	return fmt.Sprintf("%d-%x", id, sum[:5])
}

// sameMessage tells a message that is shown again from a new one under a freed id, which can even share its second.
func sameMessage(old, shown state.Taken) bool {
	switch {
	case old.Sender != shown.Sender || old.Date != shown.Date:
		return false
	case old.Text != shown.Text:
		return !old.Deleted && shown.Replay // a replay shows the text as edited
	case old.Deleted:
		return old.Replay || shown.Seq <= old.Seq
	}
	return true
}

// overtaken reports that history has already shown a later message under a live one's id. So the live one has been deleted,
// and taking it would cost the later one its marker.
func overtaken(old state.Taken, date int64) bool {
	return old.Replay && old.Seq == 0 && !old.Deleted && date <= old.Date
}

// editLag is how far an edit's update may be dated after the edit, in seconds, both being rounded.
const editLag = 2

// edit gives a request that still waits its new text, and otherwise tells the agent. An anchor's reply counter also comes
// as an edit, and changes nothing.
func (m *Monitor) edit(tx *state.Tx, chat state.Chat, u *pb.Update, replayed bool) {
	message := u.GetEditMessage().GetMessage()
	taken, ok := tx.Taken(chat.ID, message.GetId())
	if !ok || taken.Deleted || taken.Sender != message.GetFromId() || taken.Date != message.GetDate() {
		if (!ok || taken.Deleted) && addsMention(tx, chat, u) {
			m.take(tx, chat, message, u, replayed)
		}
		return
	}
	if taken.Text == textHash(message) {
		return
	}
	taken.Text = textHash(message)
	tx.PutTaken(chat.ID, message.GetId(), taken)

	edited := m.envelope(chat, taken.Sender, message.GetId(), taken.Date)
	m.address(&edited, message)
	m.fill(&edited, message)
	switch {
	case revise(tx, taken, &edited):
	case taken.Unheard && addsMention(tx, chat, u):
		tx.RemoveTaken(chat.ID, message.GetId())
		m.take(tx, chat, message, u, replayed)
	case !taken.Unheard:
		m.note(tx, chat, taken.Sender, message.GetId(), u.GetDate(), "e", "edited their message %d, which now reads %.*q", message.GetId(), noteText, edited.Body)
	}
}

// addsMention reports whether an edit makes a request of a message that has not run.
func addsMention(tx *state.Tx, chat state.Chat, u *pb.Update) bool {
	message := u.GetEditMessage().GetMessage()
	// Only a message that is too recent to have lost its marker can be known not to have run.
	return message.GetMentioned() && chat.User == 0 && message.GetEditDate() >= u.GetDate()-editLag &&
		message.GetId() > chat.LastMessage-state.TakenWindow && message.GetDate() >= max(chat.Floor, tx.Meta().Imported)
}

// heard notes, before the hand-over, that a message without a mention is for the agent, so that no edit runs it again.
func (m *Monitor) heard(in *state.Inbound) error {
	return m.opts.Store.Update(func(tx *state.Tx) {
		if marker, _ := tx.Taken(in.Chat, in.MessageID); marker.Unheard {
			marker.Unheard = false
			tx.PutTaken(in.Chat, in.MessageID, marker)
		}
	})
}

// delete keeps a deleted request from running, and tells the agent if it has run.
func (m *Monitor) delete(tx *state.Tx, chat state.Chat, message int64, u *pb.Update) {
	taken, ok := tx.Taken(chat.ID, message)
	if !ok || taken.Deleted {
		return
	}
	if revise(tx, taken, &state.Inbound{Chat: chat.ID, MessageID: message}) {
		// It may have been a later message, shown at this one's seq. That one is still to be taken at its own.
		tx.RemoveTaken(chat.ID, message)
		return
	}
	taken.Deleted = true
	tx.PutTaken(chat.ID, message, taken)
	if !taken.Unheard {
		m.note(tx, chat, taken.Sender, message, u.GetDate(), "d", "had their message %d deleted", message)
	}
}

// revise changes a request that waits or is parked, and reports whether there was one. One that is left empty goes.
func revise(tx *state.Tx, taken state.Taken, edited *state.Inbound) bool {
	if in, waits := tx.Inbound(edited.Chat, taken.Record); waits {
		if rewrite(&in, edited); empty(&in) {
			tx.WithdrawInbound(&in)
		} else {
			tx.PutInbound(&in)
		}
		return true
	}
	p, parked := tx.Parked(taken.Record)
	if !parked || p.Inbound == nil {
		return false
	}
	if rewrite(p.Inbound, edited); empty(p.Inbound) {
		tx.DropParked(p.ID)
	} else {
		tx.PutParked(p)
	}
	return true
}
