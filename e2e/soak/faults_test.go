//go:build e2e

package soak

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"inline-bridge/e2e/harness"
	"inline-bridge/inline/inlinetest"
	"inline-bridge/state"
)

var duration = flag.Duration("duration", 6*time.Second, "how long the faults go on")

func TestNothingLeaksUnderFaults(t *testing.T) {
	w := newWorld(t)
	address := regexp.MustCompile(`address=(127\.0\.0\.1:\d+)`).FindStringSubmatch(w.daemon.Output())[1]
	random, asked := rand.New(rand.NewPCG(1, 1)), map[int64][]string{}
	var goroutines, files []float64
	sent := 0
	for round := 1; round <= rounds; round++ {
		w.SetFaults(inlinetest.Faults{Drop: 0.05, Double: 0.05, Reorder: 0.05, Cut: 0.0005, Jitter: 2 * time.Millisecond})
		for end := time.Now().Add(*duration / rounds); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
			sent++
			person, text := w.people[random.IntN(chats)], fmt.Sprintf("%0100d", sent)
			dm := w.DM(person, w.Bot)
			w.Say(dm, person, text)
			asked[dm] = append(asked[dm], text)
		}
		w.SetFaults(inlinetest.Faults{})
		w.Cut()
		w.bridge.Run(t, "catchup")

		// What is left at rest is what leaks, so take the least of a few looks.
		var g, f []float64
		for range 5 {
			time.Sleep(20 * time.Millisecond)
			page := get(t, "http://"+address+"/metrics")
			g, f = append(g, metric(t, page, "go_goroutines")), append(f, metric(t, page, "process_open_fds"))
		}
		goroutines, files = append(goroutines, slices.Min(g)), append(files, slices.Min(f))
		t.Logf("%6d requests, %3d connections: %2.0f goroutines, %2.0f files, %s", sent, w.Connections(), slices.Min(g), slices.Min(f), w.sample(t))
	}

	for dm, want := range asked {
		if got := w.Texts(dm, w.Bot); !slices.Equal(got, want) {
			t.Errorf("chat %d has %d answers to %d requests, or they are out of order", dm, len(got), len(want))
		}
	}
	if slices.Min(goroutines[rounds/2:]) > goroutines[0] || slices.Min(files[rounds/2:]) > files[0] {
		t.Errorf("goroutines went %v, and open files %v", goroutines, files)
	}
	if sent > 50_000 { // until then the bounded sets are still filling
		w.wantFlat(t)
	}
}

// sample notes the state file's size and the daemon's memory.
func (w *world) sample(t *testing.T) string {
	info, err := os.Stat(state.Path(w.bridge.Home.Dir, "default"))
	if err != nil {
		t.Fatal(err)
	}
	resident := w.daemon.RSS(t)
	w.disk, w.memory = append(w.disk, info.Size()), append(w.memory, resident)
	return fmt.Sprintf("state file %.1f MiB, resident %.1f MiB", float64(info.Size())/harness.MiB, float64(resident)/harness.MiB)
}

func get(t *testing.T, url string) string {
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func metric(t *testing.T, page, name string) float64 {
	found := regexp.MustCompile(`(?m)^` + name + ` (\d+)$`).FindStringSubmatch(page)
	if found == nil {
		t.Fatalf("there is no metric %s", name)
	}
	value, _ := strconv.ParseFloat(found[1], 64) // digits
	return value
}
