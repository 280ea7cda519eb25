package state

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"iter"

	fastjson "github.com/segmentio/encoding/json"
	bolt "go.etcd.io/bbolt"
)

// The buckets, with their keys and values. Numbers in keys are big-endian, so that keys sort as queues do.
const (
	metaBucket      = "meta"      // a name → JSON; its sequence numbers all records
	chatBucket      = "chats"     // chat → Chat
	directBucket    = "direct"    // user → chat
	inboxBucket     = "inbox"     // chat, id → Inbound
	undecidedBucket = "undecided" // sender, id → nothing
	vouchedBucket   = "vouched"   // sender → nothing
	takenBucket     = "taken"     // chat, message id → Taken
	outboxBucket    = "outbox"    // user, chat, id → Outbound
	offeredBucket   = "offered"   // a reply's key → nothing
	offerLogBucket  = "offerLog"  // its own sequence → a reply's key
	choreBucket     = "chores"    // lane, id → Chore
	habitsBucket    = "habits"    // chat → Habits
	parkedBucket    = "parked"    // id → Parked
	draftBucket     = "drafts"    // user, chat → Draft
)

var buckets = []string{
	metaBucket, chatBucket, directBucket, inboxBucket, undecidedBucket, vouchedBucket,
	takenBucket, outboxBucket, offeredBucket, offerLogBucket, parkedBucket, habitsBucket, draftBucket, choreBucket,
}

// Tx is a transaction. Its methods return no storage errors: the first one is kept, and fails the whole transaction.
type Tx struct {
	raw    *bolt.Tx
	store  *Store // set for a write
	err    error
	writes int

	digestChange uint64

	wokenChats     []int64
	wokenAddresses []Address
	wokenLanes     []Lane
	withdrawn      []Address
}

// Writes counts the changes so far, so that a caller can tell whether a step made any.
func (tx *Tx) Writes() int { return tx.writes }

// LastID is the highest ID that any record has been given.
func (tx *Tx) LastID() uint64 { return tx.bucket(metaBucket).Sequence() }

func (tx *Tx) fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

func (tx *Tx) notify(w Watchers) {
	if w.Inbox != nil {
		for _, chat := range tx.wokenChats {
			w.Inbox(chat)
		}
	}
	if w.Chores != nil {
		for _, lane := range tx.wokenLanes {
			w.Chores(lane)
		}
	}
	if w.Withdrawn != nil {
		for _, to := range tx.withdrawn {
			w.Withdrawn(to)
		}
	}
	if w.Outbox != nil {
		for _, to := range tx.wokenAddresses {
			w.Outbox(to)
		}
	}
}

// appendOnce drops the repeats that come in a row, as a page of one chat's messages makes them.
func appendOnce[T comparable](list []T, v T) []T {
	if len(list) > 0 && list[len(list)-1] == v {
		return list
	}
	return append(list, v)
}

func key(numbers ...int64) []byte {
	k := make([]byte, 0, 8*len(numbers))
	for _, n := range numbers {
		k = binary.BigEndian.AppendUint64(k, uint64(n))
	}
	return k
}

// keyPart reads the i-th number of a key.
func keyPart(k []byte, i int) int64 { return int64(binary.BigEndian.Uint64(k[8*i:])) }

func (tx *Tx) bucket(name string) *bolt.Bucket { return tx.raw.Bucket([]byte(name)) }

func (tx *Tx) next(bucket string) uint64 {
	n, err := tx.bucket(bucket).NextSequence()
	tx.digestChange++
	tx.fail(err)
	return n
}

func (tx *Tx) has(bucket string, k []byte) bool {
	found, _ := tx.bucket(bucket).Cursor().Seek(k)
	return bytes.Equal(found, k)
}

func (tx *Tx) putRaw(bucket string, k, value []byte) {
	tx.writes++
	tx.uncount(bucket, k)
	tx.digestChange += entrySum(bucket, k, value)
	b := tx.bucket(bucket)
	if bucket != offeredBucket { // the other keys come in rising runs, so a page that is split is not added to again
		b.FillPercent = 0.9
	}
	tx.fail(b.Put(k, value))
}

func (tx *Tx) put(bucket string, k []byte, record any) {
	value, err := json.Marshal(record)
	tx.fail(err)
	tx.putRaw(bucket, k, seal(value))
}

func (tx *Tx) remove(bucket string, k []byte) {
	tx.writes++
	tx.uncount(bucket, k)
	tx.fail(tx.bucket(bucket).Delete(k))
}

func decode[T any](tx *Tx, bucket string, sealed []byte) (record T, ok bool) {
	value, err := unseal(sealed)
	if err == nil {
		err = fastjson.Unmarshal(value, &record) // four times as fast; its encoder lacks omitzero
	}
	if err != nil {
		tx.fail(fmt.Errorf("%w: a record in %q: %w", ErrDamaged, bucket, err))
	}
	return record, err == nil
}

func get[T any](tx *Tx, bucket string, k []byte) (record T, ok bool) {
	value := tx.bucket(bucket).Get(k)
	if value == nil {
		return record, false
	}
	return decode[T](tx, bucket, value)
}

// entries yields, from start on, the keys and values under prefix. The bucket must not change meanwhile.
func (tx *Tx) entries(bucket string, prefix, start []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(k, v []byte) bool) {
		c := tx.bucket(bucket).Cursor()
		for k, v := c.Seek(start); k != nil && bytes.HasPrefix(k, prefix) && yield(k, v); k, v = c.Next() {
			continue
		}
	}
}

func records[T any](tx *Tx, bucket string, prefix, start []byte) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, value := range tx.entries(bucket, prefix, start) {
			if record, ok := decode[T](tx, bucket, value); !ok || !yield(record) {
				return
			}
		}
	}
}

// prefixes lists the distinct runs of n numbers that a bucket's keys begin with, without reading every key.
func (tx *Tx) prefixes(bucket string, n int) (found [][]byte) {
	c := tx.bucket(bucket).Cursor()
	for k, _ := c.First(); k != nil; {
		prefix := bytes.Clone(k[:8*n])
		found = append(found, prefix)
		k, _ = c.Seek(append(prefix[:8*n:8*n], key(-1)...))
	}
	return found
}

// count counts the keys under a prefix, up to most.
func (tx *Tx) count(bucket string, prefix []byte, most int) (n int) {
	for range tx.entries(bucket, prefix, prefix) {
		if n++; n == most {
			break
		}
	}
	return n
}
