package dispatch_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"inline-bridge/openclaw/plugintest"
	"inline-bridge/state"
)

const thread = 8

func (r *rig) rule(verdict state.Verdict) { r.locked(func() { r.verdict = &verdict }) }

func withFile(open func() (io.Reader, error)) state.Verdict {
	return state.Verdict{Action: state.Run, File: &state.File{Open: func(context.Context) (io.ReadCloser, error) {
		source, err := open()
		return io.NopCloser(source), err
	}}}
}

func TestTurnInAThreadStaysThereAcrossARestart(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.rule(state.Verdict{Action: state.Run, Thread: thread})
		r.say(group, "answered", "hang")
		r.wait(time.Second)
		r.kill(func() {})
		r.start()
		r.same("typing in the thread and the chat", []bool{r.isTyping(thread), r.isTyping(group)}, []bool{true, false})
		r.settle()
		r.wantPosts(group)
		r.wantPosts(thread, "re: answered", notice)
		for _, out := range r.outbox(thread) {
			r.same("the quoted message", out.ReplyTo, int64(0))
		}
		r.same("the parent", r.gateway.Ran()[0].Parent, int64(group))
		r.same("the parked request's chat", r.parked()[0].Inbound.Chat, int64(group))
	})
}

func TestNoticeWithARunIsPostedOnce(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.rule(state.Verdict{Action: state.Run, Notice: "too large"})
		r.say(alice, "hello")
		r.say(bob, "reject")
		r.settle()
		r.wantPosts(alice, notice, "re: hello")
		r.wantPosts(bob, notice, notice) // the second says that it was parked
	})
}

func TestFilesArriveWhole(t *testing.T) {
	for _, size := range []int{0, 1, 192 << 10, 1<<20 + 1} {
		run(t, plugintest.Options{}, func(r *rig) {
			data := bytes.Repeat([]byte("abcdefg"), size)[:size]
			r.rule(withFile(func() (io.Reader, error) { return iotest.HalfReader(bytes.NewReader(data)), nil }))
			r.say(alice, "")
			r.settle()
			r.wantRan("")
			if !bytes.Equal(r.gateway.Media()[0], data) || r.gateway.Ran()[0].File.Size != int64(size) {
				r.Errorf("a file of %d bytes did not arrive as it was", size)
			}
		})
	}
}

func TestFileThatFailsIsAFailedTry(t *testing.T) {
	for _, open := range []func() (io.Reader, error){
		func() (io.Reader, error) { return nil, errors.New("gone") },
		func() (io.Reader, error) {
			return io.MultiReader(bytes.NewReader(make([]byte, 300<<10)), iotest.ErrReader(io.ErrUnexpectedEOF)), nil
		},
	} {
		run(t, plugintest.Options{}, func(r *rig) {
			r.rule(withFile(open))
			r.say(alice, "look")
			r.settle()
			r.wantRan()
			r.wantPosts(alice, notice)
			r.same("parked", len(r.parked()), 1)
		})
	}
}

func TestSlowFile(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.rule(withFile(func() (io.Reader, error) {
			time.Sleep(2 * turnTimeout)
			return strings.NewReader("data"), nil
		}))
		r.say(alice, "1s kept")
		deleted := r.say(bob, "deleted")[0]
		r.rule(state.Verdict{Action: state.Run})
		r.say(group, "meanwhile")
		r.wantRan("meanwhile")
		r.update(func(tx *state.Tx) { tx.RemoveInbound(deleted) })
		r.settle()
		r.wantRan("meanwhile", "1s kept")
		r.wantPosts(alice, "re: 1s kept")
	})
}

func TestNotesStartNoTurnAndAreNeverRetried(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.rule(state.Verdict{Action: state.Note})
		r.locked(func() {
			r.gate = func(_ context.Context, in *state.Inbound) error {
				if in.Body == "unlucky" {
					return errors.New("a lookup failed")
				}
				return nil
			}
		})
		unlucky, told := r.message(alice, "unlucky"), r.message(alice, "reacted")
		unlucky.Note, told.Note = true, true
		r.add(unlucky, told)
		r.same("notes", len(r.gateway.Notes()), 1)
		r.settle()
		r.wantRan()
		r.wantPosts(alice)
		r.same("parked, and chats that saw typing", []int{len(r.parked()), len(r.typing)}, []int{0, 0})
	})
}

func TestLongHistoryFitsAFrame(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		history, body := make([]state.Line, 500), strings.Repeat("é", 20_000)
		for i := range history {
			history[i].Body = body
		}
		r.rule(state.Verdict{Action: state.Run, Named: true, Context: &state.Context{History: history}})
		r.say(group, "hello")
		r.settle()
		got := r.gateway.Ran()[0]
		r.same("lines, and whether it was mentioned", []any{len(got.Context.History), got.Mentioned}, []any{500, true})
	})
}
