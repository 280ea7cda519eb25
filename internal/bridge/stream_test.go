package bridge

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"inline-bridge/inline/inlinetest"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

func numbered(n int) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprint("m", i))
	}
	return texts
}

func TestPushesInAnyOrderAreRunInOrder(t *testing.T) {
	faults := map[string]func(*inlinetest.Server, int){
		"dropped": (*inlinetest.Server).DropNext, "doubled": (*inlinetest.Server).DoubleNext, "reordered": (*inlinetest.Server).ReorderNext,
	}
	for name, strike := range faults {
		t.Run(name, func(t *testing.T) {
			running(t, func(r *rig) {
				strike(r.inline, 4)
				for _, text := range numbered(5) {
					r.inline.Say(r.dm(r.alice), r.alice, text)
				}
				r.settle()
				r.wantRan(numbered(5)...)
				r.wantPosts(r.dm(r.alice), numbered(5)...)
			})
		})
	}
}

func TestOwnSendDoesNotHideTheMessageBeforeIt(t *testing.T) {
	running(t, func(r *rig) {
		chat := r.dm(r.alice)
		r.inline.OnNext(pb.Method_SEND_MESSAGE, 1, inlinetest.Verdict{Delay: time.Second})
		r.inline.Say(chat, r.alice, "one")
		r.pass(time.Second / 2)
		r.inline.DropNext(1)
		r.inline.Say(chat, r.alice, "two")
		r.settle()
		r.wantPosts(chat, "one", "two")
	})
}

func TestLiveChatNeedsNoFetch(t *testing.T) {
	running(t, func(r *rig) {
		chat := r.group()
		r.ask(chat, r.alice, "warm")
		r.settle()
		r.inline.ResetCalls()
		r.ask(chat, r.alice, "hello")
		r.settle()
		r.ask(chat, r.bob, "again")
		r.settle()
		r.wantPosts(chat, "warm", "hello", "again")
		if n := r.inline.Calls(inlinetest.AnyMethod) - r.inline.Calls(pb.Method_SEND_COMPOSE_ACTION); n != 2 {
			t.Errorf("%d calls beside typing, want the 2 sends", n)
		}
	})
}

func TestBacklogOfAnyDepthIsWalked(t *testing.T) {
	for _, depth := range []int{47, 48, 49, 98, 1200, 5000} {
		t.Run(fmt.Sprint(depth), func(t *testing.T) {
			running(t, func(r *rig) {
				chats := []int64{r.group(), r.group(), r.inline.Thread("No space", r.alice, r.bob, r.bot)}
				r.settle()
				r.inline.SetFaults(inlinetest.Faults{Latency: 10 * time.Millisecond, Jitter: 10 * time.Millisecond})
				r.away(func() {
					for _, chat := range chats {
						r.ask(chat, r.alice, "first")
						r.chatter(chat, depth)
						r.ask(chat, r.alice, "last")
					}
				})
				for _, chat := range chats {
					r.wantPosts(chat, "first", "last")
				}
				if peak := r.inline.PeakInFlight(pb.Method_GET_UPDATES); peak > 64+len(chats)+1 || depth > 1000 && peak < 16 {
					t.Errorf("%d fetches in flight at most", peak)
				}
			})
		})
	}
}

func TestAnsweredMessagesPushedAgainDoNothing(t *testing.T) {
	running(t, func(r *rig) {
		chat := r.dm(r.alice)
		var again []*pb.Update
		for _, text := range numbered(5) {
			id := r.inline.Say(chat, r.alice, text)
			now := r.inline.Now().Unix()
			m := &pb.Update_NewMessage{NewMessage: &pb.UpdateNewMessage{Message: &pb.Message{Id: id, ChatId: chat, FromId: r.alice.ID, Message: &text, Date: now}}}
			again = append(again, &pb.Update{Seq: proto.Int32(int32(r.inline.Head(chat))), Date: &now, Update: m}, &pb.Update{Update: m})
			r.settle()
		}
		r.kill()
		r.start()
		r.inline.Push(r.bot, again...)
		r.settle()
		r.wantRan(numbered(5)...)
		r.wantPosts(chat, numbered(5)...)
	})
}

