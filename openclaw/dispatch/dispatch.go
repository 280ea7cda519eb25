// Package dispatch drains the inbox into the agent and puts what comes back into the outbox.
package dispatch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"

	"inline-bridge/internal/wait"
	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

const (
	firstReconnect   = 100 * time.Millisecond
	longestReconnect = 5 * time.Second
	firstRetry       = time.Second
	longestRetry     = 10 * time.Second
	maxTries         = 5
	stalledAfter     = 5 * time.Second // an offer that has had no sign for so long no longer holds up /stop
	pingEvery        = 10 * time.Second
	pingWhileDown    = 2 * time.Second // so that OpenClaw soon hears that Inline is back
	silenceLimit     = 40 * time.Second
	callTimeout      = time.Minute
	chatsAtOnce      = 64
)

// Gate holds the access rules.
type Gate interface {
	// Decide is called before every hand-over. It may fill in in.Sender, and may block while Inline is down.
	// An error means that a lookup failed.
	Decide(ctx context.Context, in *state.Inbound, s state.Standing) (state.Verdict, error)
}

// Outbox takes what is to be posted, once for each key.
type Outbox interface {
	Queue(tx *state.Tx, r state.Reply)
	// Split does the costly part of Queue ahead of the transaction.
	Split(r state.Reply) state.Reply
	// Stash stores a file for a Reply. An error whose TooLarge method says so means that it is over the limit.
	Stash(r io.Reader) (name string, err error)
	// Draft shows an answer that is still being written. It must not block.
	Draft(to state.Address, replyTo int64, markdown string)
	// OpenDrafts lists the conversations with a draft that no Reply has finished.
	OpenDrafts() []state.Address
	// PublishCommands sets the bot's menu. It must not block.
	PublishCommands(entries []state.MenuEntry)
}

// Typing shows that the agent is at work. It must not block, nor call the Dispatcher.
type Typing interface {
	Typing(to state.Address, on bool)
}

// Options configures a Dispatcher.
type Options struct {
	Store       *state.Store
	Agent       Agent
	Gate        Gate
	Outbox      Outbox
	Typing      Typing
	Tools       Tools
	Names       func(patterns []string) // if set, hears by what people call the agents: at attach, and when that changes
	Settings    protocol.Settings
	Commands    []state.MenuEntry // the bridge's own, which lead the menu
	Logbook     Logbook           // may be nil
	MaxAge      time.Duration
	TurnTimeout time.Duration
	Log         *slog.Logger
}

// Stats counts requests since the start.
type Stats struct {
	Dispatched uint64 `json:"dispatched"` // the agent took them
	Parked     uint64 `json:"parked"`
	Refused    uint64 `json:"refused"` // the Gate did not let them run
}

// Dispatcher hands each chat's requests to the agent in order.
type Dispatcher struct {
	opts                        Options
	dispatched, parked, refused atomic.Uint64
	current                     atomic.Pointer[attachment] // nil while the agent is away

	mu      sync.Mutex
	up      bool
	since   time.Time
	lastErr error
}

// New returns a dispatcher that does nothing until Run.
func New(opts Options) *Dispatcher {
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	return &Dispatcher{opts: opts, since: time.Now()}
}

// Run keeps the agent attached until ctx ends. Its only error is the store's failure.
func (d *Dispatcher) Run(ctx context.Context) error {
	pause := newBackoff(firstReconnect, longestReconnect)
	for {
		began := time.Now()
		err := d.attach(ctx)
		if failure := d.opts.Store.Err(); failure != nil || ctx.Err() != nil {
			d.setLink(false, nil)
			return failure
		}
		d.setLink(false, err)
		if time.Since(began) > longestReconnect {
			pause.Reset()
		}
		if wait.For(ctx, pause.NextBackOff()) != nil {
			return nil //nolint:nilerr // it was told to stop
		}
	}
}

func newBackoff(first, longest time.Duration) *backoff.ExponentialBackOff {
	return backoff.NewExponentialBackOff(backoff.WithInitialInterval(first), backoff.WithMaxInterval(longest),
		backoff.WithMultiplier(2), backoff.WithMaxElapsedTime(0))
}

// Wake says that a chat's inbox has changed. It never blocks.
func (d *Dispatcher) Wake(chat int64) {
	if a := d.current.Load(); a != nil {
		a.lanes.Wake(chat)
	}
}

// Idle reports that the agent is attached, that no request waits or runs, and that all its messages are in the outbox.
func (d *Dispatcher) Idle() bool {
	a := d.current.Load()
	return a != nil && a.idle()
}

// Stats reads the counters.
func (d *Dispatcher) Stats() Stats {
	return Stats{Dispatched: d.dispatched.Load(), Parked: d.parked.Load(), Refused: d.refused.Load()}
}

// Link reports whether the agent is attached, since when that has been so, and why it last was not.
func (d *Dispatcher) Link() (up bool, since time.Time, lastErr error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.up, d.since, d.lastErr
}

func (d *Dispatcher) setLink(up bool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case up:
		d.opts.Log.Info("the agent is attached")
	case err != nil && (d.up || d.lastErr == nil || d.lastErr.Error() != err.Error()):
		d.opts.Log.Warn("the agent is away, and requests wait for it", "cause", err)
	}
	if up != d.up {
		d.up, d.since = up, time.Now()
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		d.lastErr = err
	}
}
