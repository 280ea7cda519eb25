package state

import "time"

// Draft is a message that shows an answer while it is written. It is stored before its first send.
type Draft struct {
	RandomID  int64 `json:"randomId"`
	MessageID int64 `json:"messageId,omitempty"` // 0 while it is unknown whether Inline has it
	Styled    bool  `json:"styled,omitempty"`    // it may have entities, which an edit has to clear
	Spoiled   bool  `json:"spoiled,omitempty"`   // Inline refused to edit it, so its answer is posted anew
}

// Draft reads the draft in a conversation that no answer has claimed yet.
func (tx *Tx) Draft(to Address) (Draft, bool) {
	return get[Draft](tx, draftBucket, key(to.User, to.Chat))
}

// PutDraft stores it.
func (tx *Tx) PutDraft(to Address, d Draft) { tx.put(draftBucket, key(to.User, to.Chat), d) }

// ClaimDraft hands it over to an Outbound. It returns nil if there is none.
func (tx *Tx) ClaimDraft(to Address) *Draft {
	d, found := tx.Draft(to)
	if !found {
		return nil
	}
	tx.remove(draftBucket, key(to.User, to.Chat))
	return &d
}

// RetireDraft queues the removal of a claimed draft, if there is one.
func (tx *Tx) RetireDraft(to Address, d *Draft) {
	if d != nil {
		tx.AddOutbound(&Outbound{Key: "draft", Parts: 1, To: to, Draft: d, Notice: true, Queued: time.Now()})
	}
}

// releaseDraft retires the draft of a message that will not finish it.
func (tx *Tx) releaseDraft(out *Outbound) {
	if !out.Empty() {
		tx.RetireDraft(out.To, out.Draft)
	}
	out.Draft = nil
}

// DraftAddresses lists the conversations that have an unclaimed draft.
func (tx *Tx) DraftAddresses() []Address { return tx.addresses(draftBucket) }
