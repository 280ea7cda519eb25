package bridge

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"inline-bridge/inline/client"
	"inline-bridge/inline/inlinetest"
	"inline-bridge/internal/config"
	"inline-bridge/openclaw/plugintest"
	"inline-bridge/openclaw/protocol"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

// scripted makes turns behave as their text says.
var scripted = setup{claw: plugintest.Options{Script: func(m protocol.Message) plugintest.Turn {
	has := func(word string) bool { return strings.Contains(m.Body, word) }
	turn := plugintest.Turn{Silent: has("silent"), Fail: has("fail"), Hang: has("hang"), Reject: has("reject")}
	if has("slow") {
		turn.Delay = 10 * time.Second
	}
	if has("long") {
		turn.Answers = []string{longAnswer}
	}
	return turn
}}}

var longAnswer = strings.Repeat("Ünïcödé 👨‍👩‍👧‍👦 words. ", 700)

func scriptedRig(t *testing.T, test func(r *rig, dm int64)) {
	t.Helper()
	withRig(t, scripted, func(r *rig) {
		r.start()
		test(r, r.dm(r.alice))
	})
}

func TestDeathInMidTurnLosesNothing(t *testing.T) {
	deaths := map[string]func(*rig){
		"daemon killed":    func(r *rig) { r.kill(); r.pass(time.Minute); r.start() },
		"daemon restarted": func(r *rig) { r.stop(); r.start() },
		"gateway killed":   func(r *rig) { r.claw.Crash(); r.settle(); r.claw.Start() },
		"gateway stopped":  func(r *rig) { r.claw.Drain(); r.pass(20 * time.Second); r.claw.Crash(); r.claw.Start() },
	}
	for name, die := range deaths {
		t.Run(name, func(t *testing.T) {
			scriptedRig(t, func(r *rig, dm int64) {
				texts := []string{"slow 1", "slow 2", "slow 3", "slow 4", "slow 5"}
				for _, text := range texts {
					r.inline.Say(dm, r.alice, text)
				}
				r.settle()
				die(r)
				r.pass(2 * time.Minute)
				r.wantRan(texts...)
				r.wantPosts(dm, texts...)
				r.wantDepths(state.Depths{})
			})
		})
	}
}

func TestAnswerOutlastsAnOutage(t *testing.T) {
	for _, outage := range []time.Duration{45 * time.Second, 2 * time.Minute, 20 * time.Hour} {
		scriptedRig(t, func(r *rig, dm int64) {
			r.inline.Say(dm, r.alice, "slow")
			r.pass(9 * time.Second)
			r.inline.Down()
			r.pass(outage)
			r.inline.Up()
			r.pass(20 * time.Second)
			r.wantRan("slow")
			r.wantPosts(dm, "slow")
		})
	}
}

func TestSendWhoseResultIsLostIsPostedOnce(t *testing.T) {
	ways := map[string]func(*rig, func()){
		"link cut": func(r *rig, say func()) {
			r.inline.OnNext(pb.Method_SEND_MESSAGE, 1, inlinetest.Verdict{Cut: true})
			say()
		},
		"daemon killed": func(r *rig, say func()) {
			r.inline.OnNext(pb.Method_SEND_MESSAGE, 1, inlinetest.Verdict{LoseResult: true})
			say()
			r.kill()
			r.start()
		},
	}
	for name, lose := range ways {
		t.Run(name, func(t *testing.T) {
			scriptedRig(t, func(r *rig, dm int64) {
				lose(r, func() { r.inline.Say(dm, r.alice, "once"); r.settle() })
				r.wantPosts(dm, "once")
				if n := r.inline.Calls(pb.Method_SEND_MESSAGE); n != 2 {
					t.Errorf("%d sends, want the lost one and its repeat", n)
				}
				r.wantDepths(state.Depths{})
			})
		})
	}
}

func TestLongAnswerArrivesWhole(t *testing.T) {
	scriptedRig(t, func(r *rig, dm int64) {
		r.inline.SetFaults(inlinetest.Faults{Jitter: 50 * time.Millisecond})
		r.inline.Say(dm, r.alice, "long")
		r.settle()
		if parts := r.posts(dm); len(longAnswer) < 25_000 || strings.Join(parts, "") != longAnswer {
			t.Errorf("%d parts do not rejoin to the %d bytes of the answer", len(parts), len(longAnswer))
		}
	})
}

func TestOldRequestsAreParkedWithOneNotice(t *testing.T) {
	for _, skew := range []time.Duration{0, -30 * time.Hour, 30 * time.Hour} {
		withRig(t, setup{}, func(r *rig) {
			r.inline.SetClockOffset(skew)
			r.start()
			dm := r.dm(r.alice)
			r.away(func() {
				for _, text := range numbered(70) {
					r.inline.Say(dm, r.alice, text)
				}
				r.pass(13 * time.Hour)
				r.inline.Say(dm, r.alice, "fresh", inlinetest.Dated(time.Unix(1, 0)))
			})
			r.wantRan("fresh")
			r.wantPostsLike(dm, "too old", "fresh")
			r.wantDepths(state.Depths{Parked: 70})
		})
	}
}

