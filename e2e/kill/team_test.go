//go:build e2e

package kill

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"inline-bridge/e2e/harness"
	"inline-bridge/inline/inlinetest"
)

const (
	teamSize  = 24
	strangers = 4
	maxGroups = 16
)

// team is the people who write to the bot. Its chats come into being during the run, some while no daemon is there.
type team struct {
	harness.Inline
	random            *rand.Rand
	space             int64
	people, strangers []inlinetest.User
	groups            [maxGroups]int64
	chats             map[int64][]string // the requests of each, in order
	asked, ignored    int
}

func newTeam(t *testing.T, random *rand.Rand) *team {
	server := inlinetest.New(inlinetest.Options{Seed: *seed})
	t.Cleanup(server.Close)
	m := &team{Inline: harness.Inline{Server: server, Bot: server.AddBot("clawbot")}, random: random, chats: map[int64][]string{}}
	for i := range teamSize {
		m.people = append(m.people, m.AddUser(fmt.Sprint("Member", i)))
	}
	for i := range strangers {
		m.strangers = append(m.strangers, m.AddUser(fmt.Sprint("Stranger", i)))
	}
	m.space = m.AddSpace("Team", m.everyone()...)
	return m
}

func (m *team) everyone() []inlinetest.User {
	return slices.Concat(m.people, m.strangers, []inlinetest.User{m.Bot})
}

func (m *team) admitted() (ids []int64) {
	for _, person := range m.people {
		ids = append(ids, person.ID)
	}
	return ids
}

func (m *team) group() int64 {
	i := m.random.IntN(maxGroups)
	if m.groups[i] == 0 {
		m.groups[i] = m.Group(m.space, fmt.Sprint("Group ", i), m.people[0], m.everyone()[1:]...)
	}
	return m.groups[i]
}

// act sends one request, and sometimes before it a message that must get no answer.
func (m *team) act() {
	person, stranger := m.people[m.random.IntN(teamSize)], m.strangers[m.random.IntN(strangers)]
	switch m.random.IntN(12) {
	case 0:
		m.ignore(m.DM(stranger, m.Bot), stranger, "let me in")
	case 1:
		m.ignore(m.group(), stranger, m.Bot.Mention()+" let me in")
	case 2:
		m.ignore(m.group(), person, "not for the bot")
	}
	m.asked++
	text := fmt.Sprint("request ", m.asked)
	var chat int64
	if m.random.IntN(2) == 0 {
		chat = m.DM(person, m.Bot)
	} else {
		chat, text = m.group(), m.Bot.Mention()+" "+text
	}
	m.Say(chat, person, text)
	m.chats[chat] = append(m.chats[chat], text)
}

func (m *team) ignore(chat int64, from inlinetest.User, text string) {
	m.ignored++
	m.Say(chat, from, text)
	if _, known := m.chats[chat]; !known {
		m.chats[chat] = nil
	}
}

func (m *team) answered() (n int) {
	for chat := range m.chats {
		n += m.Count(chat, m.Bot)
	}
	return n
}

// check wants the bot's messages in each chat to be the echoes of its requests, in order, and nothing else.
func (m *team) check(t *testing.T) {
	for chat, want := range m.chats {
		got := m.Texts(chat, m.Bot)
		if slices.Equal(got, want) {
			continue
		}
		at := 0
		for at < min(len(got), len(want)) && got[at] == want[at] {
			at++
		}
		t.Errorf("chat %d has %d answers to %d requests; from number %d on they are %q, want %q",
			chat, len(got), len(want), at, got[at:min(at+3, len(got))], want[at:min(at+3, len(want))])
	}
}
