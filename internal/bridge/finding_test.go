package bridge

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"inline-bridge/inline/inlinetest"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

func TestFirstStartAnswersNothingFromBefore(t *testing.T) {
	withRig(t, setup{}, func(r *rig) {
		group, spaceless := r.group(), r.inline.Thread("No space", r.alice, r.bot)
		hidden := r.inline.ReplyThread(group, r.inline.Say(group, r.alice, "anchor"), r.alice)
		r.inline.Say(hidden, r.alice, "quiet")
		chats := []int64{r.dm(r.alice), group, spaceless, hidden}
		for _, chat := range chats[:3] {
			r.ask(chat, r.alice, "old") // in the very second of the start
		}
		r.start()
		for _, chat := range chats {
			r.ask(chat, r.alice, "new")
		}
		r.settle()
		for _, chat := range chats {
			r.wantPosts(chat, "new")
		}
	})
}

func TestEveryKindOfNewChatIsFound(t *testing.T) {
	kinds := map[string]func(*rig) int64{
		"first DM":           func(r *rig) int64 { return r.dm(r.alice) },
		"private group":      (*rig).group,
		"public group":       func(r *rig) int64 { return r.inline.PublicGroup(r.space, "Public", r.alice) },
		"thread in no space": func(r *rig) int64 { return r.inline.Thread("No space", r.alice, r.bot) },
		"subthread":          func(r *rig) int64 { return r.inline.Subthread(r.group(), "Sub", r.alice) },
		"reply thread": func(r *rig) int64 {
			parent := r.group()
			return r.inline.ReplyThread(parent, r.inline.Say(parent, r.bob, "anchor"), r.alice)
		},
	}
	for name, create := range kinds {
		t.Run(name, func(t *testing.T) {
			both(t, func(r *rig) (act, check func()) {
				var chat int64
				return func() { chat = create(r); r.ask(chat, r.alice, "hello") }, func() { r.wantPosts(chat, "hello") }
			})
		})
	}
}

func TestQuietReplyThreadIsFollowedFromItsAnchor(t *testing.T) {
	withRig(t, setup{}, func(r *rig) {
		r.opts.Account.Access.RequireMention = false
		parent := r.group()
		anchor := r.inline.Say(parent, r.bob, "anchor")
		r.start()
		var thread int64
		r.away(func() {
			thread = r.inline.ReplyThread(parent, anchor, r.alice)
			r.inline.Say(thread, r.alice, "one")
		})
		r.away(func() { r.inline.Say(thread, r.alice, "two") })
		r.wantPosts(thread, "one", "two")
		r.wantPosts(parent)
	})
}

func TestSpacelessThreadShowsAReusedID(t *testing.T) {
	running(t, func(r *rig) {
		thread := r.inline.Thread("No space", r.alice, r.bot)
		last := r.inline.Say(thread, r.alice, "typo")
		r.settle()
		r.away(func() {
			r.inline.Delete(thread, last)
			r.ask(thread, r.alice, "same id")
		})
		r.wantPosts(thread, "same id")
	})
}

func TestMentionsFromBeforeTheJoinAreNotRun(t *testing.T) {
	joins := map[string]func(*rig) (chat int64, join func()){
		"private": func(r *rig) (int64, func()) {
			chat := r.inline.Group(r.space, "Old", r.alice)
			return chat, func() { r.inline.AddParticipant(chat, r.bot) }
		},
		"space": func(r *rig) (int64, func()) {
			space := r.inline.AddSpace("Other", r.alice)
			return r.inline.PublicGroup(space, "Old", r.alice), func() { r.inline.AddMember(space, r.bot) }
		},
	}
	for name, prepare := range joins {
		t.Run(name, func(t *testing.T) {
			both(t, func(r *rig) (act, check func()) {
				chat, join := prepare(r)
				return func() {
					r.ask(chat, r.alice, "before")
					r.ask(chat, r.alice, "postdated", inlinetest.Dated(r.inline.Now().Add(time.Hour)))
					r.settle()
					join()
					r.ask(chat, r.alice, "after")
				}, func() { r.wantPosts(chat, "after") }
			})
		})
	}
}

func TestChatThatTurnsPublicKeepsItsPast(t *testing.T) {
	running(t, func(r *rig) {
		chat := r.inline.Group(r.space, "Secret", r.alice)
		r.ask(chat, r.alice, "before")
		r.settle()
		r.inline.MakePublic(chat)
		r.ask(chat, r.alice, "after")
		r.settle()
		r.wantPosts(chat, "after")
	})
}

