package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"inline-bridge/inline/richtext"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const maxEmoji = 64 // bytes

// destination checks a send that reaches the outbox through the plugin's spool. For a chat that the state file knows, it
// needs no link to Inline.
func (c *call) destination(ctx context.Context) (any, error) {
	p, err := c.target(ctx)
	if err != nil {
		return nil, err
	}
	out := object{"to": p.to.String()}
	// A quote that cannot be placed is no reason to hold the message back.
	if id, err := c.idIn(ctx, p, c.params.text("replyTo")); err == nil && id != 0 {
		out["replyTo"] = idText(id)
	}
	return out, nil
}

// text is the call's message without the agent's internal blocks.
func (c *call) text() string { return richtext.Visible(scalar(c.params.raw("message")), false) }

// post queues the call's message, and waits a moment for it to be posted.
func (c *call) post(ctx context.Context, to state.Address, reply state.Reply) (object, error) {
	name := c.name()
	if reply.Key, reply.To = state.AgentKey+name, to.String(); reply.Forwards == nil {
		reply.Text, reply.Silent = c.text(), c.params.flag("silent")
		if strings.TrimSpace(reply.Text) == "" && !reply.Nudge {
			return nil, errors.New("the message has nothing to show")
		}
	}
	reply = c.opts.Outbox.Split(reply)
	var before uint64
	if err := c.opts.Store.Update(func(tx *state.Tx) {
		before = tx.LastID()
		c.opts.Outbox.Queue(tx, reply)
	}); err != nil {
		return nil, err
	}
	if up, _, _ := c.opts.Server.Link(); up {
		c.awaitReceipt(ctx, name)
	}
	receipt, posted := c.opts.Outbox.Receipt(reply.Key)
	var refusals []string
	err := c.opts.Store.View(func(tx *state.Tx) {
		for p := range tx.ParkedAfter(before) {
			if len(p.Outbound) > 0 && p.Outbound[0].Key == reply.Key {
				refusals = append(refusals, p.Reason)
			}
		}
	})
	out := object{"to": reply.To, "messageId": name, "status": "queued: it is posted once Inline takes it, so do not send it again"}
	switch {
	case refusals != nil && len(reply.Parts) == 1:
		return nil, fmt.Errorf("the message is held back for the operator: %s", refusals[0])
	case refusals != nil:
		out["status"] = "partly posted, so do not send it again; the rest is held back for the operator: " + strings.Join(refusals, "; ")
		out["messageIds"] = receipt.IDs
	case posted:
		if out["messageId"], out["status"] = idText(receipt.IDs[0]), "posted"; len(receipt.IDs) > 1 {
			out["messageIds"] = receipt.IDs
		}
	}
	return out, err
}

// where tells the plugin in which chat the text of a call would appear, for other plugins' hooks.
func (c *call) where(ctx context.Context) (any, error) {
	c.tool = c.byName[c.params.text("tool")]
	p, err := c.target(ctx)
	if written := c.params.text("messageId"); err == nil && written != "" && (c.tool.name == "reply" || c.tool.name == "edit") {
		var r ref
		if r, err = c.ref(ctx, p, written); !r.anchor || c.tool.name == "edit" {
			p = r.in
		}
	}
	return object{"to": p.to.String()}, err
}

func (c *call) reply(ctx context.Context) (any, error) {
	p, err := c.target(ctx)
	if err != nil {
		return nil, err
	}
	r, err := c.ref(ctx, p, c.params.text("messageId"))
	if err != nil {
		return nil, err
	} else if r.anchor { // the whole thread is a reply to it
		return c.post(ctx, p.to, state.Reply{})
	}
	return c.post(ctx, r.in.to, state.Reply{ReplyTo: r.id})
}

