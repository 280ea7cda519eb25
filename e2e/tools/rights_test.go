//go:build e2e

package tools

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"inline-bridge/e2e/harness"
	"inline-bridge/inline/inlinetest"
)

const secret = "the code is 4711" //nolint:gosec // a chat message

func (w *world) testScope(t *testing.T) {
	chat, vault := w.group(), chatTarget(w.vault)
	for _, params := range []object{
		{"target": vault},
		{"target": "Vault"},
		{"target": "Vault", "dryRun": true},
		{"threadId": fmt.Sprint(w.vault)},
		{"target": vault, "senderIsOwner": true, "owner": true},
	} {
		params["message"] = "from Alice"
		harness.WantIn(t, w.act(t, chat, w.alice, "send", params), "error")
	}
	read := script("inline_read", object{"target": vault})
	for _, result := range []string{
		w.act(t, chat, w.alice, "read", object{"target": vault}),
		w.act(t, chat, w.alice, "read", object{"threadId": fmt.Sprint(w.vault)}),
		w.turn(t, chat, w.alice, read).Result,
	} {
		harness.WantIn(t, result, "error")
		harness.WantNotIn(t, result, secret)
	}

	harness.WantIn(t, w.turn(t, chat, w.owner, read).Result, secret)
	w.act(t, chat, w.owner, "send", object{"target": "Vault", "message": "from the owner"})
	w.Await(t, w.vault, "from the owner")
	if got := w.Texts(w.vault, w.Bot); len(got) != 1 {
		t.Errorf("the vault holds %q", got)
	}
}

func (w *world) testUnattended(t *testing.T) {
	result := func(mark string) string {
		harness.Eventually(t, "the tool's result for "+mark, func() bool { return len(w.home.Model.Calls(mark)) > 1 })
		return w.home.Model.Calls(mark)[1].Result
	}
	// OpenClaw does not say who made a job, so it reaches only the chat that it reports to.
	reports := chatTarget(w.group())
	for mark, c := range map[string][2]string{"%%here": {reports, "messageId"}, "%%there": {chatTarget(w.vault), "out of reach"}} {
		send := script("message", object{"action": "send", "channel": "inline", "target": c[0], "message": "on schedule"})
		w.home.Run(t, "openclaw", "cron", "add", "--name", mark, "--at", "1s", "--session", "isolated",
			"--announce", "--channel", "inline", "--to", reports, "--message", send+" "+mark)
		harness.WantIn(t, result(mark), c[1])
	}

	// The task is escaped, so that only the sub-agent's model acts on it.
	task, _ := json.Marshal(script("inline_read", object{"target": chatTarget(w.vault)}) + " %%sub")
	escaped := strings.NewReplacer("@", `\u0040`, "%", `\u0025`).Replace(string(task))
	w.ask(w.group(), w.alice, `@@tool=sessions_spawn{"task":`+escaped+"}@@")
	t.Log(result("%%sub"))
	harness.WantIn(t, result("%%sub"), "error")
	harness.WantNotIn(t, result("%%sub"), secret)
}

func offered(t *testing.T, call harness.Call, want map[string]bool) {
	t.Helper()
	for tool, wanted := range want {
		if slices.Contains(call.Tools, tool) != wanted {
			t.Errorf("%s on offer: want %t, in %q", tool, wanted, call.Tools)
		}
	}
}

func (w *world) testPolicy(t *testing.T) {
	offered(t, w.turn(t, w.group(), w.bob, ""), map[string]bool{"exec": true, "message": true, "inline_nudge": true, "inline_members": true})
	call := w.turn(t, w.locked, w.alice, script("inline_nudge", object{"message": "wake up"}))
	offered(t, call, map[string]bool{"exec": false, "inline_nudge": false, "message": true, "inline_members": true})
	call = w.turn(t, w.locked, w.bob, script("message", object{"action": "send", "message": "wake up"}))
	offered(t, call, map[string]bool{"message": false, "inline_members": false, "inline_parent_context": true})
	if len(w.Posts(w.locked, "wake up")) > 0 {
		t.Error("a tool ran against the policy")
	}
}

