package bridge

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"inline-bridge/internal/config"
	"inline-bridge/state"
)

const ownersOnly = "only for this bot's owners"

// ownedByAlice has only OpenClaw name her as its owner.
func ownedByAlice(t *testing.T, test func(*rig)) {
	t.Helper()
	withRig(t, setup{}, func(r *rig) {
		r.claw.SetOwners(fmt.Sprint(r.alice.ID))
		r.start()
		test(r)
	})
}

func TestBridgeCommandIsAnsweredOnceWithoutOpenClaw(t *testing.T) {
	withRig(t, setup{}, func(r *rig) {
		r.opts.Account.Access.Owners = config.People{IDs: []int64{r.alice.ID}, Set: true}
		r.opts.DialPlugin, r.opts.Account.Socket = nil, "/nonexistent/secret.sock"
		r.start()
		dm, group := r.dm(r.alice), r.group()
		r.inline.Say(dm, r.alice, "hello")
		r.inline.Say(group, r.bob, "/bridge")
		r.pass(2 * time.Minute)
		r.inline.Say(dm, r.alice, "/Bridge")
		r.inline.Say(group, r.alice, "/bridge@otherbot")
		r.settle()
		r.kill()
		r.start()
		r.wantPostsLike(dm, "OpenClaw: down for 2 minutes\n2 waiting, 0 unsent, 0 parked")
		r.wantPosts(group)
		if posts := fmt.Sprint(r.posts(dm)); strings.Contains(posts, "/") {
			t.Errorf("the answer names a path: %s", posts)
		}
	})
}

func TestBridgeCommandFollowsOpenClawsOwners(t *testing.T) {
	ownedByAlice(t, func(r *rig) {
		dm, dial := r.dm(r.alice), r.opts.DialPlugin
		r.inline.Say(dm, r.alice, "/bridge")
		r.settle()
		r.away(func() { r.opts.DialPlugin, r.opts.Account.Socket = nil, "/nonexistent/a.sock" })
		r.inline.Say(dm, r.alice, "/bridge")
		r.settle()

		r.claw.SetOwners(fmt.Sprint(r.bob.ID))
		r.away(func() { r.opts.DialPlugin = dial })
		r.inline.Say(r.dm(r.bob), r.bob, "hello")
		r.settle()
		r.inline.Say(dm, r.alice, "/bridge")
		r.settle()
		r.wantPostsLike(dm, "OpenClaw: up", "OpenClaw: down", ownersOnly)
		r.wantRan("hello")
	})
}

func TestOldBridgeCommandIsNotAnswered(t *testing.T) {
	ownedByAlice(t, func(r *rig) {
		dm := r.dm(r.alice)
		for range 2 { // she is known as an owner only the second time
			r.away(func() {
				r.inline.Say(dm, r.alice, "/bridge")
				r.pass(r.opts.Account.CatchUp.MaxAge + time.Hour)
			})
			r.settle()
			r.wantPosts(dm)
			r.wantDepths(state.Depths{})
		}
	})
}

func TestOwnersCommandsAreRefusedToOthers(t *testing.T) {
	for name, rig := range map[string]func(*testing.T, func(*rig)){"with an owner": ownedByAlice, "with none": running} {
		t.Run(name, func(t *testing.T) { rig(t, refusesBob) })
	}
}

func refusesBob(r *rig) {
	dm, group := r.dm(r.bob), r.group()
	for _, command := range []string{"/stats", "/CRONS: run report", "/bridge"} {
		r.inline.Say(dm, r.bob, command)
		r.ask(group, r.mallory, command)
	}
	r.settle()
	r.wantPostsLike(dm, ownersOnly, ownersOnly, ownersOnly)
	r.wantPosts(group)
	r.wantRan()
}
