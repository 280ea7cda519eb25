//go:build e2e

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"inline-bridge/e2e/harness"
)

// BenchmarkManyChats is beside the same daemon with a commit for each step of each message, and beside a bare client that
// echoes with a single commit for each, or with none.
func BenchmarkManyChats(b *testing.B) {
	w := newWorld(b, nil)
	chats := w.groups(200)
	const each = 50
	answersPerSecond := func(stop func()) float64 {
		took := times(repeats, func() time.Duration { return w.talkAtOnce(chats, each) })
		stop()
		w.check(w.Wait(b.Context(), func() bool { return w.Online(w.Bot) == 0 }))
		return float64(each*len(chats)) * 1000 / median(took)
	}
	daemonsRate := func() float64 {
		daemon := w.daemon()
		return answersPerSecond(func() { w.stop(daemon) })
	}
	ours := daemonsRate()
	w.binary = w.buildUnshared()
	unshared := daemonsRate()
	report(b, map[string]float64{
		"answers/s": ours, "unshared/s": unshared,
		"bare-one-commit/s": answersPerSecond(w.bareEcho(w.committer()).stop), "bare-no-commit/s": answersPerSecond(w.bareEcho(func() {}).stop),
	})
}

func (w *world) talkAtOnce(chats []int64, each int) time.Duration {
	answers := w.Count(chats[0], w.Bot) + each
	return timed(func() {
		for range each {
			for _, chat := range chats {
				w.Say(chat, w.alice, w.Bot.Mention()+" "+chatter)
			}
		}
		for _, chat := range chats {
			for deadline := time.Now().Add(harness.Patience); w.Count(chat, w.Bot) < answers && time.Now().Before(deadline); {
				time.Sleep(time.Millisecond)
			}
			w.wantAnswers(chat, answers)
		}
	})
}

// buildUnshared builds the daemon with an overlay in which no two writes share a commit.
func (w *world) buildUnshared() (binary string) {
	replace := map[string]string{}
	for file, change := range map[string][2]string{
		"state/store.go":               {"leads := b == nil", "leads := true"},
		"openclaw/dispatch/journal.go": {"if len(entries) == 0 {", "for _, e := range entries { _ = a.opts.Store.Update(e.write) }; return entries, nil; if true {"},
	} {
		path, err := filepath.Abs("../../" + file)
		w.check(err)
		source, err := os.ReadFile(path)
		if w.check(err); !strings.Contains(string(source), change[0]) {
			w.b.Fatalf("%s no longer holds %q", file, change[0])
		}
		replace[path] = filepath.Join(w.Home.Dir, filepath.Base(file))
		w.check(os.WriteFile(replace[path], []byte(strings.Replace(string(source), change[0], change[1], 1)), 0o600))
	}
	overlay, binary := filepath.Join(w.Home.Dir, "overlay.json"), filepath.Join(w.Home.Dir, "unshared")
	harness.WriteJSON(w.b, overlay, object{"Replace": replace})
	build := exec.CommandContext(w.b.Context(), "../../scripts/build", binary)
	build.Env, build.Stderr = append(os.Environ(), "GOFLAGS=-overlay="+overlay), os.Stderr
	w.check(build.Run())
	return binary
}
