package bridge

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"inline-bridge/inline/inlinetest"
	"inline-bridge/internal/control"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

// refuse makes these methods fail until it is called again, while the server answers all others.
func (r *rig) refuse(methods ...pb.Method) {
	r.inline.Intercept(func(c inlinetest.Call) (v inlinetest.Verdict) {
		if slices.Contains(methods, c.GetMethod()) {
			v.Err = inlinetest.RPCError(pb.RpcError_INTERNAL_ERROR)
		}
		return v
	})
}

func (r *rig) catchUp(chat int64) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	_, err := CatchUp(ctx, r.opts, control.CatchUp{Chat: chat, Wait: time.Minute}, func(control.Tally) {})
	return err
}

func TestMessagesDuringAFailingFirstStartAreAnswered(t *testing.T) {
	withRig(t, setup{}, func(r *rig) {
		dm, other := r.dm(r.alice), r.dm(r.bob)
		r.inline.Say(dm, r.alice, "before")
		r.refuse(pb.Method_GET_CHATS)
		r.start()
		r.inline.Say(other, r.bob, "no seq", inlinetest.OldHTTP())
		r.settle()
		r.inline.Say(dm, r.alice, "meanwhile")
		r.pass(2 * time.Minute)
		r.refuse()
		r.pass(2 * time.Minute)
		r.wantPosts(dm, "meanwhile")
		r.wantPosts(other, "no seq")
	})
}

func TestCatchUpEndsWhenTheFirstStartKeepsFailing(t *testing.T) {
	withRig(t, setup{}, func(r *rig) {
		r.refuse(pb.Method_GET_CHATS)
		if err := r.catchUp(r.group()); err == nil || !strings.Contains(err.Error(), "could not be fetched") {
			t.Errorf("ended with %v", err)
		}
	})
}

func TestCatchUpOnOneChatLeavesTheOthersWhole(t *testing.T) {
	running(t, func(r *rig) {
		chosen, waiting := r.dm(r.alice), r.dm(r.bob)
		r.claw.Crash()
		r.inline.Say(waiting, r.bob, "waiting")
		r.settle()
		r.stop()
		r.claw.Start()
		public := r.inline.PublicGroup(r.space, "Public", r.alice)
		r.ask(public, r.alice, "new chat")
		r.inline.Say(chosen, r.alice, "chosen")
		for range 2 {
			r.pass(time.Minute)
			if err := r.catchUp(chosen); err != nil {
				t.Fatal(err)
			}
		}
		r.wantRan("chosen")
		r.start()
		r.wantPosts(waiting, "waiting")
		r.wantPosts(public, "new chat")
	})
}

func TestKnownChatsAreCheckedWhileTheListFails(t *testing.T) {
	running(t, func(r *rig) {
		thread := r.inline.Thread("No space", r.alice, r.bot)
		r.settle()
		r.refuse(pb.Method_GET_CHATS)
		r.away(func() { r.ask(thread, r.alice, "unlisted") })
		r.pass(time.Minute)
		r.wantPosts(thread, "unlisted")
	})
}

func TestListedThreadIsAnsweredWhileItsLookupFails(t *testing.T) {
	running(t, func(r *rig) {
		parent := r.group()
		thread := r.inline.ReplyThread(parent, r.inline.Say(parent, r.bob, "anchor"), r.alice)
		r.refuse(pb.Method_GET_CHAT)
		r.ask(thread, r.alice, "hello")
		r.pass(3 * time.Minute)
		r.wantPosts(thread, "hello")
	})
}

func TestSenderIsFoundInAnotherListWhenOneFails(t *testing.T) {
	running(t, func(r *rig) {
		r.refuse(pb.Method_GET_CHAT_PARTICIPANTS)
		group := r.group()
		r.ask(group, r.alice, "hello")
		r.pass(30 * time.Second)
		r.wantPosts(group, "hello")
	})
}

func TestUnreadableHistoryDoesNotStallAChat(t *testing.T) {
	running(t, func(r *rig) {
		chat := r.group()
		r.ask(chat, r.alice, "seen")
		r.settle()
		r.refuse(pb.Method_GET_CHAT_HISTORY)
		r.away(func() {
			r.ask(chat, r.alice, "pruned")
			r.inline.Prune(chat, r.inline.Head(chat))
			r.ask(chat, r.alice, "next")
		})
		r.pass(15 * time.Minute)
		r.wantPostsLike(chat, "seen", "no longer has some messages", "next")
		r.wantDepths(state.Depths{Parked: 1})
	})
}

func TestHistoryIsNotDatedByItsSenders(t *testing.T) {
	running(t, func(r *rig) {
		chat := r.dm(r.alice)
		r.inline.Say(chat, r.alice, "seen")
		r.settle()
		r.away(func() {
			r.inline.Say(chat, r.alice, "slow clock", inlinetest.Dated(r.inline.Now().Add(-time.Hour)))
			r.inline.Prune(chat, r.inline.Head(chat))
		})
		r.wantRan("seen", "slow clock")
		r.away(func() {
			r.inline.Say(chat, r.alice, "fast clock", inlinetest.Dated(r.inline.Now().Add(24*time.Hour)))
			r.inline.Prune(chat, r.inline.Head(chat))
			r.inline.Say(chat, r.alice, "as old")
			r.pass(13 * time.Hour)
		})
		r.wantRan("seen", "slow clock")
		r.wantDepths(state.Depths{Parked: 2})
	})
}

func TestUserBucketHasACursorOfItsOwn(t *testing.T) {
	both(t, func(r *rig) (act, check func()) {
		parent := r.group()
		return func() {
				for i := range 3 {
					r.ask(r.inline.ReplyThread(parent, r.inline.Say(parent, r.bob, "anchor"), r.alice), r.alice, fmt.Sprint("opens ", i))
				}
				r.ask(parent, r.alice, "after")
			}, func() {
				r.wantPosts(parent, "after")
				r.view(func(tx *state.Tx) {
					if c, _ := tx.Chat(parent); tx.Meta().UserSeq != 3 || c.Seq > r.inline.Head(parent) {
						t.Errorf("the user cursor is %d, want 3; the chat's is %d", tx.Meta().UserSeq, c.Seq)
					}
				})
			}
	})
}

func TestAPostToAnUnknownChatNamesTheCause(t *testing.T) {
	running(t, func(r *rig) {
		if _, err := enqueueReply(t.Context(), desk{r.opts, r.daemon.store, r.daemon}, state.Reply{Key: "k", To: "chat:999", Text: "hi"}); err != nil {
			t.Fatal(err)
		}
		r.pass(time.Minute)
		r.view(func(tx *state.Tx) {
			if parked := slices.Collect(tx.AllParked()); len(parked) != 1 || !strings.Contains(parked[0].Reason, "knows no such chat") {
				t.Errorf("parked: %+v", parked)
			}
		})
	})
}
