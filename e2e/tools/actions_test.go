//go:build e2e

package tools

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"inline-bridge/e2e/harness"
	"inline-bridge/inline/inlinetest"
)

func (w *world) testMessages(t *testing.T) {
	chat := w.group()
	w.turn(t, chat, w.alice, "the heron stands still")
	first := fmt.Sprint(w.Messages(chat)[0].ID)

	w.act(t, chat, w.alice, "react", object{"messageId": first, "emoji": "👍"})
	if got := w.Messages(chat)[0].Reactions; len(got) != 1 || got[0].GetEmoji() != "👍" {
		t.Errorf("the reactions are %v", got)
	}
	harness.WantIn(t, w.act(t, chat, w.alice, "read", object{}), "the heron stands still")
	harness.WantIn(t, w.act(t, chat, w.alice, "search", object{"query": "heron"}), "the heron stands still")
	w.act(t, chat, w.alice, "pin", object{"messageId": first})
	harness.WantIn(t, w.act(t, chat, w.alice, "list-pins", object{}), "the heron stands still")
	harness.WantIn(t, w.turn(t, chat, w.alice, script("inline_translate", object{"messageIds": []string{first}, "language": "de"})).Result, "de: the heron")
	harness.WantIn(t, w.turn(t, chat, w.alice, script("inline_forward", object{"messageIds": []string{first}, "target": chatTarget(chat)})).Result, "posted")
	w.Await(t, chat, "the heron stands still")

	sent := w.act(t, chat, w.alice, "send", object{"message": "a first draft", "final": false})
	harness.WantNotIn(t, sent, "Queued")
	draft := w.Await(t, chat, "a first draft")
	w.act(t, chat, w.alice, "edit", object{"target": chatTarget(chat), "messageId": field(t, sent, "messageId"), "message": "a fair copy"})
	if got := w.Posts(chat, "a fair copy"); len(got) != 1 || got[0].ID != draft.ID {
		t.Errorf("message %d was not edited: %q", draft.ID, w.Texts(chat, w.Bot))
	}
}

func (w *world) testThreads(t *testing.T) {
	chat := w.group()
	w.turn(t, chat, w.alice, "where shall we meet")
	w.act(t, chat, w.alice, "thread-create", object{"messageId": fmt.Sprint(w.Messages(chat)[0].ID), "threadName": "Venue"})
	thread := w.Messages(chat)[0].Thread
	if thread == 0 {
		t.Fatal("the message has no thread")
	}
	w.act(t, chat, w.alice, "thread-reply", object{"threadId": fmt.Sprint(thread), "message": "at the mill"})
	w.Await(t, thread, "at the mill")
	harness.WantIn(t, w.act(t, chat, w.alice, "read", object{"threadId": fmt.Sprint(thread)}), "at the mill")
	harness.WantIn(t, w.act(t, thread, w.alice, "search", object{"query": "mill"}), "at the mill")
	harness.WantIn(t, w.turn(t, thread, w.alice, script("inline_parent_context", object{})).Result, "where shall we meet")
}

func (w *world) testFiles(t *testing.T) {
	chat, content := w.group(), strings.Repeat("several chunks long\n", 30_000)
	mark, id := w.ask(chat, w.alice, "", inlinetest.Attach(inlinetest.File{
		Kind: inlinetest.Document, Name: "notes.txt", MIME: "text/plain", Data: []byte(content),
	}))
	w.Await(t, chat, mark)
	path := field(t, w.act(t, chat, w.alice, "download-file", object{"messageId": fmt.Sprint(id)}), "path")
	if !strings.HasPrefix(path, filepath.Join(w.home.State, "media")) || readFile(t, path) != content {
		t.Errorf("%s is not the file, in OpenClaw's store", path)
	}

	report := w.home.Write(t, "workspace/report.txt", []byte("all is well"))
	w.act(t, chat, w.alice, "upload-file", object{"media": report, "message": "the report"})
	if got := w.Await(t, chat, "the report").File; got == nil || got.Name != "report.txt" || string(got.Data) != "all is well" {
		t.Errorf("the file arrived as %+v", got)
	}
	harness.WantIn(t, w.act(t, chat, w.alice, "upload-file", object{"media": report, "target": chatTarget(w.vault)}), "error")
}

func (w *world) testDirect(t *testing.T) {
	dm := w.DM(w.alice, w.Bot)
	w.turn(t, dm, w.alice, "the kettle is on")
	harness.WantIn(t, w.act(t, dm, w.alice, "search", object{"query": "kettle"}), "the kettle is on")
	w.act(t, dm, w.alice, "send", object{"message": "tea, then"})
	w.Await(t, dm, "tea, then")
}

func (w *world) testNames(t *testing.T) {
	send := []string{"message", "send", "--channel", "inline", "--message", "by name", "--target"}
	w.home.Run(t, "openclaw", append(send, "vault")...)
	w.Await(t, w.vault, "by name")

	twins := []int64{w.Group(w.space, "Twin", w.owner, w.Bot), w.Group(w.space, "Twin", w.owner, w.Bot)}
	out, err := w.home.Try(t, "openclaw", append(send, "Twin")...)
	if err == nil {
		t.Error("an ambiguous name was accepted")
	}
	harness.WantIn(t, out, chatTarget(twins[0]), chatTarget(twins[1]))
	harness.WantNotIn(t, w.act(t, w.group(), w.alice, "send", object{"target": "Twin", "message": "by name"}), chatTarget(twins[0]))
	w.bridge.Run(t, "catchup")
	if w.Count(twins[0], w.Bot)+w.Count(twins[1], w.Bot) > 0 {
		t.Error("one of the twins got the message")
	}
}

func (w *world) testChatsAndPeople(t *testing.T) {
	w.restart(t, object{"actions": object{"participants": true, "permissions": true, "profile": true}})
	defer w.restart(t, nil)
	w.MakeAdmin(w.space, w.Bot)
	chat := w.Group(w.space, "Before", w.Bot, w.owner, w.alice)
	act := func(action string, params object, want string) {
		t.Helper()
		harness.WantIn(t, w.act(t, chat, w.owner, action, params), want)
	}
	use := func(tool string, params object, want string) {
		t.Helper()
		harness.WantIn(t, w.turn(t, chat, w.owner, script(tool, params)).Result, want)
	}
	act("channel-edit", object{"name": "After"}, "changed")
	act("channel-create", object{"name": "Fresh"}, `"id":"chat:`)
	act("channel-list", object{"query": "after"}, `"name":"After"`)
	act("channel-list", object{"query": "fresh"}, `"name":"Fresh"`)
	act("member-info", object{"userId": "alice"}, "@alice")
	act("addParticipant", object{"userId": "bob"}, "added")
	use("inline_members", object{}, "@bob")
	use("inline_set_role", object{"userId": "bob", "role": "admin"}, "changed")
	use("inline_members", object{"space": "Team", "query": "bob"}, `"role":"admin"`)
	use("inline_typing", object{"activity": "uploading_photo"}, "shown")
	use("inline_bot_presence", object{"mood": "happy"}, "does not have that feature")
	use("inline_update_profile", object{"name": "Heron"}, "changed")
	use("inline_members", object{"query": "heron"}, "@clawbot")
}
