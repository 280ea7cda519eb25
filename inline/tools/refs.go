package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v4"

	"inline-bridge/inline/send"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const (
	receiptPoll = 25 * time.Millisecond
	maxListed   = 20
)

// messageName is an id, alone or as the bridge showed it to OpenClaw.
var messageName = regexp.MustCompile(`^(anchor-)?([1-9]\d{0,9})(-.*)?$`)

func idText(id int64) string { return strconv.FormatInt(id, 10) }

// ref is a message that the model has named.
type ref struct {
	in     place
	id     int64
	parts  []int64 // of a send of the agent's
	anchor bool    // it is in the parent of the chat that was named, which is a thread on it
	ours   bool    // and that thread is the turn's own
}

func (c *call) ref(ctx context.Context, p place, written string) (ref, error) {
	var queued bool
	if err := c.opts.Store.View(func(tx *state.Tx) { queued = tx.Offered(state.AgentKey + written) }); err != nil {
		return ref{}, err
	}
	match := messageName.FindStringSubmatch(written)
	if match == nil || queued {
		return c.sentRef(ctx, written)
	}
	id, _ := strconv.ParseInt(match[2], 10, 64) // ten digits fit
	if match[1] == "" {
		return ref{in: p, id: id}, nil
	}
	info, err := c.describe(ctx, p)
	if err != nil {
		return ref{}, err
	}
	// Once an anchor is deleted, its id may be another message's.
	if info.GetAnchorMessage().GetId() == id {
		parent, err := c.placeOf(state.Target{Chat: info.GetChat().GetParentChatId()})
		return ref{in: parent, id: id, anchor: true, ours: p.to == c.home.to}, err
	} else if info.GetChat().GetParentChatId() != 0 {
		return ref{}, fmt.Errorf("%s is no thread on message %d, or that message is gone", p.to, id)
	}
	return ref{in: p, id: id}, nil
}

func (c *call) sentRef(ctx context.Context, name string) (ref, error) {
	receipt, posted := c.awaitReceipt(ctx, name)
	if !posted {
		return ref{}, fmt.Errorf("%.80q is no message's id, or names one that is still queued or was sent long ago; find its id with read", name)
	}
	p, err := c.reach(ctx, receipt.To.String())
	return ref{in: p, id: receipt.IDs[0], parts: receipt.IDs}, err
}

func (c *call) awaitReceipt(ctx context.Context, name string) (send.Receipt, bool) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	receipt, err := backoff.RetryWithData(func() (send.Receipt, error) {
		receipt, posted := c.opts.Outbox.Receipt(state.AgentKey + name)
		if !posted {
			return receipt, errors.New("not posted yet")
		}
		return receipt, nil
	}, backoff.WithContext(backoff.NewConstantBackOff(receiptPoll), ctx))
	return receipt, err == nil
}

// idIn is the id of a message that must be in p, or 0 if none is named.
func (c *call) idIn(ctx context.Context, p place, written string) (int64, error) {
	if written == "" {
		return 0, nil
	}
	r, err := c.ref(ctx, p, written)
	if err == nil && r.in.to != p.to {
		err = fmt.Errorf("message %.80q is not in %s", written, p.to)
	}
	return r.id, err
}

// message is one that was just read from Inline.
type message struct {
	*pb.Message
	ref
}

// message fetches the one that a call is about.
func (c *call) message(ctx context.Context) (message, error) {
	p, err := c.target(ctx)
	if err != nil {
		return message{}, err
	}
	return c.fetch(ctx, p, c.params.text("messageId"))
}

func (c *call) fetch(ctx context.Context, p place, written string) (message, error) {
	r, err := c.ref(ctx, p, written)
	if err != nil {
		return message{}, err
	}
	result, err := c.ask(ctx, &pb.GetMessagesInput{PeerId: r.in.peer(), MessageIds: []int64{r.id}})
	found := result.GetGetMessages().GetMessages()
	if len(found) == 0 || r.parts != nil && found[0].GetFromId() != c.bot { // Inline reuses a deleted message's id
		return message{}, cmp.Or(err, fmt.Errorf("there is no message %.80q in %s; it may have been deleted", written, r.in.to))
	}
	return message{found[0], r}, nil
}

// listed fetches the messages of a call that takes several, which the agent must be allowed to see.
func (c *call) listed(ctx context.Context, p place) (all []message, _ error) {
	names := c.params.list("messageIds")
	if len(names) == 0 || len(names) > maxListed {
		return nil, fmt.Errorf("name from 1 to %d messages at a time", maxListed)
	}
	for _, name := range names {
		m, err := c.fetch(ctx, p, name)
		if err == nil {
			err = c.mustSee(ctx, m)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, m)
		for _, id := range m.parts[min(1, len(m.parts)):] {
			part, err := c.fetch(ctx, m.in, idText(id))
			if err != nil {
				return nil, err
			} else if part.GetFromId() == c.bot { // or else the id has been reused
				all = append(all, part)
			}
		}
	}
	return all, nil
}

// changeable is message for a call that alters it. A thread's anchor is in the parent chat, and so may be out of reach.
func (c *call) changeable(ctx context.Context) (message, error) {
	m, err := c.message(ctx)
	if err == nil && m.anchor {
		_, err = c.reach(ctx, m.in.to.String())
	}
	return m, err
}

// replaceable is changeable for a call that edits or deletes the message.
func (c *call) replaceable(ctx context.Context) (message, error) {
	m, err := c.changeable(ctx)
	switch {
	case err != nil:
	case len(m.parts) > 1: // only one of them would change
		err = fmt.Errorf("that was posted as the messages %v; name them one at a time", m.parts)
	case len(m.GetActions().GetRows()) > 0 && !c.Owner: // it may ask an owner for approval
		err = errors.New("a message with buttons can be edited only for an owner")
	}
	return m, err
}
