// Package dispatch drains the inbox into the agent and puts what comes back into the outbox.
package dispatch

import (
	"context"
	"log/slog"
	"net"
	"time"

	"inline-bridge/state"
)

// Gate holds the access rules.
type Gate interface {
	// Decide is called before every hand-over. It may fill in in.Sender, and may block while Inline is down.
	Decide(ctx context.Context, in *state.Inbound, s state.Standing) (state.Verdict, error)
}

// Outbox takes what is to be posted.
type Outbox interface {
	Queue(tx *state.Tx, r state.Reply)
}

// Typing shows that the agent is at work. It must not block.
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
	MaxAge      time.Duration
	TurnTimeout time.Duration
	Log         *slog.Logger
}

// Stats counts requests since the start.
type Stats struct {
	Dispatched uint64 `json:"dispatched"`
	Parked     uint64 `json:"parked"`
	Refused    uint64 `json:"refused"`
}

// Agent answers requests.
type Agent interface{}

// PluginOptions says where OpenClaw's plugin listens.
type PluginOptions struct {
	Socket  string
	Account string
	Dial    func(ctx context.Context) (net.Conn, error) // replaces Socket, for tests
}

// Echo answers each message with its own text.
func Echo() Agent { return nil }

// Plugin reaches OpenClaw through our channel plugin.
func Plugin(PluginOptions) Agent { return nil }

// Dispatcher hands each chat's requests to the agent in order.
type Dispatcher struct{}

// New returns a dispatcher that does nothing until Run.
func New(Options) *Dispatcher { return &Dispatcher{} }

// Run works until ctx ends.
func (d *Dispatcher) Run(ctx context.Context) error { <-ctx.Done(); return nil }

// Wake says that a chat's inbox has changed.
func (d *Dispatcher) Wake(int64) {}

// Idle reports that nothing runs or waits.
func (d *Dispatcher) Idle() bool { return false }

// Stats reads the counters.
func (d *Dispatcher) Stats() Stats { return Stats{} }

// Link reports on the connection to the agent.
func (d *Dispatcher) Link() (up bool, since time.Time, lastErr error) { return false, time.Time{}, nil }
