//go:build e2e

// Package tools tests the agent's tools, their policies and other plugins' hooks, with the built binary and the real OpenClaw.
package tools

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"inline-bridge/e2e/harness"
	"inline-bridge/inline/inlinetest"
)

type object = harness.Object

type world struct {
	harness.Inline
	root                 *testing.T // owns the processes
	home                 *harness.Home
	bridge               harness.Bridge
	daemon               *harness.Process
	owner, alice, bob    inlinetest.User
	space, vault, locked int64 // Alice is not in the vault, and the locked group has a tool policy
	marks                int
}

func TestTools(t *testing.T) {
	w := &world{Inline: harness.NewInline(t), root: t}
	w.owner, w.alice, w.bob = w.AddUser("Owner"), w.AddUser("Alice"), w.AddUser("Bob")
	w.space = w.AddSpace("Team", w.owner, w.alice, w.bob, w.Bot)
	w.vault, w.locked = w.Group(w.space, "Vault", w.owner, w.Bot), w.group()
	w.Say(w.vault, w.owner, secret)
	hooks, err := filepath.Abs("testdata/hooks")
	if err != nil {
		t.Fatal(err)
	}
	w.home = harness.NewHome(t, object{
		"commands": object{"ownerAllowFrom": []string{fmt.Sprint("inline:", w.owner.ID)}},
		"tools": object{
			"alsoAllow": []string{"inline_invite", "inline_bot_commands", "inline_set_role", "inline_update_profile"},
			"message":   object{"crossContext": object{"allowWithinProvider": true}},
		},
		"plugins": object{
			"allow": []string{"hooks"}, "load": object{"paths": []string{hooks}},
			"entries": object{"hooks": object{"enabled": true, "hooks": object{"allowConversationAccess": true}}},
		},
	})
	harness.Bridge{Home: w.home}.Run(t, "plugin", "install", "--yes")
	w.home.Configure(t, object{"channels": object{"inline": object{"baseUrl": w.URL(), "groups": object{fmt.Sprint(w.locked): object{
		"tools":         object{"deny": []string{"exec", "inline_nudge"}},
		"toolsBySender": object{fmt.Sprint("id:", w.bob.ID): object{"deny": []string{"message", "inline_members"}}},
	}}}}})
	w.bridge = harness.Bridge{Home: w.home, Flags: []string{"--config", filepath.Join(w.home.Dir, "bridge.json")}}
	w.home.StartGateway(t)
	w.restart(t, nil)
	w.bridge.Run(t, "catchup")

	t.Run("messages", w.testMessages)
	t.Run("threads", w.testThreads)
	t.Run("files", w.testFiles)
	t.Run("direct", w.testDirect)
	t.Run("scope", w.testScope)
	t.Run("names", w.testNames)
	t.Run("unattended", w.testUnattended)
	t.Run("policy", w.testPolicy)
	t.Run("hooks", w.testHooks)
	t.Run("chats and people", w.testChatsAndPeople)
	t.Run("switches", w.testSwitches)
	t.Run("away", w.testAway)
}

// restart kills the daemon, and starts one that has these settings too.
func (w *world) restart(t *testing.T, settings object) {
	t.Helper()
	if w.daemon != nil {
		_ = w.daemon.Stop(syscall.SIGKILL)
	}
	channel := object{
		"baseUrl": w.URL(), "token": w.Bot.Token, "allowFrom": []int64{w.alice.ID, w.bob.ID}, "requireMention": false, "historyLimit": 0,
	}
	maps.Copy(channel, settings)
	harness.WriteJSON(t, w.bridge.Flags[1], object{"channels": object{"inline": channel}})
	w.daemon = w.bridge.Attach(w.root)
}

func (w *world) group() int64 { return w.Group(w.space, "Room", w.owner, w.alice, w.bob, w.Bot) }

func chatTarget(chat int64) string { return fmt.Sprint("chat:", chat) }

// ask starts a turn, and gives its mark.
func (w *world) ask(chat int64, who inlinetest.User, script string, opts ...inlinetest.SayOption) (mark string, id int64) {
	w.marks++
	mark = fmt.Sprintf("%%%%m%dx", w.marks)
	return mark, w.Say(chat, who, script+" "+mark, opts...)
}

// turn gives the model's last call for a message, once that is answered.
func (w *world) turn(t *testing.T, chat int64, who inlinetest.User, script string) harness.Call {
	t.Helper()
	mark, _ := w.ask(chat, who, script)
	w.Await(t, chat, mark)
	calls := w.home.Model.Calls(mark)
	return calls[len(calls)-1]
}

func script(tool string, params object) string {
	raw, _ := json.Marshal(params)
	return fmt.Sprintf("@@tool=%s%s@@", tool, raw)
}

// act has the model use the message tool, and gives the result.
func (w *world) act(t *testing.T, chat int64, who inlinetest.User, action string, params object) string {
	t.Helper()
	params["action"] = action
	result := w.turn(t, chat, who, script("message", params)).Result
	t.Logf("%s: %.300s", action, strings.Join(strings.Fields(result), " "))
	return result
}

// field reads a string from a result, at any depth.
func field(t *testing.T, result, name string) (value string) {
	t.Helper()
	_, rest, _ := strings.Cut(result, `"`+name+`":`)
	if err := json.NewDecoder(strings.NewReader(rest)).Decode(&value); err != nil {
		t.Fatalf("no %s in %s", name, result)
	}
	return value
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
