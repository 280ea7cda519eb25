package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"inline-bridge/inline/client"
	"inline-bridge/inline/send"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

// maxDepth is how many threads within threads are followed.
const maxDepth = 8

// errScope is the same whether or not the chat exists.
var errScope = errors.New("that is out of reach: unless an owner began it, a turn may use only its own Inline chat and that chat's threads")

// place is a conversation, with as much as the state file knows of it.
type place struct {
	to   state.Address
	chat state.Chat // its ID is 0 for a DM that is yet to be made
}

func (p place) peer() *pb.InputPeer { return send.Peer(p.to) }

func (c *call) placeOf(target state.Target) (p place, err error) {
	viewErr := c.opts.Store.View(func(tx *state.Tx) {
		p.to, err = tx.Resolve(target)
		id := p.to.Chat
		if p.to.User != 0 {
			id, _ = tx.DirectChat(p.to.User)
		}
		p.chat, _ = tx.Chat(id)
		p.chat.ID, p.chat.User = id, p.to.User
	})
	return p, cmp.Or(viewErr, err)
}

func (c *call) confined() bool { return !c.Owner && !c.opts.Actions.OtherChats }

// reach is the one way from the model's words to a conversation. No words mean the turn's own.
func (c *call) reach(ctx context.Context, written string) (place, error) {
	if written == "" {
		if c.Chat == (state.Address{}) {
			return place{}, errors.New("this turn is in no Inline chat, so give a target")
		}
		return c.home, nil
	}
	target, err := state.ParseTarget(written)
	if err != nil {
		found, err := c.lookUp(ctx, written)
		if err != nil {
			return place{}, err
		}
		target = state.Target(found.ID)
	}
	if !c.confined() {
		return c.placeOf(target)
	}
	if target.User != 0 && target.User == c.home.to.User {
		return c.home, nil
	} else if target.Chat == 0 {
		return place{}, errScope
	}
	p, err := c.placeOf(state.Target{Chat: target.Chat})
	if err != nil {
		return place{}, err
	}
	if inside, err := c.within(ctx, p, c.home); !inside {
		return place{}, cmp.Or(err, errScope)
	}
	return p, nil
}

// target is the conversation that a call is about.
func (c *call) target(ctx context.Context) (place, error) {
	p, err := c.reach(ctx, c.params.text("target"))
	written := c.params.text("threadId")
	if _, takes := c.tool.schema().Properties["threadId"]; err != nil || !takes || written == "" {
		return p, err
	}
	// Elsewhere a thread goes by its first message's id, which here would be some other chat's.
	if target, _ := state.ParseTarget(written); target.Chat != 0 {
		thread, err := c.placeOf(state.Target{Chat: target.Chat})
		if err != nil {
			return place{}, err
		}
		if inside, err := c.within(ctx, thread, p); inside || err != nil {
			return thread, err
		}
	}
	return place{}, fmt.Errorf("threadId %.40q is no thread of %s: give the thread's own chat id, as thread-list shows it", written, p.to)
}

// within reports whether p is outer or one of its threads. Inline is asked only about what the state file does not know.
func (c *call) within(ctx context.Context, p, outer place) (bool, error) {
	switch {
	case p.to == outer.to:
		return true, nil
	case outer.chat.ID == 0, p.to.User != 0, p.chat.Described && p.chat.Parent == 0:
		return false, nil
	case p.chat.Parent == outer.chat.ID:
		return true, nil
	}
	line, err := c.lineage(ctx, p)
	for _, chat := range line {
		if chat.GetId() == outer.chat.ID || chat.GetParentChatId() == outer.chat.ID {
			return true, nil
		}
	}
	if _, refused := errors.AsType[*client.Error](err); refused {
		err = nil
	}
	return false, err
}

func (c *call) describe(ctx context.Context, p place) (*pb.GetChatResult, error) {
	result, err := c.ask(ctx, &pb.GetChatInput{PeerId: p.peer()})
	return result.GetGetChat(), err
}

// lineage gives a chat and those that it is a thread of, innermost first, as far as the bot may see them.
func (c *call) lineage(ctx context.Context, p place) (line []*pb.Chat, _ error) {
	for range maxDepth {
		info, err := c.describe(ctx, p)
		if err != nil {
			if len(line) > 0 && client.NoAccess(err) {
				break
			}
			return line, err
		}
		line = append(line, info.GetChat())
		if p = (place{to: state.Address{Chat: info.GetChat().GetParentChatId()}}); p.to.Chat == 0 {
			break
		}
	}
	return line, nil
}

// group is the target of a call that makes no sense in a DM.
func (c *call) group(ctx context.Context) (place, error) {
	p, err := c.target(ctx)
	if err == nil && p.to.User != 0 {
		err = fmt.Errorf("%s is a DM, and %s is for group chats", p.to, c.tool.name)
	}
	return p, err
}
