package dispatch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

// backlogMargin keeps the requests that grow too old while their backlog is being parked under its notice.
const backlogMargin = 10 * time.Minute

var errOutdated = errors.New("the request or its place in the queue has changed")

// consider asks the agent and the gate about a request, and acts on the verdict.
func (a *attachment) consider(ctx context.Context, in state.Inbound) {
	var verdict state.Verdict
	var approve string
	found, err := a.link.inspect(ctx, &in)
	if err == nil {
		asked := in
		verdict, err = a.opts.Gate.Decide(ctx, &asked, found.standing)
		in.Sender = asked.Sender
	}
	overdue := a.opts.Store.Overdue(&in, a.opts.MaxAge)
	if err == nil && verdict.Action == state.Pair && !overdue {
		approve, err = a.link.pair(ctx, in.Sender)
	}
	r := request{in, verdict.Thread}
	if err == nil && r.Thread != 0 {
		found, err = a.link.inspect(ctx, r.placed()) // the thread has a session of its own
	}
	if ctx.Err() != nil {
		return
	}

	var f *flight
	var noted bool
	a.mu.Lock()
	switch {
	case a.outdated(&in):
	case err != nil && in.Note: // it is not worth holding the chat up for
		a.drop(&in)
	case err != nil:
		a.failed(&in, in.Direct || !in.Undecided, err)
	case verdict.Action == state.Run && overdue:
		a.parkOverdue(&in)
	case verdict.Action == state.Run:
		f = a.board(r, found)
	case verdict.Action == state.Note:
		noted = true
		a.drop(&in)
	case verdict.Action == state.Handled:
		a.drop(&in, gateNotice(&in, verdict)...)
	case verdict.Action == state.Pair && approve != "":
		// A pending request keeps its code, so the key makes this one notice however often the stranger writes.
		a.refuse(&in, noticeTo(&in, fmt.Sprintf("pair/%d/%s", in.Sender.ID, approve), fmt.Sprintf(textPair, in.Sender.ID, approve)))
	case verdict.Action == state.RefuseCommand && !overdue:
		a.refuse(&in, noticeTo(&in, "refused/"+turnID(&in), textRefused))
	default:
		a.refuse(&in, gateNotice(&in, verdict)...)
	}
	a.mu.Unlock()

	if noted {
		a.link.note(ctx, &in)
	}
	if f == nil {
		return
	}
	if err := a.handOver(ctx, f, verdict); err != nil && ctx.Err() == nil {
		back := protocol.Turn{ID: turnID(&in), State: protocol.Returned, Reason: protocol.Rejected, Error: err.Error()}
		if errors.Is(err, errOutdated) {
			back.Reason = protocol.Withdrawn
		}
		if verdict.File != nil {
			a.link.discard(ctx, back.ID)
		}
		a.onTurn(back)
	}
}

// handOver offers a flight to the agent, after all that has to go before it.
func (a *attachment) handOver(ctx context.Context, f *flight, verdict state.Verdict) (err error) {
	// Once the agent has the request, a crash could leave only its marker, which knows of no notice.
	for _, notice := range gateNotice(&f.in, verdict) {
		if err := a.opts.Store.Update(func(tx *state.Tx) { a.opts.Outbox.Queue(tx, notice) }); err != nil {
			return err
		}
	}
	var file *protocol.Attachment
	if verdict.File != nil {
		if file, err = a.link.upload(ctx, turnID(&f.in), verdict.File); err == nil {
			err = a.resume(f)
		}
		if err != nil {
			return err
		}
	}
	return a.link.offer(ctx, *f.request(), verdict, file)
}

// resume restarts a flight's clock after its upload, unless things have moved on during it.
func (a *attachment) resume(f *flight) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	f.since = time.Now()
	if a.movedOn(&f.in) {
		return errOutdated
	}
	return nil
}

// expire gives up on a flight. It parks before it aborts, so that a crash between the two loses nothing.
func (a *attachment) expire(ctx context.Context, f *flight) {
	err := a.opts.Store.Update(func(tx *state.Tx) {
		in := f.in
		if f.state != protocol.Adopted {
			var waits bool
			if in, waits = reread(tx, &f.in); !waits {
				return
			}
		}
		a.park(tx, &in, fmt.Sprintf("the agent had not finished after %s", a.opts.TurnTimeout))
		a.opts.Outbox.Queue(tx, noticeTo(f.request().placed(), "timeout/"+turnID(&in), textTimedOut))
	})
	if err != nil {
		return
	}
	a.link.abort(ctx, turnID(&f.in))
	a.link.forget(ctx, protocol.Forget{Turns: []string{turnID(&f.in)}})
	a.mu.Lock()
	defer a.mu.Unlock()
	a.land(f)
}

