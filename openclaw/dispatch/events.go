package dispatch

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

func (a *attachment) onTurn(turn protocol.Turn, answers ...state.Reply) {
	a.awaitRoom()
	a.mu.Lock()
	defer a.mu.Unlock()
	ref, ok := parseTurnID(turn.ID)
	if !ok {
		a.note(entry{write: func(*state.Tx) {}, turn: turn.ID}) // a marker that no record could have
		return
	}
	defer a.lanes.Wake(ref.Chat)
	f := a.chat(ref.Chat).flights[turn.ID]
	switch {
	case f != nil && f.expired:
	case f != nil:
		a.advance(f, turn, answers)
	case turn.Record != "":
		a.inherit(turn)
	case turn.State == protocol.Adopted || turn.State == protocol.Ended:
		a.taken(request{Inbound: ref}, "", nil)
	}
}

// inherit follows a turn that began before this attachment.
func (a *attachment) inherit(turn protocol.Turn) {
	var r request
	if json.Unmarshal([]byte(turn.Record), &r) != nil || turnID(&r.Inbound) != turn.ID {
		a.opts.Log.Error("the plugin reports a turn with an unreadable record", "turn", turn.ID)
		return
	}
	f := a.launch(r, turn.Session)
	f.counted = turn.State == protocol.Adopted
	a.advance(f, turn, nil)
	f.since = f.since.Add(-time.Duration(turn.AgeMs) * time.Millisecond)
}

func (a *attachment) advance(f *flight, turn protocol.Turn, answers []state.Reply) {
	a.opts.Log.Debug("a turn moved on", "chat", f.in.Chat, "key", f.in.Key, "state", turn.State, "reason", turn.Reason)
	c, waits := a.chat(f.in.Chat), f.state != protocol.Adopted
	if waits && (turn.State == protocol.Adopted || turn.State == protocol.Ended) {
		a.taken(*f.request(), f.session.key, answers)
		delete(c.failures, f.in.ID)
		c.pause.Reset()
		if !f.counted {
			a.dispatched.Add(1)
		}
	}
	switch turn.State {
	case protocol.Offered:
	case protocol.Deferred:
		if waits {
			f.state, f.since = protocol.Deferred, time.Now()
		}
	case protocol.Adopted:
		if waits {
			a.adopt(f)
		}
	case protocol.Ended:
		if waits && f.in.Command == "" && len(answers) == 0 {
			a.opts.Log.Info("OpenClaw ended a request without a turn: it was cancelled, known already, or handled by a hook",
				"chat", f.in.Chat, "key", f.in.Key)
		}
		if turn.Reason == protocol.Cleared {
			a.cancelBefore(&f.in)
		}
		a.land(f)
	case protocol.Returned:
		a.land(f)
		if waits {
			a.returned(&f.in, turn)
		}
	}
}

func (a *attachment) returned(in *state.Inbound, turn protocol.Turn) {
	c := a.chat(in.Chat)
	c.after, c.cameBack = min(c.after, in.ID-1), true
	switch turn.Reason {
	case protocol.Withdrawn:
	case protocol.Unavailable:
		c.notBefore = time.Now().Add(c.pause.NextBackOff())
	default:
		a.failed(in, true, errors.New(turn.Error))
	}
}

// taken removes a request that is now the agent's. Only the fields of its turn's id have to be set.
func (a *attachment) taken(r request, session string, answers []state.Reply) {
	ref := &r.Inbound
	a.note(entry{leaves: ref, turn: turnID(ref), size: len(ref.Body), write: func(tx *state.Tx) {
		if stored, ok := reread(tx, ref); ok {
			tx.RemoveInbound(&stored)
			if stored.Sender = cmp.Or(r.Sender, stored.Sender); !logsEarly(&stored) {
				a.log(tx, request{stored, r.Thread}, session)
			}
		}
		for _, answer := range answers {
			a.opts.Outbox.Queue(tx, answer)
		}
	}})
}

// cancelBefore drops what a /stop has overtaken, as OpenClaw has dropped the part of it that was in its own queue.
func (a *attachment) cancelBefore(stop *state.Inbound) {
	c := a.chat(stop.Chat)
	c.cancelled = max(c.cancelled, stop.ID)
	a.note(entry{leaves: stop, write: func(tx *state.Tx) {
		for _, in := range slices.Collect(tx.Ready(stop.Chat, 0)) {
			if in.ID < stop.ID {
				tx.RemoveInbound(&in)
			}
		}
	}})
}
