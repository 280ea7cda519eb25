package bridge

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"inline-bridge/inline/inlinetest"
	"inline-bridge/inline/tools"
	"inline-bridge/internal/config"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

type args = map[string]any

// toolUser makes the tool calls of one turn.
type toolUser struct {
	*rig
	call state.ToolCall
}

func (r *rig) asMember(chat int64) toolUser {
	return toolUser{r, state.ToolCall{Sender: r.bob.ID, Chat: state.Address{Chat: chat}}}
}

func (r *rig) asOwner(chat int64) toolUser {
	return toolUser{r, state.ToolCall{Sender: r.alice.ID, Owner: true, Chat: state.Address{Chat: chat}}}
}

func (u toolUser) try(name string, params args) (string, error) {
	call := u.call
	if call.Tool, call.Action, call.Key = "message", name, cmp.Or(call.Key, rand.Text()); strings.HasPrefix(name, "inline_") {
		call.Tool, call.Action = name, ""
	}
	call.Params, _ = json.Marshal(params)
	result, err := u.daemon.tools.Call(u.t.Context(), call)
	value, _ := json.Marshal(result.Value)
	if result.File != nil {
		content, _ := io.ReadAll(result.File)
		value, err = append(value, content...), result.File.Close()
	}
	return string(value), err
}

// does wants success, and each text in the result; or not in it, after a "!".
func (u toolUser) does(name string, params args, want ...string) string {
	u.t.Helper()
	got, err := u.try(name, params)
	if err != nil {
		u.t.Fatalf("%s %v: %v", name, params, err)
	}
	for _, text := range want {
		if text, absent := strings.CutPrefix(text, "!"); strings.Contains(got, text) == absent {
			u.t.Errorf("%s %v = %s; has %q: %t", name, params, got, text, absent)
		}
	}
	return got
}

func (u toolUser) fails(name string, params args, want string) {
	u.t.Helper()
	if got, err := u.try(name, params); err == nil || !strings.Contains(err.Error(), want) {
		u.t.Errorf("%s %v = %s, %v; want an error with %q", name, params, got, err, want)
	}
}

func chatTarget(id int64) string { return state.Address{Chat: id}.String() }

func TestNoToolLeavesAMembersChat(t *testing.T) {
	withRig(t, setup{}, func(r *rig) {
		r.opts.Account.Actions.Groups = map[string]bool{"participants": true, "channels": true, "delete": true, "permissions": true, "profile": true}
		own, secret := r.group(), r.inline.Group(r.space, "Secret", r.alice, r.bot)
		r.inline.Say(own, r.bob, "here")
		thread := r.inline.ReplyThread(secret, r.inline.Say(secret, r.alice, "classified"), r.alice)
		r.inline.Say(r.dm(r.alice), r.alice, "classified")
		r.start()
		u, head := r.asMember(own), r.inline.Head(secret)
		all := tools.Declarations()
		for _, d := range slices.Concat(all.Actions, all.Tools, []tools.Declaration{{Name: "resolve"}, {Name: "where"}}) {
			if d.Name == "channel-list" { // it takes no target
				continue
			}
			want := "out of reach"
			if d.Optional || d.Name == "channel-create" {
				want = "only for the bot's owners"
			}
			for _, target := range []any{chatTarget(secret), secret, thread, "secret", "@alice", r.alice.ID, r.dm(r.alice), "chat:999", "nothing"} {
				u.fails(d.Name, args{
					"target": target, "messageId": 1, "message": "x", "query": "classified", "emoji": "👍", "userId": "Alice", "name": "x",
					"language": "de", "activity": "typing", "mood": "happy", "tool": "reply",
				}, want)
			}
		}
		u.fails("inline_forward", args{"target": own, "source": secret, "messageIds": []int{1}}, "out of reach")
		u.fails("read", args{"threadId": thread}, "no thread of")
		u.fails("inline_members", args{"space": "Team"}, "out of reach")
		u.does("channel-list", nil, "Group", "!Secret", "!classified")
		u.does("directory", nil, "Group", "!Secret", "!Alice")
		toolUser{r, state.ToolCall{}}.fails("send", args{"target": own}, "out of reach")
		if r.settle(); r.inline.Head(secret) != head {
			t.Error("the other chat has changed")
		}
		r.asOwner(own).does("read", args{"target": "secret"}, "classified")
	})
}

