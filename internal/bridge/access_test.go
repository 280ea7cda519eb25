package bridge

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"inline-bridge/inline/inlinetest"
	"inline-bridge/internal/config"
	"inline-bridge/openclaw/plugintest"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

func TestAgentIsToldWhoSpokeAndWhere(t *testing.T) {
	running(t, func(r *rig) {
		group := r.group()
		r.ask(group, r.alice, "hello", inlinetest.ReplyTo(r.inline.Say(group, r.bob, "no mention")))
		r.settle()
		r.inline.Say(r.dm(r.bob), r.bob, "private")
		r.settle()
		ran := fmt.Sprintf("%+v", r.claw.Ran())
		for _, want := range []string{"Alice", "Group", "Bob", fmt.Sprint(r.alice.ID)} {
			if !strings.Contains(ran, want) {
				t.Errorf("%q is missing from %s", want, ran)
			}
		}
		r.wantPosts(group, "hello")
		r.wantPosts(r.dm(r.bob), "private")
		if strings.Contains(r.log.String(), "private") {
			t.Error("a message's text is in the log")
		}
	})
}

func TestStrangerGetsOneCodeAndNoAgentUntilApproved(t *testing.T) {
	running(t, func(r *rig) {
		dm, group := r.dm(r.mallory), r.group()
		r.inline.Say(dm, r.mallory, "let me in")
		r.inline.Say(dm, r.mallory, "please")
		r.settle()
		r.wantRan()
		r.claw.Approve(r.mallory.ID)
		r.inline.Say(dm, r.mallory, "thanks")
		r.ask(group, r.mallory, "pairing covers DMs only")
		r.ask(group, r.mallory, "really?")
		r.settle()
		r.wantPostsLike(dm, "openclaw pairing approve inline", "thanks")
		r.wantPosts(group)
		if n := strings.Count(r.log.String(), fmt.Sprintf("groups.%d.allowFrom", group)); n != 1 {
			t.Errorf("the log names the key that would admit the sender %d times, want once", n)
		}
	})
}

func TestOwnerWhomOnlyOpenClawKnowsGetsIn(t *testing.T) {
	const mallory = "1004"
	withRig(t, setup{claw: plugintest.Options{Owners: []string{mallory}}}, func(r *rig) {
		if fmt.Sprint(r.mallory.ID) != mallory {
			t.Fatalf("the third person is %d", r.mallory.ID)
		}
		r.claw.Crash()
		r.start()
		group := r.group()
		r.ask(group, r.mallory, "decided later")
		r.settle()
		r.claw.Start()
		r.pass(10 * time.Second)
		r.wantPosts(group, "decided later")
	})
}

func TestBacklogOfAnOwnerWhoHasNotWrittenYetIsNotCutShort(t *testing.T) {
	withRig(t, setup{claw: plugintest.Options{Owners: []string{"1004"}}}, func(r *rig) {
		r.start()
		group := r.group()
		r.inline.Say(r.dm(r.alice), r.alice, "anyone's message names the owners")
		r.settle()
		r.away(func() {
			for _, text := range numbered(70) {
				r.ask(group, r.mallory, text)
			}
		})
		r.wantPosts(group, numbered(70)...)
	})
}

func TestOtherBotsAreIgnored(t *testing.T) {
	both(t, func(r *rig) (act, check func()) {
		r.stop()
		r.opts.Account.Access.DMPolicy, r.opts.Account.Access.GroupPolicy = config.Open, config.Open
		r.start()
		other := r.inline.AddBot("otherbot")
		private, public := r.group(), r.inline.PublicGroup(r.space, "Public", r.alice)
		thread := r.inline.ReplyThread(public, r.inline.Say(public, r.alice, "anchor"), r.alice)
		return func() {
				r.inline.AddMember(r.space, other)
				r.inline.AddParticipant(private, other)
				for _, chat := range []int64{thread, private, public, r.dm(other)} {
					r.ask(chat, other, "beep")
				}
				r.ask(public, r.mallory, "a person")
			}, func() {
				r.wantRan("a person")
				r.wantPosts(r.dm(other))
			}
	})
}

