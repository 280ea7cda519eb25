package bridge

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"inline-bridge/inline/inlinetest"
	"inline-bridge/internal/config"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

func TestReplyToTheBotWakesItIfAllowed(t *testing.T) {
	for allowed, want := range map[bool][]string{false: nil, true: {"to the bot"}} {
		talking(t, func(a *config.Account) { a.Conversation.ReplyWakes = allowed }, func(r *rig, group int64) {
			own, other := r.inline.Say(group, r.bot, "a cron job"), r.inline.Say(group, r.bob, "hi")
			r.inline.Say(group, r.alice, "to Bob", inlinetest.ReplyTo(other))
			r.inline.Say(group, r.alice, r.bob.Mention()+" look", inlinetest.ReplyTo(own))
			r.inline.Say(group, r.mallory, "a stranger", inlinetest.ReplyTo(own))
			r.inline.Say(group, r.alice, "to the bot", inlinetest.ReplyTo(own))
			r.settle()
			r.wantRan(want...)
		})
	}
}

func TestThreadThatTheBotSpokeInNeedsNoMentionForADay(t *testing.T) {
	talking(t, nil, func(r *rig, group int64) {
		thread := r.inline.ReplyThread(group, r.inline.Say(group, r.bob, "anchor"), r.alice)
		r.inline.Say(thread, r.alice, "before")
		r.ask(thread, r.alice, "asked")
		r.settle()
		r.away(func() {
			r.inline.Say(thread, r.bob, "and then?")
			r.inline.Say(thread, r.bob, r.alice.Mention()+" for you")
			r.inline.Say(group, r.bob, "in the parent")
		})
		r.inline.SetClockOffset(25 * time.Hour)
		r.inline.Say(thread, r.bob, "next week")
		r.settle()
		r.wantRan("asked", "and then?")
	})
}

func TestFollow(t *testing.T) {
	both(t, func(r *rig) (act, check func()) {
		group := r.group()
		return func() {
				r.inline.Say(group, r.mallory, "/follow")
				r.inline.Say(group, r.alice, "/follow@otherbot")
				r.inline.Say(group, r.alice, "unheard")
				r.inline.Say(group, r.alice, "/follow@ClawBot")
				r.inline.Say(group, r.alice, "heard")
				r.inline.Say(group, r.alice, "/status@otherbot")
				r.inline.Say(group, r.mallory, "still a stranger")
				r.inline.Say(group, r.bob, "/unfollow")
				r.inline.Say(group, r.alice, "unheard again")
			}, func() {
				r.wantRan("heard")
				if posts := strings.Join(r.posts(group), "\n"); len(r.posts(group)) != 3 || !strings.Contains(posts, "I am following") || !strings.Contains(posts, "only when I am mentioned") {
					t.Errorf("posted %q", posts)
				}
			}
	})
}

func TestAFollowedChatIsHeardAfterAPauseAndARestart(t *testing.T) {
	running(t, func(r *rig) {
		group := r.group()
		for _, text := range []string{"/follow", "after a pause"} {
			r.inline.Say(group, r.alice, text)
			r.settle()
		}
		r.away(func() {})
		r.inline.Say(group, r.alice, "after a restart")
		r.settle()
		r.wantRan("after a pause", "after a restart")
	})
}

func TestEditThatAddsAMentionWakesOnce(t *testing.T) {
	both(t, func(r *rig) (act, check func()) {
		group := r.group()
		id := r.inline.Say(group, r.alice, "forgot")
		return func() {
			r.inline.Edit(group, id, r.bot.Mention()+" remembered")
			r.settle()
			r.chatter(r.inline.ReplyThread(group, id, r.bob), 2)
			r.inline.Edit(group, id, r.bot.Mention()+" remembered")
		}, func() { r.wantRan("remembered") }
	})
}

func TestLoopWithAnotherBotEnds(t *testing.T) {
	for _, pause := range []time.Duration{10 * time.Millisecond, 10 * time.Second} {
		talking(t, func(a *config.Account) {
			a.Access.AllowBots, a.Access.GroupPolicy = config.BotMentions, config.Open
		}, func(r *rig, group int64) {
			other := r.inline.AddBot("otherbot")
			r.inline.AddMember(r.space, other)
			r.inline.AddParticipant(group, other)
			loop := func() {
				for range 30 {
					r.ask(group, other, "beep")
					r.pass(pause)
				}
			}
			loop()
			r.away(loop)
			r.ask(group, r.alice, "a person")
			r.settle()
			r.ask(group, other, "beep")
			r.settle()
			want := slices.Concat(slices.Repeat([]string{"beep"}, 20), []string{"stopped answering other bots", "a person", "beep"})
			r.wantPostsLike(group, want...)
		})
	}
}