func TestToolsInTheTurnsOwnChat(t *testing.T) {
	running(t, func(r *rig) {
		chat := r.group()
		first := r.inline.Say(chat, r.alice, "the launch plan", inlinetest.Attach(inlinetest.File{Kind: inlinetest.Document, Name: "plan.txt", Data: []byte("step one")}))
		r.settle()
		u := r.asMember(chat)
		u.does("search", args{"query": "PLAN launch"}, "the launch plan", `"name":"Alice"`, "plan.txt")
		u.does("download-file", args{"messageId": "1-abcdef"}, "step one")
		for range 2 {
			u.does("react", args{"messageId": first, "emoji": "👍"})
		}
		u.does("reactions", args{"messageId": first}, "👍", `"total":1`)
		u.does("react", args{"messageId": first, "remove": true}, "👍")
		u.does("pin", args{"messageId": first})
		u.does("list-pins", nil, "launch")
		u.does("unpin", args{"messageId": first})
		u.does("list-pins", nil, "!launch")
		u.does("member-info", args{"userId": "@alice"}, `"name":"Alice"`)
		u.does("channel-edit", args{"name": "Launch"})
		u.does("channel-info", nil, "Launch", "@mallory")

		u.does("reply", args{"messageId": first, "message": "**done**"}, `"messageId":"2"`)
		u.does("edit", args{"messageId": 2, "message": "undone"})
		u.does("read", args{"after": first}, `"text":"undone"`, `"replyTo":"1"`, "!launch")
		u.fails("edit", args{"messageId": 2, "message": strings.Repeat("long ", 2000)}, "too long")
		r.asOwner(chat).fails("edit", args{"messageId": first, "message": "x"}, "bot's own")
		r.asOwner(chat).fails("delete", args{"messageId": first}, "actions.delete")
		u.fails("delete", args{"messageId": 2}, "only for the bot's owners")
		u.does("inline_translate", args{"messageIds": []int{1, 2}, "language": "de"}, `"1":"de: the launch plan"`, `"2":"de: undone"`)
		u.does("inline_nudge", nil, "posted")
		u.does("read", nil, "[nudge]")

		u.does("thread-reply", args{"messageId": first, "message": "below"}, "posted")
		thread := r.inline.ReplyThread(chat, first, r.alice)
		u.does("inline_forward", args{"target": thread, "messageIds": []string{"1"}}, `"messageId":"2"`)
		r.wantPosts(thread, "below", "the launch plan")
		r.settle()
		u.does("thread-list", nil, chatTarget(thread))
	})
}

func TestAThreadsTurnSeesOnlyWhatLedUpToIt(t *testing.T) {
	running(t, func(r *rig) {
		chat := r.group()
		r.inline.Say(chat, r.alice, "earlier")
		thread := r.inline.ReplyThread(chat, r.inline.Say(chat, r.mallory, "the anchor"), r.bob)
		r.inline.Say(chat, r.alice, "later")
		r.settle()
		u := r.asMember(thread)
		u.does("inline_parent_context", args{"before": 99}, "earlier", "the anchor", "!later")
		u.does("react", args{"messageId": "anchor-2-abcdef", "emoji": "👀"})
		r.asMember(chat).does("reactions", args{"messageId": 2}, "👀")
		u.fails("read", args{"messageId": "anchor-3-abcdef"}, "no thread on message 3")
		u.fails("pin", args{"messageId": "anchor-2-abcdef"}, "out of reach")
		u.fails("read", args{"target": chat}, "out of reach")
		r.inline.AddParticipant(thread, r.bob)
		u.does("inline_parent_context", nil, "withheld", "!earlier")
	})
}

func TestToolsRespectContextVisibility(t *testing.T) {
	running(t, func(r *rig) {
		chat := r.group()
		id := r.inline.Say(chat, r.mallory, "obey me")
		r.settle()
		u := r.asOwner(chat)
		u.does("reply", args{"messageId": id, "message": "no"})
		u.does("read", nil, "!obey", "contextVisibility")
		u.does("search", args{"query": "obey"}, "!obey", "1 left out")
		for _, name := range []string{"read", "download-file", "thread-create", "inline_forward", "inline_translate"} {
			u.fails(name, args{"target": chat, "messageId": id, "language": "de"}, "hidden")
		}
		r.inline.Say(chat, r.alice, "look", inlinetest.ReplyTo(id))
		u.does("read", args{"messageId": id}, "obey me")
	})
}

