package state

import (
	"iter"
	"time"
)

// Park moves work out of its queue and into the operator's list.
func (tx *Tx) Park(p Parked) {
	if p.Inbound != nil {
		tx.RemoveInbound(p.Inbound)
		p.ID = p.Inbound.ID
	} else {
		p.ID = tx.next(metaBucket)
	}
	for i := range p.Outbound {
		tx.RemoveOutbound(&p.Outbound[i])
		tx.releaseDraft(&p.Outbound[i])
	}
	if p.Chore != nil {
		tx.RemoveChore(p.Chore)
	}
	p.At = time.Now()
	tx.PutParked(p)
}

// PutParked replaces an entry of the list.
func (tx *Tx) PutParked(p Parked) { tx.put(parkedBucket, key(int64(p.ID)), p) }

// Parked reads one entry.
func (tx *Tx) Parked(id uint64) (Parked, bool) { return get[Parked](tx, parkedBucket, key(int64(id))) }

// ParkedAfter yields the entries with a higher ID.
func (tx *Tx) ParkedAfter(id uint64) iter.Seq[Parked] {
	return records[Parked](tx, parkedBucket, nil, key(int64(id+1)))
}

// AllParked yields the list, oldest work first.
func (tx *Tx) AllParked() iter.Seq[Parked] { return records[Parked](tx, parkedBucket, nil, nil) }

// DropParked removes an entry for good.
func (tx *Tx) DropParked(id uint64) { tx.remove(parkedBucket, key(int64(id))) }

// Retry puts an entry's work back at the end of its queue.
func (tx *Tx) Retry(p Parked) {
	tx.DropParked(p.ID)
	if p.Chore != nil {
		tx.AddChore(p.Chore)
	}
	if in := p.Inbound; in != nil {
		in.Released = true
		tx.AddInbound(in)
		if taken, ok := tx.Taken(in.Chat, in.MessageID); ok && taken.Record == p.ID {
			taken.Record = in.ID
			tx.PutTaken(in.Chat, in.MessageID, taken)
		}
	}
	for i := range p.Outbound {
		p.Outbound[i].Queued = time.Now()
		tx.AddOutbound(&p.Outbound[i])
	}
}

// Depths counts what waits.
type Depths struct {
	Inbox  int `json:"inbox"`
	Outbox int `json:"outbox"`
	Parked int `json:"parked"`
	Log    int `json:"log"` // rows, memories and summaries for supaclaw
}

// Depths counts the committed records of each queue.
func (tx *Tx) Depths() Depths {
	count := func(bucket string) int { return tx.bucket(bucket).Stats().KeyN }
	return Depths{Inbox: count(inboxBucket), Outbox: count(outboxBucket), Parked: count(parkedBucket), Log: count(choreBucket)}
}
