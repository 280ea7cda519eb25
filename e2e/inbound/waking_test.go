//go:build e2e

package inbound

import (
	"fmt"
	"testing"

	"inline-bridge/e2e/harness"
	"inline-bridge/inline/inlinetest"
)

func (w *world) testReplyWakes(t *testing.T) {
	group := w.group()
	own, other := w.Say(group, w.Bot, "a report"), w.Say(group, w.forger, "hi")
	w.Say(group, w.alice, "%%tobob", inlinetest.ReplyTo(other))
	w.settle(t)
	w.ask(t, group, w.alice, "%%tobot", inlinetest.ReplyTo(own))
	if len(w.model.Calls("%%tobob")) > 0 {
		t.Error("a reply to a person woke the agent")
	}
}

func (w *world) testEditWakes(t *testing.T) {
	group := w.group()
	id := w.Say(group, w.alice, "forgot")
	w.settle(t)
	w.Edit(group, id, "@clawbot %%remembered")
	w.Await(t, group, "%%remembered")
	harness.Eventually(t, "the acknowledgement", func() bool {
		reactions := w.Messages(group)[id-1].Reactions
		return len(reactions) == 1 && reactions[0].GetEmoji() == "👀"
	})
}

func (w *world) testAddressedCommands(t *testing.T) {
	group := w.group()
	w.Say(group, w.owner, "/status@otherbot")
	w.settle(t)
	if w.Count(group, w.Bot) > 0 {
		t.Errorf("another bot's command got %q", w.Texts(group, w.Bot))
	}
	w.Say(group, w.owner, "/status@clawbot")
	w.Await(t, group, "OpenClaw")

	w.Say(group, w.owner, "/threadreply thread")
	w.settle(t)
	id := w.Say(group, w.owner, "@clawbot %%switched")
	harness.Eventually(t, "a thread", func() bool { return w.Messages(group)[id-1].Thread != 0 })
	w.Await(t, w.Messages(group)[id-1].Thread, "%%switched")
}

func (w *world) testBotLoop(t *testing.T) {
	group := w.Group(w.space, "Bots", w.alice, w.otherBot, w.Bot)
	for i := range 20 {
		w.ask(t, group, w.otherBot, fmt.Sprintf("@clawbot %%%%beep%02d", i))
	}
	w.Say(group, w.otherBot, "@clawbot %%toomany")
	w.Await(t, group, "stopped answering other bots")
	w.ask(t, group, w.alice, "@clawbot %%person")
	if len(w.model.Calls("%%toomany")) > 0 {
		t.Error("the loop went on past its cap")
	}
}
