package inlinetest

import (
	pb "inline-bridge/proto"
)

var (
	errAdminRequired = refusal{pb.RpcError_SPACE_ADMIN_REQUIRED, "Space admin required", 400}
	errAlreadyMember = refusal{pb.RpcError_USER_ALREADY_MEMBER, "User is already a member", 400}
)

// MakeAdmin lets a member manage a space.
func (s *Server) MakeAdmin(space int64, u User) {
	defer s.change()()
	s.mustSpace(space).roles[u.ID] = &pb.SpaceMemberRole{Role: &pb.SpaceMemberRole_Admin{Admin: &pb.SpaceAdminOptions{}}}
}

// managed finds the space and the user of a call that only an admin may make.
func (s *Server) managed(me *account, spaceID, user int64) (*space, *account, error) {
	switch sp := byID(s.spaces, spaceID); {
	case sp == nil:
		return nil, nil, errSpace
	case sp.roles[me.ID].GetAdmin() == nil:
		return nil, nil, errAdminRequired
	case s.users[user] == nil:
		return nil, nil, errUser
	default:
		return sp, s.users[user], nil
	}
}

// invite knows no e-mail addresses.
func (s *Server) invite(me *account, in *pb.InviteToSpaceInput) (*pb.RpcResult_InviteToSpace, error) {
	sp, user, err := s.managed(me, in.SpaceId, in.GetUserId())
	if err != nil {
		return nil, err
	} else if sp.members.has(user.ID) {
		return nil, errAlreadyMember
	}
	sp.roles[user.ID] = in.Role
	s.addMember(sp, user)
	return &pb.RpcResult_InviteToSpace{InviteToSpace: &pb.InviteToSpaceResult{User: user.encode()}}, nil
}

func (s *Server) deleteMember(me *account, in *pb.DeleteMemberInput) (*pb.RpcResult_DeleteMember, error) {
	sp, user, err := s.managed(me, in.SpaceId, in.UserId)
	if err != nil {
		return nil, err
	}
	s.removeMember(sp, user)
	return &pb.RpcResult_DeleteMember{DeleteMember: &pb.DeleteMemberResult{}}, nil
}

func (s *Server) updateMemberAccess(me *account, in *pb.UpdateMemberAccessInput) (*pb.RpcResult_UpdateMemberAccess, error) {
	sp, user, err := s.managed(me, in.SpaceId, in.UserId)
	switch {
	case err != nil:
		return nil, err
	case in.Role.GetRole() == nil:
		return nil, errBadRequest
	case !sp.members.has(user.ID):
		return nil, errUser
	}
	sp.roles[user.ID] = in.Role
	return &pb.RpcResult_UpdateMemberAccess{UpdateMemberAccess: &pb.UpdateMemberAccessResult{}}, nil
}

// moveThread takes a private chat into a space or out of it, but not from one to another.
func (s *Server) moveThread(me *account, in *pb.MoveThreadInput) (*pb.RpcResult_MoveThread, error) {
	c, into := byID(s.chats, in.ChatId), byID(s.spaces, in.GetSpaceId())
	switch {
	case c == nil:
		return nil, errChat
	case c.isDM():
		return nil, errNotThread
	case c.public, c.space != nil && into != nil && c.space != into:
		return nil, errBadRequest
	case c.creator != me.ID:
		return nil, errAdminRequired
	}
	for user := range c.participants {
		if into != nil && !into.members.has(user) {
			return nil, errBadRequest
		}
	}
	c.space = into
	return &pb.RpcResult_MoveThread{MoveThread: &pb.MoveThreadResult{}}, nil
}
