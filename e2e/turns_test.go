//go:build e2e

package e2e

import (
	"strconv"
	"strings"
	"testing"

	"inline-bridge/e2e/harness"
	"inline-bridge/inline/inlinetest"
)

// inEachMode runs a test in the owner's DM with OpenClaw's queue in each of its two main modes.
func (w *world) inEachMode(t *testing.T, test func(t *testing.T, dm int64, mark func(string) string)) {
	for _, mode := range []string{"followup", "steer"} {
		t.Run(mode, func(t *testing.T) {
			dm := w.DM(w.owner, w.Bot)
			w.Say(dm, w.owner, "/queue "+mode)
			w.settle(t)
			test(t, dm, func(name string) string { return "%%" + mode + "_" + name })
		})
	}
}

// sayDeferred sends messages behind a running turn, and waits until they are in OpenClaw's queue.
func (w *world) sayDeferred(t *testing.T, chat int64, from inlinetest.User, texts ...string) (ids []int64) {
	t.Helper()
	before := w.deferrals()
	for _, text := range texts {
		ids = append(ids, w.Say(chat, from, text))
	}
	harness.Eventually(t, "OpenClaw to defer the messages", func() bool { return w.deferrals() >= before+len(texts) })
	return ids
}

func (w *world) deferrals() int { return strings.Count(w.daemon.Output(), "state=deferred") }

func (w *world) testErrors(t *testing.T) {
	w.inEachMode(t, func(t *testing.T, dm int64, mark func(string) string) {
		const failed = "Something went wrong while the agent worked"
		before := len(w.Posts(dm, failed))
		w.Say(dm, w.owner, "@@error "+mark("alone"))
		w.settle(t)
		w.Say(dm, w.owner, "@@hold "+mark("ahead"))
		w.model.AwaitCall(t, mark("ahead"))
		w.sayDeferred(t, dm, w.owner, "@@error "+mark("behind"))
		w.model.Release(mark("ahead"))
		w.settle(t)
		if len(w.Posts(dm, failed))-before != 2 || len(w.Posts(dm, harness.Secret)) > 0 {
			t.Errorf("want our own words for each of two failures; the chat holds %q", w.Texts(dm, w.Bot))
		}
		w.Say(dm, w.owner, "/new") // or the model would see the failed messages as unanswered
	})
}

func (w *world) testStop(t *testing.T) {
	w.inEachMode(t, func(t *testing.T, dm int64, mark func(string) string) {
		before := len(w.Posts(dm, "aborted"))
		w.Say(dm, w.owner, "@@hold "+mark("long"))
		w.model.AwaitCall(t, mark("long"))
		w.sayDeferred(t, dm, w.owner, mark("cancelled1"), mark("cancelled2"))
		w.Say(dm, w.owner, "/stop")
		w.ask(t, dm, w.owner, mark("samesecond"))
		w.model.Release(mark("long"))
		w.settle(t)
		if !w.model.Calls(mark("long"))[0].Dropped || len(w.Posts(dm, "aborted"))-before != 1 {
			t.Errorf("want the model call cut off and one confirmation; the chat holds %q", w.Texts(dm, w.Bot))
		}
		w.wantNever(t, mark("cancelled"))
	})
}

func (w *world) testChanges(t *testing.T) {
	w.inEachMode(t, func(t *testing.T, dm int64, mark func(string) string) {
		w.Say(dm, w.owner, "@@hold "+mark("busy"))
		w.model.AwaitCall(t, mark("busy"))
		ids := w.sayDeferred(t, dm, w.owner, mark("deleted"), mark("draft"), mark("last"))
		before := w.deferrals()
		w.Delete(dm, ids[0])
		w.Edit(dm, ids[1], mark("edited"))
		harness.Eventually(t, "the edited message and the next to be deferred again", func() bool { return w.deferrals() >= before+2 })
		w.model.Release(mark("busy"))
		w.settle(t)
		w.wantNever(t, mark("deleted"), mark("draft"))
		w.wantOnce(t, dm, mark("busy"), mark("edited"), mark("last"))
		if earlier, _, _ := strings.Cut(w.model.AwaitCall(t, mark("last")).Prompt, mark("last")); !strings.Contains(earlier, mark("edited")) {
			t.Error("the edited message lost its place")
		}
	})
}

func (w *world) testBacklog(t *testing.T) {
	dm := w.DM(w.bob, w.Bot)
	var marks []string
	for i := range 25 {
		marks = append(marks, "%%backlog"+strconv.Itoa(i)+"_")
	}
	w.Say(dm, w.bob, "@@hold %%blocker")
	w.model.AwaitCall(t, "%%blocker")
	w.sayDeferred(t, dm, w.bob, marks[:19]...)
	for _, mark := range marks[19:] {
		w.Say(dm, w.bob, mark)
	}
	w.model.Release("%%blocker")
	w.settle(t)
	w.wantOnce(t, dm, marks...)
}

func (w *world) testCatchup(t *testing.T) {
	dm := w.DM(w.alice, w.Bot)
	w.Say(dm, w.alice, "@@hold %%inherited")
	w.model.AwaitCall(t, "%%inherited")
	w.stopDaemon(t)
	w.Say(w.DM(w.bob, w.Bot), w.bob, "%%missed1")
	w.Say(w.lounge, w.alice, "@clawbot %%missed2")
	catchup := w.home.Start(t, harness.Binary(t), "catchup")
	w.Await(t, w.lounge, "%%missed2")
	w.model.Release("%%inherited")
	if err := catchup.Wait(); err != nil {
		t.Errorf("catchup ended with %v", err)
	}
	w.wantOnce(t, dm, "%%inherited")
	w.wantOnce(t, w.DM(w.bob, w.Bot), "%%missed1")
	w.wantOnce(t, w.lounge, "%%missed2")
	w.daemon = w.bridge.Start(w.root)
}

func (w *world) testReload(t *testing.T) {
	dm := w.DM(w.alice, w.Bot)
	attached := func() int { return strings.Count(w.daemon.Output(), "the agent is attached") }
	before := attached()
	w.Say(dm, w.alice, "@@hold %%reloading")
	w.model.AwaitCall(t, "%%reloading")
	w.sayDeferred(t, dm, w.alice, "%%reloadwaits")
	w.home.Configure(t, object{"channels": object{"inline": object{"textChunkLimit": 3000}}})
	harness.Eventually(t, "OpenClaw to notice", func() bool { return strings.Contains(w.gateway.Output(), "textChunkLimit") })
	w.model.Release("%%reloading")
	harness.Eventually(t, "the channel to restart", func() bool { return attached() > before })
	w.ask(t, dm, w.alice, "%%reloaded")
	w.wantOnce(t, dm, "%%reloading", "%%reloadwaits")
}
