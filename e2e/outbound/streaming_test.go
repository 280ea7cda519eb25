//go:build e2e

package outbound

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"inline-bridge/inline/inlinetest"
	pb "inline-bridge/proto"
)

var partial = object{"streaming": true}

// gate holds the model up, until the test's end at the latest: a turn that ran on would stall the next tests.
func gate(t *testing.T) (<-chan struct{}, func()) {
	ctx, release := context.WithCancel(t.Context())
	return ctx.Done(), release
}

// overhear gives every text that the bot has sent or edited since, drafts that it removed again included.
func (w *world) overhear(t *testing.T) func() []string {
	var mu sync.Mutex
	var texts []string
	w.Intercept(func(call inlinetest.Call) inlinetest.Verdict {
		mu.Lock()
		defer mu.Unlock()
		if text := call.GetSendMessage().GetMessage() + call.GetEditMessage().GetText(); text != "" {
			texts = append(texts, text)
		}
		return inlinetest.Verdict{}
	})
	t.Cleanup(func() { w.Intercept(nil) })
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Compact(slices.Clone(texts))
	}
}

func (w *world) testStreaming(t *testing.T) {
	w.restart(t, partial)
	second, releaseSecond := gate(t)
	last, releaseLast := gate(t)
	steps := []step{{Text: "First"}, {Until: second}, {Text: " second"}, {Until: last}}
	whole := "First second"
	for i := range 2000 {
		steps = append(steps, step{Text: fmt.Sprint(i % 10), Pause: 2 * time.Millisecond})
		whole += fmt.Sprint(i % 10)
	}
	chat := w.ask(steps...)
	draft := w.Await(t, chat, "First")
	w.restart(t, partial)
	releaseSecond()
	w.Await(t, chat, "First second")

	w.ResetCalls()
	began := time.Now()
	releaseLast()
	if got := w.posts(t, chat, 1)[0]; got.ID != draft.ID || got.Text != whole {
		t.Errorf("message %d holds %d characters, want %d in message %d", got.ID, len(got.Text), len(whole), draft.ID)
	}
	if edits, took := w.Calls(pb.Method_EDIT_MESSAGE), time.Since(began); edits > int(took.Seconds())+2 {
		t.Errorf("%d edits in %s", edits, took)
	}
}

func (w *world) testSilence(t *testing.T) {
	w.restart(t, partial)
	sent := w.overhear(t)
	w.posts(t, w.ask(step{Text: "N", Pause: time.Second}, step{Text: "O", Pause: time.Second}, step{Text: "_REPLY", Pause: time.Second}), 0)
	w.posts(t, w.ask(step{Text: "No"}), 1)
	if got := sent(); !slices.Equal(got, []string{"No"}) {
		t.Errorf("sent %q", got)
	}
}

func (w *world) testReasoning(t *testing.T) {
	w.restart(t, partial)
	sent := w.overhear(t)
	rest, release := gate(t)
	tagged := []step{{Text: "<think>a private thought", Pause: time.Second}, {Text: "</think>42"}}
	native := []step{{Reasoning: "a private thought", Pause: time.Second}, {Text: "42"}}
	chats := []int64{w.ask(append(tagged, step{Until: rest})...), w.ask(append(native, step{Until: rest})...)}
	captioned := w.ask(append(tagged, step{Text: "\nMEDIA:" + w.home.Write(t, "workspace/42.png", picture(t))})...)
	w.Await(t, captioned, "42")
	w.Await(t, chats[0], "42") // after the other kind of reasoning, OpenClaw streams nothing
	w.restart(t, partial)
	release()
	for _, chat := range chats {
		w.posts(t, chat, 1)
	}
	wantFile(t, w.posts(t, captioned, 1)[0], "42", inlinetest.Photo, picture(t))
	if got := sent(); !slices.Equal(got, []string{"42"}) {
		t.Errorf("sent %q", got)
	}
}

func (w *world) testModes(t *testing.T) {
	paragraph := strings.Repeat("word ", 170) + "end."
	for _, mode := range []struct {
		settings object
		first    string
	}{
		{object{"streamMode": "block"}, paragraph},
		{object{"streaming": object{"mode": "progress"}}, "Working…"},
	} {
		w.restart(t, mode.settings)
		rest, release := gate(t)
		chat := w.ask(step{Text: paragraph + "\n\n" + strings.Repeat("more ", 100)}, step{Until: rest}, step{Text: "the last"})
		if got := w.Await(t, chat, mode.first); got.Text != mode.first {
			t.Errorf("%v: first shows %q", mode.settings, got.Text)
		}
		release()
		if got := w.posts(t, chat, 1)[0]; !strings.HasSuffix(got.Text, "the last") {
			t.Errorf("%v: ends as %q", mode.settings, got.Text)
		}
	}
	// With this kind of model, OpenClaw holds the blocks back until the answer is whole.
	w.restart(t, object{"blockStreaming": true})
	w.posts(t, w.ask(step{Text: paragraph + "\n\n"}, step{Text: paragraph + " More."}), 2)
}
