package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"inline-bridge/internal/clip"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

// reshape makes a change that outdates the directory.
func (c *call) reshape(ctx context.Context, input proto.Message) (*pb.RpcResult, error) {
	defer c.listing.Store(nil)
	return c.changeOnce(ctx, input)
}

// given is nil for the zero value, as an optional field wants it.
func given[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

func (c *call) chatInfo(ctx context.Context) (any, error) {
	p, err := c.target(ctx)
	if err != nil {
		return nil, err
	}
	info, err := c.describe(ctx, p)
	if err != nil {
		return nil, err
	}
	people, err := c.peopleOf(ctx, p)
	chat, out := info.GetChat(), c.page("members", people)
	out["chat"], out["name"], out["public"] = p.to, clip.Marked(chat.GetTitle(), maxName), chat.GetIsPublic()
	if chat.SpaceId != nil {
		out["space"] = chat.GetSpaceId()
	}
	if chat.ParentChatId != nil {
		out["parent"] = state.Address{Chat: chat.GetParentChatId()}
	}
	return out, err
}

func (c *call) createChat(ctx context.Context) (any, error) {
	space, err := c.space(ctx)
	if err != nil {
		return nil, err
	}
	named, ids := c.params.list("participant"), []int64{c.bot, c.Sender}
	if len(named) > maxLimit {
		return nil, fmt.Errorf("a new chat takes at most %d people; add the rest afterwards", maxLimit)
	} else if len(named) > 0 && !c.opts.Actions.Groups["participants"] {
		return nil, errors.New("adding people is off until the operator sets actions.participants to true; leave participant out")
	}
	for _, written := range named {
		who, err := c.person(ctx, written)
		if err != nil {
			return nil, err
		}
		ids = append(ids, who.ID.User)
	}
	input := &pb.CreateChatInput{Title: new(c.params.text("name")), SpaceId: given(space), Description: given(c.params.text("topic"))}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if id != 0 {
			input.Participants = append(input.Participants, &pb.InputChatParticipant{UserId: &id})
		}
	}
	result, err := c.reshape(ctx, input)
	chat := result.GetCreateChat().GetChat()
	return chatEntry(chat.GetId(), 0, chat.GetTitle()), err
}

func (c *call) renameChat(ctx context.Context) (any, error) {
	p, err := c.group(ctx)
	if err != nil {
		return nil, err
	}
	input := &pb.UpdateChatInfoInput{ChatId: p.to.Chat, Title: given(c.params.text("name")), Emoji: given(c.params.text("emoji"))}
	if input.Title == nil && input.Emoji == nil {
		return nil, errors.New("give the chat's new name, or an emoji")
	}
	_, err = c.reshape(ctx, input)
	return object{"changed": p.to}, err
}

func (c *call) moveChat(ctx context.Context) (any, error) {
	p, err := c.group(ctx)
	if err != nil {
		return nil, err
	}
	var space int64
	if leaves := c.params.flag("clearParent"); leaves == (c.params.text("guildId") != "") {
		return nil, errors.New("give either guildId, the space to move the chat into, or clearParent to move it out of its space")
	} else if !leaves {
		space, err = c.space(ctx)
	}
	if err == nil {
		_, err = c.reshape(ctx, &pb.MoveThreadInput{ChatId: p.to.Chat, SpaceId: given(space)})
	}
	return object{"moved": p.to, "space": given(space)}, err
}

func (c *call) deleteChat(ctx context.Context) (any, error) {
	p, err := c.group(ctx)
	if err == nil {
		_, err = c.reshape(ctx, &pb.DeleteChatInput{PeerId: p.peer()})
	}
	return object{"deleted": p.to}, err
}

// openThread gives the thread on the call's message, which it makes if need be, or a new one on no message.
func (c *call) openThread(ctx context.Context) (state.Address, error) {
	input := &pb.CreateSubthreadInput{Title: given(c.params.text("threadName"))}
	open := c.reshape
	if c.params.text("messageId") != "" {
		// A thread takes its title from the message, and shows it as context.
		m, err := c.visibleMessage(ctx)
		if err != nil {
			return state.Address{}, err
		}
		input.ParentChatId, input.ParentMessageId, open = m.GetChatId(), new(m.GetId()), c.ask
		defer c.listing.Store(nil)
	} else {
		p, err := c.target(ctx)
		if err != nil {
			return state.Address{}, err
		}
		info, err := c.describe(ctx, p)
		if err != nil {
			return state.Address{}, err
		}
		input.ParentChatId = info.GetChat().GetId()
	}
	result, err := open(ctx, input)
	return state.Address{Chat: result.GetCreateSubthread().GetChat().GetId()}, err
}

func (c *call) createThread(ctx context.Context) (any, error) {
	thread, err := c.openThread(ctx)
	if err != nil {
		return nil, err
	}
	out := object{"to": thread.String()}
	if c.params.text("message") != "" {
		if out, err = c.post(ctx, thread, state.Reply{}); err != nil {
			return nil, fmt.Errorf("the thread is %s, but its message is not posted: %w", thread, err)
		}
	}
	out["threadId"] = idText(thread.Chat)
	return out, nil
}
