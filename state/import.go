package state

import (
	"math"
	"time"
)

// UnknownMessage is the LastMessage of a chat whose cursor was imported: whatever its history holds counts as seen.
const UnknownMessage = math.MaxInt32

// Cursors is how far another program has read for this bot.
type Cursors struct {
	Date    int64           `json:"date,omitempty"` // when it last knew of every chat
	UserSeq int64           `json:"userSeq,omitempty"`
	Chats   map[int64]int64 `json:"chats"`
}

// Import takes over cursors that are ahead of ours, and says how many were. On a new file, the chats that it does not
// name start at its date if that is within maxAge, and otherwise now.
func (tx *Tx) Import(from Cursors, now time.Time, maxAge time.Duration) (moved int) {
	meta := tx.Meta()
	fresh := meta.FirstStart == 0
	if fresh {
		meta.FirstStart = now.Unix()
		if age := now.Sub(time.Unix(from.Date, 0)); age > 0 && age <= maxAge {
			meta.FirstStart = from.Date
		}
		meta.LastLook = meta.FirstStart
	}
	for id, seq := range from.Chats {
		chat, known := tx.Chat(id)
		if seq <= chat.Seq {
			continue
		}
		if !known {
			chat = Chat{ID: id, Date: meta.FirstStart}
		}
		if !known && !fresh { // our own start has already given up on what came before it
			chat.Floor = meta.FirstStart
		}
		chat.Seq, chat.LastMessage, chat.Hole = seq, UnknownMessage, Gap{}
		tx.PutChat(chat)
		moved++
	}
	if fresh || moved > 0 {
		meta.UserSeq, meta.Imported = max(meta.UserSeq, from.UserSeq), now.Unix()
		tx.PutMeta(meta)
	}
	return moved
}
