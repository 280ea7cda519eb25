package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"inline-bridge/state"
)

// The queues that an Entry can be in.
const (
	Inbox  = "inbox"
	Outbox = "outbox"
	Parked = "parked"
)

const previewLength = 80 // characters

// Entry is one record of a queue.
type Entry struct {
	ID        uint64        `json:"id"`
	Queue     string        `json:"queue"`
	Kind      string        `json:"kind"` // request, post, log or gap
	Chat      state.Address `json:"chat,omitzero"`
	Sender    state.Person  `json:"sender,omitzero"`
	MessageID int64         `json:"messageId,omitempty"`
	Time      time.Time     `json:"time"`
	Reason    string        `json:"reason,omitempty"`
	Text      string        `json:"text"` // in a list, only its beginning

	record state.Parked
}

// Listing chooses entries. The zero value is all of them.
type Listing struct {
	Queue string `json:"queue,omitempty"`
	Limit int    `json:"limit,omitempty"`
}

// Listed is the oldest entries of those that were chosen.
type Listed struct {
	Total   int     `json:"total"`
	Entries []Entry `json:"entries"`
}

// Selection names entries, or all the parked ones.
type Selection struct {
	IDs       []uint64 `json:"ids,omitempty"`
	AllParked bool     `json:"allParked,omitempty"`
	To        string   `json:"to,omitempty"` // for Retry: another target for posts
}

// The operations on the queues. Retry and Drop do all that they are asked or nothing, and say how many entries that was.
var (
	ListQueue = Operation[Listing, Listed]{name: "list", onStore: listQueue}
	ShowEntry = Operation[uint64, Entry]{name: "show", onStore: showEntry}
	Retry     = Operation[Selection, int]{name: "retry", onStore: changeEntries(planRetry)}
	Drop      = Operation[Selection, int]{name: "drop", onStore: changeEntries(planDrop)}
)

func entryOf(queue string, p state.Parked) Entry {
	e := Entry{ID: p.ID, Queue: queue, Reason: p.Reason, Time: p.At, record: p}
	switch {
	case p.Inbound != nil:
		in := p.Inbound
		e.Kind, e.Chat, e.Sender, e.MessageID, e.Time, e.Text = "request", in.Address(), in.Sender, in.MessageID, time.Unix(in.Date, 0), in.Body
	case p.Chore != nil:
		c := p.Chore
		e.Kind, e.Chat, e.Sender, e.MessageID, e.Time, e.Text = "log", c.To, c.Sender, c.MessageID, c.At, cmp.Or(c.Text, "[the end of "+c.Session+"]")
	case p.Gap != nil:
		e.Kind, e.Chat, e.Text = "gap", state.Address{Chat: p.Gap.Chat}, fmt.Sprintf("seqs %d to %d", p.Gap.From, p.Gap.To)
	case len(p.Outbound) > 0:
		var text strings.Builder
		for _, part := range p.Outbound {
			if part.File != nil {
				fmt.Fprintf(&text, "[file %s] ", part.File.Name)
			} else if f := part.Forward; f != nil {
				fmt.Fprintf(&text, "[a forward of message %d in %s]", f.MessageID, f.From)
			} else if part.Empty() {
				text.WriteString("[the removal of a draft]")
			}
			text.WriteString(part.Text)
		}
		e.Kind, e.Chat, e.Time, e.Text = "post", p.Outbound[0].To, p.Outbound[0].Queued, text.String()
	}
	return e
}

// eachEntry visits the entries of one queue, or of all three.
func eachEntry(tx *state.Tx, queue string, visit func(Entry)) {
	if queue == "" || queue == Inbox {
		for in := range tx.Inbox() {
			visit(entryOf(Inbox, state.Parked{ID: in.ID, Inbound: &in}))
		}
	}
	if queue == "" || queue == Outbox {
		for out := range tx.Outbox() {
			visit(entryOf(Outbox, state.Parked{ID: out.ID, Outbound: []state.Outbound{out}}))
		}
	}
	if queue == "" || queue == Parked {
		for p := range tx.AllParked() {
			visit(entryOf(Parked, p))
		}
	}
}