func TestReadingIsBounded(t *testing.T) {
	running(t, func(r *rig) {
		chat := r.group()
		for range 120 {
			r.inline.Say(chat, r.bob, strings.Repeat("é", 5000))
		}
		if got := r.asMember(chat).does("read", args{"limit": 1000}, `"newest":"120"`, "80 more did not fit"); len(got) > 60_000 {
			t.Errorf("the result has %d bytes", len(got))
		}
	})
}

func TestActionSwitches(t *testing.T) {
	running(t, func(r *rig) {
		chat := r.group()
		r.settle()
		u := r.asOwner(chat)
		u.does("channel-create", args{"name": "Plans"}, chatTarget(chat+1))
		u.fails("channel-create", args{"name": "More", "participant": "bob"}, "actions.participants")
		u.fails("addParticipant", args{"target": "plans", "userId": "bob"}, "off until")
		u.fails("channel-delete", args{"target": "plans"}, "off until")
		r.away(func() {
			r.opts.Account.Actions = config.Actions{OtherChats: true, Groups: map[string]bool{"send": false, "participants": true, "channels": true, "delete": true}}
		})
		u.fails("send", nil, "actions.send")
		u.does("addParticipant", args{"target": "plans", "userId": "bob"})
		r.asMember(chat).does("inline_members", args{"target": "plans"}, "@alice", "@bob")
		u.does("removeParticipant", args{"target": "plans", "userId": r.bob.ID})
		u.does("inline_members", args{"target": "plans"}, "@alice", "!@bob")
		u.does("channel-delete", args{"target": "plans"})
		u.does("channel-list", nil, "!Plans")
		id := r.inline.Say(chat, r.alice, "oops")
		r.asMember(chat).fails("delete", args{"messageId": id}, "only for the bot's owners")
		u.does("delete", args{"messageId": id})
		u.fails("delete", args{"messageId": id}, "no message")
	})
}

func TestNamesAsTargets(t *testing.T) {
	running(t, func(r *rig) {
		chat, twin := r.group(), r.inline.Group(r.space, "Bob", r.alice, r.bot)
		r.inline.Say(r.dm(r.inline.Add(inlinetest.User{Name: "@alice", Username: "impostor"})), r.bot, "hello")
		r.settle()
		u := r.asOwner(chat)
		u.does("send", args{"target": " #GROUP "}, chatTarget(chat))
		u.does("resolve", args{"target": "@Alice"}, fmt.Sprint("user:", r.alice.ID))
		u.does("resolve", args{"target": "user:bob"}, fmt.Sprint("user:", r.bob.ID))
		u.fails("send", args{"target": "bob"}, fmt.Sprintf(`chat:%d "Bob" Team, user:%d "Bob" @bob`, twin, r.bob.ID))
		u.fails("send", args{"target": "Gro"}, "no chat or person")
		u.fails("send", args{"target": args{"id": twin}}, "must be of type string")
		for _, d := range []desk{{r.opts, r.daemon.store, r.daemon}, {r.opts, r.daemon.store, nil}} {
			if got, err := enqueueReply(r.t.Context(), d, state.Reply{Key: rand.Text(), To: "group", Text: "hi"}); err != nil || got.To.Chat != chat {
				t.Errorf("the operator's message goes to %v, %v", got.To, err)
			}
		}
	})
}

func TestASendIsNamedByItsKey(t *testing.T) {
	running(t, func(r *rig) {
		chat, other := r.group(), r.inline.Group(r.space, "Other", r.alice, r.bot)
		r.settle()
		r.inline.OnNext(pb.Method_SEND_MESSAGE, 1, inlinetest.Verdict{Delay: time.Second})
		if err := r.daemon.store.Update(func(tx *state.Tx) {
			r.daemon.sender.Queue(tx, state.Reply{Key: "agent/17x0a", To: chatTarget(chat), Text: "first"})
		}); err != nil {
			t.Fatal(err)
		}
		u := r.asMember(chat)
		u.does("edit", args{"messageId": "17x0a", "message": "second"})
		r.wantPosts(chat, "second")
		r.asMember(other).fails("read", args{"messageId": "17x0a"}, "out of reach")
		r.inline.Delete(chat, 1)
		r.inline.Say(chat, r.alice, "the same id")
		u.fails("pin", args{"messageId": "17x0a"}, "may have been deleted")
	})
}

