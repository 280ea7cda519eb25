package bridge

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"inline-bridge/inline/client"
	"inline-bridge/internal/config"
)

const reloadLogin = 5 * time.Second

// Reload says when to read the settings again, and how.
type Reload struct {
	Signals <-chan os.Signal
	Load    func() (*config.Account, error)
}

func (d *daemon) reloadOnSignal(ctx context.Context, reload Reload, log *slog.Logger) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-reload.Signals:
		}
		err := d.reload(ctx, reload.Load)
		d.badReload.Store(&err)
		if err != nil {
			log.Error("the settings were not reloaded, and the old ones stay in force", "error", err)
		} else {
			log.Info("reloaded the settings")
		}
	}
}

func (d *daemon) reload(ctx context.Context, load func() (*config.Account, error)) error {
	account, err := load()
	if err != nil {
		return err
	}
	if err := account.RequireToken(); err != nil {
		return err
	}
	err = d.with(ctx, func(ctx context.Context, b *Bridge) error {
		next := b.opts
		next.Account = account
		if account.Metrics != b.opts.Account.Metrics {
			next.Log.Warn("a new metrics address needs a restart")
		}
		if err := checkOwner(b.store, account); err != nil || account.Token == b.opts.Account.Token {
			return err
		}
		// An outage says nothing against the new token.
		if _, err := Probe(ctx, next, reloadLogin); errors.Is(err, client.ErrBadToken) {
			return err
		}
		return nil
	})
	if err != nil {
		return err
	}
	return d.paused(ctx, func(opts *Options) error {
		opts.Account = account
		return nil
	})
}
