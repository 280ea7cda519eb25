package inlinetest

import (
	"fmt"
	"slices"

	pb "inline-bridge/proto"
)

const defaultHistory = 60

// getChats names only these users: the peers of DMs, and whoever wrote a chat's last message.
func (s *Server) getChats(me *account) *pb.GetChatsResult {
	out, named := &pb.GetChatsResult{}, roster{}
	for _, c := range s.chats {
		if c == nil || !c.listed(me.ID) {
			continue
		}
		peer := c.peer(me.ID)
		out.Chats = append(out.Chats, c.encode(me.ID))
		out.Dialogs = append(out.Dialogs, c.encodeDialog(me.ID))
		if c.isDM() {
			named[peer.GetUser().UserId] = 0
		}
		if last := byID(c.messages, int64(len(c.messages))); last != nil {
			shown := s.full(last, me.ID, peer)
			shown.Replies = nil
			out.Messages = append(out.Messages, shown)
			named[last.from] = 0
		}
	}
	for _, sp := range s.spaces {
		if sp.members.has(me.ID) {
			out.Spaces = append(out.Spaces, sp.encode())
		}
	}
	out.Users = s.encodeUsers(named)
	return out
}

func (c *chat) listed(user int64) bool {
	if c.parent != nil {
		return c.dialogs[user].listed
	}
	return c.admits(user) == nil
}

func (s *Server) encodeUsers(r roster) []*pb.User {
	var users []*pb.User
	for _, id := range r.ids() {
		users = append(users, s.users[id].encode())
	}
	return users
}

// ensureDM creates the DM that a user peer names.
func (s *Server) ensureDM(me *account, peer *pb.InputPeer) error {
	if other := peer.GetUser(); other != nil {
		if s.users[other.UserId] == nil {
			return errUser
		}
		s.openDM(me.ID, other.UserId)
	}
	return nil
}

// getChat is no mere lookup: it creates a DM that does not exist, and makes a subthread hinted.
func (s *Server) getChat(me *account, in *pb.GetChatInput) (*pb.RpcResult_GetChat, error) {
	if err := s.ensureDM(me, in.PeerId); err != nil {
		return nil, err
	}
	c, err := s.enter(me, in.PeerId, errChat)
	if err != nil {
		if c != nil && c.isDM() {
			err = errChat
		}
		return nil, err
	}
	c.giveDialog(me.ID)
	out := &pb.GetChatResult{Chat: c.encode(me.ID), Dialog: c.encodeDialog(me.ID), AnchorMessage: s.encodeAnchor(c, me.ID), PinnedMessageIds: c.pins}
	return &pb.RpcResult_GetChat{GetChat: out}, nil
}

func (s *Server) getParticipants(_ *account, in *pb.GetChatParticipantsInput) (*pb.RpcResult_GetChatParticipants, error) {
	c := byID(s.chats, in.ChatId)
	if c == nil {
		return nil, refusal{pb.RpcError_BAD_REQUEST, fmt.Sprintf("Chat with ID %d not found", in.ChatId), 404}
	}
	out := &pb.GetChatParticipantsResult{Users: s.encodeUsers(c.participants)}
	for _, user := range out.Users {
		out.Participants = append(out.Participants, &pb.ChatParticipant{UserId: user.Id, Date: c.participants[user.Id]})
	}
	return &pb.RpcResult_GetChatParticipants{GetChatParticipants: out}, nil
}

func (s *Server) getMembers(me *account, in *pb.GetSpaceMembersInput) (*pb.RpcResult_GetSpaceMembers, error) {
	sp := byID(s.spaces, in.SpaceId)
	if sp == nil || !sp.members.has(me.ID) {
		return nil, errSpace
	}
	out := &pb.GetSpaceMembersResult{Users: s.encodeUsers(sp.members)}
	for _, user := range out.Users {
		out.Members = append(out.Members, sp.member(user.Id))
	}
	return &pb.RpcResult_GetSpaceMembers{GetSpaceMembers: out}, nil
}

func (s *Server) getHistory(me *account, in *pb.GetChatHistoryInput) (*pb.RpcResult_GetChatHistory, error) {
	if err := s.ensureDM(me, in.PeerId); err != nil {
		return nil, err
	}
	c, err := s.enter(me, in.PeerId, errInternal)
	if err != nil {
		return nil, err
	}
	limit := defaultHistory
	if in.Limit != nil {
		limit = int(*in.Limit)
	}
	newer, newest := in.GetMode() == pb.GetChatHistoryMode_HISTORY_MODE_NEWER, int64(len(c.messages))
	if limit < 0 || newer && in.AfterId == nil {
		return nil, errBadRequest
	}
	id, step := newest, int64(-1)
	if newer {
		id, step = max(in.GetAfterId(), 0)+1, 1
	} else if in.OffsetId != nil && in.GetMode() != pb.GetChatHistoryMode_HISTORY_MODE_LATEST {
		id = min(newest, *in.OffsetId-1)
	}
	out := &pb.GetChatHistoryResult{}
	for ; id >= 1 && id <= newest && len(out.Messages) < limit; id += step {
		if m := c.messages[id-1]; m != nil {
			out.Messages = append(out.Messages, s.full(m, me.ID, peerOf(in.PeerId)))
		}
	}
	if newer {
		slices.Reverse(out.Messages)
	}
	return &pb.RpcResult_GetChatHistory{GetChatHistory: out}, nil
}

func (s *Server) getMessages(me *account, in *pb.GetMessagesInput) (*pb.RpcResult_GetMessages, error) {
	c, err := s.enter(me, in.PeerId, errChat)
	if err != nil {
		return nil, err
	}
	out := &pb.GetMessagesResult{}
	for _, id := range in.MessageIds {
		if m := byID(c.messages, id); m != nil {
			out.Messages = append(out.Messages, s.full(m, me.ID, peerOf(in.PeerId)))
		}
	}
	return &pb.RpcResult_GetMessages{GetMessages: out}, nil
}