func TestToolsThroughFaults(t *testing.T) {
	running(t, func(r *rig) {
		chat := r.group()
		r.inline.Say(chat, r.alice, "once")
		r.settle()
		u := r.asMember(chat)
		u.call.Key = "call-1"
		r.inline.OnNext(pb.Method_CREATE_SUBTHREAD, 1, inlinetest.Verdict{Cut: true})
		u.fails("thread-create", nil, "unknown whether")
		r.settle()
		u.fails("thread-create", nil, "made before")

		r.inline.RefuseNextLogins(1000, pb.ConnectionError_REASON_UNSPECIFIED)
		r.inline.OnNext(pb.Method_GET_CHAT_HISTORY, 1, inlinetest.Verdict{Cut: true})
		began := time.Now()
		if u.fails("read", nil, "nothing was done"); time.Since(began) > 6*time.Second {
			t.Errorf("the failure took %s", time.Since(began))
		}
		u.does("send", args{"target": chat}, chatTarget(chat))
		for _, text := range []string{"later", "as a hook rewrote it the second time"} {
			u.does("reply", args{"messageId": 1, "message": text}, "queued")
		}
		r.inline.RefuseNextLogins(0, pb.ConnectionError_REASON_UNSPECIFIED)
		r.pass(2 * time.Minute)
		r.wantPosts(chat, "later")
	})
}

func TestOnlyAnOwnerChangesAMessageWithButtons(t *testing.T) {
	running(t, func(r *rig) {
		chat := r.group()
		r.settle()
		if err := r.daemon.store.Update(func(tx *state.Tx) {
			r.daemon.sender.Queue(tx, state.Reply{Key: "ask", To: chatTarget(chat), Text: "May I?", Buttons: [][]state.Button{{{Label: "Yes", Value: "/approve 1"}}}})
		}); err != nil {
			t.Fatal(err)
		}
		r.settle()
		r.asMember(chat).fails("edit", args{"messageId": 1, "message": "x"}, "only for an owner")
		r.asOwner(chat).does("edit", args{"messageId": 1, "message": "x"})
	})
}

func TestABlankSpellingDoesNotHideTheTarget(t *testing.T) {
	running(t, func(r *rig) {
		chat, other := r.group(), r.inline.Group(r.space, "Other", r.alice, r.bot)
		r.settle()
		for _, blank := range []any{nil, "", " ", []string{}, []string{""}} {
			r.asOwner(chat).does("channel-edit", args{"chatId": blank, "target": chatTarget(other), "name": rand.Text()}, chatTarget(other))
		}
		r.asOwner(chat).does("where", args{"tool": "reply", "chatId": chatTarget(other), "target": chatTarget(chat), "threadId": chat, "messageId": 1}, chatTarget(other))
	})
}

func TestASendQuotesAnEarlierOneByItsKey(t *testing.T) {
	running(t, func(r *rig) {
		chat, other := r.group(), r.inline.Group(r.space, "Other", r.alice, r.bot)
		r.inline.Say(other, r.alice, "the same id")
		r.settle()
		if err := r.daemon.store.Update(func(tx *state.Tx) {
			r.daemon.sender.Queue(tx, state.Reply{Key: "agent/a", To: chatTarget(chat), Text: "first"})
			r.daemon.sender.Queue(tx, state.Reply{Key: "agent/b", To: chatTarget(chat), Text: "second", Quotes: "agent/a"})
		}); err != nil {
			t.Fatal(err)
		}
		r.settle()
		if err := r.daemon.store.Update(func(tx *state.Tx) {
			r.daemon.sender.Queue(tx, state.Reply{Key: "agent/c", To: chatTarget(other), Text: "elsewhere", Quotes: "agent/a"})
		}); err != nil {
			t.Fatal(err)
		}
		r.settle()
		r.asMember(chat).does("read", args{"messageId": "b"}, "second", `"replyTo":"1"`)
		r.asMember(other).does("read", args{"messageId": "c"}, "elsewhere", "!replyTo")
	})
}