func TestMessageWithNoSeqIsTakenOnce(t *testing.T) {
	running(t, func(r *rig) {
		r.inline.DoubleNext(1)
		r.inline.Say(r.dm(r.alice), r.alice, "old route", inlinetest.OldHTTP())
		r.settle()
		r.wantPosts(r.dm(r.alice), "old route")
	})
}

func TestUpdatesThatWakeNobodyStillMoveTheCursor(t *testing.T) {
	for _, august := range []bool{false, true} {
		withRig(t, setup{inline: inlinetest.Options{August: august}}, func(r *rig) {
			r.start()
			chat := r.group()
			r.inline.Pin(chat, r.ask(chat, r.alice, "one"), r.alice)
			r.inline.PublishUnknown(chat)
			r.inline.PushUnknown(r.bot)
			r.inline.PushRaw(r.bot, []byte("\xff\xff not a frame"))
			r.inline.SkipSeq(chat)
			r.inline.Rename(chat, "Renamed")
			r.settle()
			r.ask(chat, r.alice, "two")
			r.settle()
			r.inline.PublishUnknown(chat)
			r.pass(time.Minute + 3*time.Second)
			r.wantPosts(chat, "one", "two")
			r.wantDepths(state.Depths{})
			r.view(func(tx *state.Tx) {
				if c, _ := tx.Chat(chat); c.Seq != r.inline.Head(chat) || c.Title != "Renamed" {
					t.Errorf("stored %+v, want seq %d and the new title", c, r.inline.Head(chat))
				}
			})
		})
	}
}

func TestSeqThatTheServerDoesNotHaveMovesNothing(t *testing.T) {
	running(t, func(r *rig) {
		chat := r.dm(r.alice)
		r.inline.Say(chat, r.alice, "one")
		r.settle()
		r.inline.Push(r.bot, &pb.Update{Seq: proto.Int32(2_000_000_000), Update: &pb.Update_ChatSkipPts{ChatSkipPts: &pb.UpdateChatSkipPts{ChatId: chat}}})
		r.settle()
		r.inline.Say(chat, r.alice, "two")
		r.settle()
		r.wantPosts(chat, "one", "two")
	})
}

func TestReusedIDIsANewRequest(t *testing.T) {
	for _, second := range []string{"corrected", "typo"} {
		running(t, func(r *rig) {
			chat := r.dm(r.alice)
			first := r.inline.Say(chat, r.alice, "typo")
			r.pass(time.Millisecond)
			r.inline.Delete(chat, first+1)
			r.inline.Delete(chat, first)
			if id := r.inline.Say(chat, r.alice, second); id != first {
				t.Fatalf("id %d, want %d again", id, first)
			}
			r.settle()
			r.wantRan("typo", second)
		})
	}
}

func TestReplayedMessageIsTakenAtItsOwnSeq(t *testing.T) {
	for _, between := range []int{0, 200} {
		running(t, func(r *rig) {
			chat := r.dm(r.alice)
			r.inline.SetFaults(inlinetest.Faults{Latency: 50 * time.Millisecond})
			early := r.inline.Say(chat, r.alice, "", inlinetest.Silent())
			r.settle()
			r.away(func() {
				late := r.inline.Say(chat, r.alice, "deleted")
				for range between {
					r.inline.Edit(chat, late, "still deleted")
				}
				r.inline.Delete(chat, late)
				r.inline.Delete(chat, early)
				r.inline.Say(chat, r.alice, "one")
				r.inline.Say(chat, r.alice, "two") // has the id of "deleted", whose seq is lower than that of "one"
			})
			r.wantRan("one", "two")
		})
	}
}

func TestRequestChangedWhileItWaits(t *testing.T) {
	both(t, func(r *rig) (act, check func()) {
		chat := r.dm(r.alice)
		r.claw.Crash()
		deleted, edited := r.inline.Say(chat, r.alice, "never mind"), r.inline.Say(chat, r.alice, "tpyo")
		r.inline.Say(chat, r.alice, "last")
		return func() {
				r.inline.Delete(chat, deleted)
				r.inline.Edit(chat, edited, "typo")
				r.inline.SetFaults(inlinetest.Faults{Latency: 100 * time.Millisecond})
				r.settle()
				r.claw.Start()
			}, func() {
				r.pass(10 * time.Second)
				r.wantRan("typo", "last")
			}
	})
}

