package state

import "iter"

func inboxKey(chat int64, id uint64) []byte { return key(chat, int64(id)) }

// AddInbound puts a message at the end of its chat's queue and sets its ID.
func (tx *Tx) AddInbound(in *Inbound) {
	in.ID = tx.next(metaBucket)
	if in.Undecided {
		tx.putRaw(undecidedBucket, key(in.Sender.ID, int64(in.ID)), nil)
	}
	tx.PutInbound(in)
}

// PutInbound replaces a waiting message, which keeps its place.
func (tx *Tx) PutInbound(in *Inbound) {
	tx.put(inboxBucket, inboxKey(in.Chat, in.ID), in)
	tx.wokenChats = appendOnce(tx.wokenChats, in.Chat)
}

// RemoveInbound takes a message that has been dealt with out of the inbox. It may be gone already.
func (tx *Tx) RemoveInbound(in *Inbound) {
	tx.remove(inboxBucket, inboxKey(in.Chat, in.ID))
	if in.Undecided {
		tx.remove(undecidedBucket, key(in.Sender.ID, int64(in.ID)))
	}
}

// WithdrawInbound is RemoveInbound for a message that must no longer run, which the dispatcher has to hear of.
func (tx *Tx) WithdrawInbound(in *Inbound) {
	tx.RemoveInbound(in)
	tx.wokenChats = appendOnce(tx.wokenChats, in.Chat)
}

// Inbound reads one waiting message.
func (tx *Tx) Inbound(chat int64, id uint64) (Inbound, bool) {
	return get[Inbound](tx, inboxBucket, inboxKey(chat, id))
}

// Ready yields, in order, a chat's messages with an ID above after that may go to the agent.
func (tx *Tx) Ready(chat int64, after uint64) iter.Seq[Inbound] {
	return func(yield func(Inbound) bool) {
		record, _ := tx.Chat(chat)
		for in := range records[Inbound](tx, inboxBucket, key(chat), inboxKey(chat, after+1)) {
			if record.HeldFrom != 0 && in.ID >= record.HeldFrom || !yield(in) {
				return
			}
		}
	}
}

// Waiting yields all of a chat's messages in order, held or not.
func (tx *Tx) Waiting(chat int64) iter.Seq[Inbound] {
	return records[Inbound](tx, inboxBucket, key(chat), key(chat))
}

// WaitingAtLeast reports whether a chat has n messages or more in the inbox.
func (tx *Tx) WaitingAtLeast(chat int64, n int) bool { return tx.count(inboxBucket, key(chat), n) == n }

// Inbox yields every waiting message, chat by chat.
func (tx *Tx) Inbox() iter.Seq[Inbound] { return records[Inbound](tx, inboxBucket, nil, nil) }

// InboxChats lists the chats in which messages wait.
func (tx *Tx) InboxChats() (chats []int64) {
	for _, prefix := range tx.prefixes(inboxBucket, 1) {
		chats = append(chats, keyPart(prefix, 0))
	}
	return chats
}

// Undecided counts the waiting messages that nothing admits yet: this sender's, and everyone's.
func (tx *Tx) Undecided(sender int64) (own, all int) {
	for k := range tx.entries(undecidedBucket, nil, nil) {
		all++
		if keyPart(k, 0) == sender {
			own++
		}
	}
	return own, all
}

// Vouched reports that OpenClaw let the sender in last time. That lifts the bound on undecided messages, and admits nobody.
func (tx *Tx) Vouched(sender int64) bool { return tx.has(vouchedBucket, key(sender)) }

// SetVouched notes whether OpenClaw let the sender in.
func (tx *Tx) SetVouched(sender int64, vouched bool) {
	if vouched {
		tx.putRaw(vouchedBucket, key(sender), nil)
	} else {
		tx.remove(vouchedBucket, key(sender))
	}
}
