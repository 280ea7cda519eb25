package bridge

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"inline-bridge/inline/client"
	"inline-bridge/internal/config"
	"inline-bridge/internal/control"
	"inline-bridge/state"
)

// NeedsOperator reports an error that no restart will mend.
func NeedsOperator(err error) bool {
	_, badConfig := errors.AsType[*config.Error](err)
	return badConfig || errors.Is(err, client.ErrBadToken) || errors.Is(err, state.ErrForeign) || errors.Is(err, state.ErrDamaged)
}

// Serve runs the daemon, with its control socket, until ctx ends.
func Serve(ctx context.Context, opts Options) (err error) {
	b, err := Open(opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Close()) }()
	listener, err := control.Listen(control.Path(opts.StateDir, opts.Account.ID))
	if err != nil {
		return err
	}
	opts.Log.Info("started", "version", opts.Version, "account", opts.Account.ID, "server", opts.Account.BaseURL)
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return b.Run(ctx) })
	parts.Go(func() error { return control.Serve(ctx, listener, b) })
	if err = parts.Wait(); err == nil {
		opts.Log.Info("stopped")
	}
	return err
}

// CatchUp runs the daemon until it has nothing left to do, or asks the one that is running to.
func CatchUp(ctx context.Context, opts Options, request control.CatchUp, report func(control.Tally)) (tally control.Tally, err error) {
	opts.Only = request.Chat
	b, err := Open(opts)
	if errors.Is(err, state.ErrLocked) {
		err = askDaemon(opts, err, func(daemon *control.Client) (err error) {
			tally, err = daemon.CatchUp(ctx, request, report)
			return err
		})
		return tally, err
	} else if err != nil {
		return tally, err
	}
	defer func() { err = errors.Join(err, b.Close()) }()
	err = during(ctx, func(ctx context.Context) (err error) {
		tally, err = b.CatchUp(ctx, request, report)
		return err
	}, b.Run)
	return tally, err
}

// askDaemon turns to whoever holds the state file. If that is another command, the lock is the error to report.
func askDaemon(opts Options, locked error, ask func(*control.Client) error) error {
	err := ask(control.Dial(control.Path(opts.StateDir, opts.Account.ID)))
	if errors.Is(err, control.ErrNoDaemon) {
		return locked
	}
	return err
}

// during keeps the services running for as long as the job takes. The first error ends them all.
func during(ctx context.Context, job func(context.Context) error, services ...func(context.Context) error) error {
	all, ctx := errgroup.WithContext(ctx)
	serviceCtx, stop := context.WithCancel(ctx)
	defer stop()
	for _, service := range services {
		all.Go(func() error { return service(serviceCtx) })
	}
	all.Go(func() error {
		defer stop()
		return job(ctx)
	})
	return all.Wait()
}