func TestSenderWhoCannotBeLookedUpHoldsNoCursor(t *testing.T) {
	running(t, func(r *rig) {
		dm := r.dm(r.alice)
		r.inline.FailNext(pb.Method_GET_CHATS, 2, pb.RpcError_INTERNAL_ERROR)
		r.inline.Say(dm, r.alice, "hello")
		r.pass(100 * time.Millisecond)
		r.wantRan()
		r.view(func(tx *state.Tx) {
			if chat, _ := tx.Chat(dm); chat.Seq != 1 {
				t.Errorf("the cursor is %d, want 1", chat.Seq)
			}
		})
		r.pass(20 * time.Second)
		r.wantPosts(dm, "hello")
	})
}

func TestFloodFromAStrangerIsBounded(t *testing.T) {
	running(t, func(r *rig) {
		r.claw.Crash()
		for range 2000 {
			r.inline.Say(r.dm(r.mallory), r.mallory, "flood")
		}
		r.inline.Say(r.dm(r.alice), r.alice, "mine")
		r.settle()
		r.wantDepths(state.Depths{Inbox: 50 + 1})
		r.claw.Start()
		r.pass(10 * time.Second)
		r.wantRan("mine")
		r.wantDepths(state.Depths{})
		r.wantPostsLike(r.dm(r.mallory), "Too many", "pairing approve")
	})
}

func TestFloodOverManyChatsDelaysNobodyAndLeavesNoMarkers(t *testing.T) {
	running(t, func(r *rig) {
		r.inline.SetFaults(inlinetest.Faults{Latency: 50 * time.Millisecond})
		var chats []int64
		for range 300 {
			chat := r.inline.Thread("Flood", r.mallory, r.bot)
			r.ask(chat, r.mallory, "flood")
			chats = append(chats, chat)
		}
		r.inline.Say(r.dm(r.alice), r.alice, "mine")
		r.pass(300 * time.Millisecond)
		r.wantPosts(r.dm(r.alice), "mine")
		r.settle()
		r.wantRan("mine")
		r.wantDepths(state.Depths{})
		r.view(func(tx *state.Tx) {
			if slices.ContainsFunc(chats, tx.AnyTaken) {
				t.Error("a refused message left its marker")
			}
		})
	})
}

func TestPairedPersonsBacklogIsNotCutShort(t *testing.T) {
	running(t, func(r *rig) {
		dm := r.dm(r.mallory)
		r.claw.Approve(r.mallory.ID)
		texts := numbered(200)
		r.inline.Say(dm, r.mallory, texts[0])
		r.settle()
		r.away(func() {
			for _, text := range texts[1:] {
				r.inline.Say(dm, r.mallory, text)
			}
		})
		r.wantPosts(dm, texts...)
	})
}

func TestEchoAgentGoesByTheConfigAlone(t *testing.T) {
	withRig(t, setup{}, func(r *rig) {
		r.opts.Echo = true
		r.claw.Approve(r.mallory.ID)
		r.start()
		r.inline.Say(r.dm(r.alice), r.alice, "echo")
		r.inline.Say(r.dm(r.mallory), r.mallory, "echo")
		r.settle()
		r.wantPosts(r.dm(r.alice), "echo")
		r.wantPosts(r.dm(r.mallory))
		r.wantRan()
	})
}

func TestCrowdOfStrangersSilencesNobody(t *testing.T) {
	running(t, func(r *rig) {
		r.claw.Crash()
		for i := range 40 {
			stranger := r.inline.AddUser(fmt.Sprint("Stranger", i))
			for range 50 {
				r.inline.Say(r.dm(stranger), stranger, "flood")
			}
		}
		r.settle()
		r.inline.Say(r.dm(r.mallory), r.mallory, "I was approved a moment ago")
		r.settle()
		r.wantDepths(state.Depths{Inbox: 2000})
		r.wantPostsLike(r.dm(r.mallory), "send them again")
	})
}
