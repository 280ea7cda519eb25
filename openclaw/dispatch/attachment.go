package dispatch

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"inline-bridge/internal/lanes"
	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

// attachment is all that is known during one connection to the agent. None of it has to outlive the connection:
// the next one starts from the store and from what the agent says at hello, as a new daemon would.
type attachment struct {
	*Dispatcher
	link      link
	lanes     *lanes.Group[int64]
	ended     <-chan struct{}
	toFetch   chan protocol.Delivery
	toolCalls chan waitingCall

	mu       sync.Mutex
	ready    bool
	chats    map[int64]*chat
	sessions map[string]*session
	typing   map[state.Address]int
	journal  journal
	drafted  map[state.Address]bool // where a draft may be open
	fetching int                    // files that are not through yet, and behind which more messages may wait
}

// chat is the progress through one chat's inbox.
type chat struct {
	flights  map[string]*flight // by turnID, since the plugin may remember a state file that had other records under these IDs
	leaving  map[string]int     // records whose removal is not committed yet
	failures map[uint64]int

	after     uint64 // every record up to here is in flight or leaving
	cancelled uint64 // every record up to here was cancelled by a command
	searched  uint64 // up to here, no record that is held back may overtake
	cameBack  bool   // a request was returned since the lane last made a plan
	full      bool   // its session has no room
	notBefore time.Time
	pause     *backoff.ExponentialBackOff
}

// attach serves one connection until it breaks.
func (d *Dispatcher) attach(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	a := &attachment{
		Dispatcher: d, ended: ctx.Done(), journal: newJournal(), toolCalls: make(chan waitingCall, toolsWaiting),
		toFetch: make(chan protocol.Delivery, 1), drafted: map[state.Address]bool{},
		chats: map[int64]*chat{}, sessions: map[string]*session{}, typing: map[state.Address]int{},
	}
	a.lanes = lanes.New(chatsAtOnce, a.work)
	var err error
	if a.link, err = d.opts.Agent.connect(ctx, a); err != nil {
		return err
	}

	var workers sync.WaitGroup
	workers.Go(func() { stop(a.link.serve(ctx)) })
	workers.Go(func() { stop(a.keepJournal(ctx)) })
	workers.Go(func() { stop(a.fetchFiles(ctx)) })
	for range toolsAtOnce {
		workers.Go(func() { a.runTools(ctx) })
	}
	if err := a.start(ctx); err != nil {
		stop(err)
	} else {
		d.setLink(true, nil)
		workers.Go(func() { a.publishMenu(ctx) })
		a.lanes.Run(ctx)
	}
	d.current.Store(nil)
	workers.Wait()

	for to := range a.typing {
		d.opts.Typing.Typing(to, false)
	}
	if _, err := a.commit(); err != nil {
		return err
	}
	return context.Cause(ctx)
}

func (a *attachment) start(ctx context.Context) error {
	if err := a.link.hello(ctx); err != nil {
		return err
	}
	a.configure(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	a.inheritDrafts()
	a.current.Store(a) // before the look at the inbox, so that no wake falls between the two
	var chats []int64
	if err := a.opts.Store.View(func(tx *state.Tx) { chats = tx.InboxChats() }); err != nil {
		return err
	}
	for _, id := range chats {
		a.lanes.Wake(id)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ready = true
	return nil
}

func (a *attachment) idle() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	select {
	case <-a.ended:
		return false
	default:
		return a.ready && len(a.chats) == 0 && a.journal.open == 0 && a.fetching == 0 && a.lanes.Idle()
	}
}

// chat gives a chat's progress, which its lane discards once there is nothing left to do. The caller holds a.mu.
func (a *attachment) chat(id int64) *chat {
	c := a.chats[id]
	if c == nil {
		c = &chat{
			flights: map[string]*flight{}, leaving: map[string]int{}, failures: map[uint64]int{},
			pause: newBackoff(firstRetry, longestRetry),
		}
		a.chats[id] = c
	}
	return c
}
