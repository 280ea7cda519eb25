package dispatch

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

// flight is a request from its offer until its turn has ended.
type flight struct {
	in        state.Inbound
	thread    int64 // where its turn takes place, if not in its own chat
	session   *session
	state     protocol.State
	since     time.Time
	withdrawn bool // we have asked for it back
	expired   bool // it is being parked, whatever the agent still says
	counted   bool // it was adopted before this attachment
}

func (f *flight) request() *request { return &request{f.in, f.thread} }

// session is one of OpenClaw's, which several chats can share.
type session struct {
	key              string
	waiting, running int
	moved            time.Time // when a turn last began or ended
	full             []int64   // the chats that wait for room
}

// turnID names a request to the agent. The operator's retry has a new Inbound.ID, and so gets past the old marker.
func turnID(in *state.Inbound) string { return fmt.Sprintf("%d/%d/%s", in.Chat, in.ID, in.Key) }

// parseTurnID gives the fields that turnID used.
func parseTurnID(id string) (in state.Inbound, ok bool) {
	parts := strings.SplitN(id, "/", 3)
	if len(parts) < 3 {
		return in, false
	}
	in.Chat, _ = strconv.ParseInt(parts[0], 10, 64)
	in.ID, _ = strconv.ParseUint(parts[1], 10, 64)
	in.Key = parts[2]
	return in, turnID(&in) == id
}

// The callers of these methods hold a.mu.

func (a *attachment) launch(r request, key string) *flight {
	s := a.sessions[key]
	if s == nil {
		s = &session{key: key}
		a.sessions[key] = s
	}
	s.waiting++
	f := &flight{in: r.Inbound, thread: r.Thread, session: s, state: protocol.Offered, since: time.Now()}
	a.chat(r.Chat).flights[turnID(&f.in)] = f
	to := r.placed().Address()
	if a.typing[to]++; a.typing[to] == 1 {
		a.opts.Typing.Typing(to, true)
	}
	return f
}

func (a *attachment) adopt(f *flight) {
	f.state, f.since = protocol.Adopted, time.Now()
	f.session.running++
	f.session.moved = f.since
	a.makeRoom(f.session)
}

func (a *attachment) land(f *flight) {
	s := f.session
	if f.state == protocol.Adopted {
		s.running--
		s.moved = time.Now()
	} else {
		a.makeRoom(s)
	}
	if s.waiting+s.running == 0 {
		delete(a.sessions, s.key)
	}
	delete(a.chat(f.in.Chat).flights, turnID(&f.in))
	to := f.request().placed().Address()
	if a.typing[to]--; a.typing[to] == 0 {
		delete(a.typing, to)
		a.opts.Typing.Typing(to, false)
		a.endDrafts()
	}
}

func (a *attachment) makeRoom(s *session) {
	s.waiting--
	for _, id := range s.full {
		a.chat(id).full = false
		a.lanes.Wake(id)
	}
	s.full = nil
}

// deadline is when a flight is given up. One that waits behind a turn is covered by that turn's own deadline.
func (a *attachment) deadline(f *flight) time.Time {
	from := f.since
	switch {
	case f.state != protocol.Deferred:
	case f.session.running > 0:
		from = time.Now()
	case f.session.moved.After(from):
		from = f.session.moved
	}
	return from.Add(a.opts.TurnTimeout)
}
