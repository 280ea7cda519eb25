package state

import (
	"bytes"
	"crypto/sha256"
	"iter"
)

// offersKept is how many reply keys are remembered. Past that, a repeat still has the same random_id, which Inline refuses.
const offersKept = 10_000

func outboxKey(to Address, id uint64) []byte { return key(to.User, to.Chat, int64(id)) }

func offerDigest(replyKey string) []byte {
	sum := sha256.Sum256([]byte(replyKey))
	return sum[:16]
}

// Offered reports whether a key is among those that Offer remembers.
func (tx *Tx) Offered(replyKey string) bool { return tx.has(offeredBucket, offerDigest(replyKey)) }

// Offer remembers a reply's key, and reports whether it is new.
func (tx *Tx) Offer(replyKey string) bool {
	digest := offerDigest(replyKey)
	if tx.has(offeredBucket, digest) {
		return false
	}
	n := int64(tx.next(offerLogBucket))
	tx.putRaw(offeredBucket, digest, nil)
	tx.putRaw(offerLogBucket, key(n), digest)
	if oldest := tx.bucket(offerLogBucket).Get(key(n - offersKept)); oldest != nil {
		tx.remove(offeredBucket, bytes.Clone(oldest))
		tx.remove(offerLogBucket, key(n-offersKept))
	}
	return true
}

// AddOutbound puts a message at the end of its conversation's queue and sets its ID.
func (tx *Tx) AddOutbound(out *Outbound) {
	out.ID = tx.next(metaBucket)
	tx.put(outboxBucket, outboxKey(out.To, out.ID), out)
	tx.wokenAddresses = appendOnce(tx.wokenAddresses, out.To)
}

// PutOutbound replaces a message, unless it has left the outbox.
func (tx *Tx) PutOutbound(out *Outbound) {
	if tx.StillUnsent(out.To, out.ID) {
		tx.put(outboxBucket, outboxKey(out.To, out.ID), out)
	}
}

// RemoveOutbound takes a message out of the outbox.
func (tx *Tx) RemoveOutbound(out *Outbound) { tx.remove(outboxBucket, outboxKey(out.To, out.ID)) }

// WithdrawOutbound is RemoveOutbound for a message that must no longer be posted, which the sender has to hear of.
func (tx *Tx) WithdrawOutbound(out *Outbound) {
	tx.RemoveOutbound(out)
	tx.DiscardFile(out.File)
	tx.releaseDraft(out)
	tx.withdrawn = appendOnce(tx.withdrawn, out.To)
}

// StillUnsent reports whether a message is in the outbox.
func (tx *Tx) StillUnsent(to Address, id uint64) bool { return tx.has(outboxBucket, outboxKey(to, id)) }

// Unsent yields a conversation's messages in order.
func (tx *Tx) Unsent(to Address) iter.Seq[Outbound] {
	prefix := key(to.User, to.Chat)
	return records[Outbound](tx, outboxBucket, prefix, prefix)
}

// Outbox yields every unsent message, conversation by conversation.
func (tx *Tx) Outbox() iter.Seq[Outbound] { return records[Outbound](tx, outboxBucket, nil, nil) }

// OutboxAddresses lists the conversations in which messages wait to be sent.
func (tx *Tx) OutboxAddresses() []Address { return tx.addresses(outboxBucket) }

func (tx *Tx) addresses(bucket string) (addresses []Address) {
	for _, prefix := range tx.prefixes(bucket, 2) {
		addresses = append(addresses, Address{User: keyPart(prefix, 0), Chat: keyPart(prefix, 1)})
	}
	return addresses
}