func TestRequestEditedToAddressAnotherBotIsNotRun(t *testing.T) {
	running(t, func(r *rig) {
		chat := r.group()
		r.claw.Crash()
		id := r.inline.Say(chat, r.alice, "/status@clawbot")
		r.settle()
		r.inline.Edit(chat, id, "/status@otherbot")
		r.settle()
		r.claw.Start()
		r.pass(10 * time.Second)
		r.wantRan()
		r.wantDepths(state.Depths{})
	})
}

func TestThreadRepliesDoNotRunTheAnchorAgain(t *testing.T) {
	both(t, func(r *rig) (act, check func()) {
		chat := r.group()
		anchor := r.ask(chat, r.alice, "anchor")
		return func() {
			r.chatter(r.inline.ReplyThread(chat, anchor, r.bob), 3)
			r.inline.Edit(chat, anchor, r.bot.Mention()+" edited anchor")
		}, func() { r.wantRan("anchor") }
	})
}

func TestPrunedUpdates(t *testing.T) {
	for _, august := range []bool{false, true} {
		prune := func(name string, act func(r *rig, chat int64), gaps int, want ...string) {
			t.Run(fmt.Sprint(name, ", August ", august), func(t *testing.T) {
				withRig(t, setup{inline: inlinetest.Options{August: august}}, func(r *rig) {
					r.start()
					chat := r.group()
					r.ask(chat, r.alice, "seen")
					r.settle()
					r.away(func() { act(r, chat) })
					r.wantPostsLike(chat, want...)
					r.wantDepths(state.Depths{Parked: gaps})
				})
			})
		}
		prune("come back from history", func(r *rig, chat int64) {
			r.ask(chat, r.alice, "one")
			r.chatter(chat, 500)
			r.ask(chat, r.alice, "two")
			r.inline.Prune(chat, r.inline.Head(chat))
			r.ask(chat, r.alice, "three")
		}, 0, "seen", "one", "two", "three")
		prune("up to the head", func(r *rig, chat int64) {
			r.ask(chat, r.alice, "one")
			r.inline.Prune(chat, r.inline.Head(chat))
		}, 0, "seen", "one")
		prune("are reported when history is gone too", func(r *rig, chat int64) {
			r.ask(chat, r.alice, "gone")
			gone := r.inline.Head(chat)
			r.ask(chat, r.alice, "one")
			r.inline.Prune(chat, gone+1)
			r.inline.PruneHistory(chat, gone)
			r.ask(chat, r.alice, "two")
		}, 1, "no longer has some messages", "one", "two")
	}
}

func TestCursorBeyondTheHeadIsRepaired(t *testing.T) {
	kinds := map[string]func(*rig) int64{"hinted": (*rig).group, "not hinted": func(r *rig) int64 { return r.inline.Thread("No space", r.alice, r.bob, r.bot) }}
	for name, create := range kinds {
		t.Run(name, func(t *testing.T) {
			both(t, func(r *rig) (act, check func()) {
				chat := create(r)
				r.ask(chat, r.alice, "kept")
				r.settle()
				backup := r.inline.Head(chat)
				r.chatter(chat, 20)
				return func() {
						r.inline.Rollback(chat, backup)
						r.ask(chat, r.alice, "after the restore")
					}, func() {
						r.wantRan("kept", "after the restore")
						if !strings.Contains(r.log.String(), "beyond the server's head") {
							t.Error("the log does not tell of the repair")
						}
					}
			})
		})
	}
}

func TestChatThatCannotBeFetchedHoldsUpNoOther(t *testing.T) {
	running(t, func(r *rig) {
		broken, sound := r.group(), r.group()
		r.inline.Intercept(func(c inlinetest.Call) (v inlinetest.Verdict) {
			if c.GetGetUpdates().GetBucket().GetChat().GetPeerId().GetChat().GetChatId() == broken {
				v.Err = inlinetest.RPCError(pb.RpcError_INTERNAL_ERROR)
			}
			return v
		})
		r.away(func() { r.ask(broken, r.alice, "late"); r.ask(sound, r.alice, "prompt") })
		r.wantRan("prompt")
		r.pass(10 * time.Minute)
		r.inline.Intercept(nil)
		r.pass(time.Minute)
		r.wantRan("prompt", "late")
	})
}
