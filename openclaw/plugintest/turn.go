package plugintest

import (
	"fmt"
	"slices"
	"time"

	"inline-bridge/openclaw/protocol"
)

// Stopped is the answer to /stop.
const Stopped = "Agent was aborted."

// The callers of this file's methods hold Gateway.mu.

type turn struct {
	protocol.Offer
	script  Turn
	session *session
	state   protocol.State
	since   time.Time
	timer   *time.Timer
}

type session struct {
	key     string
	running *turn
	queue   []*turn
}

func (t *turn) halt() {
	if t.timer != nil {
		t.timer.Stop()
		t.timer = nil
	}
}

// messageKey is what OpenClaw's own de-duplication goes by.
func (t *turn) messageKey() string { return fmt.Sprint(t.Message.Chat, "/", t.Message.MessageID) }

func (g *Gateway) offer(offer protocol.Offer) {
	if known := g.turns[offer.ID]; known != nil {
		g.daemon.send(known.describe())
		return
	}
	if offer.Message.File != nil {
		g.media = append(g.media, g.uploads[offer.ID])
		delete(g.uploads, offer.ID)
	}
	key := g.sessionKey(offer.Message)
	if g.sessions[key] == nil {
		g.sessions[key] = &session{key: key}
	}
	s := g.sessions[key]
	t := &turn{Offer: offer, session: s, state: protocol.Offered, since: time.Now()}
	g.turns[t.ID] = t
	if g.opts.Script != nil {
		t.script = g.opts.Script(offer.Message)
	}
	switch {
	case g.draining:
		g.finish(t, protocol.Turn{State: protocol.Returned, Reason: protocol.Unavailable, Error: "GatewayDrainingError"})
	case t.script.Reject:
		g.finish(t, protocol.Turn{State: protocol.Returned, Reason: protocol.Rejected, Error: "scripted rejection"})
	case t.script.Ignore:
	case g.seen[t.messageKey()] || g.recorded[t.messageKey()]:
		g.end(t, "")
	case isCommand(t.Message) && t.Message.Commands:
		g.command(t)
	case s.running == nil:
		g.recorded[t.messageKey()] = true
		g.adopt(t)
	default:
		s.queue = append(s.queue, t)
		g.advance(t, protocol.Deferred)
		if len(s.queue) > g.opts.QueueCap {
			g.overflowed++
			g.end(s.queue[0], "")
			s.queue = s.queue[1:]
		}
	}
}

func (g *Gateway) command(t *turn) {
	g.run(t)
	answer, reason, s := "ran "+t.Message.Command, "", t.session
	if t.Message.Command == "/stop" {
		answer = Stopped
		for _, waiting := range s.queue {
			g.end(waiting, "")
			reason = protocol.Cleared
		}
		s.queue = nil
		if running := s.running; running != nil {
			g.vacate(running)
			g.finish(running, protocol.Turn{State: protocol.Ended})
		}
	}
	g.answer(t, protocol.Delivery{Text: answer})
	g.end(t, reason)
}

func (g *Gateway) run(t *turn) {
	g.seen[t.messageKey()] = true
	g.ran = append(g.ran, t.Message)
}

func (g *Gateway) adopt(t *turn) {
	t.session.running = t
	g.run(t)
	g.mark(t)
	g.advance(t, protocol.Adopted)
	g.schedule(t)
}

func (g *Gateway) schedule(t *turn) {
	if t.script.Hang {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(t.script.Delay, func() {
		g.locked(func() {
			if t.timer == timer {
				g.complete(t)
			}
		})
	})
	t.timer = timer
}

func (g *Gateway) complete(t *turn) {
	switch {
	case t.script.Silent:
	case t.script.Fail:
		g.answer(t, protocol.Delivery{Failure: true})
	case t.script.Answers == nil:
		g.answer(t, protocol.Delivery{Text: "re: " + t.Message.Body})
	}
	for _, text := range t.script.Answers {
		g.answer(t, protocol.Delivery{Text: text})
	}
	g.finish(t, protocol.Turn{State: protocol.Ended})
	g.vacate(t)
}

func (g *Gateway) answer(t *turn, d protocol.Delivery) {
	d.To, d.ReplyTo = fmt.Sprint("chat:", t.Message.Chat), t.Message.MessageID
	if t.Message.Direct {
		d.To, d.ReplyTo = fmt.Sprint("user:", t.Message.Sender.ID), ""
	}
	if t.Message.InDirect {
		d.ReplyTo = ""
	}
	g.deliver(d)
}

// vacate takes a turn out of its session, and starts the next if that leaves none running.
func (g *Gateway) vacate(t *turn) {
	t.halt()
	s := t.session
	s.queue = slices.DeleteFunc(s.queue, func(other *turn) bool { return other == t })
	if s.running == t {
		s.running = nil
	}
	if s.running == nil && len(s.queue) > 0 {
		next := s.queue[0]
		s.queue = s.queue[1:]
		g.adopt(next)
	}
}

func (g *Gateway) withdraw(t *turn) {
	if t != nil && t.state == protocol.Deferred {
		g.finish(t, protocol.Turn{State: protocol.Returned, Reason: protocol.Withdrawn})
		g.vacate(t)
	}
}

func (g *Gateway) abort(t *turn) {
	if t != nil {
		delete(g.turns, t.ID)
		g.vacate(t)
	}
}

func (g *Gateway) mark(t *turn) {
	if !g.opts.NoMarkers {
		g.markers[t.ID] = true
	}
}

func (g *Gateway) advance(t *turn, state protocol.State) {
	t.state, t.since = state, time.Now()
	g.daemon.send(protocol.Frame{Turn: &protocol.Turn{ID: t.ID, State: state}})
}

// end finishes a turn that was never adopted.
func (g *Gateway) end(t *turn, reason string) {
	g.mark(t)
	g.finish(t, protocol.Turn{State: protocol.Ended, Reason: reason})
}

func (g *Gateway) finish(t *turn, outcome protocol.Turn) {
	if g.turns[t.ID] == t {
		delete(g.turns, t.ID)
		outcome.ID = t.ID
		g.daemon.send(protocol.Frame{Turn: &outcome})
	}
}
