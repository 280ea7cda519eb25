package bridge

import (
	"strings"
	"testing"

	"inline-bridge/inline/inlinetest"
	"inline-bridge/internal/config"
	"inline-bridge/state"
)

// postButton has the bot post a message with one button, and returns a way to press it that gives the interaction's id.
func (r *rig) postButton(chat int64, value string) func(by inlinetest.User) int64 {
	r.t.Helper()
	err := r.daemon.store.Update(func(tx *state.Tx) {
		r.daemon.sender.Queue(tx, state.Reply{
			Key: value, To: state.Address{Chat: chat}.String(), Text: "choose", Buttons: [][]state.Button{{{Label: "Yes", Value: value}}},
		})
	})
	if err != nil {
		r.t.Fatal(err)
	}
	r.settle()
	posts := r.inline.MessagesFrom(chat, r.bot)
	post := posts[len(posts)-1]
	return func(by inlinetest.User) int64 {
		return r.inline.Press(chat, post.ID, by, post.Actions.GetRows()[0].GetActions()[0].GetActionId())
	}
}

func (r *rig) wantToast(interaction int64, refused bool) {
	r.t.Helper()
	if toast, answered := r.inline.Answer(r.bot, interaction); !answered || strings.Contains(toast, "aren't allowed") != refused {
		r.t.Errorf("press %d: answered %t with %q", interaction, answered, toast)
	}
}

func TestPressesComeBackOnce(t *testing.T) {
	both(t, func(r *rig) (act, check func()) {
		group := r.group()
		press := r.postButton(group, "deploy")
		var admitted, stranger int64
		return func() { stranger, admitted = press(r.mallory), press(r.alice) }, func() {
			r.kill()
			r.start()
			r.wantRan("deploy")
			r.wantPosts(group, "choose", "deploy")
			r.wantToast(admitted, false)
			r.wantToast(stranger, true)
		}
	})
}

func TestOnlyAnApproverCanPressApprove(t *testing.T) {
	withRig(t, setup{}, func(r *rig) {
		r.opts.Account.Access.Approvers = config.People{IDs: []int64{r.bob.ID}, Set: true}
		r.start()
		press := r.postButton(r.group(), "/approve 1 allow-once")
		member := press(r.alice)
		r.settle()
		r.wantRan()
		r.wantToast(member, true)
		approver := press(r.bob)
		r.settle()
		r.wantRan("/approve 1 allow-once")
		r.wantToast(approver, false)

		const colon = "/approve: 1 allow-once"
		in := state.Inbound{Chat: r.dm(r.alice), Direct: true, Sender: state.Person{ID: r.alice.ID}, Body: colon, Command: colon}
		if v, err := r.daemon.monitor.Decide(r.t.Context(), &in, state.Standing{Command: true}); err != nil || v.Action != state.RefuseCommand {
			t.Errorf("%q: %+v, %v", colon, v, err)
		}
	})
}

func TestPressCountsAfterTheBotWasRemovedAndAddedAgain(t *testing.T) {
	withRig(t, setup{inline: inlinetest.Options{August: true}}, func(r *rig) {
		r.start()
		group := r.group()
		press := r.postButton(group, "deploy")
		r.away(func() {
			r.inline.RemoveParticipant(group, r.bot)
			r.settle()
			r.inline.AddParticipant(group, r.bot)
			r.settle()
			press(r.alice)
		})
		r.wantRan("deploy")
	})
}
