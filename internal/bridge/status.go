package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"inline-bridge/internal/config"
	"inline-bridge/internal/control"
	"inline-bridge/openclaw/dispatch"
	"inline-bridge/state"
	"inline-bridge/supaclaw"
)

const (
	statusOperation = "status"
	statusPatience  = 10 * time.Second
	// slowOutbox is far longer than the tries at one refused message.
	slowOutbox = 2 * time.Minute
)

// Status reports on the account's daemon. Whatever keeps it from telling is among the report's problems.
func Status(ctx context.Context, opts Options) (status control.Status) {
	ctx, cancel := context.WithTimeout(ctx, statusPatience)
	defer cancel()
	err := hereOrThere(ctx, opts, func() (err error) {
		status, err = Operation[struct{}, control.Status]{onStore: stoppedStatus}.here(ctx, opts, struct{}{})
		return err
	}, func(daemon *control.Client) (err error) {
		status, err = control.Call[control.Status](ctx, daemon, statusOperation, nil)
		return err
	})
	if err != nil {
		status = control.Status{Account: opts.Account.ID, Links: []control.Link{}}
		if status.Running = errors.Is(err, context.DeadlineExceeded); status.Running {
			status.Problems = []control.Problem{{Code: "stuck", Text: "the daemon does not answer", Fix: "restart it; nothing is lost"}}
		} else {
			status.Problems = []control.Problem{{Code: "state", Text: "the daemon is not running, and its state cannot be read", Fix: err.Error()}}
		}
	}
	return status
}

func stoppedStatus(_ context.Context, d desk, _ struct{}) (control.Status, error) {
	status, err := storedStatus(d.opts, d.store)
	id := d.opts.Account.ID
	start := fmt.Sprintf("start it: %s, or %s to keep it running", config.Command("run", id), config.Command("service install", id))
	problem := control.Problem{Code: "stopped", Text: "the daemon is not running", Fix: start}
	last := readExit(d.opts)
	if status.Since = last.At; last.Error != "" {
		problem.Text, problem.Fix = "the daemon stopped with an error", last.Error+". Once that is mended, "+start
	}
	status.Problems = append(status.Problems, problem)
	status.Links = []control.Link{{Name: "inline", State: control.Down}, {Name: "openclaw", State: control.Down}, {Name: "supaclaw", State: control.Off}}
	return status, err
}

func storedStatus(opts Options, store *state.Store) (control.Status, error) {
	status := control.Status{Account: opts.Account.ID, Problems: []control.Problem{}}
	err := store.View(func(tx *state.Tx) {
		meta := tx.Meta()
		status.Bot, status.Server, status.Queues = meta.Bot, meta.Server, tx.Depths()
		if meta.LastLook != 0 {
			status.Lag.LastCheck = time.Unix(meta.LastLook, 0).Add(-meta.ClockOffset).Round(time.Second)
		}
		for _, chat := range tx.InboxChats() {
			for in := range tx.Waiting(chat) {
				status.Lag.InboxSeconds = max(status.Lag.InboxSeconds, store.ServerNow().Sub(time.Unix(in.Date, 0)).Seconds())
				break
			}
		}
		for _, to := range tx.OutboxAddresses() {
			for out := range tx.Unsent(to) {
				status.Lag.OutboxSeconds = max(status.Lag.OutboxSeconds, time.Since(out.Queued).Seconds())
				break
			}
		}
	})
	return status, err
}

// Status implements control.Observed.
func (d *daemon) Status(ctx context.Context) (status control.Status, err error) {
	err = d.with(ctx, func(_ context.Context, b *Bridge) (err error) {
		status, err = b.status()
		return err
	})
	status.Running, status.Since, status.PID = true, d.started, os.Getpid()
	if bad := d.badReload.Load(); bad != nil && *bad != nil {
		status.Problems = append(status.Problems, control.Problem{Code: "reload", Text: "the last reload failed, so older settings are in force", Fix: (*bad).Error()})
	}
	status.Healthy = len(status.Problems) == 0
	return status, err
}

