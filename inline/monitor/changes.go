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

// edit gives a request that still waits its new text. An anchor's reply counter also comes as an edit, and changes nothing.
func (m *Monitor) edit(tx *state.Tx, chat state.Chat, message *pb.Message) {
	taken, ok := tx.Taken(chat.ID, message.GetId())
	if !ok || taken.Deleted || taken.Sender != message.GetFromId() || taken.Date != message.GetDate() || taken.Text == textHash(message) {
		return
	}
	taken.Text = textHash(message)
	tx.PutTaken(chat.ID, message.GetId(), taken)

	edited := m.translate(chat, message, taken.Seq, taken.Date)
	if edited.Body == "" { // nothing in it is for this bot any more
		withdraw(tx, chat.ID, message.GetId())
		return
	}
	if in, waits := tx.Inbound(chat.ID, taken.Record); waits {
		in.Body, in.Command = edited.Body, edited.Command
		tx.PutInbound(&in)
	} else if p, parked := tx.Parked(taken.Record); parked && p.Inbound != nil {
		p.Inbound.Body, p.Inbound.Command = edited.Body, edited.Command
		tx.PutParked(p)
	}
}

// withdraw keeps a deleted request from running, if it has not yet.
func withdraw(tx *state.Tx, chat, message int64) {
	taken, ok := tx.Taken(chat, message)
	if !ok || taken.Deleted {
		return
	}
	if in, waits := tx.Inbound(chat, taken.Record); waits {
		tx.WithdrawInbound(&in)
		// It may have been a later message, shown at this one's seq. That one is still to be taken at its own.
		tx.RemoveTaken(chat, message)
		return
	}
	if _, parked := tx.Parked(taken.Record); parked {
		tx.DropParked(taken.Record)
	}
	taken.Deleted = true
	tx.PutTaken(chat, message, taken)
}
