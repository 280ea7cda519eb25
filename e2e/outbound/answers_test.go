//go:build e2e

package outbound

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"inline-bridge/e2e/harness"
	"inline-bridge/inline/inlinetest"
)

type step = harness.Step

func picture(t *testing.T) []byte {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, 40, 30))); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func wantFile(t *testing.T, m inlinetest.Message, caption string, kind inlinetest.FileKind, data []byte) {
	t.Helper()
	if m.File == nil {
		t.Fatalf("%q has no file", m.Text)
	}
	if m.Text != caption || m.File.Kind != kind || !bytes.Equal(m.File.Data, data) {
		t.Errorf("got %q with a %v of %d bytes, want %q with a %v of %d", m.Text, m.File.Kind, len(m.File.Data), caption, kind, len(data))
	}
}

func (w *world) testMenu(t *testing.T) {
	for _, name := range []string{"follow", "status", "model"} {
		harness.Eventually(t, name+" in the menu", func() bool {
			return slices.ContainsFunc(w.Commands(w.Bot), func(c inlinetest.Command) bool { return c.Command == name })
		})
	}
}

func (w *world) testMarkdown(t *testing.T) {
	got := w.posts(t, w.ask(step{Text: "**bold** and `code`, 2 * 3 * 4"}), 1)[0]
	if got.Text != "bold and code, 2 * 3 * 4" || len(got.Entities) != 2 || got.Rev != 0 {
		t.Errorf("got %+v", got)
	}
}

func (w *world) testFiles(t *testing.T) {
	photo, report := picture(t), bytes.Repeat([]byte("%PDF-1.4\n"), 100_000)
	posts := w.posts(t, w.ask(step{Text: fmt.Sprintf("The chart\nMEDIA:%s\nMEDIA:%s",
		w.home.Write(t, "workspace/chart.png", photo), w.home.Write(t, "workspace/report.pdf", report))}), 2)
	wantFile(t, posts[0], "The chart", inlinetest.Photo, photo)
	wantFile(t, posts[1], "", inlinetest.Document, report)
	if name := posts[1].File.Name; name != "report.pdf" {
		t.Errorf("the document is named %q", name)
	}
}

func (w *world) testVideoAndVoice(t *testing.T) {
	video, voice := []byte(inlinetest.MP4(640, 360)), []byte(inlinetest.Opus())
	posts := w.posts(t, w.ask(step{Text: fmt.Sprintf("The clip\nMEDIA:%s\nMEDIA:%s",
		w.home.Write(t, "workspace/clip.mp4", video), w.home.Write(t, "workspace/note.ogg", voice))}), 2)
	wantFile(t, posts[0], "The clip", inlinetest.Video, video)
	wantFile(t, posts[1], "", inlinetest.Voice, voice)
}

func (w *world) testPressWhileAway(t *testing.T) {
	choice := object{"label": "Later", "value": w.model.Add(step{Text: "pressed while away"})}
	chat := w.ask(step{Tool: "message", Arguments: object{
		"action": "send", "message": "No hurry",
		"presentation": object{"blocks": []object{{"type": "buttons", "buttons": []object{choice}}}},
	}}, step{Text: "NO_REPLY"})
	w.posts(t, chat, 1)
	_ = w.daemon.Stop(syscall.SIGKILL)
	w.press(t, chat, w.alice, "Later")
	w.daemon = w.bridge.Attach(w.root)
	w.Await(t, chat, "pressed while away")
	w.posts(t, chat, 2)
}

func (w *world) testRefusedFile(t *testing.T) {
	w.restart(t, object{"mediaMaxMb": 0.5})
	for _, path := range []string{
		w.home.Write(t, "private/notes.env", []byte("KEY=1")),
		w.home.Write(t, "private/photo.png", picture(t)),
		filepath.Join(w.home.Dir, "workspace", "missing.png"),
		w.home.Write(t, "workspace/large.pdf", bytes.Repeat([]byte("%PDF-1.4\n"), 100_000)),
	} {
		chat := w.ask(step{Text: "The text\nMEDIA:" + path})
		w.settle(t)
		said := strings.Join(w.Texts(chat, w.Bot), "\n")
		hasFile := slices.ContainsFunc(w.MessagesFrom(chat, w.Bot), func(m inlinetest.Message) bool { return m.File != nil })
		if hasFile || !strings.HasPrefix(said, "The text\n") || strings.Contains(said, w.home.Dir) {
			t.Errorf("%s: want the text and a sentence, and no file or path; got %q", filepath.Base(path), said)
		}
	}
}

