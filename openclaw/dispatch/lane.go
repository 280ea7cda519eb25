package dispatch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

// plan is what a chat's lane does next.
type plan struct {
	expire   *flight
	withdraw []*flight
	next     *state.Inbound
	wake     time.Time // with nothing to do now: when to look again, if ever
}

func (p *plan) wakeBy(t time.Time) {
	if p.wake.IsZero() || t.Before(p.wake) {
		p.wake = t
	}
}

// work is a chat's lane. It waits for neither a turn nor a commit: their ends wake it.
func (a *attachment) work(ctx context.Context, id int64) time.Duration {
	for ctx.Err() == nil {
		a.awaitRoom()
		var p plan
		// The snapshot is taken under the lock, or it could still show a record whose flight has since been forgotten.
		a.mu.Lock()
		err := a.opts.Store.View(func(tx *state.Tx) { p = a.plan(tx, id) })
		a.mu.Unlock()
		switch {
		case err != nil:
			return 0 // the journal ends the attachment
		case p.expire != nil:
			a.expire(ctx, p.expire)
		case len(p.withdraw) > 0:
			for _, f := range p.withdraw {
				a.link.withdraw(ctx, turnID(&f.in))
			}
		case p.next != nil:
			a.consider(ctx, *p.next)
		case p.wake.IsZero():
			return 0
		default:
			return max(time.Until(p.wake), time.Millisecond)
		}
	}
	return 0
}

func (a *attachment) plan(tx *state.Tx, id int64) (p plan) {
	c, now := a.chat(id), time.Now()
	c.cameBack = false
	head := c.first(tx, id, &c.after, func(*state.Inbound) bool { return true })
	if head == nil && len(c.flights) == 0 && len(c.leaving) == 0 {
		delete(a.chats, id)
		return p
	}

	held := c.full || now.Before(c.notBefore)
	overtakeAt := now
	newestFirst := func(x, y *flight) int { return cmp.Compare(y.in.ID, x.in.ID) }
	for _, f := range slices.SortedFunc(maps.Values(c.flights), newestFirst) {
		deadline := a.deadline(f)
		if !now.Before(deadline) {
			f.expired = true
			return plan{expire: f}
		}
		p.wakeBy(deadline)
		// A request that has come back must run before those that followed it, so they come back too.
		if f.state == protocol.Deferred && !f.withdrawn && (head != nil && head.ID < f.in.ID || changed(tx, &f.in)) {
			p.withdraw = append(p.withdraw, f)
		}
		if f.state == protocol.Offered || f.state == protocol.Deferred && f.withdrawn {
			held = true
		}
		if stalled := f.since.Add(stalledAfter); f.state == protocol.Offered && stalled.After(overtakeAt) {
			overtakeAt = stalled
		}
	}
	for _, f := range p.withdraw {
		f.withdrawn = true
	}

	switch {
	case head == nil || len(p.withdraw) > 0:
	case !held:
		p.next = head
	case overtakeAt.After(now):
		p.wakeBy(overtakeAt)
	default:
		if p.next = c.first(tx, id, &c.searched, overtakes); p.next != nil {
			c.searched = p.next.ID
		}
	}
	if head != nil && now.Before(c.notBefore) {
		p.wakeBy(c.notBefore)
	}
	return p
}

// first finds the first wanted record after the cursor that is not dealt with yet, and moves the cursor up to it.
func (c *chat) first(tx *state.Tx, id int64, cursor *uint64, wanted func(*state.Inbound) bool) *state.Inbound {
	for in := range tx.Ready(id, max(*cursor, c.cancelled)) {
		if !c.busyWith(&in) && wanted(&in) {
			return &in
		}
		*cursor = in.ID
	}
	return nil
}

func (c *chat) busyWith(in *state.Inbound) bool {
	id := turnID(in)
	return c.flights[id] != nil || c.leaving[id] > 0
}

// reread gives a request as the inbox now has it.
func reread(tx *state.Tx, in *state.Inbound) (state.Inbound, bool) {
	stored, ok := tx.Inbound(in.Chat, in.ID)
	return stored, ok && stored.Key == in.Key
}

// changed reports that a request was deleted or edited since it was read.
func changed(tx *state.Tx, in *state.Inbound) bool {
	stored, ok := reread(tx, in)
	return !ok || stored.Body != in.Body || stored.Command != in.Command || stored.Mentioned != in.Mentioned || stored.Rules != in.Rules
}

// overtakes reports that a request is about the running turn, so that it would be useless behind those that are held back.
func overtakes(in *state.Inbound) bool {
	words := strings.Fields(strings.ToLower(in.Command))
	return len(words) > 0 && slices.Contains([]string{"/stop", "/approve", "/status"}, words[0])
}