func TestThreadModes(t *testing.T) {
	talking(t, nil, func(r *rig, group int64) {
		for _, step := range []struct {
			say      string
			threaded bool
		}{
			{"is this thread safe?", false},
			{"don't answer in a thread", false},
			{"please reply in a thread", true},
			{"I am not sure, reply in a thread", true},
			{"move it to a threadpool", false},
			{"/threadreply thread", false},
			{"anything", true},
			{"/threadreply MAIN", false},
			{"start a thread about it", false},
		} {
			inChat := r.inline.Count(group, r.bot)
			id := r.ask(group, r.alice, step.say)
			r.settle()
			thread := r.inline.Messages(group)[id-1].Thread
			if (thread != 0) != step.threaded || (r.inline.Count(group, r.bot) == inChat) != step.threaded {
				t.Errorf("%q: thread %d, and the chat holds %q", step.say, thread, r.posts(group))
			} else if step.threaded {
				r.wantPosts(thread, step.say)
			}
		}
	})
}

func TestAnswerGoesToTheChatIfNoThreadOpens(t *testing.T) {
	talking(t, func(a *config.Account) { a.Conversation.ThreadMode = config.ThreadAlways }, func(r *rig, group int64) {
		r.inline.FailNext(pb.Method_CREATE_SUBTHREAD, 100, pb.RpcError_INTERNAL_ERROR)
		r.ask(group, r.alice, "hello")
		r.settle()
		r.wantPosts(group, "hello")
	})
}

func TestQuickMessagesAreMerged(t *testing.T) {
	talking(t, func(a *config.Account) { a.Conversation.Debounce = time.Second }, func(r *rig, _ int64) {
		dm := r.dm(r.alice)
		var ids []int64
		for _, text := range []string{"one", "tow", "oops", "three"} {
			ids = append(ids, r.inline.Say(dm, r.alice, text))
			r.pass(600 * time.Millisecond)
		}
		r.inline.Edit(dm, ids[1], "two")
		r.inline.Delete(dm, ids[2])
		r.kill()
		r.start()
		r.away(func() {
			r.inline.Say(dm, r.alice, "four")
			r.pass(time.Minute)
			r.inline.Say(dm, r.alice, "five")
		})
		r.wantRan("one\ntwo\nthree", "four", "five")
	})
}

func TestAcknowledgement(t *testing.T) {
	talking(t, func(a *config.Account) { a.Conversation.AckReaction = "👀" }, func(r *rig, group int64) {
		r.ask(group, r.alice, "hello")
		r.ask(group, r.mallory, "me too")
		r.settle()
		var got []string
		for _, m := range r.inline.Messages(group) {
			for _, reaction := range m.Reactions {
				got = append(got, fmt.Sprint(m.ID, reaction.GetEmoji()))
			}
		}
		if !slices.Equal(got, []string{"1👀"}) {
			t.Errorf("reactions %q", got)
		}
	})
}

func TestEditAddsAMentionToAMessageThatWasWeighedAndIgnored(t *testing.T) {
	talking(t, func(a *config.Account) { a.Conversation.ReplyWakes = true }, func(r *rig, group int64) {
		own, other := r.inline.Say(group, r.bot, "a cron job"), r.inline.Say(group, r.bob, "hi")
		ignored := r.inline.Say(group, r.alice, "to Bob", inlinetest.ReplyTo(other))
		answered := r.inline.Say(group, r.alice, "to the bot", inlinetest.ReplyTo(own))
		for _, text := range []string{"now for you", "and a typo less"} {
			r.settle()
			r.inline.Edit(group, ignored, r.bot.Mention()+" "+text)
			r.inline.Edit(group, answered, r.bot.Mention()+" again "+text)
		}
		r.settle()
		r.wantRan("to the bot", "now for you")
	})
}

func TestBotsRequestCountsOnceHoweverOftenItIsDecided(t *testing.T) {
	talking(t, func(a *config.Account) { a.Access.AllowBots, a.Access.GroupPolicy = config.BotMentions, config.Open }, func(r *rig, group int64) {
		for i := range 30 {
			in := state.Inbound{
				ID: uint64(1 + i%2), Chat: group, Date: r.inline.Now().Unix(), Body: "beep", Mentioned: true,
				Sender: state.Person{ID: 999, Bot: true, LookedUp: true},
			}
			if v, err := r.daemon.monitor.Decide(r.t.Context(), &in, state.Standing{}); err != nil || v.Action != state.Run {
				r.t.Fatalf("decision %d: %+v, %v", i, v, err)
			}
		}
	})
}
