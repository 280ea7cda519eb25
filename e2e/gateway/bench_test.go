//go:build e2e

package gateway

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"inline-bridge/e2e/harness"
	"inline-bridge/inline/inlinetest"
)

// BenchmarkRemote times turns and files through the local socket, and through the gateway over TLS, near and 50 ms away.
func BenchmarkRemote(b *testing.B) {
	w := newWorld(b)
	w.remote = w.elsewhere(b, token)
	w.pair(b)
	local := harness.Bridge{Home: w.home, Flags: []string{"--config", filepath.Join(w.home.Dir, "local.json"), "--state-dir", w.remote.Flags[3]}}
	harness.WriteJSON(b, local.Flags[1], object{"channels": object{"inline": object{"baseUrl": w.URL(), "token": w.Bot.Token, "allowFrom": []int64{w.alice.ID}}}})
	dm, turns := w.DM(w.alice, w.Bot), 0
	turn := func(script string, opts ...inlinetest.SayOption) time.Duration {
		turns++
		mark := fmt.Sprintf("%%%%t%dx", turns)
		time.Sleep(300 * time.Millisecond) // OpenClaw tidies up after an answer
		answers := w.Count(dm, w.Bot) + 1
		return harness.Timed(func() {
			w.Say(dm, w.alice, mark+script, opts...)
			harness.Must(b, w.Wait(b.Context(), func() bool { return w.Count(dm, w.Bot) >= answers }))
		})
	}
	for _, way := range []struct {
		name   string
		bridge harness.Bridge
		delay  time.Duration
	}{{"local socket", local, 0}, {"loopback", w.remote, 0}, {"50 ms away", w.remote, 25 * time.Millisecond}} {
		b.Run(way.name, func(b *testing.B) {
			w.wire.delay.Store(int64(way.delay))
			daemon := way.bridge.Start(b)
			harness.Times(5, func() time.Duration { return turn("") })
			figures := map[string]float64{"turn-ms": harness.Median(harness.Times(9, func() time.Duration { return turn("") }))}
			for _, megabytes := range []int{4, 40} {
				data := make([]byte, megabytes*1e6)
				_, _ = rand.NewChaCha8([32]byte{}).Read(data)
				in := turn("", inlinetest.Attach(inlinetest.File{Kind: inlinetest.Document, Name: fmt.Sprintf("in%d.bin", turns+1), Data: data}))
				harness.WantIn(b, w.home.Model.Calls(fmt.Sprintf("%%%%t%dx", turns))[0].Prompt, fmt.Sprintf("in%d", turns))
				copy(data, "%PDF-1.4\n")
				path, uploads := w.home.Write(b, "workspace/data.pdf", data), w.Uploads()
				out := turn(fmt.Sprintf(` @@tool=message{"action":"send","message":"here","media":%q}@@`, path))
				if way.bridge.Run(b, "catchup"); w.Uploads() != uploads+1 {
					b.Errorf("the file was not posted: %q", w.Texts(dm, w.Bot))
				}
				figures[fmt.Sprintf("%dMB-in-ms", megabytes)] = float64(in.Milliseconds())
				figures[fmt.Sprintf("%dMB-out-ms", megabytes)] = float64(out.Milliseconds())
			}
			figures["daemon-MiB"] = float64(daemon.PeakRSS(b)) / harness.MiB
			harness.Must(b, daemon.Stop(syscall.SIGTERM))
			harness.Report(b, figures)
		})
	}
}
