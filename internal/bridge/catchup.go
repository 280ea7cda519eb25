package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"inline-bridge/internal/control"
)

const (
	pollEvery   = 5 * time.Millisecond
	reportEvery = 200 * time.Millisecond
)

// link is a connection that work waits on.
type link struct {
	name  string
	state func() (up bool, since time.Time, lastErr error)
}

// outlasted fails once the link has been down for longer than wait, counted from began at the earliest.
func (l link) outlasted(began time.Time, wait time.Duration) error {
	up, since, err := l.state()
	if up || time.Since(since) < wait || time.Since(began) < wait {
		return nil
	}
	return outOfReach{fmt.Errorf("%s was out of reach for %s: %w", l.name, wait, cmp.Or(err, errors.New("no answer")))}
}

type outOfReach struct{ error }

// CatchUp looks for missed messages, and returns when they are answered, no turn runs and the queues are empty.
// The bridge must be running.
func (b *Bridge) CatchUp(ctx context.Context, request control.CatchUp, report func(control.Tally)) (control.Tally, error) {
	began, before := time.Now(), b.tally()
	since := func() control.Tally {
		t := b.tally()
		t.Updates, t.Dispatched, t.Posted = t.Updates-before.Updates, t.Dispatched-before.Dispatched, t.Posted-before.Posted
		t.Parked, t.Refused, t.Seconds = t.Parked-before.Parked, t.Refused-before.Refused, time.Since(began).Seconds()
		return t
	}
	b.follower.Refresh(request.Chat)
	links := []link{{"Inline", b.client.Link}, {"OpenClaw", b.dispatcher.Link}}
	reported := began
	// Each stage is woken before the one that feeds it comes to rest, so they are asked in that order.
	err := await(ctx, links, request.Wait, func() bool {
		if time.Since(reported) >= reportEvery {
			reported = time.Now()
			report(since())
		}
		return b.follower.Idle() && b.dispatcher.Idle() && b.sender.Idle()
	})
	if _, outage := errors.AsType[outOfReach](err); outage {
		err = fmt.Errorf("%w; nothing is lost, so run catchup again when it is back", err)
	}
	if err == nil {
		err = b.flush(ctx)
	}
	return since(), cmp.Or(err, b.incomplete(request.Chat))
}

func await(ctx context.Context, links []link, wait time.Duration, done func() bool) error {
	began := time.Now()
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for !done() {
		for _, l := range links {
			if err := l.outlasted(began, wait); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
		}
	}
	return context.Cause(ctx)
}

// incomplete says what an idle follower could not fetch.
func (in *intake) incomplete(chat int64) error {
	if chat != 0 && !in.follower.Reaches(chat) {
		return fmt.Errorf("the bot has no access to chat %d; check the id, and that the bot is in the chat", chat)
	}
	if p := in.follower.Progress(); p.Err != nil {
		return fmt.Errorf("some chats could not be fetched: %w; nothing is lost, so run catchup again later", p.Err)
	}
	return in.store.Err()
}

func (b *Bridge) tally() control.Tally {
	fetched, dispatched := b.follower.Progress(), b.dispatcher.Stats()
	posted, parked := b.sender.Stats()
	return control.Tally{Behind: fetched.Behind, Totals: control.Totals{
		Chats: fetched.Chats, Updates: fetched.Updates,
		Dispatched: dispatched.Dispatched, Refused: dispatched.Refused, Posted: posted, Parked: parked + dispatched.Parked,
	}}
}