func (b *Bridge) status() (control.Status, error) {
	status, err := storedStatus(b.opts, b.store)
	tally := b.tally()
	status.Version, status.Server, status.Totals, status.Lag.Updates = b.opts.Version, b.opts.Account.BaseURL, tally.Totals, tally.Behind
	if status.Agent = "openclaw"; b.opts.Echo {
		status.Agent = "echo"
	}
	status.Links = b.links()
	inline, openclaw := status.Links[0], status.Links[1]

	problem := func(code, text, fix string) {
		status.Problems = append(status.Problems, control.Problem{Code: code, Text: text, Fix: fix})
	}
	// One cause shows as one problem: with no link, nothing is fetched or posted.
	account, upFor := b.opts.Account, time.Since(inline.Since)
	switch overdue := 2*account.CatchUp.CheckEvery + time.Minute; {
	case inline.State == control.Down:
		problem("inline-down", "Inline is out of reach", "check the network and baseUrl; the daemon keeps trying, and nothing is lost meanwhile")
	case b.follower.Progress().Err != nil:
		problem("fetch-failing", fmt.Sprint("Inline fails to give some updates: ", b.follower.Progress().Err), "the daemon keeps trying; `inline-bridge catchup` tries now")
	case !b.follower.Started():
		problem("starting", "the first look for chats is not finished", "wait a moment")
	case min(upFor, time.Since(status.Lag.LastCheck)) > overdue:
		problem("check-overdue", "the periodic check for missed messages does not finish", "look at the daemon's log, and restart it")
	case min(upFor.Seconds(), status.Lag.OutboxSeconds) > slowOutbox.Seconds():
		problem("outbox-slow", "Inline is slow to take messages", "`inline-bridge queue list` shows which; the daemon keeps trying")
	}
	if _, _, cause := b.dispatcher.Link(); openclaw.State == control.Down && errors.Is(cause, dispatch.ErrVersion) {
		problem("openclaw-version", "OpenClaw's plugin is of another version", openclaw.LastError)
	} else if openclaw.State == control.Down {
		problem("openclaw-down", "OpenClaw is out of reach", cmp.Or(openclaw.LastError, "start OpenClaw's gateway; requests wait for it"))
	}
	if b.logbook != nil {
		if err := b.logbook.Trouble(); err != nil {
			problem("supaclaw-failing", "supaclaw's work waits on disk: "+err.Error(), supaclaw.Advice(err))
		}
	}
	if account.Access.DMPolicy == config.Disabled && account.Access.GroupPolicy == config.Disabled {
		problem("nobody-admitted", "nobody can reach the agent", `dmPolicy and groupPolicy are both "disabled": change one`)
	}
	return status, err
}

// links are those to Inline, OpenClaw and supaclaw, in that order.
func (b *Bridge) links() []control.Link {
	openclaw, logging := control.Link{Name: "openclaw", State: control.Off}, control.Link{Name: "supaclaw", State: control.Off}
	if !b.opts.Echo {
		openclaw = linkOf("openclaw", b.dispatcher.Link)
	}
	if b.logbook != nil {
		logging = linkOf("supaclaw", b.logbook.Link)
	}
	return []control.Link{linkOf("inline", b.client.Link), openclaw, logging}
}

func (b *Bridge) inlineProblem() string {
	if inline := linkOf("inline", b.client.Link); inline.State == control.Down {
		return cmp.Or(inline.LastError, "it is connecting")
	}
	return ""
}

func linkOf(name string, read func() (bool, time.Time, error)) control.Link {
	up, since, err := read()
	link := control.Link{Name: name, State: control.Down, Since: since}
	if up {
		link.State = control.Up
	}
	if err != nil {
		link.LastError = err.Error()
	}
	return link
}
