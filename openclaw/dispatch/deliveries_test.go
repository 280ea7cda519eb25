package dispatch_test

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"inline-bridge/openclaw/plugintest"
	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

const (
	stashLimit = 1 << 20
	draftEnded = "(end of draft)"
	toAlice    = "user:101"
)

// posting is what the rig has been asked for as the outbox. rig.mu guards it.
type posting struct {
	shown     []string // drafts, replies and ends of drafts, in order
	replies   []state.Reply
	open      []state.Address
	menu      []state.MenuEntry
	stashTime time.Duration
}

func (r *rig) noteReply(reply state.Reply) {
	r.locked(func() {
		if reply.EndsDraft {
			r.shown, r.open = append(r.shown, draftEnded), nil
		} else {
			r.shown, r.replies = append(r.shown, reply.Text), append(r.replies, reply)
		}
	})
}

func (r *rig) Stash(file io.Reader) (string, error) {
	var pause time.Duration
	r.locked(func() { pause = r.stashTime })
	time.Sleep(pause)
	return state.StashOf(r.path).Put(file, stashLimit)
}

func (r *rig) Draft(to state.Address, _ int64, text string) {
	r.locked(func() { r.shown, r.open = append(r.shown, text), []state.Address{to} })
}

func (r *rig) OpenDrafts() (open []state.Address) {
	r.locked(func() { open = r.open })
	return open
}

func (r *rig) Split(reply state.Reply) state.Reply { return reply }

func (r *rig) PublishCommands(menu []state.MenuEntry) { r.locked(func() { r.menu = menu }) }

func (r *rig) wantShown(want ...string) {
	r.Helper()
	r.locked(func() { r.same("what was shown", r.shown, want) })
}

func (r *rig) stream(text string) {
	line, err := protocol.Line(protocol.Frame{Delivery: &protocol.Delivery{To: toAlice, Text: text, Draft: true}})
	r.check(err)
	r.gateway.SendRaw(line)
	r.wait(time.Millisecond)
}

func TestAFileKeepsItsBytesAndItsPlace(t *testing.T) {
	for name, trouble := range map[string]func(*rig){
		"calm":   func(*rig) {},
		"cut":    func(r *rig) { r.gateway.Cut() },
		"killed": func(r *rig) { r.kill(func() { r.wait(time.Minute) }); r.start() },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, plugintest.Options{}, func(r *rig) {
				data := bytes.Repeat([]byte("0123456"), 100_000)
				r.locked(func() { r.stashTime = time.Second })
				r.gateway.Send(protocol.Delivery{To: toAlice, Text: "before"})
				r.gateway.SendFile(protocol.Delivery{To: toAlice, Text: "caption", File: &protocol.File{Name: "a.ogg", AsVoice: true}}, data)
				r.gateway.Send(protocol.Delivery{To: toAlice, Text: "after"})
				r.wait(time.Millisecond)
				r.same("idle during the fetch", r.Idle(), false)
				trouble(r)
				r.settle()
				r.wantPosts(alice, "before", "caption", "after")

				upload := r.outbox(alice)[1].File
				r.same("the upload", *upload, state.Upload{Stash: upload.Stash, Name: "a.ogg", AsVoice: true})
				file, err := r.store.Stash().Open(upload.Stash)
				r.check(err)
				defer func() { _ = file.Close() }()
				got, err := io.ReadAll(file)
				r.check(err)
				r.same("the bytes are whole", bytes.Equal(got, data), true)
			})
		})
	}
}

func TestALostFileLeavesItsText(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.gateway.SendFile(protocol.Delivery{To: toAlice, Text: "large", File: &protocol.File{}}, make([]byte, stashLimit+1))
		r.gateway.Send(protocol.Delivery{To: toAlice, Text: "gone", File: &protocol.File{ID: "gone"}})
		r.gateway.Send(protocol.Delivery{To: toAlice, Text: "refused", Omitted: protocol.FileRefused})
		r.settle()
		r.wantPosts(alice, "large", notice, "gone", notice, "refused", notice)
		for i, want := range []string{"size limit", "could not be loaded", "doesn't allow"} {
			r.same("the notice says "+want, strings.Contains(r.outbox(alice)[2*i+1].Text, want), true)
		}
	})
}

func TestADraftEndsWithItsTurn(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.say(alice, "1m question")
		r.stream("so far")
		r.gateway.Cut()
		r.wait(10 * time.Second)
		r.wantShown("so far")
		r.settle()
		r.stream("too late")
		r.wantShown("so far", "re: 1m question", draftEnded)
	})
}

func TestADraftWaitsForAnAnswerBehindAFile(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.say(alice, "1s question")
		r.stream("so far")
		r.locked(func() { r.stashTime = 5 * time.Second })
		r.gateway.SendFile(protocol.Delivery{To: "user:102", Text: "file", File: &protocol.File{}}, []byte("x"))
		r.settle()
		r.wantShown("so far", "file", "re: 1s question", draftEnded)
	})
}

func TestAStrandedDraftEndsBehindTheSpool(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.say(alice, "1s question")
		r.stream("so far")
		r.kill(func() {})
		r.wait(time.Minute)
		r.start()
		r.settle()
		r.wantShown("so far", "re: 1s question", draftEnded)
	})
}

func TestFailuresAreToldApart(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		causes := []string{protocol.CauseContext, protocol.CauseBusy, protocol.CauseBilling, protocol.CauseAuth, "from a later plugin"}
		for _, cause := range causes {
			r.gateway.Send(protocol.Delivery{To: toAlice, Failure: true, Cause: cause, Text: "secret"})
		}
		r.settle()
		texts := map[string]bool{}
		for _, out := range r.outbox(alice) {
			texts[out.Text] = true
			r.same("our own words", out.Notice && out.Text != "" && !strings.Contains(out.Text, "secret"), true)
		}
		r.same("different texts", len(texts), len(causes))
	})
}

func TestButtonsAndMenu(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.gateway.Send(protocol.Delivery{To: toAlice, Text: "Choose", Buttons: [][]protocol.Button{{{Label: "High", Value: "/think high"}}}})
		r.settle()
		r.locked(func() {
			r.same("buttons", r.replies[0].Buttons, [][]state.Button{{{Label: "High", Value: "/think high"}}})
			r.same("the agent's", r.replies[0].Agent, true)
			r.same("menu", r.menu, []state.MenuEntry{{Name: "status", Description: "Show the status"}})
		})
	})
}
