package bridge

import (
	"context"
	"errors"
	"fmt"

	"inline-bridge/inline/monitor"
	"inline-bridge/internal/config"
	"inline-bridge/openclaw/dispatch"
	"inline-bridge/state"
	"inline-bridge/supaclaw"
)

// Flushed counts the rows, memories and summaries that waited, and those that still do.
type Flushed struct {
	Waited int `json:"waited"`
	Left   int `json:"left"`
}

// Flush writes all that waits for supaclaw.
var Flush = Operation[struct{}, Flushed]{name: "flush", onStore: flush}

// Supaclaw returns a client for the account's database.
func Supaclaw(opts Options) (*supaclaw.Client, error) {
	if opts.Account.Supaclaw == nil {
		return nil, &config.Error{File: opts.Account.Path, Key: "channels.inline.supaclaw", Problem: `is not set: add { configPath: ".../.supaclaw.json" }`}
	}
	return supaclaw.NewClient(opts.Account.Supaclaw), nil
}

// newLogbook gives nil for an account that logs nothing.
func newLogbook(opts Options, store *state.Store) *supaclaw.Log {
	client, err := Supaclaw(opts)
	if err != nil || opts.preview {
		return nil
	}
	return supaclaw.NewLog(client, store, opts.Log)
}

// hooks keeps a nil log from becoming an interface that is not nil.
func hooks(log *supaclaw.Log) dispatch.Logbook {
	if log == nil {
		return nil
	}
	return log
}

func (in *intake) flush(ctx context.Context) error {
	if in.logbook == nil {
		return nil
	}
	err := in.logbook.Flush(ctx)
	if err != nil && !errors.Is(err, context.Canceled) {
		err = fmt.Errorf("supaclaw's work still waits on disk: %w; %s", err, supaclaw.Advice(err))
	}
	return err
}

func flush(ctx context.Context, d desk, _ struct{}) (done Flushed, err error) {
	if _, err := Supaclaw(d.opts); err != nil {
		return done, err
	}
	count := func(n *int) error { return d.store.View(func(tx *state.Tx) { *n = tx.Depths().Log }) }
	if err := count(&done.Waited); err != nil {
		return done, err
	}
	if d.live != nil {
		err = d.live.flush(ctx)
	} else {
		in := &intake{logbook: newLogbook(d.opts, d.store)}
		d.store.Watch(state.Watchers{Chores: in.logbook.Wake})
		err = during(ctx, in.flush, endless(in.logbook.Run))
	}
	return done, errors.Join(err, count(&done.Left))
}

// recallingGate adds memories to what the monitor has gathered for a turn.
type recallingGate struct {
	*monitor.Monitor
	bridge *Bridge
}

func (g recallingGate) Decide(ctx context.Context, in *state.Inbound, s state.Standing) (state.Verdict, error) {
	b := g.bridge
	v, err := g.Monitor.Decide(ctx, in, s)
	if err != nil || v.Context == nil || b.logbook == nil || !b.opts.Account.Supaclaw.Recall.Enabled || in.Body == "" {
		return v, err
	}
	var scope string
	if err := b.store.View(func(tx *state.Tx) { scope = supaclaw.Scope(tx, in.Address()) }); err != nil {
		return v, err
	}
	if v.Context.Memories, err = b.logbook.Recall(ctx, scope, in.Body); err != nil {
		b.opts.Log.Warn("a turn goes on without some or all of its memories", "chat", in.Chat, "error", err)
	}
	return v, nil
}
