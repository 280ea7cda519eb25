package inlinetest

import (
	"cmp"
	"errors"

	pb "inline-bridge/proto"
)

func (s *Server) sendMessage(from *session, in *pb.SendMessageInput) (*pb.RpcResult_SendMessage, error) {
	file, err := s.findUpload(in.Media)
	if err != nil {
		return nil, err
	}
	m, err := s.compose(from.user, in)
	if err != nil {
		return nil, err
	}
	m.file, m.nudge = file, in.Media.GetNudge() != nil
	var updates []*pb.Update
	if earlier := s.sentBefore(m); earlier == nil {
		updates = s.post(m, peerOf(in.PeerId), from)
	} else if in.GetRandomId() == 0 {
		return nil, errInternal
	} else {
		updates = []*pb.Update{messageID(earlier)}
	}
	return &pb.RpcResult_SendMessage{SendMessage: &pb.SendMessageResult{Updates: updates}}, nil
}

// compose checks a send and makes its message, which is in no chat's history yet.
func (s *Server) compose(me *account, in *pb.SendMessageInput) (*message, error) {
	c, err := s.enter(me, in.PeerId, errInternal)
	if err != nil {
		return nil, err
	}
	m := &message{
		chat: c, from: me.ID, date: cmp.Or(in.GetTemporarySendDate(), s.date()), replyTo: in.GetReplyToMsgId(),
		randomID: in.RandomId, silent: in.GetSendMode() == pb.MessageSendMode_MODE_SILENT,
	}
	if m.text, m.entities, err = s.prepareText(in.GetMessage(), in.Entities, in.GetParseMarkdown()); err != nil {
		return nil, err
	}
	if len(in.Actions.GetRows()) > 0 {
		m.actions = in.Actions
	}
	return m, checkActions(me, in.Actions)
}

func (s *Server) sentBefore(m *message) *message {
	if m.randomID == nil {
		return nil
	}
	return s.randomIDs[randomKey{m.from, *m.randomID}]
}

// post stores and pushes a message, and returns what its sender is told. from is nil unless it came over a socket.
func (s *Server) post(m *message, sentTo *pb.Peer, from *session) []*pb.Update {
	c := m.chat
	s.insert(m)
	st := s.store(&c.bucket, s.current(c, m.id, newMessage))
	s.surface(m)
	live := func(user int64, peer *pb.Peer) *pb.Update {
		shown := s.brief(m, user, peer)
		if m.silent {
			shown.SendMode = pb.MessageSendMode_MODE_SILENT.Enum()
		}
		return st.on(newMessage(shown))
	}
	own := func() []*pb.Update { return []*pb.Update{messageID(m), live(m.from, sentTo)} }
	for to := range s.audience(c) {
		switch {
		case to.user.ID != m.from:
			to.push(live(to.user.ID, c.peer(to.user.ID)))
		case from == nil || from.layer < 2 || from.token != to.token || m.file != nil:
			to.push(own()...)
		}
	}
	s.touchAnchor(c)
	if from == nil {
		return nil
	}
	return own()
}

func messageID(m *message) *pb.Update {
	id := &pb.UpdateMessageId{MessageId: m.id}
	if m.randomID != nil {
		id.RandomId = *m.randomID
	}
	return &pb.Update{Update: &pb.Update_UpdateMessageId{UpdateMessageId: id}}
}

// editMessage keeps whatever the edit leaves empty, so old entities outlive the text that they were made for.
func (s *Server) editMessage(me *account, in *pb.EditMessageInput) (*pb.RpcResult_EditMessage, error) {
	m, err := s.findMessage(me, in.PeerId, in.MessageId)
	if err != nil {
		return nil, err
	}
	if err := checkActions(me, in.Actions); err != nil {
		return nil, err
	}
	text, entities, err := s.prepareText(in.Text, in.Entities, in.GetParseMarkdown())
	if err != nil {
		return nil, err
	}
	m.text, m.editDate = cmp.Or(text, m.text), s.date()
	m.rev++
	if len(entities) > 0 {
		m.entities = entities
	}
	if len(in.Actions.GetRows()) > 0 {
		m.actions = in.Actions
	} else if in.Actions != nil {
		m.actions = nil
	}
	st := s.store(&m.chat.bucket, s.current(m.chat, m.id, editedMessage))
	own := s.echo(m.chat, me, in.PeerId, st, func(user int64, peer *pb.Peer) *pb.Update {
		shown := s.brief(m, user, peer)
		shown.Actions = cmp.Or(in.Actions, shown.Actions)
		return editedMessage(shown)
	})
	return &pb.RpcResult_EditMessage{EditMessage: &pb.EditMessageResult{Updates: own}}, nil
}

func (s *Server) deleteMessages(me *account, in *pb.DeleteMessagesInput) (*pb.RpcResult_DeleteMessages, error) {
	c, err := s.enter(me, in.PeerId, errInternal)
	if err != nil {
		return nil, err
	}
	for _, id := range in.MessageIds {
		if m := byID(c.messages, id); m != nil && m.thread != nil {
			return nil, errors.New("the anchor of a reply thread cannot be deleted")
		}
	}
	before := c.total
	for _, id := range in.MessageIds {
		if m := byID(c.messages, id); m != nil {
			s.remove(m)
		}
	}
	if c.total == before {
		return nil, errInternal
	}
	deleted := func(_ int64, peer *pb.Peer) *pb.Update {
		return &pb.Update{Update: &pb.Update_DeleteMessages{DeleteMessages: &pb.UpdateDeleteMessages{MessageIds: in.MessageIds, PeerId: peer}}}
	}
	own := s.echo(c, me, in.PeerId, s.store(&c.bucket, deleted), deleted)
	s.touchAnchor(c)
	return &pb.RpcResult_DeleteMessages{DeleteMessages: &pb.DeleteMessagesResult{Updates: own}}, nil
}

// echo pushes what a user did to everyone in the chat, that user included, and returns it for the call's result.
func (s *Server) echo(c *chat, me *account, named *pb.InputPeer, st stamp, r render) []*pb.Update {
	own := st.on(r(me.ID, peerOf(named)))
	s.broadcast(c, st, func(user int64, peer *pb.Peer) *pb.Update {
		if user == me.ID {
			return own
		}
		return r(user, peer)
	})
	return []*pb.Update{own}
}

func (s *Server) findMessage(me *account, peer *pb.InputPeer, id int64) (*message, error) {
	c, err := s.enter(me, peer, errInternal)
	if err != nil {
		return nil, err
	}
	if m := byID(c.messages, id); m != nil {
		return m, nil
	}
	return nil, errInternal
}
