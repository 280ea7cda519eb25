package dispatch_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"inline-bridge/openclaw/dispatch"
	"inline-bridge/openclaw/plugintest"
	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

func TestAnswersComeInOrderAndQuoteOnlyInGroups(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.say(alice, "5s a", "b", "c")
		asked := r.say(group, "d")
		r.same("idle while a turn runs", r.Idle(), false)
		r.settle()
		r.wantPosts(alice, "re: 5s a", "re: b", "re: c")
		r.same("quote in a DM", r.outbox(alice)[0].ReplyTo, int64(0))
		r.same("quote in a group", r.outbox(group)[0].ReplyTo, asked[0].MessageID)
		r.same("counters", r.Stats(), dispatch.Stats{Dispatched: 4})
	})
}

func TestEchoAnswersInTheCommitThatRemovesTheRequest(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.gateway.Crash()
		bodies := numbered("message %d", 2000)
		r.say(alice, bodies...)
		r.agent = dispatch.Echo()
		r.kill(func() {})
		r.kill(r.start)
		r.start()
		r.settle()
		r.wantPosts(alice, bodies...)
	})
}

func TestTypingStopsHoweverTheTurnEnds(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"silence":  func(r *rig) { r.wait(time.Minute) },
		"error":    func(r *rig) { r.wait(time.Minute) },
		"abort":    func(r *rig) { r.say(alice, "/stop") },
		"deadline": func(r *rig) { r.wait(turnTimeout) },
		"crash":    func(r *rig) { r.gateway.Crash(); r.wait(0) },
		"hang":     func(r *rig) { r.gateway.Hang(); r.wait(45 * time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			turn := plugintest.Turn{Delay: time.Minute, Silent: name == "silence", Fail: name == "error", Hang: name == "deadline"}
			run(t, plugintest.Options{Script: func(protocol.Message) plugintest.Turn { return turn }}, func(r *rig) {
				r.say(alice, "hello")
				r.same("typing during the turn", r.isTyping(alice), true)
				end(r)
				r.same("typing after it", r.isTyping(alice), false)
			})
		})
	}
}

func TestAFailedTurnGetsOneNotice(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.say(alice, "fail", "silent", "next")
		r.settle()
		r.wantPosts(alice, notice, "re: next")
	})
}

func TestStopEndsALongTurnAtOnce(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.say(alice, "60s")
		r.wait(time.Second)
		r.say(alice, "/stop")
		r.same("idle", r.Idle(), true)
		r.wait(2 * time.Minute)
		r.wantPosts(alice, plugintest.Stopped)
	})
}

func TestASharedSessionStaysUnderItsCap(t *testing.T) {
	run(t, plugintest.Options{OneSession: true, QueueCap: 5}, func(r *rig) {
		r.say(alice, numbered("1s alice %d", 40)...)
		r.say(bob, numbered("1s bob %d", 40)...)
		r.settle()
		r.same("overflowed", r.gateway.Overflowed(), 0)
		r.wantPosts(alice, numbered("re: 1s alice %d", 40)...)
		r.wantPosts(bob, numbered("re: 1s bob %d", 40)...)
	})
}

func TestStopOvertakesAFullQueueAndCancelsIt(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.say(alice, numbered("60s %d", 50)...)
		r.say(alice, "/status", "/new")
		r.wantRan("60s 0", "/status")
		r.say(alice, "/stop", "after")
		r.settle()
		r.wantRan("60s 0", "/status", "/stop", "after")
	})
}

func TestStopOvertakesAnUnansweredOffer(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.say(alice, "ignore", "b", "/stop")
		r.wantRan()
		r.wait(5 * time.Second)
		r.wantRan("/stop")
	})
}

func TestRequestsChangedWhileDeferred(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		said := r.say(alice, "60s", "deleted", "old text", "last")
		r.update(func(tx *state.Tx) { tx.WithdrawInbound(said[1]) })
		said[2].Body = "new text"
		r.update(func(tx *state.Tx) { tx.PutInbound(said[2]) })
		r.settle()
		r.wantRan("60s", "new text", "last")
	})
}

func TestRequestsChangedWhileTheGateDecides(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.gate = func(_ context.Context, in *state.Inbound) error {
			time.Sleep(time.Minute)
			in.Sender.Name = "Looked Up"
			return nil
		}
		deleted, edited := r.say(alice, "deleted")[0], r.say(bob, "old text")[0]
		edited.Body = "new text"
		r.update(func(tx *state.Tx) { tx.WithdrawInbound(deleted); tx.PutInbound(edited) })
		r.settle()
		r.wantRan("new text")
		r.same("name", r.gateway.Ran()[0].Sender.Name, "Looked Up")
	})
}

func TestAStrangerGetsOneCodeAndNoTurn(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.say(stranger, numbered("let me in %d", 30)...)
		r.settle()
		r.wantPosts(stranger, notice)
		r.same("names the command", strings.Contains(r.outbox(stranger)[0].Text, fmt.Sprint("openclaw pairing approve inline CODE", stranger)), true)
		r.gateway.Approve(stranger)
		r.say(stranger, "hello")
		r.settle()
		r.wantRan("hello")
		r.same("counters", r.Stats(), dispatch.Stats{Dispatched: 1, Refused: 30})
	})
}

func TestARefusedCommandIsSaidToBe(t *testing.T) {
	run(t, plugintest.Options{Owners: []string{"telegram:102", "101"}}, func(r *rig) {
		r.say(alice, "/new")
		r.say(bob, "/new", "/etc/hosts is odd")
		r.settle()
		r.wantPosts(alice, "ran /new")
		r.wantPosts(bob, notice, "re: /etc/hosts is odd")
	})
}

func TestTheSpoolKeepsItsOrderAndSharesCommits(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.kill(func() {})
		texts := numbered("cron %d", 3000)
		for _, text := range slices.Concat(texts, texts[:5]) {
			r.gateway.Send(protocol.Delivery{Key: text, To: "chat:7", Text: text})
		}
		r.gateway.Send(protocol.Delivery{To: "user:101", Text: "quiet", Silent: true, ReplyTo: "9"})
		r.start()
		r.settle()
		r.wantPosts(group, texts...)
		r.same("silent and quoting", []any{r.outbox(alice)[0].Silent, r.outbox(alice)[0].ReplyTo}, []any{true, int64(9)})

		r.gateway.Send(protocol.Delivery{To: "user:102", Text: "more", ReplyTo: "12345678-a38e-4ee3-8e9d-322935ed5f94/0"})
		r.settle()
		r.same("the quote of a delivery's key", r.outbox(bob)[0].ReplyTo, int64(0))
		if r.commits >= len(texts) {
			r.Errorf("%d commits for %d messages", r.commits, len(texts))
		}
	})
}
