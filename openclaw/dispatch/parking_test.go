package dispatch_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"inline-bridge/openclaw/plugintest"
	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

func (r *rig) old(chat int64, n int) (messages []*state.Inbound) {
	for _, body := range numbered("old %d", n) {
		in := r.message(chat, body)
		in.Date -= int64((maxAge + time.Hour).Seconds())
		messages = append(messages, in)
	}
	return messages
}

func TestOldRequestsAreParkedWithOneNoticeForEachBacklog(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.add(r.old(alice, 700)...)
		r.kill(func() {})
		r.start()
		r.add(append(r.old(alice, 40), r.message(alice, "new"))...)
		r.add(r.old(stranger, 5)...)
		r.settle()
		r.wantPosts(alice, notice, "re: new")
		r.wantPosts(stranger)
		r.same("parked", len(r.parked()), 740)

		r.wait(2 * maxAge)
		r.add(r.old(alice, 3)...)
		first := r.parked()[0]
		r.update(func(tx *state.Tx) { tx.Retry(first) })
		r.settle()
		r.wantPosts(alice, notice, "re: new", notice, "re: old 0")
	})
}

func TestAgeGoesByInlinesClock(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.store.SetClockOffset(-2 * time.Hour)
		r.add(r.old(alice, 1)...)
		r.settle()
		r.wantRan("old 0")
	})
}

func TestARejectedRequestIsParkedAndTheNextAnswered(t *testing.T) {
	tries := 0
	rejectFive := func(m protocol.Message) plugintest.Turn {
		if m.Body == "a" {
			tries++
		}
		return plugintest.Turn{Reject: m.Body == "a" && tries <= 5}
	}
	run(t, plugintest.Options{Script: rejectFive}, func(r *rig) {
		r.say(alice, "a", "b")
		r.wait(30 * time.Second)
		r.wantPosts(alice, notice, "re: b")
		parked := r.parked()[0]
		r.same("the list names the cause", strings.Contains(parked.Reason, "scripted rejection"), true)
		r.same("the chat is told the cause", strings.Contains(r.outbox(alice)[0].Text, "scripted"), false)
		r.update(func(tx *state.Tx) { tx.Retry(parked) })
		r.settle()
		r.wantRan("b", "a")
	})
}

func TestAFailedLookupIsRetriedAndThenParked(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		healed := time.Now().Add(2 * time.Second)
		r.gate = func(_ context.Context, in *state.Inbound) error {
			if in.Body == "never" || time.Now().Before(healed) {
				return errors.New("no such user")
			}
			return nil
		}
		r.say(alice, "later", "never", "next")
		unknown := r.message(group, "never")
		unknown.Undecided = true
		r.add(unknown)
		r.settle()
		r.wantPosts(alice, "re: later", notice, "re: next")
		r.wantPosts(group)
		r.same("parked", r.Stats().Parked, uint64(2))
	})
}

func TestARequestTooLargeForAFrameIsParked(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.say(alice, strings.Repeat("\x01", protocol.MaxLine/12), "next")
		r.settle()
		r.wantPosts(alice, notice, "re: next")
	})
}

func TestATurnThatGoesQuietIsParkedAtItsDeadline(t *testing.T) {
	for _, quiet := range []string{"hang", "ignore"} {
		t.Run(quiet, func(t *testing.T) {
			run(t, plugintest.Options{}, func(r *rig) {
				r.say(alice, quiet, "1m b")
				r.say(bob, "c")
				r.wait(time.Millisecond)
				r.wantPosts(bob, "re: c")
				r.wait(turnTimeout - time.Second)
				r.wantPosts(alice)
				r.settle()
				r.wantPosts(alice, notice, "re: 1m b")
				r.same("parked", r.parked()[0].Inbound.Body, quiet)
			})
		})
	}
}

func TestWaitingBehindOtherTurnsHasNoDeadline(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.say(alice, numbered("9m %d", 5)...)
		r.settle()
		r.wantPosts(alice, numbered("re: 9m %d", 5)...)
	})
}

func TestARetryGetsPastTheMarkerAndOpenClawsMemory(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.say(alice, "hang")
		r.settle()
		parked := r.parked()[0]
		r.update(func(tx *state.Tx) { tx.Retry(parked) })
		r.wantRan("hang", "hang")
	})
}