func TestDeadSocketIsReplaced(t *testing.T) {
	scriptedRig(t, func(r *rig, dm int64) {
		r.pass(3 * time.Hour)
		if n := r.inline.Connections(); n != 1 {
			t.Errorf("%d connections over a healthy quiet, want 1", n)
		}
		r.inline.Stall()
		r.inline.Say(dm, r.alice, "into the void")
		r.pass(45 * time.Second)
		r.wantPosts(dm, "into the void")
	})
}

func TestTypingAlwaysStops(t *testing.T) {
	ends := map[string]func(*rig){
		"slow": nil, "slow silent": nil, "slow fail": nil,
		"hang, then /stop":        func(r *rig) { r.inline.Say(r.dm(r.alice), r.alice, "/stop") },
		"hang, gateway lost":      func(r *rig) { r.claw.Crash() },
		"hang, daemon stopped":    (*rig).stop,
		"hang until the deadline": func(r *rig) { r.pass(r.opts.Account.TurnTimeout) },
	}
	for text, end := range ends {
		t.Run(text, func(t *testing.T) {
			scriptedRig(t, func(r *rig, dm int64) {
				began := time.Now()
				r.inline.Say(dm, r.alice, text)
				r.pass(9 * time.Second)
				if shown := r.inline.Typing(dm); len(shown) < 2 || shown[0].At.Sub(began) > 100*time.Millisecond {
					t.Errorf("typing was not shown at once and renewed: %v", shown)
				}
				if end != nil {
					end(r)
				}
				r.settle()
				shown := r.inline.Typing(dm)
				r.pass(time.Minute)
				if shown[len(shown)-1].Action != pb.UpdateComposeAction_NONE || len(r.inline.Typing(dm)) != len(shown) {
					t.Error("typing was not stopped")
				}
			})
		})
	}
}

func TestStuckRequestBlocksNoOther(t *testing.T) {
	for text, notice := range map[string]string{"reject": "couldn't pass", "hang": "took too long"} {
		t.Run(text, func(t *testing.T) {
			scriptedRig(t, func(r *rig, dm int64) {
				r.inline.Say(dm, r.alice, text)
				r.inline.Say(dm, r.alice, "next")
				r.inline.Say(r.dm(r.bob), r.bob, "elsewhere")
				r.pass(100 * time.Millisecond)
				r.wantPosts(r.dm(r.bob), "elsewhere")
				r.pass(r.opts.Account.TurnTimeout + time.Minute)
				r.wantPostsLike(dm, notice, "next")
				r.wantDepths(state.Depths{Parked: 1})
			})
		})
	}
}

func TestDeadTokenEndsTheDaemonAndANewOneCarriesOn(t *testing.T) {
	scriptedRig(t, func(r *rig, dm int64) {
		r.inline.Say(dm, r.alice, "slow")
		r.settle()
		r.inline.Down()
		r.pass(10 * time.Second)
		fresh := r.inline.RotateToken(r.bot)
		r.inline.Up()
		r.pass(20 * time.Second)
		if err := r.exit(); !errors.Is(err, client.ErrBadToken) || !NeedsOperator(err) {
			t.Errorf("ended with %v", err)
		}
		r.inline.Say(dm, r.alice, "meanwhile")
		r.opts.Account.Token = config.Secret(fresh)
		r.start()
		r.wantPosts(dm, "slow", "meanwhile")
	})
}

func TestForeignStateIsNeverUsed(t *testing.T) {
	changes := map[string]func(*rig){
		"bot":    func(r *rig) { r.opts.Account.Token = config.Secret(r.inline.AddBot("otherbot").Token) },
		"server": func(r *rig) { r.opts.Account.BaseURL = "http://127.0.0.2:0" },
	}
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			running(t, func(r *rig) {
				r.stop()
				change(r)
				if _, err := Open(r.opts); !errors.Is(err, state.ErrForeign) || !NeedsOperator(err) {
					t.Errorf("opened with %v", err)
				}
			})
		})
	}
}

func TestFailingDiskStopsIntakeAndLosesNothing(t *testing.T) {
	for errno, advice := range map[syscall.Errno]string{syscall.ENOSPC: "free some space", syscall.EIO: "check the disk"} {
		scriptedRig(t, func(r *rig, dm int64) {
			failure := fmt.Errorf("fdatasync: %w", errno)
			r.diskDown.Store(&failure)
			r.inline.Say(dm, r.alice, "not stored")
			if err := r.exit(); !errors.Is(err, errno) || !strings.Contains(err.Error(), advice) {
				t.Errorf("ended with %v", err)
			}
			r.wantRan()
			r.start()
			r.wantPosts(dm, "not stored")
		})
	}
}

func TestStartsBeforeEitherSideIsUp(t *testing.T) {
	withRig(t, setup{}, func(r *rig) {
		r.inline.Down()
		r.claw.Crash()
		r.start()
		r.pass(time.Hour)
		r.inline.Up()
		r.pass(20 * time.Second)
		r.inline.Say(r.dm(r.alice), r.alice, "early")
		r.pass(time.Hour)
		r.claw.Start()
		r.pass(20 * time.Second)
		r.wantPosts(r.dm(r.alice), "early")
	})
}
