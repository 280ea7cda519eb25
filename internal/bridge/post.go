package bridge

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"

	"inline-bridge/inline/send"
	"inline-bridge/internal/control"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

// Posted is what became of a message of the operator's.
type Posted struct {
	To      state.Address `json:"to"`
	Parts   int           `json:"parts"`
	Posted  bool          `json:"posted"` // false while it still waits in the outbox
	Dropped bool          `json:"dropped,omitempty"`
}

// ticket follows a reply through the outbox.
type ticket struct {
	Posted
	Key  string
	Last uint64 // the ID of its last part
	Wait time.Duration
}

var (
	enqueue   = Operation[state.Reply, ticket]{name: "enqueue", onStore: enqueueReply, creates: true}
	awaitPost = Operation[ticket, Posted]{name: "await", onStore: awaitTicket}
)

// Attach copies a file into the outbox's folder, for Post. So the daemon never opens a path that it is told.
func Attach(opts Options, name string, content io.Reader) (*state.Upload, error) {
	limit := send.FileLimit(opts.Account.Conversation.MediaMax)
	stashed, err := state.StashOf(statePath(opts)).Put(content, limit)
	if _, tooLarge := errors.AsType[state.TooLargeError](err); tooLarge && limit < send.FileLimit(0) {
		err = fmt.Errorf("%w; raise mediaMaxMb", err)
	} else if tooLarge {
		err = fmt.Errorf("%w, which is Inline's own; compress or split it", err)
	}
	return &state.Upload{Stash: stashed, Name: name}, err
}

// Post puts a message in the outbox, and waits until it is posted, or Inline has been out of reach for wait.
// Without a daemon, it connects and drains the outbox itself.
func Post(ctx context.Context, opts Options, reply state.Reply, wait time.Duration) (Posted, error) {
	reply.Key = "send/" + rand.Text()
	t, err := enqueue.Do(ctx, opts, reply)
	if err != nil {
		if reply.File != nil && ctx.Err() == nil && !errors.Is(err, control.ErrCutOff) { // else it may have been queued
			state.StashOf(statePath(opts)).Remove(reply.File.Stash)
		}
		return Posted{}, err
	}
	t.Wait = wait
	posted, err := awaitPost.Do(ctx, opts, t)
	// A failure would have a script send it again, so a daemon that ends meanwhile is no reason for one.
	for tries := 0; tries < 3 && errors.Is(err, control.ErrCutOff) && ctx.Err() == nil; tries++ {
		posted, err = awaitPost.Do(ctx, opts, t)
	}
	switch {
	case err != nil:
		return t.Posted, fmt.Errorf("not posted yet, and kept (see `inline-bridge queue list`): %w", err)
	case posted.Dropped:
		return posted, errors.New("it was dropped from the queue before all of it was posted")
	}
	return posted, nil
}

// droppedKey is remembered when the operator drops a message, or else its leaving the outbox would pass for posting.
func droppedKey(key string) string { return "dropped/" + key }

func (d desk) sender() (*send.Sender, link, []func(context.Context) error, error) {
	if b := d.live; b != nil {
		return b.sender, link{"Inline", b.client.Link}, nil, nil
	}
	account, server := d.opts.Account, newClient(d.opts)
	if err := cmp.Or(account.RequireToken(), checkOwner(d.store, account)); err != nil {
		return nil, link{}, nil, err
	}
	sender, err := newSender(d.opts, d.store, server, newLogbook(d.opts, d.store))
	claim := listener(func(me *pb.User) error { return d.store.Claim(me.GetId(), account.BaseURL) })
	return sender, link{"Inline", server.Link}, []func(context.Context) error{
		func(ctx context.Context) error { return server.Run(ctx, claim) },
		endless(sender.Run),
	}, err
}

func enqueueReply(ctx context.Context, d desk, reply state.Reply) (t ticket, err error) {
	sender, _, _, err := d.sender()
	if err == nil {
		reply.To, err = d.spellOut(ctx, reply.To)
	}
	if err != nil {
		return t, err
	}
	var refusal error
	reply = sender.Split(reply)
	err = d.store.Update(func(tx *state.Tx) {
		if t.To, refusal = resolve(tx, reply.To); refusal == nil {
			before := tx.LastID()
			sender.Queue(tx, reply)
			t.Key, t.Last, t.Parts = reply.Key, tx.LastID(), int(tx.LastID()-before)
		}
	})
	if err = cmp.Or(err, refusal); err == nil && t.Parts == 0 {
		err = errors.New("there is nothing to send: the text is blank")
	}
	return t, err
}

func awaitTicket(ctx context.Context, d desk, t ticket) (Posted, error) {
	_, inline, services, err := d.sender()
	if err != nil {
		return t.Posted, err
	}
	var refusal error
	settled := func() bool {
		unsent := false
		err := d.store.View(func(tx *state.Tx) {
			unsent = tx.StillUnsent(t.To, t.Last)
			t.Dropped = tx.Offered(droppedKey(t.Key))
			for p := range tx.ParkedAfter(t.Last) {
				if len(p.Outbound) > 0 && p.Outbound[0].Key == t.Key {
					refusal = fmt.Errorf("parked as entry %d: %s", p.ID, p.Reason)
				}
			}
		})
		refusal = cmp.Or(err, refusal)
		return !unsent
	}
	err = during(ctx, func(ctx context.Context) error { return await(ctx, []link{inline}, t.Wait, settled) }, services...)
	if _, outage := errors.AsType[outOfReach](err); outage {
		return t.Posted, nil
	}
	t.Posted.Posted = err == nil && refusal == nil && !t.Dropped
	return t.Posted, cmp.Or(err, refusal)
}
