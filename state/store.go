// Package state keeps the cursors and queues of one bot account in a bbolt file.
package state

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
)

// Store is an open state file. Its first failure is final: nothing is committed after it.
type Store struct {
	db           *bolt.DB
	path         string
	beforeCommit func() error
	clockOffset  atomic.Int64
	unmapped     atomic.Int64 // when, in Unix nanoseconds
	habitual     sync.Map     // the chats that have had habits since Open
	watchers     Watchers

	committing sync.Mutex
	mu         sync.Mutex
	next       *batch

	failOnce sync.Once
	failed   chan struct{}
	failure  error
}

// Watchers hear of each commit that gave a queue something to do. They must not block.
type Watchers struct {
	Inbox     func(chat int64) // a record was added, changed, withdrawn or released
	Outbox    func(to Address)
	Chores    func(lane Lane)
	Withdrawn func(to Address) // a message that may be on its way must no longer be posted
}

// batch is the writes that share one commit.
type batch struct {
	writes []func(*Tx)
	done   chan struct{}
	err    error
}

// Watch sets the watchers. Call it before the first Update.
func (s *Store) Watch(w Watchers) { s.watchers = w }

// Update runs write exactly once and returns when it is on disk. Writes that arrive during one commit share the next,
// so a lone caller never waits for company. An error means that the store has failed and the caller should stop.
func (s *Store) Update(write func(*Tx)) error {
	s.mu.Lock()
	b := s.next
	leads := b == nil
	if leads {
		b = &batch{done: make(chan struct{})}
		s.next = b
	}
	b.writes = append(b.writes, write)
	s.mu.Unlock()

	if leads {
		s.committing.Lock()
		runtime.Gosched() // writers that are ready to run join in; on a single core none would otherwise
		s.mu.Lock()
		s.next = nil
		s.mu.Unlock()
		b.err = s.commit(b.writes)
		s.committing.Unlock()
		close(b.done)
	}
	<-b.done
	return b.err
}

var errUnchanged = errors.New("nothing to commit")

func (s *Store) commit(writes []func(*Tx)) error {
	tx := Tx{store: s}
	err := s.guard(func() error {
		err := s.db.Update(func(raw *bolt.Tx) error {
			tx.raw = raw
			s.unmap(raw)
			for _, write := range writes {
				write(&tx)
			}
			switch {
			case tx.err != nil:
				return tx.err
			case tx.writes == 0:
				return errUnchanged
			case s.beforeCommit != nil:
				tx.fail(s.beforeCommit())
			}
			return tx.storeDigest()
		})
		if errors.Is(err, errUnchanged) {
			return nil
		}
		return err
	})
	if err == nil {
		tx.notify(s.watchers)
	}
	return err
}

// View runs read on a snapshot. Keep it short, and never call Update from it.
func (s *Store) View(read func(*Tx)) error {
	return s.guard(func() error {
		return s.db.View(func(raw *bolt.Tx) error {
			tx := Tx{raw: raw}
			read(&tx)
			s.unmap(raw)
			return tx.err
		})
	})
}

// guard turns an error, or one of bbolt's panics over a damaged page, into the store's final failure.
func (s *Store) guard(use func() error) (err error) {
	if failure := s.Err(); failure != nil {
		return failure
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, p)
		}
		if err != nil {
			s.failOnce.Do(func() {
				s.failure = explain(s.path, err)
				close(s.failed)
			})
			err = s.failure
		}
	}()
	return use()
}

// Failed is closed at the store's first failure.
func (s *Store) Failed() <-chan struct{} { return s.failed }

// Err is the store's failure, or nil.
func (s *Store) Err() error {
	select {
	case <-s.failed:
		return s.failure
	default:
		return nil
	}
}

// ServerNow is the time on Inline's clock, by the offset last measured.
func (s *Store) ServerNow() time.Time { return time.Now().Add(time.Duration(s.clockOffset.Load())) }

// Overdue reports that a request is too old to be run, unless the operator releases it.
func (s *Store) Overdue(in *Inbound, maxAge time.Duration) bool {
	return !in.Released && s.ServerNow().Sub(time.Unix(in.Date, 0)) > maxAge
}

// SetClockOffset says how far Inline's clock is ahead of ours. Meta.ClockOffset keeps it across restarts.
func (s *Store) SetClockOffset(offset time.Duration) { s.clockOffset.Store(int64(offset)) }

// WriteTo writes a consistent copy of the file, while it stays in use.
func (s *Store) WriteTo(w io.Writer) (n int64, err error) {
	err = s.db.View(func(raw *bolt.Tx) error {
		n, err = raw.WriteTo(w)
		return err
	})
	return n, err
}

// Close releases the file and its lock.
func (s *Store) Close() error { return s.db.Close() }
