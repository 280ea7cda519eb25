package state

// TakenWindow is how many message ids back a chat's markers reach, beyond those of messages that still wait.
const TakenWindow = 256

// Taken marks a message that went into the inbox, so that it is known when it is shown again, edited or deleted.
type Taken struct {
	Record  uint64 `json:"record"` // its Inbound.ID
	Sender  int64  `json:"sender"`
	Date    int64  `json:"date"`
	Seq     int64  `json:"seq,omitempty"`
	Text    uint64 `json:"text"`              // a hash
	Replay  bool   `json:"replay,omitempty"`  // it came in a page, so Seq may not be its own
	Deleted bool   `json:"deleted,omitempty"` // its id is free to be used again
	Unheard bool   `json:"unheard,omitempty"` // it was kept on a chance, and has not turned out to be for the agent
}

// Taken reads the marker for a message id.
func (tx *Tx) Taken(chat, message int64) (Taken, bool) {
	return get[Taken](tx, takenBucket, key(chat, message))
}

// AnyTaken reports whether anyone has addressed the bot in this chat.
func (tx *Tx) AnyTaken(chat int64) bool { return tx.count(takenBucket, key(chat), 1) == 1 }

// PutTaken stores a marker and prunes those that have left the window.
func (tx *Tx) PutTaken(chat, message int64, t Taken) {
	tx.put(takenBucket, key(chat, message), t)
	var stale []int64
	for k, value := range tx.entries(takenBucket, key(chat), key(chat)) {
		id := keyPart(k, 1)
		if id > message-TakenWindow {
			break
		}
		if old, _ := decode[Taken](tx, takenBucket, value); tx.has(inboxBucket, inboxKey(chat, old.Record)) {
			break
		}
		stale = append(stale, id)
	}
	for _, id := range stale {
		tx.RemoveTaken(chat, id)
	}
}

// RemoveTaken forgets a message id.
func (tx *Tx) RemoveTaken(chat, message int64) { tx.remove(takenBucket, key(chat, message)) }
