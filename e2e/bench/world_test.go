//go:build e2e

// Package bench measures the built binary, with real syncs, beside what it is meant to be compared with.
// Each benchmark repeats its own measurement and reports medians, so run them with -benchtime 1x.
package bench

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"inline-bridge/e2e/harness"
	"inline-bridge/inline/inlinetest"
	"inline-bridge/internal/control"
)

const (
	roundTrip = 50 * time.Millisecond
	repeats   = 5
)

var chatter = strings.Repeat("some words ", 9) + "."

type object = harness.Object

var timed, times, median, percentile, report = harness.Timed, harness.Times, harness.Median, harness.Percentile, harness.Report

// world is a simulated Inline with one admitted person, and a daemon's folder.
type world struct {
	harness.Inline
	harness.Bridge
	b      *testing.B
	binary string // of the daemon
	alice  inlinetest.User
	space  int64
}

func newWorld(b *testing.B, settings object) *world {
	w := &world{Inline: harness.NewInline(b), b: b, binary: harness.Binary(b)}
	w.alice = w.AddUser("Alice")
	w.space = w.AddSpace("Team", w.alice, w.Bot)
	channel := object{"baseUrl": w.URL(), "token": w.Bot.Token, "allowFrom": []int64{w.alice.ID}}
	maps.Copy(channel, settings)
	home := harness.NewHome(b, object{"channels": object{"inline": channel}})
	w.Bridge = harness.Bridge{Home: home, Flags: []string{"--state-dir", home.Dir}}
	return w
}

func (w *world) groups(n int) (chats []int64) {
	for i := range n {
		chats = append(chats, w.Group(w.space, fmt.Sprint("Group ", i), w.alice, w.Bot))
		w.Say(chats[i], w.alice, chatter)
	}
	return chats
}

func (w *world) fill(chats []int64, each int) {
	for _, chat := range chats {
		for range each {
			w.Say(chat, w.alice, chatter)
		}
	}
}

func (w *world) launch(agent string) *harness.Process {
	return w.Home.Start(w.b, w.binary, slices.Concat([]string{"run", "--agent", agent}, w.Flags)...)
}

// daemon starts the echo agent, and returns once it has caught up.
func (w *world) daemon() *harness.Process {
	daemon := w.launch("echo")
	w.check(w.WaitOnline(w.b.Context(), w.Bot))
	w.catchUp()
	return daemon
}

func (w *world) stop(daemon *harness.Process) {
	w.check(daemon.Stop(syscall.SIGTERM))
	w.check(w.Wait(w.b.Context(), func() bool { return w.Online(w.Bot) == 0 }))
}

func (w *world) catchUp() (tally control.Tally) {
	w.check(json.Unmarshal([]byte(w.Run(w.b, "catchup", "--agent", "echo", "--json")), &tally))
	return tally
}

// answered sends a message and waits for the echo.
func (w *world) answered(chat int64) time.Duration {
	n, began := w.Count(chat, w.Bot), time.Now()
	w.Say(chat, w.alice, w.Bot.Mention()+" "+chatter)
	w.check(w.Wait(w.b.Context(), func() bool { return w.Count(chat, w.Bot) > n }))
	return time.Since(began)
}

func (w *world) wantAnswers(chat int64, n int) {
	w.b.Helper()
	if got := w.Count(chat, w.Bot); got != n {
		w.b.Fatalf("chat %d has %d answers, want %d", chat, got, n)
	}
}

func (w *world) check(err error) {
	w.b.Helper()
	if err != nil {
		w.b.Fatal(err)
	}
}

func mib(bytes int64) float64 { return float64(bytes) / harness.MiB }
