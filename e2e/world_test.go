//go:build e2e

// Package e2e tests the built binary with the real OpenClaw, a stub model and the simulated Inline.
package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"inline-bridge/e2e/harness"
	"inline-bridge/inline/inlinetest"
)

type object = harness.Object

// world is one gateway and daemon that many tests share, because OpenClaw is slow to start. Each test has its own marks.
type world struct {
	harness.Inline
	root    *testing.T // owns the processes
	home    *harness.Home
	model   *harness.Model
	bridge  harness.Bridge
	gateway *harness.Process
	daemon  *harness.Process
	crashes int // of the gateway; the third trips its crash-loop breaker

	owner, coOwner, alice, bob, secondBot inlinetest.User
	space                                 int64
	lounge, locked, routed                int64 // groups: a plain one, one that denies tools, one that is bound to another agent
}

func newWorld(t *testing.T) *world {
	w := &world{Inline: harness.NewInline(t), root: t}
	w.alice, w.bob, w.secondBot = w.AddUser("Alice"), w.AddUser("Bob"), w.AddBot("secondbot")
	w.space = w.AddSpace("Team", w.alice, w.bob, w.Bot, w.secondBot)
	w.lounge, w.locked, w.routed = w.group("Lounge"), w.group("Locked"), w.group("Routed")
	w.owner = w.Add(inlinetest.User{ID: w.lounge, Name: "Owner", Username: "owner"}) // a number that a chat has too
	w.coOwner = w.AddUser("Co Owner")

	w.home = harness.NewHome(t, object{
		"commands": object{"ownerAllowFrom": []string{fmt.Sprint("inline:", w.owner.ID), fmt.Sprint("inline:", w.coOwner.ID)}},
		"channels": object{"inline": object{
			"baseUrl":      w.URL(),
			"allowFrom":    []int64{w.alice.ID, w.bob.ID},
			"catchUp":      object{"maxAge": "12h"},
			"historyLimit": 0, // or a message that must never reach the model would, as history
			"accounts":     object{"default": object{"token": w.Bot.Token}, "second": object{"token": w.secondBot.Token}},
			"groups": object{fmt.Sprint("chat:", w.locked): object{
				"tools":         object{"deny": []string{"exec"}},
				"toolsBySender": object{fmt.Sprint("id:", w.bob.ID): object{"deny": []string{"exec", "write"}}},
			}},
		}},
		"agents": object{"defaults": object{"heartbeat": object{"every": "24h", "target": "owner", "agentId": "main"}, "systemAgent": object{"agentId": "main"}}},
		"bindings": []object{
			{"agentId": "helper", "match": object{"channel": "inline", "peer": object{"kind": "group", "id": fmt.Sprint(w.routed)}}},
			{"agentId": "main", "match": object{"channel": "inline", "accountId": "*"}},
		},
	})
	w.home.Configure(t, object{"agents": object{"ownership": "explicit", "entries": object{
		"main":   object{"workspace": filepath.Join(w.home.Dir, "workspace")},
		"helper": object{"workspace": filepath.Join(w.home.Dir, "helpers-workspace")},
	}}})
	w.model, w.bridge = w.home.Model, harness.Bridge{Home: w.home}
	w.bridge.Run(t, "plugin", "install", "--yes")
	w.tapSpool(t)
	w.gateway = w.home.StartGateway(t)
	w.daemon = w.bridge.Start(t)
	return w
}

func (w *world) group(title string) int64 {
	return w.Group(w.space, title, w.alice, w.bob, w.Bot, w.secondBot)
}

// ask sends a message with a mark, and gives the answer and the model call behind it.
func (w *world) ask(t *testing.T, chat int64, from inlinetest.User, text string) (inlinetest.Message, harness.Call) {
	t.Helper()
	mark := text[strings.LastIndex(text, "%%"):]
	w.Say(chat, from, text)
	return w.Await(t, chat, mark), w.model.AwaitCall(t, mark)
}

// settle waits until the daemon has nothing left to do.
func (w *world) settle(t *testing.T) {
	t.Helper()
	w.bridge.Run(t, "catchup")
}

func (w *world) stopDaemon(t *testing.T) {
	t.Helper()
	if err := w.daemon.Stop(syscall.SIGTERM); err != nil {
		t.Fatalf("the daemon ended with %v", err)
	}
}

// wantOnce checks that each mark reached the model and was answered in one message.
func (w *world) wantOnce(t *testing.T, chat int64, marks ...string) {
	t.Helper()
	for _, mark := range marks {
		if calls, posts := len(w.model.Calls(mark)), len(w.Posts(chat, mark)); calls != 1 || posts != 1 {
			t.Errorf("%s: %d model calls and %d posts, want one of each; the chat holds %q", mark, calls, posts, w.Texts(chat, w.Bot))
		}
	}
}

func (w *world) wantNever(t *testing.T, marks ...string) {
	t.Helper()
	for _, mark := range marks {
		for _, call := range w.model.Calls("") {
			if strings.Contains(call.Prompt, mark) {
				t.Errorf("%s reached the model", mark)
				break
			}
		}
	}
}

func TestOpenClaw(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"a DM is answered", w.testDM},
		{"a mention is answered", w.testMention},
		{"DMs are kept apart", w.testDMsApart},
		{"bots are kept apart", w.testBotsApart},
		{"a stranger pairs", w.testPairing},
		{"a flood of strangers", w.testFlood},
		{"group tool policy", w.testToolPolicy},
		{"bindings", w.testBindings},
		{"commands", w.testCommands},
		{"names stay text", w.testNamesStayText},
		{"errors stay inside", w.testErrors},
		{"stop", w.testStop},
		{"edits and deletions", w.testChanges},
		{"a backlog past the queue's cap", w.testBacklog},
		{"bad input on the socket", w.testBadInput},
		{"random input on the socket", w.testRandomInput},
		{"message send", w.testMessageSend},
		{"message tool", w.testMessageTool},
		{"cron", w.testCron},
		{"heartbeat", w.testHeartbeat},
		{"catchup", w.testCatchup},
		{"a reload in mid-turn", w.testReload},
		{"SIGHUP stops a deferred message", w.testRevoked},
		{"channels status and doctor", w.testChannelStatus},
		{"a failing disk", w.testFailingDisk},
		{"SIGTERM of the daemon", w.testDaemonStops(syscall.SIGTERM)},
		{"SIGKILL of the daemon", w.testDaemonStops(syscall.SIGKILL)},
		{"SIGTERM of the gateway", w.testGatewayDrains},
		{"SIGKILL of the gateway", w.testGatewayKilled},
		{"SIGKILL of both", w.testBothKilled},
		{"SIGKILL after spooling trips the breaker", w.testKilledAfterSpooling},
		{"nothing is left", w.testNothingLeft},
	} {
		if !t.Run(test.name, test.run) && (w.gateway.Exited() || w.daemon.Exited()) {
			t.Fatal("the remaining tests would wait in vain for a process that has ended")
		}
	}
}

func (w *world) testNothingLeft(t *testing.T) {
	w.settle(t)
	harness.Eventually(t, "the markers and the spool to go", func() bool { return len(w.home.PluginFiles("default")) == 0 })
	if info, err := os.Stat(w.home.Socket("default")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the socket: %v, %v; want mode 0600", info, err)
	}
}
