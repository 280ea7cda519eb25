//go:build e2e

// Package soak shows that the built daemon grows neither with the messages that it has handled nor with the faults.
package soak

import (
	"flag"
	"fmt"
	"testing"

	"inline-bridge/e2e/harness"
	"inline-bridge/inline/inlinetest"
)

var messages = flag.Int("messages", 60_000, "how many requests to answer")

const (
	chats  = 40
	burst  = 5 // requests in each chat before the answers are awaited
	rounds = 10
	warm   = 3 // the round by which the bounded sets are full
)

type world struct {
	harness.Inline
	bridge       harness.Bridge
	daemon       *harness.Process
	people       []inlinetest.User
	disk, memory []int64 // after each round
}

func newWorld(t *testing.T) *world {
	w := &world{Inline: harness.NewInline(t)}
	var ids []int64
	for i := range chats {
		w.people = append(w.people, w.AddUser(fmt.Sprint("Member", i)))
		ids = append(ids, w.people[i].ID)
	}
	home := harness.NewHome(t, harness.Object{"channels": harness.Object{"inline": harness.Object{
		"baseUrl": w.URL(), "token": w.Bot.Token, "allowFrom": ids, "metrics": harness.Object{"listen": 0},
	}}})
	w.bridge = harness.Bridge{Home: home, Flags: []string{"--agent", "echo", "--state-dir", home.Dir}}
	w.daemon = w.bridge.Start(t)
	return w
}

func (w *world) wantFlat(t *testing.T) {
	if w.disk[rounds-1] > w.disk[warm] || w.memory[rounds-1] > w.memory[warm]*5/4 {
		t.Errorf("the state file went %v, and memory %v", w.disk, w.memory)
	}
}

func TestDiskAndMemoryStayFlat(t *testing.T) {
	w := newWorld(t)
	stranger := w.AddUser("Stranger")
	for round, each := 1, 0; round <= rounds; round++ {
		for each*chats < *messages*round/rounds {
			for _, person := range w.people {
				for range burst {
					w.Say(w.DM(person, w.Bot), person, fmt.Sprintf("%0100d", each))
				}
				w.Say(w.DM(stranger, w.Bot), stranger, "flood")
			}
			each += burst
			for _, person := range w.people {
				dm := w.DM(person, w.Bot)
				if err := w.Wait(t.Context(), func() bool { return w.Count(dm, w.Bot) >= each }); err != nil {
					t.Fatal(err)
				}
			}
		}
		t.Logf("%8d answered: %s", each*chats, w.sample(t))
	}
	w.wantFlat(t)
}
