package state

// Draft is a message that shows an answer while it is written. It is stored before its first send.
type Draft struct {
	RandomID  int64 `json:"randomId"`
	ReplyTo   int64 `json:"replyTo,omitempty"`
	MessageID int64 `json:"messageId,omitempty"` // 0 while it is unknown whether Inline has it
	// Inline reuses message ids, so a message is the draft only if it has the draft's date and one of its texts.
	Date  int64  `json:"date,omitempty"`
	First string `json:"first"` // the text that it was sent with
}

// Draft reads the draft in a conversation that no answer has claimed yet.
func (tx *Tx) Draft(to Address) (Draft, bool) {
	return get[Draft](tx, draftBucket, key(to.User, to.Chat))
}

// PutDraft stores it.
func (tx *Tx) PutDraft(to Address, d Draft) { tx.put(draftBucket, key(to.User, to.Chat), d) }

// RemoveDraft forgets it.
func (tx *Tx) RemoveDraft(to Address) { tx.remove(draftBucket, key(to.User, to.Chat)) }

// DraftAddresses lists the conversations that have one.
func (tx *Tx) DraftAddresses() []Address { return tx.addresses(draftBucket) }