func listQueue(_ context.Context, d desk, want Listing) (Listed, error) {
	listed := Listed{Entries: []Entry{}}
	keepOldest := func() {
		slices.SortFunc(listed.Entries, func(a, b Entry) int { return cmp.Compare(a.ID, b.ID) })
		if want.Limit > 0 {
			listed.Entries = listed.Entries[:min(want.Limit, len(listed.Entries))]
		}
	}
	err := d.store.View(func(tx *state.Tx) {
		eachEntry(tx, want.Queue, func(e Entry) {
			if short := fmt.Sprintf("%.*s", previewLength, e.Text); short != e.Text {
				e.Text = short + "…"
			}
			e.record = state.Parked{}
			listed.Total++
			if listed.Entries = append(listed.Entries, e); want.Limit > 0 && len(listed.Entries) > 2*want.Limit {
				keepOldest()
			}
		})
	})
	keepOldest()
	return listed, err
}

func findEntries(tx *state.Tx, want Selection) (found []Entry, err error) {
	if want.AllParked {
		eachEntry(tx, Parked, func(e Entry) { found = append(found, e) })
		return found, nil
	}
	missing := map[uint64]bool{}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(want.IDs))) {
		if p, parked := tx.Parked(id); parked {
			found = append(found, entryOf(Parked, p))
		} else {
			missing[id] = true
		}
	}
	for _, queue := range []string{Inbox, Outbox} {
		if len(missing) > 0 {
			eachEntry(tx, queue, func(e Entry) {
				if missing[e.ID] {
					found = append(found, e)
					delete(missing, e.ID)
				}
			})
		}
	}
	for id := range missing {
		return nil, fmt.Errorf("there is no entry %d; `inline-bridge queue list` shows those there are", id)
	}
	return found, nil
}

func showEntry(_ context.Context, d desk, id uint64) (Entry, error) {
	var found []Entry
	var missing error
	err := d.store.View(func(tx *state.Tx) { found, missing = findEntries(tx, Selection{IDs: []uint64{id}}) })
	if err = cmp.Or(err, missing); err != nil {
		return Entry{}, err
	}
	return found[0], nil
}

// plan gives the change for one entry, or nil to leave it.
type plan func(*state.Tx, Selection, Entry) (change func(), err error)

func changeEntries(planOne plan) func(context.Context, desk, Selection) (int, error) {
	return func(_ context.Context, d desk, want Selection) (int, error) {
		var changes []func()
		var refusal error
		err := d.store.Update(func(tx *state.Tx) {
			var found []Entry
			found, refusal = findEntries(tx, want)
			for _, e := range found {
				change, err := planOne(tx, want, e)
				if err != nil {
					refusal = fmt.Errorf("entry %d: %w", e.ID, err)
					return
				} else if change != nil {
					changes = append(changes, change)
				}
			}
			for _, change := range changes {
				change()
			}
		})
		return len(changes), cmp.Or(err, refusal)
	}
}

func planRetry(tx *state.Tx, want Selection, e Entry) (func(), error) {
	var refusal error
	switch {
	case e.Queue != Parked:
		refusal = fmt.Errorf("it is in the %s already, and only parked work can be retried", e.Queue)
	case e.record.Gap != nil:
		refusal = errors.New("a gap cannot be retried, since Inline no longer has it; drop it once you have read it")
	case want.To != "" && e.record.Outbound == nil:
		refusal = errors.New("it is no post, and --to is for those")
	case want.To != "":
		var to state.Address
		to, refusal = resolve(tx, want.To)
		for i := range e.record.Outbound {
			e.record.Outbound[i].To, e.record.Outbound[i].ReplyTo = to, 0
		}
	case e.Chat == state.Address{} && e.record.Outbound != nil:
		refusal = errors.New("its target was unclear: name one with --to")
	}
	if refusal != nil && want.AllParked {
		return nil, nil
	}
	return func() { tx.Retry(e.record) }, refusal
}

func planDrop(tx *state.Tx, _ Selection, e Entry) (func(), error) {
	switch e.Queue {
	case Inbox:
		return func() { tx.WithdrawInbound(e.record.Inbound) }, nil
	case Outbox:
		return func() {
			tx.WithdrawOutbound(&e.record.Outbound[0])
			tx.Offer(droppedKey(e.record.Outbound[0].Key))
		}, nil
	}
	return func() {
		tx.DropParked(e.ID)
		for _, part := range e.record.Outbound {
			tx.DiscardFile(part.File)
		}
	}, nil
}

func resolve(tx *state.Tx, text string) (state.Address, error) {
	target, err := state.ParseTarget(text)
	if err != nil {
		return state.Address{}, err
	}
	return tx.Resolve(target)
}