func (a *attachment) park(tx *state.Tx, in *state.Inbound, reason string) {
	tx.Park(state.Parked{Inbound: in, Reason: reason})
	a.parked.Add(1)
	a.opts.Log.Warn("parked a request", "chat", in.Chat, "key", in.Key, "id", in.ID, "reason", reason)
}

// The callers of the remaining methods hold a.mu.

// outdated reports that things have moved on while the gate decided, which can take as long as Inline is down.
func (a *attachment) outdated(in *state.Inbound) bool {
	return a.movedOn(in) || a.chat(in.Chat).busyWith(in)
}

func (a *attachment) movedOn(in *state.Inbound) bool {
	c, outdated := a.chat(in.Chat), true
	_ = a.opts.Store.View(func(tx *state.Tx) { outdated = changed(tx, in) }) // the lane meets a failure next
	if outdated = outdated || c.cameBack; outdated {
		c.searched = min(c.searched, in.ID-1)
	}
	return outdated || in.ID <= c.cancelled
}

// board makes a flight of a request, or has its chat wait for room in the session.
func (a *attachment) board(r request, found inspection) *flight {
	if s := a.sessions[found.session]; s != nil && s.waiting >= found.room && !overtakes(&r.Inbound) {
		a.chat(r.Chat).full = true
		s.full = append(s.full, r.Chat)
		return nil
	}
	if logsEarly(&r.Inbound) && a.opts.Logbook != nil {
		a.note(entry{write: func(tx *state.Tx) { a.log(tx, r, found.session) }})
	}
	return a.launch(r, found.session)
}

// settle ends a request that the agent will not get. If it is deleted first, there is nothing to settle.
func (a *attachment) settle(in *state.Inbound, write func(tx *state.Tx, stored *state.Inbound)) {
	delete(a.chat(in.Chat).failures, in.ID)
	a.note(entry{leaves: in, size: len(in.Body), write: func(tx *state.Tx) {
		if stored, ok := reread(tx, in); ok {
			stored.Sender = in.Sender
			write(tx, &stored)
		}
	}})
}

func (a *attachment) refuse(in *state.Inbound, notices ...state.Reply) {
	if !in.Note {
		a.refused.Add(1)
	}
	a.drop(in, notices...)
}

func (a *attachment) drop(in *state.Inbound, notices ...state.Reply) {
	a.settle(in, func(tx *state.Tx, in *state.Inbound) {
		tx.RemoveInbound(in)
		// A stranger can open any number of chats, so their messages must leave nothing behind.
		if taken, _ := tx.Taken(in.Chat, in.MessageID); in.Undecided && taken.Record == in.ID {
			tx.RemoveTaken(in.Chat, in.MessageID)
		}
		for _, notice := range notices {
			a.opts.Outbox.Queue(tx, notice)
		}
	})
}

// failed counts a try. The notice for the last one is left out where it could answer someone who was never let in.
func (a *attachment) failed(in *state.Inbound, notify bool, cause error) {
	c := a.chat(in.Chat)
	if c.failures[in.ID]++; c.failures[in.ID] < maxTries {
		a.opts.Log.Warn("could not hand a request over, and will try again", "chat", in.Chat, "key", in.Key, "cause", cause)
		c.notBefore = time.Now().Add(c.pause.NextBackOff())
		return
	}
	c.pause.Reset()
	a.settle(in, func(tx *state.Tx, in *state.Inbound) {
		a.park(tx, in, fmt.Sprintf("not handed over in %d tries: %.300s", maxTries, cause))
		if notify {
			a.opts.Outbox.Queue(tx, noticeTo(in, "rejected/"+turnID(in), textRejected))
		}
	})
}

func (a *attachment) parkOverdue(in *state.Inbound) {
	now := a.opts.Store.ServerNow().Unix()
	a.settle(in, func(tx *state.Tx, in *state.Inbound) {
		a.park(tx, in, fmt.Sprintf("older than catchUp.maxAge (%s)", a.opts.MaxAge))
		// The last notice covers every request that was too old by then, in whichever commit or run it is parked.
		if told := tx.OverdueNotice(in.Chat); in.Date > told-int64(max(a.opts.MaxAge-backlogMargin, 0).Seconds()) {
			tx.PutOverdueNotice(in.Chat, now)
			a.opts.Outbox.Queue(tx, noticeTo(in, "overdue/"+turnID(in), textOverdue))
		}
	})
}
