//go:build e2e

package inbound

import (
	"fmt"
	"testing"
	"time"

	"inline-bridge/e2e/harness"
)

// askInThread mentions the bot in the group whose answers open threads, and gives the thread.
func (w *world) askInThread(t *testing.T, text string) (thread int64) {
	t.Helper()
	id := w.Say(w.threaded, w.owner, "@clawbot "+text)
	harness.Eventually(t, "a thread", func() bool {
		thread = w.Messages(w.threaded)[id-1].Thread
		return thread != 0
	})
	return thread
}

func (w *world) testThreadMode(t *testing.T) {
	first := w.askInThread(t, "%%first")
	if answer := w.Await(t, first, "%%first"); answer.ReplyTo != 0 {
		t.Errorf("the answer quotes message %d of the thread", answer.ReplyTo)
	}
	w.Await(t, w.askInThread(t, "%%second"), "%%second")
	harness.WantNotIn(t, w.model.AwaitCall(t, "%%second").Prompt, "re %%first")

	w.settle(t)
	_, call := w.ask(t, first, w.owner, "%%more")
	harness.WantIn(t, call.Prompt, "\nre %%first\n", "thread_anchor") // on a line of its own, it is the session's and not the history's
	harness.WantNotIn(t, call.Prompt, "%%second")
	if w.Count(w.threaded, w.Bot) > 0 {
		t.Errorf("the parent chat holds %q", w.Texts(w.threaded, w.Bot))
	}
}

func (w *world) testDMThread(t *testing.T) {
	dm := w.DM(w.owner, w.Bot)
	w.ask(t, dm, w.owner, "%%indm")
	thread := w.ReplyThread(dm, w.Messages(dm)[0].ID, w.owner)
	answer, call := w.ask(t, thread, w.owner, "%%underdm")
	harness.WantIn(t, call.Prompt, `"chat_type": "direct"`, "thread_anchor")
	harness.WantNotIn(t, call.Prompt, "re %%indm")
	if answer.ReplyTo != 0 || len(w.Posts(dm, "%%underdm")) > 0 {
		t.Errorf("the answer quotes message %d, and the DM holds %q", answer.ReplyTo, w.Texts(dm, w.Bot))
	}
}

func (w *world) testLateResults(t *testing.T) {
	// The marks inside the tools' arguments are escaped, so that only the late run sees them as marks.
	job := func(mark string) string {
		return fmt.Sprintf(`@@tool=automations{"action":"add","job":{"name":%[1]q,"schedule":{"kind":"at","at":%[2]q},"sessionTarget":"isolated",`+
			`"payload":{"kind":"agentTurn","message":"\u0025\u0025%[1]s"}}}@@ %%%%plan_%[1]s`, mark, time.Now().Add(10*time.Second).Format(time.RFC3339))
	}
	dm := w.DM(w.owner, w.Bot)
	underDM := w.ReplyThread(dm, w.Say(dm, w.Bot, "an anchor"), w.owner)
	w.Say(underDM, w.owner, job("dmjob"))
	underGroup := w.askInThread(t, job("groupjob"))
	spawning := w.askInThread(t, `@@tool=sessions_spawn{"task":"\u0025\u0025subagent"}@@ %%spawn`)
	w.Await(t, underDM, "re %%dmjob")
	w.Await(t, underGroup, "re %%groupjob")
	w.Await(t, spawning, "%%subagent")
	if w.Count(w.threaded, w.Bot) > 0 || len(w.Posts(dm, "dmjob")) > 0 {
		t.Errorf("the parent chats hold %q and %q", w.Texts(w.threaded, w.Bot), w.Texts(dm, w.Bot))
	}
}
