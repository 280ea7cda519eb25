package bridge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"inline-bridge/internal/control"
)

// daemon keeps a Bridge running. A reload or a change of the state file stops that one and opens the next, which is as
// safe as any restart, while the sockets stay up.
type daemon struct {
	started   time.Time
	stateDir  string // the one folder that a service can count on writing to
	pauses    chan pause
	badReload atomic.Pointer[error]

	mu      sync.RWMutex // held for reading while current is in use
	opts    Options
	current *Bridge
	runCtx  context.Context // ends when current stops
}

// pause is work that needs the state file closed.
type pause struct {
	work func(*Options) error
	done chan error
}

// Serve runs the daemon, with its sockets, until ctx ends.
func Serve(ctx context.Context, opts Options, reload Reload) (err error) {
	b, err := openUnlessRunning(ctx, opts)
	if err != nil {
		NoteExit(opts, err)
		return err
	}
	d := &daemon{started: time.Now(), stateDir: opts.StateDir, pauses: make(chan pause), opts: opts, current: b}
	defer func() { NoteExit(opts, err) }()
	forgetExit(opts)

	listener, err := control.Listen(control.Path(opts.StateDir, opts.Account.ID))
	if err != nil {
		return errors.Join(err, b.Close())
	}
	parts, ctx := errgroup.WithContext(ctx)
	if address := opts.Account.Metrics; address != "" {
		metrics, err := (&net.ListenConfig{}).Listen(ctx, "tcp", address)
		if err != nil {
			return errors.Join(fmt.Errorf("metrics: %w; choose another port", err), listener.Close(), b.Close())
		}
		opts.Log.Info("serving /metrics, /healthz and /readyz", "address", metrics.Addr())
		parts.Go(func() error { return control.ServeMetrics(ctx, metrics, d) })
	}
	opts.Log.Info("started", "version", opts.Version, "account", opts.Account.ID, "server", opts.Account.BaseURL)
	d.mu.Lock() // until the bridge runs
	parts.Go(func() error { return d.run(ctx) })
	parts.Go(func() error { return control.Serve(ctx, listener, d, d.operations()) })
	parts.Go(func() error { return d.notifySystemd(ctx, opts.Log) })
	parts.Go(func() error { return endless(shrinkWhenQuiet)(ctx) })
	parts.Go(func() error { return d.reloadOnSignal(ctx, reload, opts.Log) })
	if err = parts.Wait(); err == nil {
		opts.Log.Info("stopped")
	}
	return err
}

// run is entered with the lock held.
func (d *daemon) run(ctx context.Context) error {
	for {
		b := d.current
		runCtx, stop := context.WithCancel(ctx)
		d.runCtx = runCtx
		d.mu.Unlock()

		ended := make(chan error)
		go func() { ended <- b.Run(runCtx) }()
		var p pause
		var err error
		select {
		case err = <-ended:
			stop()
		case p = <-d.pauses:
			stop()
			err = <-ended
		}

		d.mu.Lock()
		d.current = nil
		if err = errors.Join(err, b.Close()); err == nil && p.work != nil {
			p.done <- p.work(&d.opts)
			d.current, err = openUnlessRunning(ctx, d.opts)
		}
		if d.current == nil {
			d.mu.Unlock()
			return err
		}
	}
}

// paused runs work between two bridges.
func (d *daemon) paused(ctx context.Context, work func(*Options) error) error {
	p := pause{work, make(chan error, 1)}
	select {
	case d.pauses <- p:
	case <-ctx.Done():
		return errStopping
	}
	select {
	case err := <-p.done:
		return err
	case <-ctx.Done():
		return errStopping
	}
}

var errStopping = errors.New("the daemon is stopping")

// with lends the running bridge. If a pause cuts use short, it is run again on the next one.
func (d *daemon) with(ctx context.Context, use func(context.Context, *Bridge) error) error {
	for ctx.Err() == nil {
		if cutShort, err := d.withCurrent(ctx, use); !cutShort {
			return err
		}
		time.Sleep(pollEvery)
	}
	return errStopping
}

func (d *daemon) withCurrent(ctx context.Context, use func(context.Context, *Bridge) error) (cutShort bool, err error) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if d.current == nil {
		return false, errStopping
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.runCtx, cancel)()
	err = use(ctx, d.current)
	return errors.Is(err, context.Canceled), err
}

// CatchUp implements control.Daemon.
func (d *daemon) CatchUp(ctx context.Context, request control.CatchUp, report func(control.Tally)) (tally control.Tally, err error) {
	err = d.with(ctx, func(ctx context.Context, b *Bridge) (err error) {
		tally, err = b.CatchUp(ctx, request, report)
		return err
	})
	return tally, err
}

// WriteState implements control.Daemon.
func (d *daemon) WriteState(ctx context.Context, w io.Writer) error {
	return throughFile(d.stateDir, w, func(draft io.Writer) error {
		return d.with(ctx, func(_ context.Context, b *Bridge) error {
			_, err := b.store.WriteTo(draft)
			return err
		})
	})
}

// Alive implements control.Observed.
func (d *daemon) Alive(ctx context.Context) error {
	return d.with(ctx, func(_ context.Context, b *Bridge) error { return b.alive() })
}