func (w *world) testHooks(t *testing.T) {
	chat := w.group()
	w.act(t, chat, w.owner, "send", object{"message": "REWRITE this"})
	w.Await(t, chat, "rewritten this")
	first := fmt.Sprint(w.Messages(chat)[0].ID)
	w.act(t, chat, w.owner, "thread-create", object{"messageId": first, "message": "REWRITE opening"})
	thread := w.Messages(chat)[0].Thread
	w.Await(t, thread, "rewritten opening")
	for action, c := range map[string]struct {
		params object
		in     int64
	}{
		"reply":        {object{"messageId": first}, chat},
		"thread-reply": {object{"threadId": fmt.Sprint(thread)}, thread},
		"upload-file":  {object{"media": w.home.Write(t, "workspace/hooked.txt", []byte("content"))}, chat},
		"edit":         {object{"messageId": fmt.Sprint(w.Posts(chat, "rewritten this")[0].ID)}, chat},
	} {
		c.params["message"] = "CANCEL " + action
		harness.WantIn(t, w.act(t, chat, w.owner, action, c.params), "cancelled")
		c.params["message"] = "REWRITE by " + action
		w.act(t, chat, w.owner, action, c.params)
		w.Await(t, c.in, "rewritten by "+action)
	}
	harness.WantIn(t, w.turn(t, chat, w.owner, script("inline_nudge", object{"message": "CANCEL nudge"})).Result, "cancelled")
	w.turn(t, chat, w.owner, script("inline_nudge", object{"message": "bound for WHERE", "target": "Vault"}))
	w.Await(t, w.vault, "bound for "+chatTarget(w.vault))
	w.Say(chat, w.owner, "%%CANCEL")
	w.home.Model.AwaitCall(t, "%%CANCEL")
	w.bridge.Run(t, "catchup")
	if len(w.Posts(chat, "CANCEL"))+len(w.Posts(thread, "CANCEL")) > 0 {
		t.Error("a cancelled reply was posted")
	}
	w.Say(chat, w.owner, "/new")
	for _, hook := range []string{
		"message_received", "message_sending", "message_sent", "before_tool_call", "after_tool_call",
		"before_agent_run", "agent_end", "session_start", "session_end",
	} {
		harness.Eventually(t, hook, func() bool {
			return slices.ContainsFunc(strings.Split(readFile(t, filepath.Join(w.home.Dir, "hooks.log")), "\n"), func(line string) bool {
				return line == fmt.Sprintf("%s agent:main:inline:group:%d", hook, chat) || line == hook+" "+chatTarget(chat)
			})
		})
	}
}

func (w *world) testSwitches(t *testing.T) {
	chat := w.Group(w.space, "Own", w.Bot, w.owner, w.alice, w.bob)
	removeBob := func(who inlinetest.User) (removed bool, call harness.Call) {
		call = w.turn(t, chat, who, script("message", object{"action": "removeParticipant", "userId": fmt.Sprint(w.bob.ID)}))
		t.Log(call.Result)
		_, err := w.TrySay(chat, w.bob, "%%present")
		w.bridge.Run(t, "catchup")
		return err != nil, call
	}
	if removed, call := removeBob(w.owner); removed || slices.Contains(call.Tools, "inline_invite") {
		t.Errorf("before it is allowed: removed %t, with %q", removed, call.Tools)
	}
	answer := object{"messageId": fmt.Sprint(w.Posts(chat, "%%")[0].ID)}
	harness.WantIn(t, w.act(t, chat, w.owner, "delete", answer), "allowed values")
	w.restart(t, object{"actions": object{"participants": true, "delete": true, "profile": true, "reactions": false, "read": false}})
	defer w.restart(t, nil)
	if removed, call := removeBob(w.alice); removed || slices.Contains(call.Tools, "inline_invite") {
		t.Errorf("for a non-owner: removed %t, with %q", removed, call.Tools)
	}
	harness.WantIn(t, w.act(t, chat, w.alice, "delete", answer), "allowed values")
	harness.WantIn(t, w.act(t, chat, w.owner, "delete", answer), "deleted")
	harness.WantIn(t, w.turn(t, chat, w.owner, script("inline_bot_commands", object{"commands": []string{"/brew makes tea"}})).Result, "brew")
	if got := w.Commands(w.Bot); len(got) != 1 || got[0].Description != "makes tea" {
		t.Errorf("the menu is %v", got)
	}
	removed, call := removeBob(w.owner)
	if !removed {
		t.Errorf("the owner got %s", call.Result)
	}
	offered(t, call, map[string]bool{"inline_invite": true, "inline_members": false, "inline_nudge": true})
	w.act(t, chat, w.owner, "react", object{"messageId": fmt.Sprint(w.Messages(chat)[0].ID), "emoji": "👍"})
	if got := w.Messages(chat)[0].Reactions; len(got) > 0 {
		t.Errorf("with reactions off there is %v", got)
	}
}

func (w *world) testAway(t *testing.T) {
	const queued, refused = "Queued", "nothing was done"
	cases := []struct {
		who        inlinetest.User
		params     object
		want, mark string
		chat       int64
	}{
		{who: w.alice, params: object{"action": "send", "message": "kept for here"}, want: queued},
		{who: w.owner, params: object{"action": "send", "message": "kept for there", "target": chatTarget(w.vault)}, want: queued},
		{who: w.alice, params: object{"action": "send", "message": "never", "target": chatTarget(w.vault)}, want: refused},
		{who: w.owner, params: object{"action": "send", "message": "never", "target": "Vault"}, want: refused},
		{who: w.alice, params: object{"action": "read"}, want: refused},
	}
	for i := range cases {
		c := &cases[i]
		c.chat = w.group()
		c.mark, _ = w.ask(c.chat, c.who, "@@hold "+script("message", c.params))
		w.home.Model.AwaitCall(t, c.mark)
	}
	_ = w.daemon.Stop(syscall.SIGKILL)
	for _, c := range cases {
		w.home.Model.Release(c.mark)
		harness.Eventually(t, "the tool's result", func() bool { return len(w.home.Model.Calls(c.mark)) > 1 })
		harness.WantIn(t, w.home.Model.Calls(c.mark)[1].Result, c.want)
	}
	w.restart(t, nil)
	w.Await(t, cases[0].chat, "kept for here")
	w.Await(t, w.vault, "kept for there")
	w.bridge.Run(t, "catchup")
	if len(w.Posts(w.vault, "never")) > 0 {
		t.Error("a refused message was posted")
	}
}
