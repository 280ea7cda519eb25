package bridge

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"inline-bridge/internal/terminal"
	"inline-bridge/internal/wait"
	"inline-bridge/state"
)

const (
	statusEvery = 5 * time.Second
	// The client hears a pong or starts a dial far more often than this.
	longestPulse = 2 * time.Minute
)

// notifySystemd reports readiness, keeps the status line current and feeds the watchdog. A check that hangs stops the feed.
func (d *daemon) notifySystemd(ctx context.Context, log *slog.Logger) error {
	notify := func(message string) bool {
		sent, err := systemd.SdNotify(false, message)
		if err != nil {
			log.Warn("cannot notify systemd", "error", err)
		}
		return sent
	}
	if !notify(systemd.SdNotifyReady) {
		return nil
	}
	defer notify(systemd.SdNotifyStopping)

	every := statusEvery
	if limit, _ := systemd.SdWatchdogEnabled(false); limit > 0 {
		every = min(every, limit/3)
	}
	// The first line is due while the links are still coming up, so the second follows soon.
	for pause := min(every, time.Second); ; pause = every {
		if err := d.Alive(ctx); err == nil {
			notify(systemd.SdNotifyWatchdog)
		} else if ctx.Err() == nil {
			log.Error("not feeding the watchdog", "error", err)
		}
		if status, err := d.Status(ctx); err == nil {
			notify("STATUS=" + terminal.Line(status.Summary()))
		}
		if wait.For(ctx, pause) != nil {
			return nil //nolint:nilerr // it was told to stop
		}
	}
}

// alive passes through each lock that work needs, and checks that the socket's loop still turns.
func (b *Bridge) alive() error {
	_, _, _ = b.follower.Idle(), b.dispatcher.Idle(), b.sender.Idle()
	if silent := time.Since(b.client.Pulse()); silent > longestPulse {
		return fmt.Errorf("the Inline client has not moved for %s", silent.Round(time.Second))
	}
	return b.store.Update(func(*state.Tx) {})
}