func (w *world) testMessageTool(t *testing.T) {
	photo := picture(t)
	choice := object{"label": "Pick me", "value": w.model.Add(step{Text: "picked"})}
	chat := w.ask(step{Tool: "message", Arguments: object{
		"action": "send", "message": "A card", "media": w.home.Write(t, "workspace/card.png", photo),
		"presentation": object{"blocks": []object{{"type": "buttons", "buttons": []object{choice}}}},
	}}, step{Text: "NO_REPLY"})
	wantFile(t, w.Await(t, chat, "A card"), "A card", inlinetest.Photo, photo)
	w.press(t, chat, w.alice, "Pick me")
	w.Await(t, chat, "picked")
}

func (w *world) testMessageSend(t *testing.T) {
	photo, quoted := picture(t), w.Say(w.lobby, w.Bot, "Earlier")
	w.home.Run(t, "openclaw", "message", "send", "--channel", "inline", "--target", fmt.Sprint("chat:", w.lobby),
		"--message", "From the shell", "--media", w.home.Write(t, "workspace/shell.png", photo), "--force-document",
		"--silent", "--reply-to", fmt.Sprint(quoted))
	got := w.Await(t, w.lobby, "From the shell")
	if wantFile(t, got, "From the shell", inlinetest.Document, photo); !got.Silent || got.ReplyTo != quoted {
		t.Errorf("silent: %v, in reply to %d; want a silent reply to %d", got.Silent, got.ReplyTo, quoted)
	}
	w.home.Run(t, "openclaw", "agent", "--agent", "main", "--channel", "inline", "--deliver", "--message", w.model.Add(step{Text: "To the default"}))
	w.Await(t, w.lobby, "To the default")
}

func (w *world) testPickers(t *testing.T) {
	chat := w.group()
	w.Say(chat, w.owner, "/model")
	for _, label := range []string{"Browse", "stub", "Other"} {
		w.press(t, chat, w.owner, label)
	}
	w.Await(t, chat, "stub/other")
	w.Say(chat, w.owner, "/think")
	w.press(t, chat, w.owner, "off")
	w.Await(t, chat, "Thinking disabled")
}

func (w *world) testApproval(t *testing.T) {
	proof := filepath.Join(w.home.Dir, "approved")
	ran := func() bool {
		_, err := os.Stat(proof)
		return err == nil
	}
	chat := w.ask(step{Tool: "exec", Arguments: object{"command": "touch " + proof}}, step{Text: "It ran"})
	press := w.press(t, chat, w.alice, "Allow Once")
	w.Await(t, w.DM(w.owner, w.Bot), "touch "+proof)
	harness.Eventually(t, "the refusal", func() bool {
		toast, _ := w.Answer(w.Bot, press)
		return toast != ""
	})
	if ran() {
		t.Fatal("a member who is no approver released the command")
	}
	w.press(t, chat, w.owner, "Allow Once")
	harness.Eventually(t, "the command to run", ran)
	w.Await(t, chat, "It ran")
}

func (w *world) testFailures(t *testing.T) {
	chats, arrived := map[string]int64{}, make(chan struct{})
	rest, release := gate(t)
	for want, failure := range map[string]step{
		"too long":   {Status: 400, Text: "This model's maximum context length is 8192 tokens."},
		"rate limit": {Status: 429, Text: "Rate limit reached."},
		"login":      {Status: 401, Text: "Incorrect API key provided."},
		"billing":    {Status: 402, Text: "Your credit balance is too low."},
	} {
		failure.Text += " " + harness.Secret
		chats[want] = w.group()
		w.Say(chats[want], w.owner, "@clawbot "+w.model.Add(step{Until: arrived}, step{Until: rest}, failure))
	}
	for range chats { // after the first failure, OpenClaw would not ask the model again
		select {
		case arrived <- struct{}{}:
		case <-time.After(harness.Patience):
			t.Fatal("a request did not reach the model")
		}
	}
	close(arrived)
	release()
	w.settle(t)
	for want, chat := range chats {
		if got := w.Texts(chat, w.Bot); len(got) != 1 || !strings.Contains(got[0], want) || strings.Contains(got[0], harness.Secret) {
			t.Errorf("want one message about %q, got %q", want, got)
		}
	}
}
