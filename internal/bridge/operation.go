package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/cenkalti/backoff/v4"

	"inline-bridge/internal/control"
	"inline-bridge/state"
)

// lockPatience is how long another command, or a daemon that is starting or stopping, may hold the state file.
const lockPatience = 3 * time.Second

// desk is what an operation works on: a running daemon's store, or the file of a stopped one.
type desk struct {
	opts  Options
	store *state.Store
	live  *Bridge // nil while the daemon is stopped
}

// Operation is something that an operator can do whether or not the daemon runs. Exactly one of its functions is set.
type Operation[In, Out any] struct {
	name    string
	onStore func(context.Context, desk, In) (Out, error)
	onFile  func(Options, In) (Out, error) // it opens the state file itself, so a daemon pauses for it
	creates bool                           // it is worth making a state file for
}

// Do runs the operation here, or in the daemon if one runs.
func (op Operation[In, Out]) Do(ctx context.Context, opts Options, in In) (out Out, err error) {
	err = hereOrThere(ctx, opts, func() (err error) {
		out, err = op.here(ctx, opts, in)
		return err
	}, func(daemon *control.Client) (err error) {
		out, err = control.Call[Out](ctx, daemon, op.name, in)
		return err
	})
	return out, err
}

func (op Operation[In, Out]) here(ctx context.Context, opts Options, in In) (out Out, err error) {
	if op.onFile != nil {
		return op.onFile(opts, in)
	}
	var store *state.Store
	if op.creates || hasState(opts) {
		store, err = openStore(opts)
	} else {
		store, err = openScratchStore(nil)
	}
	if err != nil {
		return out, err
	}
	out, err = op.onStore(ctx, desk{opts: opts, store: store}, in)
	return out, errors.Join(err, store.Close())
}

func (op Operation[In, Out]) serve(d *daemon, all map[string]control.Operation) {
	all[op.name] = func(ctx context.Context, input json.RawMessage) (any, error) {
		var in In
		if err := json.Unmarshal(input, &in); err != nil {
			return nil, err
		}
		result := make(chan Out, 1) // a pause may outlast a caller who has gone
		keep := func(out Out, err error) error {
			if err == nil {
				result <- out
			}
			return err
		}
		var err error
		if op.onFile != nil {
			err = d.paused(ctx, func(opts *Options) error { return keep(op.onFile(*opts, in)) })
		} else {
			err = d.with(ctx, func(ctx context.Context, b *Bridge) error { return keep(op.onStore(ctx, desk{b.opts, b.store, b}, in)) })
		}
		if err != nil {
			return nil, err
		}
		return <-result, nil
	}
}

func (d *daemon) operations() map[string]control.Operation {
	all := map[string]control.Operation{
		statusOperation: func(ctx context.Context, _ json.RawMessage) (any, error) { return d.Status(ctx) },
	}
	for _, op := range []interface {
		serve(*daemon, map[string]control.Operation)
	}{ListQueue, ShowEntry, Retry, Drop, enqueue, awaitPost, Compact, ImportCursors, restore, Flush} {
		op.serve(d, all)
	}
	return all
}

// hereOrThere asks the daemon, and does the work here if there is none.
func hereOrThere(ctx context.Context, opts Options, here func() error, there func(*control.Client) error) error {
	daemon := control.Dial(control.Path(opts.StateDir, opts.Account.ID))
	return backoff.Retry(func() error {
		err := there(daemon)
		if errors.Is(err, control.ErrNoDaemon) {
			if err = here(); errors.Is(err, state.ErrLocked) {
				return err
			}
		}
		return backoff.Permanent(err)
	}, lockPause(ctx))
}

// openUnlessRunning waits for a command that holds the state file for a moment, but not for another daemon.
func openUnlessRunning(ctx context.Context, opts Options) (*Bridge, error) {
	return backoff.RetryWithData(func() (*Bridge, error) {
		b, err := Open(opts)
		if errors.Is(err, state.ErrLocked) && !control.Listening(ctx, control.Path(opts.StateDir, opts.Account.ID)) {
			return nil, err
		}
		return b, backoff.Permanent(err)
	}, lockPause(ctx))
}

func lockPause(ctx context.Context) backoff.BackOff {
	return backoff.WithContext(backoff.NewExponentialBackOff(backoff.WithInitialInterval(pollEvery), backoff.WithMaxElapsedTime(lockPatience)), ctx)
}

func statePath(opts Options) string { return state.Path(opts.StateDir, opts.Account.ID) }

func openStore(opts Options) (*state.Store, error) { return state.Open(statePath(opts), opts.State) }

func hasState(opts Options) bool {
	_, err := os.Stat(statePath(opts))
	return !errors.Is(err, os.ErrNotExist)
}
