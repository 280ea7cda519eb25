//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func (w *world) testMessageSend(t *testing.T) {
	send := []string{"message", "send", "--channel", "inline", "--message", "from the shell", "--target"}
	dm := w.DM(w.alice, w.Bot)
	quoted, _ := w.ask(t, dm, w.alice, "%%quoteme")
	w.home.Run(t, "openclaw", append(send, fmt.Sprint("chat:", w.lounge))...)
	if got := w.Await(t, w.lounge, "from the shell"); got.Silent || got.ReplyTo != 0 {
		t.Errorf("a plain send arrived as %+v", got)
	}
	w.home.Run(t, "openclaw", append(send, fmt.Sprint("user:", w.alice.ID), "--silent", "--reply-to", fmt.Sprint(quoted.ID))...)
	if got := w.Await(t, dm, "from the shell"); !got.Silent || got.ReplyTo != quoted.ID {
		t.Errorf("a silent reply to %d arrived as %+v", quoted.ID, got)
	}
	if out, err := w.home.Try(t, "openclaw", append(send, "chat:nowhere")...); err == nil || !strings.Contains(out, "chat:ID or user:ID") {
		t.Errorf("an invalid target gave %v:\n%s", err, out)
	}
}

func (w *world) testMessageTool(t *testing.T) {
	w.Say(w.DM(w.owner, w.Bot), w.owner,
		fmt.Sprintf(`@@tool=message{"action":"send","target":"chat:%d","message":"from the tool"}@@ %%%%tool`, w.lounge))
	if got := w.Await(t, w.lounge, "from the tool"); got.ReplyTo != 0 {
		t.Errorf("it quotes message %d of another chat", got.ReplyTo)
	}
	w.settle(t)
}

func (w *world) testCron(t *testing.T) {
	w.home.Run(t, "openclaw", "cron", "add", "--name", "report", "--at", "1s", "--agent", "main", "--session", "isolated",
		"--message", "%%cron", "--announce", "--channel", "inline", "--to", fmt.Sprint("chat:", w.lounge))
	w.Await(t, w.lounge, "re %%cron")
}

func (w *world) testHeartbeat(t *testing.T) {
	w.home.Run(t, "openclaw", "system", "event", "--text", "%%heartbeat", "--mode", "now")
	w.Await(t, w.DM(w.owner, w.Bot), "%%heartbeat")
	if len(w.Posts(w.lounge, "%%heartbeat")) > 0 {
		t.Error("the heartbeat went to the chat that has the owner's number")
	}
}