func TestEveryJoinRaisesTheFloor(t *testing.T) {
	ways := map[string]func(*rig) (chat int64, leave, join func()){
		"chat": func(r *rig) (int64, func(), func()) {
			chat := r.group()
			return chat, func() { r.inline.RemoveParticipant(chat, r.bot) }, func() { r.inline.AddParticipant(chat, r.bot) }
		},
		"space": func(r *rig) (int64, func(), func()) {
			return r.inline.PublicGroup(r.space, "Public", r.alice), func() { r.inline.RemoveMember(r.space, r.bot) }, func() { r.inline.AddMember(r.space, r.bot) }
		},
	}
	for name, prepare := range ways {
		t.Run(name, func(t *testing.T) {
			both(t, func(r *rig) (act, check func()) {
				chat, leave, join := prepare(r)
				thread := r.inline.ReplyThread(chat, r.inline.Say(chat, r.bob, "anchor"), r.alice)
				askBoth := func(text string) { r.ask(chat, r.alice, text); r.ask(thread, r.alice, text) }
				askBoth("first")
				return func() {
						leave()
						r.settle()
						askBoth("in between")
						r.settle()
						join()
						askBoth("again")
					}, func() {
						r.wantPosts(chat, "first", "again")
						r.wantPosts(thread, "first", "again")
					}
			})
		})
	}
}

func TestLostPushIsFoundByThePeriodicCheck(t *testing.T) {
	running(t, func(r *rig) {
		chats := []int64{r.dm(r.alice), r.group(), r.inline.Thread("No space", r.alice, r.bot)}
		r.settle()
		r.inline.SetFaults(inlinetest.Faults{Drop: 1})
		for _, chat := range chats {
			r.ask(chat, r.alice, "unheard")
		}
		r.settle()
		r.wantRan()
		r.pass(time.Minute)
		for _, chat := range chats {
			r.wantPosts(chat, "unheard")
		}
		if n := r.inline.Connections(); n != 1 {
			t.Errorf("%d connections, want 1", n)
		}
	})
}

func TestChecksStayCheapWithManyChats(t *testing.T) {
	withRig(t, setup{}, func(r *rig) {
		for i := range 2500 {
			r.inline.Say(r.inline.Group(r.space, fmt.Sprint("G", i), r.alice, r.bot), r.alice, "hi")
			r.inline.Say(r.inline.Thread(fmt.Sprint("T", i), r.alice, r.bot), r.alice, "hi")
		}
		r.start()
		r.inline.ResetCalls()
		r.pass(2 * time.Minute)
		if n := r.inline.Calls(inlinetest.AnyMethod); n > 2*30 {
			t.Errorf("two checks made %d calls", n)
		}
		r.inline.ResetCalls()
		r.away(func() {})
		if n := r.inline.Calls(inlinetest.AnyMethod); n > 10 {
			t.Errorf("a restart made %d calls", n)
		}
	})
}

func TestLostChatIsForgottenInTheEnd(t *testing.T) {
	running(t, func(r *rig) {
		chat := r.group()
		r.ask(chat, r.alice, "hello")
		r.settle()
		r.inline.DeleteChat(chat)
		r.settle()
		r.pass(time.Minute)
		r.inline.ResetCalls()
		r.pass(3 * time.Minute)
		if n := r.inline.Calls(pb.Method_GET_UPDATES); n > 3 {
			t.Errorf("%d fetches in three checks: only the user bucket is left", n)
		}
		r.inline.SetClockOffset(31 * 24 * time.Hour)
		r.pass(time.Minute)
		r.view(func(tx *state.Tx) {
			if _, kept := tx.Chat(chat); kept || tx.AnyTaken(chat) {
				t.Error("the chat is still stored")
			}
		})
	})
}

// An outage can come between a look's calls, so that its list of chats is much older than its date.
func TestAChatMadeDuringASlowLookIsAnswered(t *testing.T) {
	running(t, func(r *rig) {
		var slowed atomic.Bool
		r.inline.Intercept(func(call inlinetest.Call) (v inlinetest.Verdict) {
			if asked := call.GetGetUpdatesState(); asked != nil && asked.GetDate() == 0 && !slowed.Swap(true) {
				v.Delay = 25 * time.Second
			}
			return v
		})
		r.inline.SetFaults(inlinetest.Faults{Drop: 1})
		r.daemon.follower.Refresh(0)
		r.settle()
		r.ask(r.inline.PublicGroup(r.space, "Public", r.alice), r.alice, "meanwhile")
		r.pass(3 * time.Minute)
		r.wantRan("meanwhile")
	})
}