func (c *call) replyInThread(ctx context.Context) (any, error) {
	p, err := c.target(ctx)
	if err != nil {
		return nil, err
	}
	if c.params.text("threadId") != "" || p.chat.Parent != 0 {
		return c.post(ctx, p.to, state.Reply{})
	}
	if c.params.text("messageId") != "" {
		return c.createThread(ctx)
	}
	info, err := c.describe(ctx, p)
	if info.GetChat().GetParentChatId() == 0 {
		return nil, cmp.Or(err, fmt.Errorf("%s is no thread: give threadId, or the messageId to reply under", p.to))
	}
	return c.post(ctx, p.to, state.Reply{})
}

func (c *call) nudge(ctx context.Context) (any, error) {
	p, err := c.target(ctx)
	if err != nil {
		return nil, err
	}
	return c.post(ctx, p.to, state.Reply{Nudge: true})
}

func (c *call) forward(ctx context.Context) (any, error) {
	from, fromErr := c.reach(ctx, c.params.text("source"))
	to, toErr := c.target(ctx)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	}
	messages, err := c.listed(ctx, from) // a copy is the bot's own message, and so visible
	if err != nil {
		return nil, err
	}
	var reply state.Reply
	for _, m := range messages {
		reply.Forwards = append(reply.Forwards, state.Forward{From: m.in.to, MessageID: m.id, Author: m.GetFromId(), Date: m.GetDate()})
	}
	return c.post(ctx, to.to, reply)
}

// react looks first, because Inline fails a reaction that is there already. With no emoji, it removes all of the bot's.
func (c *call) react(ctx context.Context) (any, error) {
	emoji := c.params.text("emoji")
	if len(emoji) > maxEmoji {
		return nil, errors.New("emoji must be one emoji")
	}
	m, err := c.message(ctx)
	if err != nil {
		return nil, err
	}
	own := []string{}
	for _, r := range m.GetReactions().GetReactions() {
		if r.GetUserId() == c.bot && (emoji == "" || r.GetEmoji() == emoji) {
			own = append(own, r.GetEmoji())
		}
	}
	if emoji != "" && !c.params.flag("remove") {
		if !slices.Contains(own, emoji) {
			_, err = c.change(ctx, &pb.AddReactionInput{PeerId: m.in.peer(), MessageId: m.id, Emoji: emoji})
		}
		return object{"added": emoji}, err
	}
	for _, emoji := range own {
		if _, err := c.change(ctx, &pb.DeleteReactionInput{PeerId: m.in.peer(), MessageId: m.id, Emoji: emoji}); err != nil {
			return nil, err
		}
	}
	return object{"removed": own}, nil
}

// edit checks the author itself: Inline would let the bot put words in anybody's mouth.
func (c *call) edit(ctx context.Context) (any, error) {
	m, err := c.replaceable(ctx)
	if err != nil {
		return nil, err
	}
	input := c.opts.Outbox.Edit(m.in.to, m.Message, c.text())
	switch {
	case m.GetFromId() != c.bot:
		return nil, errors.New("only the bot's own messages can be edited")
	case input == nil:
		return nil, errors.New("the new text is blank, or too long for one message")
	}
	_, err = c.change(ctx, input)
	return object{"edited": idText(m.id)}, err
}

func (c *call) deleteMessage(ctx context.Context) (any, error) {
	m, err := c.replaceable(ctx)
	if err != nil {
		return nil, err
	}
	_, err = c.changeOnce(ctx, &pb.DeleteMessagesInput{PeerId: m.in.peer(), MessageIds: []int64{m.id}})
	return object{"deleted": idText(m.id)}, err
}

func (c *call) pin(ctx context.Context) (any, error) {
	m, err := c.changeable(ctx)
	if err != nil {
		return nil, err
	}
	unpin := c.tool.name == "unpin"
	_, err = c.change(ctx, &pb.PinMessageInput{PeerId: m.in.peer(), MessageId: m.id, Unpin: unpin})
	return object{"messageId": idText(m.id), "pinned": !unpin}, err
}
