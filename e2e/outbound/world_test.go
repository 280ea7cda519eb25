//go:build e2e

// Package outbound tests what the built binary takes from the real OpenClaw: files, drafts, buttons and failures.
package outbound

import (
	"fmt"
	"maps"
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
	root         *testing.T // owns the processes
	home         *harness.Home
	model        *harness.Scripts
	bridge       harness.Bridge
	daemon       *harness.Process
	channel      object
	owner, alice inlinetest.User
	space, lobby int64
}

func TestOutbound(t *testing.T) {
	w := &world{Inline: harness.NewInline(t), root: t, model: harness.NewScripts(t)}
	w.owner, w.alice = w.AddUser("Owner"), w.AddUser("Alice")
	w.space = w.AddSpace("Team", w.owner, w.alice, w.Bot)
	w.lobby = w.group()
	w.channel = object{
		"baseUrl": w.URL(), "token": w.Bot.Token, "allowFrom": []int64{w.alice.ID, w.owner.ID}, "requireMention": false,
		"defaultTo": fmt.Sprint("chat:", w.lobby), "execApprovals": object{"approvers": []int64{w.owner.ID}, "target": "both"},
	}
	w.home = harness.NewHome(t, object{
		"commands": object{"ownerAllowFrom": []string{fmt.Sprint("inline:", w.owner.ID)}},
		"surfaces": object{"inline": object{"silentReply": object{"group": "allow"}}},
		"tools":    object{"exec": object{"mode": "ask"}, "fs": object{"workspaceOnly": true}},
		"models": object{"providers": object{"stub": object{"baseUrl": w.model.URL, "models": []object{
			{"id": "echo", "name": "Echo", "contextWindow": 200000, "maxTokens": 8192},
			{"id": "other", "name": "Other", "contextWindow": 200000, "maxTokens": 8192},
		}}}},
	})
	w.bridge = harness.Bridge{Home: w.home, Flags: []string{"--config", filepath.Join(w.home.Dir, "bridge.json")}}
	harness.Bridge{Home: w.home}.Run(t, "plugin", "install", "--yes")
	w.home.Write(t, ".openclaw/agents/main/agent/settings.json", []byte(`{"retry":{"provider":{"maxRetries":0}}}`))
	w.home.StartGateway(t)
	w.restart(t, nil)

	t.Run("menu", w.testMenu)
	t.Run("markdown", w.testMarkdown)
	t.Run("files", w.testFiles)
	t.Run("video and voice", w.testVideoAndVoice)
	t.Run("a press while away", w.testPressWhileAway)
	t.Run("refused file", w.testRefusedFile)
	t.Run("message tool", w.testMessageTool)
	t.Run("pickers", w.testPickers)
	t.Run("approval", w.testApproval)
	t.Run("streaming", w.testStreaming)
	t.Run("silence", w.testSilence)
	t.Run("reasoning", w.testReasoning)
	t.Run("modes", w.testModes)
	t.Run("message send", w.testMessageSend)
	t.Run("failures", w.testFailures) // last, since OpenClaw then shuns the provider
	harness.Eventually(t, "the spool to empty", func() bool { return len(w.home.PluginFiles("default")) == 0 })
}

// restart kills the daemon, and starts one that has these settings too.
func (w *world) restart(t *testing.T, settings object) {
	t.Helper()
	if w.daemon != nil {
		_ = w.daemon.Stop(syscall.SIGKILL)
	}
	channel := maps.Clone(w.channel)
	maps.Copy(channel, settings)
	harness.WriteJSON(t, w.bridge.Flags[1], object{"channels": object{"inline": channel}})
	first := w.daemon == nil
	if w.daemon = w.bridge.Attach(w.root); first {
		w.settle(t)
	}
}

func (w *world) group() int64 { return w.Group(w.space, "Room", w.owner, w.alice, w.Bot) }

// ask sends a message in a new group, which the model answers with these steps.
func (w *world) ask(steps ...harness.Step) int64 {
	chat := w.group()
	w.Say(chat, w.owner, w.model.Add(steps...))
	return chat
}

func (w *world) settle(t *testing.T) {
	t.Helper()
	w.bridge.Run(t, "catchup")
}

// posts gives the bot's n messages in a chat, once all is done.
func (w *world) posts(t *testing.T, chat int64, n int) []inlinetest.Message {
	t.Helper()
	w.settle(t)
	posts := w.MessagesFrom(chat, w.Bot)
	if len(posts) != n {
		t.Fatalf("the chat holds %q, want %d messages", w.Texts(chat, w.Bot), n)
	}
	return posts
}

// press waits for a button whose label holds the text, and presses it.
func (w *world) press(t *testing.T, chat int64, by inlinetest.User, label string) (interaction int64) {
	t.Helper()
	harness.Eventually(t, "the button "+label, func() bool {
		for _, m := range w.MessagesFrom(chat, w.Bot) {
			for _, row := range m.Actions.GetRows() {
				for _, action := range row.Actions {
					if strings.Contains(action.Text, label) {
						interaction = w.Press(chat, m.ID, by, action.ActionId)
						return true
					}
				}
			}
		}
		return false
	})
	return interaction
}
