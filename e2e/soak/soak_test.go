//go:build e2e

// Package soak shows that the built daemon does not grow with the messages that it has handled.
package soak

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"inline-bridge/e2e/harness"
	"inline-bridge/inline/inlinetest"
	"inline-bridge/state"
)

var messages = flag.Int("messages", 60_000, "how many requests to answer")

const (
	chats  = 40
	burst  = 5 // requests in each chat before the answers are awaited
	rounds = 10
)

func TestDiskAndMemoryStayFlat(t *testing.T) {
	inline, home := harness.NewInline(t), harness.NewHome(t, nil)
	var people []inlinetest.User
	var ids []int64
	for i := range chats {
		people = append(people, inline.AddUser(fmt.Sprint("Member", i)))
		ids = append(ids, people[i].ID)
	}
	stranger := inline.AddUser("Stranger")
	settings := filepath.Join(home.Dir, "bridge.json")
	harness.WriteJSON(t, settings, harness.Object{"channels": harness.Object{"inline": harness.Object{
		"baseUrl": inline.URL(), "token": inline.Bot.Token, "allowFrom": ids,
	}}})
	daemon := harness.Bridge{Home: home, Flags: []string{"--agent", "echo", "--config", settings, "--state-dir", home.Dir}}.Start(t)

	var disk, memory []int64
	for round, each := 1, 0; round <= rounds; round++ {
		for each*chats < *messages*round/rounds {
			for _, person := range people {
				for range burst {
					inline.Say(inline.DM(person, inline.Bot), person, fmt.Sprintf("%0100d", each))
				}
				inline.Say(inline.DM(stranger, inline.Bot), stranger, "flood")
			}
			each += burst
			for _, person := range people {
				dm := inline.DM(person, inline.Bot)
				if err := inline.Wait(t.Context(), func() bool { return inline.Count(dm, inline.Bot) >= each }); err != nil {
					t.Fatal(err)
				}
			}
		}
		info, err := os.Stat(state.Path(home.Dir, "default"))
		if err != nil {
			t.Fatal(err)
		}
		disk, memory = append(disk, info.Size()), append(memory, daemon.RSS(t))
		t.Logf("%8d answered: state file %5.1f MiB, resident %5.1f MiB", each*chats, float64(info.Size())/(1<<20), float64(daemon.RSS(t))/(1<<20))
	}

	// The bounded sets are full by then.
	const warm = 3
	if disk[rounds-1] > disk[warm] {
		t.Errorf("the state file grew from %d to %d bytes", disk[warm], disk[rounds-1])
	}
	if memory[rounds-1] > memory[warm]*5/4 {
		t.Errorf("memory grew from %d to %d bytes", memory[warm], memory[rounds-1])
	}
}
