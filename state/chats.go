package state

import "iter"

// Chat is a chat's cursor, and what the bridge has learnt about the chat.
type Chat struct {
	ID       int64  `json:"id"`
	User     int64  `json:"user,omitempty"` // in a DM, the other person
	Space    int64  `json:"space,omitempty"`
	Parent   int64  `json:"parent,omitempty"`   // of a thread, the outermost chat
	InDirect bool   `json:"inDirect,omitempty"` // Parent is a DM
	Title    string `json:"title,omitempty"`

	Described bool  `json:"described,omitempty"` // false until the fields above and Floor have been looked up for the latest join
	Floor     int64 `json:"floor,omitempty"`     // messages older than this date are not answered
	Unseen    int64 `json:"unseen,omitempty"`    // a date at which the chat was not among the bot's: the floor if Inline tells no join time
	Lost      int64 `json:"lost,omitempty"`      // the date at which the bot was found to have no access

	Seq         int64  `json:"seq"`                   // the cursor: every update up to here is dealt with
	Date        int64  `json:"date,omitempty"`        // the latest of those updates' dates
	LastMessage int64  `json:"lastMessage,omitempty"` // the newest message's id
	LastMark    uint64 `json:"lastMark,omitempty"`    // and its fingerprint, which shows news in a list of chats

	// HeldFrom keeps inbox records from this ID on away from the agent until a catch-up reaches the head. A replay shows
	// today's message at the seq of a deleted one with the same id, and only the rest of the backlog puts that right.
	HeldFrom uint64 `json:"heldFrom,omitempty"`
	Hole     Gap    `json:"hole,omitzero"` // seqs that were passed and have yet to be made good from history
}

// Address is where answers in the chat go.
func (c Chat) Address() Address {
	if c.User != 0 {
		return Address{User: c.User}
	}
	return Address{Chat: c.ID}
}

// Chat reads one chat's record.
func (tx *Tx) Chat(id int64) (Chat, bool) { return get[Chat](tx, chatBucket, key(id)) }

// Chats yields every chat's record.
func (tx *Tx) Chats() iter.Seq[Chat] { return records[Chat](tx, chatBucket, nil, nil) }

// PutChat stores a chat's record, and so moves its cursor.
func (tx *Tx) PutChat(c Chat) {
	old, _ := tx.Chat(c.ID)
	if old.User != c.User && c.User != 0 {
		tx.put(directBucket, key(c.User), c.ID)
	}
	if old.HeldFrom != 0 && c.HeldFrom == 0 {
		tx.wokenChats = appendOnce(tx.wokenChats, c.ID)
	}
	tx.put(chatBucket, key(c.ID), c)
}

// DirectChat gives the id of the DM with a user.
func (tx *Tx) DirectChat(user int64) (int64, bool) { return get[int64](tx, directBucket, key(user)) }

// ForgetChat removes all that is kept about a chat, apart from queued work.
func (tx *Tx) ForgetChat(c Chat) {
	var markers []int64
	for k := range tx.entries(takenBucket, key(c.ID), key(c.ID)) {
		markers = append(markers, keyPart(k, 1))
	}
	for _, message := range markers {
		tx.RemoveTaken(c.ID, message)
	}
	if id, _ := tx.DirectChat(c.User); id == c.ID {
		tx.remove(directBucket, key(c.User))
	}
	tx.remove(metaBucket, sessionKey(c.Address()))
	tx.remove(habitsBucket, key(c.ID))
	tx.remove(metaBucket, overdueKey(c.ID))
	tx.remove(chatBucket, key(c.ID))
}
