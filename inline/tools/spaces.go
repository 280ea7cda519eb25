package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"

	pb "inline-bridge/proto"
)

const (
	roleMember = "member"
	roleGuest  = "guest" // a member who is kept out of public chats
)

var roles = map[string]*pb.SpaceMemberRole{
	"admin":    {Role: &pb.SpaceMemberRole_Admin{Admin: &pb.SpaceAdminOptions{}}},
	roleMember: {Role: &pb.SpaceMemberRole_Member{Member: &pb.SpaceMemberOptions{CanAccessPublicChats: true}}},
	roleGuest:  {Role: &pb.SpaceMemberRole_Member{Member: &pb.SpaceMemberOptions{}}},
}

// withRoles lists a space's people with what each is there.
func (c *call) withRoles(ctx context.Context, space int64) ([]entry, error) {
	result, err := c.ask(ctx, &pb.GetSpaceMembersInput{SpaceId: space})
	held := map[int64]string{}
	for _, m := range result.GetGetSpaceMembers().GetMembers() {
		if m.GetRole() == pb.Member_MEMBER && !m.GetCanAccessPublicChats() {
			held[m.GetUserId()] = roleGuest
		} else if m.Role != nil {
			held[m.GetUserId()] = strings.ToLower(m.GetRole().String())
		}
	}
	people := userEntries(result.GetGetSpaceMembers().GetUsers())
	for i := range people {
		people[i].Role = held[people[i].ID.User]
	}
	return people, err
}

func (c *call) setRole(ctx context.Context) (any, error) {
	role := strings.ToLower(c.params.text("role"))
	if roles[role] == nil {
		return nil, fmt.Errorf("there is no role %.40q. %s", role, parameters["role"].Description)
	}
	space, err := c.neededSpace(ctx)
	if err != nil {
		return nil, err
	}
	who, err := c.person(ctx, c.params.text("userId"))
	if who.Role = role; err == nil {
		_, err = c.change(ctx, &pb.UpdateMemberAccessInput{SpaceId: space, UserId: who.ID.User, Role: roles[role]})
	}
	return object{"space": space, "changed": who}, err
}

func (c *call) neededSpace(ctx context.Context) (int64, error) {
	space, err := c.space(ctx)
	if err == nil && space == 0 {
		err = errors.New("this turn's chat is in no space, so name one (guildId, for the message tool)")
	}
	return space, err
}

func (c *call) kick(ctx context.Context) (any, error) {
	space, err := c.neededSpace(ctx)
	if err != nil {
		return nil, err
	}
	who, err := c.person(ctx, c.params.text("userId"))
	if err == nil {
		_, err = c.reshape(ctx, &pb.DeleteMemberInput{SpaceId: space, UserId: who.ID.User})
	}
	return object{"space": space, "removed": who}, err
}

func (c *call) invite(ctx context.Context) (any, error) {
	space, err := c.neededSpace(ctx)
	if err != nil {
		return nil, err
	}
	input := &pb.InviteToSpaceInput{SpaceId: space, Role: roles[roleMember]}
	switch user, email := c.params.text("userId"), c.params.text("email"); {
	case (user == "") == (email == ""):
		return nil, errors.New("give either userId or email")
	case email != "":
		input.Via = &pb.InviteToSpaceInput_Email{Email: email}
	default:
		who, err := c.person(ctx, user)
		if err != nil {
			return nil, err
		}
		input.Via = &pb.InviteToSpaceInput_UserId{UserId: who.ID.User}
	}
	result, err := c.reshape(ctx, input)
	return object{"space": space, "invited": userEntry(result.GetInviteToSpace().GetUser())}, err
}
