//go:build e2e

package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"inline-bridge/e2e/harness"
	"inline-bridge/state"
)

// command times a command line, which the shell runs so that it can have input and lose its output.
func (w *world) command(n int, line string) float64 {
	return median(times(n, func() time.Duration {
		return timed(func() {
			w.Home.Run(w.b, "sh", slices.Concat([]string{"-c", `"$0" ` + line + ` "$@" >/dev/null`, harness.Binary(w.b)}, w.Flags)...)
		})
	}))
}

func BenchmarkQueueAndState(b *testing.B) {
	for _, n := range []int{10, 10_000, 100_000} {
		b.Run(fmt.Sprint(n, " parked"), func(b *testing.B) {
			w := newWorld(b, nil)
			w.catchUp()
			store, err := state.Open(state.Path(w.Home.Dir, "default"), state.Options{})
			w.check(err)
			for first := 0; first < n; first += 1000 {
				w.check(store.Update(func(tx *state.Tx) {
					for i := first; i < min(first+1000, n); i++ {
						in := &state.Inbound{Chat: int64(1 + i%100), Key: fmt.Sprint(i), Body: chatter, Sender: state.Person{ID: w.alice.ID}}
						tx.AddInbound(in)
						tx.Park(state.Parked{Inbound: in, Reason: "too old"})
					}
				}))
			}
			w.check(store.Close())
			w.daemon()
			figures := map[string]float64{}
			for _, c := range [][2]string{
				{"status", "status"}, {"list", "queue list"}, {"list-all", "queue list --json"}, {"backup", "state backup copy.db --force"},
				{"export", "state export copy.json --force"}, {"import", "state import copy.db --force"}, {"compact", "state compact"},
			} {
				figures[c[0]+"-ms"] = w.command(3, c[1])
			}
			report(b, figures)
		})
	}
}

func BenchmarkSend(b *testing.B) {
	const section = "## Step\n\nRun `make` **twice**, see [the notes](https://example.com/notes) 😀 and 2 * 3.\n\n- one\n- two\n\n```go\nf(x)\n```\n\n"
	for _, size := range []struct {
		name       string
		text, file int
	}{{"a line", 100, 0}, {"100 kB", 100_000, 0}, {"1 MB", 1_000_000, 0}, {"10 MB", 10_000_000, 0}, {"20 MB file", 0, 20_000_000}, {"200 MB file", 0, 199_000_000}} {
		b.Run(size.name, func(b *testing.B) {
			w := newWorld(b, nil)
			target, daemon := fmt.Sprint("send chat:", w.groups(1)[0]), w.daemon()
			data, line := []byte(strings.Repeat(section, size.text/len(section)+1)), target+" <input"
			if size.file > 0 {
				data, line = make([]byte, size.file), target+" --file input"
				_, _ = rand.NewChaCha8([32]byte{}).Read(data)
			}
			w.check(os.WriteFile(filepath.Join(w.Home.Dir, "input"), data, 0o600))
			report(b, map[string]float64{"ms": w.command(1, line), "daemon-MiB": mib(daemon.PeakRSS(b))})
		})
	}
}

func BenchmarkReplay(b *testing.B) {
	for _, n := range []int{2000, 20_000} {
		b.Run(fmt.Sprint(n, " messages"), func(b *testing.B) {
			w := newWorld(b, nil)
			chats := w.groups(10)
			w.catchUp()
			daemon := w.Home.Start(b, harness.Binary(b), slices.Concat([]string{"run", "--agent", "echo", "--record", "traffic"}, w.Flags)...)
			w.check(w.WaitOnline(b.Context(), w.Bot))
			for range n / 100 {
				w.fill(chats[1:], 11)
				w.answered(chats[0])
			}
			w.stop(daemon)
			report(b, map[string]float64{"ms": w.command(3, "replay traffic")})
		})
	}
}
