package bridge

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"inline-bridge/inline/client"
	"inline-bridge/internal/config"
	"inline-bridge/internal/control"
	"inline-bridge/openclaw/gateway"
	"inline-bridge/state"
)

// NeedsOperator reports an error that no restart will mend.
func NeedsOperator(err error) bool {
	_, badConfig := errors.AsType[*config.Error](err)
	_, refused := errors.AsType[*gateway.Refusal](err)
	return badConfig || refused || errors.Is(err, client.ErrBadToken) || errors.Is(err, state.ErrForeign) || errors.Is(err, state.ErrDamaged)
}

// CatchUp runs the daemon until it has nothing left to do, or asks the one that is running to.
func CatchUp(ctx context.Context, opts Options, request control.CatchUp, report func(control.Tally)) (tally control.Tally, err error) {
	opts.Only = request.Chat
	err = hereOrThere(ctx, opts, func() error {
		b, err := Open(opts)
		if err != nil {
			return err
		}
		return errors.Join(during(ctx, func(ctx context.Context) (err error) {
			tally, err = b.CatchUp(ctx, request, report)
			return err
		}, b.Run), b.Close())
	}, func(daemon *control.Client) (err error) {
		tally, err = daemon.CatchUp(ctx, request, report)
		return err
	})
	return tally, err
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
