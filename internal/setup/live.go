package setup

import (
	"context"
	"errors"
	"net"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v4"

	"inline-bridge/internal/bridge"
	"inline-bridge/internal/config"
	"inline-bridge/internal/control"
)

const (
	livePatience = 45 * time.Second
	pollEvery    = 250 * time.Millisecond
)

func (r *run) planReload() {
	if r.status.PID != 0 && (r.plans("token") || r.plans("settings")) {
		r.add("reload", "Have the running daemon read its settings again", func(ctx context.Context) error {
			pid, asked := bridge.Status(ctx, r.Bridge).PID, time.Now()
			if pid == 0 {
				return nil
			} else if err := syscall.Kill(pid, syscall.SIGHUP); err != nil {
				return err
			}
			eventually(ctx, func() bool { // or else the old links would pass for the new
				status := bridge.Status(ctx, r.Bridge)
				return !status.Healthy || status.Links[0].Since.After(asked)
			})
			return nil
		})
	}
}

// awaitLive fills in Live, or else Next.
func (r *run) awaitLive(ctx context.Context) error {
	gateway := r.awaitGateway(ctx)
	if gateway != "" {
		r.Next = append(r.Next, gateway)
	}
	status := bridge.Status(ctx, r.Bridge)
	switch {
	case r.NoService && !status.Running:
		r.Next = append(r.Next, "Start the daemon: "+config.Command("run", r.Account)+", or "+config.Command("service install", r.Account)+" to keep it running.")
	case gateway == "":
		r.Live = eventually(ctx, func() bool {
			status = bridge.Status(ctx, r.Bridge)
			return status.Healthy
		})
		r.explain(status)
	}
	return context.Cause(ctx)
}

func (r *run) explain(status control.Status) {
	for _, problem := range status.Problems {
		r.Next = append(r.Next, problem.Text+": "+problem.Fix)
	}
}

// awaitGateway says what keeps the plugin from listening, if anything does.
func (r *run) awaitGateway(ctx context.Context) string {
	listening := func() bool {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", r.account.Socket)
		return err == nil && conn.Close() == nil
	}
	if listening() {
		return ""
	}
	r.say("Waiting for OpenClaw's gateway to load the plugin.")
	switch {
	case r.openclawStep("gateway", "health")(ctx) != nil && !listening():
		return "OpenClaw's gateway is not running. Start it: `openclaw gateway start`, or `openclaw gateway run`."
	case !eventually(ctx, listening):
		return "OpenClaw's gateway runs but has not loaded the plugin. Restart it: `openclaw gateway restart`."
	}
	return ""
}

func eventually(ctx context.Context, done func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, livePatience)
	defer cancel()
	return backoff.Retry(func() error {
		if done() {
			return nil
		}
		return errors.New("not yet")
	}, backoff.WithContext(backoff.NewConstantBackOff(pollEvery), ctx)) == nil
}
