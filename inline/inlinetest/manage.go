package inlinetest

import (
	"cmp"
	"slices"
	"strings"

	pb "inline-bridge/proto"
)

const defaultMatches = 50

var (
	errNotThread  = refusal{pb.RpcError_BAD_REQUEST, "Chat is not a thread", 400}
	errNotAllowed = refusal{pb.RpcError_UNAUTHENTICATED, "Not allowed", 403}
)

// search finds, newest first, the messages that hold every word of any one query.
func (s *Server) search(me *account, in *pb.SearchMessagesInput) (*pb.RpcResult_SearchMessages, error) {
	if strings.TrimSpace(strings.Join(in.Queries, "")) == "" || in.Limit != nil && *in.Limit <= 0 {
		return nil, errBadRequest
	}
	if err := s.ensureDM(me, in.PeerId); err != nil {
		return nil, err
	}
	c, err := s.enter(me, in.PeerId, errChat)
	if err != nil {
		return nil, err
	}
	out := &pb.SearchMessagesResult{}
	for _, m := range slices.Backward(c.messages) {
		if m == nil || in.OffsetId != nil && m.id >= *in.OffsetId || len(out.Messages) == int(cmp.Or(in.GetLimit(), defaultMatches)) {
			continue
		}
		lacks := func(word string) bool { return !strings.Contains(strings.ToLower(m.text), word) }
		if slices.ContainsFunc(in.Queries, func(query string) bool { return !slices.ContainsFunc(strings.Fields(strings.ToLower(query)), lacks) }) {
			out.Messages = append(out.Messages, s.full(m, me.ID, peerOf(in.PeerId)))
		}
	}
	return &pb.RpcResult_SearchMessages{SearchMessages: out}, nil
}

// forward has no random id, so each call posts again.
func (s *Server) forward(me *account, in *pb.ForwardMessagesInput) (*pb.RpcResult_ForwardMessages, error) {
	from, fromErr := s.enter(me, in.FromPeerId, errInternal)
	to, toErr := s.enter(me, in.ToPeerId, errInternal)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	}
	out := &pb.ForwardMessagesResult{}
	for _, id := range in.MessageIds {
		m := byID(from.messages, id)
		if m == nil {
			return nil, errMessage
		}
		copied := &message{chat: to, from: me.ID, date: s.date(), text: m.text, entities: m.entities, file: m.file}
		copied.forwarded = m.forwarded || !from.isDM() || m.from != me.ID
		s.post(copied, peerOf(in.ToPeerId), nil)
		out.Updates = append(out.Updates, newMessage(s.brief(copied, me.ID, peerOf(in.ToPeerId))))
	}
	return &pb.RpcResult_ForwardMessages{ForwardMessages: out}, nil
}

// translate stands in for a model by putting the language in front. Like the real one, it does not check access.
func (s *Server) translate(me *account, in *pb.TranslateMessagesInput) (*pb.RpcResult_TranslateMessages, error) {
	c := s.find(me.ID, in.PeerId)
	if c == nil || len(in.MessageIds) == 0 {
		return nil, errInternal
	}
	out := &pb.TranslateMessagesResult{}
	for _, id := range in.MessageIds {
		if m := byID(c.messages, id); m != nil {
			out.Translations = append(out.Translations, &pb.MessageTranslation{MessageId: id, Translation: in.Language + ": " + m.text})
		}
	}
	return &pb.RpcResult_TranslateMessages{TranslateMessages: out}, nil
}

func (s *Server) pinMessage(me *account, in *pb.PinMessageInput) (*pb.RpcResult_PinMessage, error) {
	c, err := s.enter(me, in.PeerId, errInternal)
	if err != nil {
		return nil, err
	}
	m := byID(c.messages, in.MessageId)
	if m == nil {
		return nil, errMessage
	}
	s.pin(m, me, in.Unpin)
	return &pb.RpcResult_PinMessage{PinMessage: &pb.PinMessageResult{}}, nil
}

func (s *Server) createChat(me *account, in *pb.CreateChatInput) (*pb.RpcResult_CreateChat, error) {
	if len(in.Participants) == 0 {
		return nil, errBadRequest
	}
	c := &chat{title: in.GetTitle(), space: byID(s.spaces, in.GetSpaceId()), creator: me.ID, participants: roster{me.ID: s.date()}}
	for _, p := range in.Participants {
		if s.users[p.GetUserId()] == nil {
			return nil, errInternal
		}
		c.participants[p.GetUserId()] = s.date()
	}
	s.announce(c)
	return &pb.RpcResult_CreateChat{CreateChat: &pb.CreateChatResult{Chat: c.encode(me.ID)}}, nil
}

// updateChatInfo wants a participant of the very chat, which a reply thread does not have.
func (s *Server) updateChatInfo(me *account, in *pb.UpdateChatInfoInput) (*pb.RpcResult_UpdateChatInfo, error) {
	c, err := s.enter(me, pb.ChatPeer(in.ChatId), errChat)
	switch {
	case err != nil:
		return nil, err
	case c.isDM():
		return nil, errNotThread
	case !c.public && !c.participants.has(me.ID):
		return nil, errPeer
	}
	s.rename(c, cmp.Or(in.GetTitle(), c.title))
	return &pb.RpcResult_UpdateChatInfo{UpdateChatInfo: &pb.UpdateChatInfoResult{}}, nil
}

// deleteChat lets a chat's creator do so. The rights of a space's admins are left out.
func (s *Server) deleteChat(me *account, in *pb.DeleteChatInput) (*pb.RpcResult_DeleteChat, error) {
	switch c := s.find(me.ID, in.PeerId); {
	case c == nil:
		return nil, errChat
	case c.isDM():
		return nil, errNotThread
	case c.creator != me.ID && (c.total > 0 || c.admits(me.ID) != nil):
		return nil, errNotAllowed
	default:
		return &pb.RpcResult_DeleteChat{DeleteChat: &pb.DeleteChatResult{}}, s.destroy(c)
	}
}

// membership checks the caller only for a chat that is in no space.
func (s *Server) membership(me *account, chatID, user int64) (*chat, *account, error) {
	switch c := byID(s.chats, chatID); {
	case c == nil || s.users[user] == nil:
		return nil, nil, errBadRequest
	case c.isDM():
		return nil, nil, errNotThread
	case c.space == nil && c.creator != me.ID:
		return nil, nil, errPeer
	default:
		return c, s.users[user], nil
	}
}

func (s *Server) addChatParticipant(me *account, in *pb.AddChatParticipantInput) (*pb.RpcResult_AddChatParticipant, error) {
	c, user, err := s.membership(me, in.ChatId, in.GetUserId())
	if err != nil {
		return nil, err
	}
	s.addParticipant(c, user)
	return &pb.RpcResult_AddChatParticipant{AddChatParticipant: &pb.AddChatParticipantResult{}}, nil
}

func (s *Server) removeChatParticipant(me *account, in *pb.RemoveChatParticipantInput) (*pb.RpcResult_RemoveChatParticipant, error) {
	c, user, err := s.membership(me, in.ChatId, in.GetUserId())
	if err != nil {
		return nil, err
	} else if !c.participants.has(user.ID) {
		return nil, refusal{pb.RpcError_BAD_REQUEST, "User is not a participant of this chat", 404}
	}
	s.removeParticipant(c, user)
	return &pb.RpcResult_RemoveChatParticipant{RemoveChatParticipant: &pb.RemoveChatParticipantResult{}}, nil
}
