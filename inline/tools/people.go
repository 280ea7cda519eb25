package tools

import (
	"context"
	"fmt"
	"slices"

	pb "inline-bridge/proto"
	"inline-bridge/state"
)

func (c *call) spaceMembers(ctx context.Context, space int64) ([]*pb.User, error) {
	result, err := c.ask(ctx, &pb.GetSpaceMembersInput{SpaceId: space})
	return result.GetGetSpaceMembers().GetUsers(), err
}

func (c *call) participants(ctx context.Context, chat int64) ([]*pb.User, error) {
	result, err := c.ask(ctx, &pb.GetChatParticipantsInput{ChatId: chat})
	return result.GetGetChatParticipants().GetUsers(), err
}

// peopleOf gives those who can read a chat. Inline lists participants to anyone, so the lineage proves the bot's access first.
func (c *call) peopleOf(ctx context.Context, p place) ([]entry, error) {
	line, err := c.lineage(ctx, p)
	if err != nil {
		return nil, err
	}
	var people []entry
	for _, chat := range line {
		var users []*pb.User
		switch other := chat.GetPeerId().GetUser(); {
		case other != nil:
			people = append(people, c.namer(ctx)(other.GetUserId()))
		case chat.GetIsPublic() && chat.GetParentChatId() == 0:
			users, err = c.spaceMembers(ctx, chat.GetSpaceId())
		default:
			users, err = c.participants(ctx, chat.GetId())
		}
		if err != nil {
			return nil, err
		}
		people = append(people, userEntries(users)...)
	}
	seen := map[state.Address]bool{}
	return slices.DeleteFunc(people, func(e entry) bool {
		again := seen[e.ID]
		seen[e.ID] = true
		return again
	}), nil
}

func userEntries(users []*pb.User) (entries []entry) {
	for _, u := range users {
		entries = append(entries, userEntry(u))
	}
	return entries
}

// namer names people as far as the directory can. Ids alone still make an answer.
func (c *call) namer(ctx context.Context) func(user int64) entry {
	l, err := c.list(ctx)
	return func(user int64) entry {
		id := state.Address{User: user}
		if err == nil && l.entries[id].ID == id {
			return l.entries[id]
		}
		return entry{ID: id, Kind: kindUser}
	}
}

func findPerson(people []entry, written string, missing error) (entry, error) {
	target, _ := state.ParseTarget(written)
	if i := slices.IndexFunc(people, func(e entry) bool { return e.ID.User == target.User }); i >= 0 {
		return people[i], nil
	}
	return pick(people, written, missing)
}

// person finds someone among all whom the bot knows, and so is not for a confined turn.
func (c *call) person(ctx context.Context, written string) (entry, error) {
	if target, _ := state.ParseTarget(written); target.User != 0 {
		return c.namer(ctx)(target.User), nil
	}
	entries, _, err := c.known(ctx)
	if err != nil {
		return entry{}, err
	}
	return pick(slices.DeleteFunc(entries, func(e entry) bool { return e.Kind != kindUser }), written,
		fmt.Errorf("the bot knows nobody called %.80q: write the whole name, @username or user:ID", written))
}

func (c *call) memberInfo(ctx context.Context) (any, error) {
	written := c.params.text("userId")
	if !c.confined() {
		// Some people are only in their chat's own list.
		if e, err := c.person(ctx, written); err == nil && e.Name+e.Handle != "" {
			return e, nil
		} else if err != nil && c.params.text("target") == "" && c.Chat == (state.Address{}) {
			return nil, err
		}
	}
	p, err := c.target(ctx)
	if err != nil {
		return nil, err
	}
	people, err := c.peopleOf(ctx, p)
	if err != nil {
		return nil, err
	}
	return findPerson(people, written, fmt.Errorf("nobody in %s goes by %.80q", p.to, written))
}

func (c *call) members(ctx context.Context) (any, error) {
	if c.params.text("space") != "" {
		space, err := c.space(ctx)
		if err != nil {
			return nil, err
		}
		people, err := c.withRoles(ctx, space)
		return c.page("members", people), err
	}
	p, err := c.target(ctx)
	if err != nil {
		return nil, err
	}
	people, err := c.peopleOf(ctx, p)
	return c.page("members", people), err
}

// membership gives the chat and the person of a call that adds or removes someone.
func (c *call) membership(ctx context.Context) (place, entry, error) {
	p, err := c.group(ctx)
	if err == nil { // Inline itself does not check that the bot is in the chat
		_, err = c.describe(ctx, p)
	}
	if err != nil {
		return place{}, entry{}, err
	}
	who, err := c.person(ctx, c.params.text("userId"))
	return p, who, err
}

func (c *call) addParticipant(ctx context.Context) (any, error) {
	p, who, err := c.membership(ctx)
	if err == nil {
		_, err = c.change(ctx, &pb.AddChatParticipantInput{ChatId: p.to.Chat, UserId: &who.ID.User})
	}
	return object{"chat": p.to, "added": who}, err
}

func (c *call) removeParticipant(ctx context.Context) (any, error) {
	p, who, err := c.membership(ctx)
	if err == nil {
		_, err = c.change(ctx, &pb.RemoveChatParticipantInput{ChatId: p.to.Chat, UserId: &who.ID.User})
	}
	return object{"chat": p.to, "removed": who}, err
}
