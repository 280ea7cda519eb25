package inlinetest

import (
	"cmp"

	pb "inline-bridge/proto"
)

// ReplyThread opens the reply thread on a message, or returns the one that it has.
func (s *Server) ReplyThread(parent, messageID int64, by User) int64 {
	return s.subthread(by, &pb.CreateSubthreadInput{ParentChatId: parent, ParentMessageId: &messageID})
}

// Subthread makes a thread under a chat with no anchor message. Nothing in the parent tells of it.
func (s *Server) Subthread(parent int64, title string, by User) int64 {
	return s.subthread(by, &pb.CreateSubthreadInput{ParentChatId: parent, Title: &title})
}

func (s *Server) subthread(by User, in *pb.CreateSubthreadInput) int64 {
	defer s.change()()
	out, err := s.createSubthread(s.mustUser(by), in)
	must(err)
	return out.CreateSubthread.Chat.Id
}

func (s *Server) createSubthread(me *account, in *pb.CreateSubthreadInput) (*pb.RpcResult_CreateSubthread, error) {
	parent := byID(s.chats, in.ParentChatId)
	if parent == nil {
		return nil, errChat
	}
	if err := parent.admits(me.ID); err != nil {
		return nil, err
	}
	create := func(title string) *chat {
		return s.addChat(&chat{
			title: cmp.Or(in.GetTitle(), title), space: parent.space, creator: me.ID,
			parent: parent, anchor: in.GetParentMessageId(), dialogs: map[int64]dialog{},
		})
	}
	var thread *chat
	switch anchor := byID(parent.messages, in.GetParentMessageId()); {
	case in.ParentMessageId == nil:
		thread = create("Re: Message")
	case anchor == nil:
		return nil, errMessage
	case anchor.thread != nil:
		thread = anchor.thread
	default:
		thread = create("Re: " + cmp.Or(anchor.text, "Message"))
		anchor.thread = thread
		s.touchAnchor(thread)
	}
	thread.giveDialog(me.ID)
	out := &pb.CreateSubthreadResult{Chat: thread.encode(me.ID), Dialog: thread.encodeDialog(me.ID), AnchorMessage: s.encodeAnchor(thread, me.ID)}
	return &pb.RpcResult_CreateSubthread{CreateSubthread: out}, nil
}

func (c *chat) giveDialog(user int64) {
	if _, has := c.dialogs[user]; !has && c.parent != nil {
		c.dialogs[user] = dialog{}
	}
}

func (c *chat) anchorMessage() *message {
	if c.parent == nil {
		return nil
	}
	if m := byID(c.parent.messages, c.anchor); m != nil && m.thread == c {
		return m
	}
	return nil
}

func (s *Server) encodeAnchor(thread *chat, user int64) *pb.Message {
	anchor := thread.anchorMessage()
	if anchor == nil {
		return nil
	}
	out := s.full(anchor, user, chatPeer(thread.parent.id))
	out.Replies = nil
	return out
}

// touchAnchor tells the parent chat of a change in a reply thread, as an edit that leaves rev alone.
func (s *Server) touchAnchor(thread *chat) {
	if anchor := thread.anchorMessage(); anchor != nil {
		s.publish(anchor.chat, s.current(anchor.chat, anchor.id, editedMessage))
	}
}

// surface lists a subthread, with a chat_open, for those whom a message in it mentions or replies to.
func (s *Server) surface(m *message) {
	c := m.chat
	if c.parent == nil {
		return
	}
	if s.august && c.anchor != 0 {
		c.dialogs[m.from] = dialog{listed: c.dialogs[m.from].listed, following: true}
	}
	open := func(user int64) {
		d := c.dialogs[user]
		if d.listed || user == m.from || s.users[user] == nil || c.admits(user) != nil {
			return
		}
		d.listed = true
		c.dialogs[user] = d
		opened := &pb.UpdateChatOpen{Chat: c.encode(user), Dialog: c.encodeDialog(user)}
		opened.Chat.LastMsgId = optional(m.id - 1) // the server read the chat before it stored the message
		s.tell(s.users[user], &pb.Update{Update: &pb.Update_ChatOpen{ChatOpen: opened}})
	}
	for _, e := range m.entities {
		open(e.GetMention().GetUserId())
	}
	if quoted := byID(c.messages, m.replyTo); quoted != nil {
		open(quoted.from)
	}
}
