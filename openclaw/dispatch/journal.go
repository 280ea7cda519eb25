package dispatch

import (
	"context"

	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

const (
	journalLimit = 4 << 20 // bytes that may wait for a commit before their sources are made to wait too
	entryWeight  = 8 << 10 // what an entry counts for besides its text, which also bounds their number
)

// entry is one change to the store.
type entry struct {
	write    func(tx *state.Tx)
	size     int
	leaves   *state.Inbound // the record that it takes out of the inbox
	turn     string         // the marker that it makes needless
	delivery string         // the spool file that it makes needless

	postsTo   string        // the target of the replies that it queues
	committed chan struct{} // if set, closed after the commit
}

// journal keeps changes in order and lets them share commits, so that neither a chat nor the agent waits for each sync.
type journal struct {
	entries []entry
	size    int
	open    int            // entries that are not committed and acknowledged yet
	posting map[string]int // those among them that queue replies, by target
	filled  chan struct{}  // there are entries
	emptied chan struct{}  // closed when they are taken
}

func newJournal() journal {
	return journal{posting: map[string]int{}, filled: make(chan struct{}, 1), emptied: make(chan struct{})}
}

// note adds a change. The caller holds a.mu.
func (a *attachment) note(e entry) {
	j := &a.journal
	if e.leaves != nil {
		a.chat(e.leaves.Chat).leaving[turnID(e.leaves)]++
	}
	j.entries = append(j.entries, e)
	j.size += e.size + entryWeight
	j.open++
	j.posting[e.postsTo]++
	select {
	case j.filled <- struct{}{}:
	default:
	}
}

// awaitRoom blocks while the journal is full.
func (a *attachment) awaitRoom() {
	a.mu.Lock()
	full, emptied := a.journal.size >= journalLimit, a.journal.emptied
	a.mu.Unlock()
	if full {
		select {
		case <-emptied:
		case <-a.ended:
		}
	}
}

func (a *attachment) keepJournal(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-a.opts.Store.Failed():
			return a.opts.Store.Err()
		case <-a.journal.filled:
		}
		entries, err := a.commit()
		if err != nil {
			return err
		}
		a.acknowledge(ctx, entries)
	}
}

func (a *attachment) commit() ([]entry, error) {
	a.mu.Lock()
	j := &a.journal
	entries := j.entries
	close(j.emptied)
	j.entries, j.size, j.emptied = nil, 0, make(chan struct{})
	a.mu.Unlock()
	if len(entries) == 0 {
		return nil, nil
	}
	return entries, a.opts.Store.Update(func(tx *state.Tx) {
		for _, e := range entries {
			e.write(tx)
		}
	})
}

func (a *attachment) acknowledge(ctx context.Context, entries []entry) {
	var done protocol.Forget
	for _, e := range entries {
		if e.turn != "" {
			done.Turns = append(done.Turns, e.turn)
		}
		if e.delivery != "" {
			done.Deliveries = append(done.Deliveries, e.delivery)
		}
	}
	if len(done.Turns)+len(done.Deliveries) > 0 {
		a.link.forget(ctx, done)
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	a.journal.open -= len(entries)
	for _, e := range entries {
		if a.journal.posting[e.postsTo]--; a.journal.posting[e.postsTo] == 0 {
			delete(a.journal.posting, e.postsTo)
		}
		if e.committed != nil {
			close(e.committed)
		}
		if in := e.leaves; in != nil {
			c, id := a.chat(in.Chat), turnID(in)
			if c.leaving[id]--; c.leaving[id] == 0 {
				delete(c.leaving, id)
			}
			if len(c.leaving) == 0 {
				a.lanes.Wake(in.Chat)
			}
		}
	}
}
