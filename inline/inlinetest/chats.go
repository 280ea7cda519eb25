package inlinetest

import (
	"fmt"
	"slices"

	pb "inline-bridge/proto"
)

// DM returns the id of two users' direct chat, and makes it if need be. Nobody is told.
func (s *Server) DM(a, b User) int64 {
	defer s.change()()
	return s.openDM(s.mustUser(a).ID, s.mustUser(b).ID).id
}

func (s *Server) openDM(a, b int64) *chat {
	pair := pairOf(a, b)
	if s.dms[pair] == nil {
		s.dms[pair] = s.addChat(&chat{pair: pair})
	}
	return s.dms[pair]
}

// Group makes a private chat in a space. Its seq 1 is new_chat. Everyone named must be a member of the space.
func (s *Server) Group(space int64, title string, creator User, others ...User) int64 {
	defer s.change()()
	c := &chat{title: title, space: s.mustSpace(space), creator: creator.ID, participants: s.rosterOf(append([]User{creator}, others...))}
	for id := range c.participants {
		c.mustBeInSpace(id)
	}
	return s.announce(c)
}

// PublicGroup makes a chat that is open to every member of a space.
func (s *Server) PublicGroup(space int64, title string, creator User) int64 {
	defer s.change()()
	return s.announce(&chat{title: title, space: s.mustSpace(space), creator: creator.ID, public: true})
}

// Thread makes a private chat that belongs to no space, and so is never hinted.
func (s *Server) Thread(title string, creator User, others ...User) int64 {
	defer s.change()()
	return s.announce(&chat{title: title, creator: creator.ID, participants: s.rosterOf(append([]User{creator}, others...))})
}

func (c *chat) mustBeInSpace(user int64) {
	if c.space != nil && !c.space.members.has(user) {
		must(fmt.Errorf("user %d is not a member of space %d", user, c.space.id))
	}
}

func (s *Server) addChat(c *chat) *chat {
	s.chats = append(s.chats, c)
	c.id, c.date, c.counts = int64(len(s.chats)), s.date(), map[int64]int{}
	if c.participants == nil {
		c.participants = roster{}
	}
	return c
}

func (s *Server) announce(c *chat) int64 {
	s.publish(s.addChat(c), c.newChat)
	return c.id
}

func (c *chat) newChat(user int64, _ *pb.Peer) *pb.Update {
	return &pb.Update{Update: &pb.Update_NewChat{NewChat: &pb.UpdateNewChat{Chat: c.encode(user)}}}
}

// Rename changes a chat's title. The push has no seq, though the change uses one up.
func (s *Server) Rename(chat int64, title string) {
	defer s.change()()
	s.rename(s.mustChat(chat), title)
}

func (s *Server) rename(c *chat, title string) {
	c.title = title
	r := fixed(&pb.Update{Update: &pb.Update_ChatInfo{ChatInfo: &pb.UpdateChatInfo{ChatId: c.id, Title: &title}}})
	s.store(&c.bucket, r)
	s.broadcast(c, stamp{}, r)
}

// MakePublic opens a private group to its whole space.
func (s *Server) MakePublic(chat int64) {
	defer s.change()()
	c := s.mustChat(chat)
	if c.space == nil {
		must(fmt.Errorf("chat %d is in no space", chat))
	}
	c.public, c.participants = true, roster{}
	s.broadcast(c, stamp{}, c.newChat)
	s.publish(c, fixed(&pb.Update{Update: &pb.Update_ChatVisibility{ChatVisibility: &pb.UpdateChatVisibility{ChatId: chat, IsPublic: true}}}))
}

// Pin pins a message. The August server also posts a service message about it.
func (s *Server) Pin(chat, messageID int64, by User) {
	defer s.change()()
	c := s.mustChat(chat)
	s.pin(c.mustMessage(messageID), s.mustUser(by), false)
}

func (s *Server) pin(m *message, by *account, unpin bool) {
	c := m.chat
	ids := slices.DeleteFunc(slices.Clone(c.pins), func(id int64) bool { return id == m.id })
	if !unpin {
		ids = slices.Insert(ids, 0, m.id)
	}
	c.pins = ids
	s.publish(c, func(_ int64, peer *pb.Peer) *pb.Update {
		return &pb.Update{Update: &pb.Update_PinnedMessages{PinnedMessages: &pb.UpdatePinnedMessages{PeerId: peer, MessageIds: ids}}}
	})
	if s.august && !unpin {
		s.post(&message{chat: c, from: by.ID, date: s.date(), text: "Pinned a message", service: true}, c.peer(by.ID), nil)
	}
}

// AddParticipant lets a user into a private chat, and all its history. The May server pushes that and stores nothing.
func (s *Server) AddParticipant(chat int64, u User) {
	defer s.change()()
	c, a := s.mustChat(chat), s.mustUser(u)
	c.mustBeInSpace(a.ID)
	s.addParticipant(c, a)
}

func (s *Server) addParticipant(c *chat, a *account) {
	if c.participants.has(a.ID) {
		return
	}
	c.participants[a.ID] = s.date()
	added := &pb.UpdateChatParticipantAdd{ChatId: c.id, Participant: &pb.ChatParticipant{UserId: a.ID, Date: c.participants[a.ID]}}
	update := &pb.Update{Update: &pb.Update_ParticipantAdd{ParticipantAdd: added}}
	if s.august {
		s.publish(c, fixed(update))
		s.tell(a, update)
	} else {
		s.broadcast(c, stamp{}, fixed(update))
	}
}

// RemoveParticipant takes a user out of a private chat. The push has the chat's seq; their own bucket records it silently.
func (s *Server) RemoveParticipant(chat int64, u User) {
	defer s.change()()
	c, a := s.mustChat(chat), s.mustUser(u)
	if !c.participants.has(a.ID) {
		must(fmt.Errorf("user %d is no participant of chat %d", a.ID, chat))
	}
	s.removeParticipant(c, a)
}

func (s *Server) removeParticipant(c *chat, a *account) {
	s.publish(c, participantDelete(c.id, a.ID))
	s.store(&a.bucket, participantDelete(c.id, a.ID))
	delete(c.participants, a.ID)
}

func participantDelete(chat, user int64) render {
	return fixed(&pb.Update{Update: &pb.Update_ParticipantDelete{ParticipantDelete: &pb.UpdateChatParticipantDelete{ChatId: chat, UserId: user}}})
}

// DeleteChat deletes a chat. For those who were away, their own bucket says that they were removed.
// Inline refuses that for a DM, and for a chat that still has subthreads.
func (s *Server) DeleteChat(id int64) {
	defer s.change()()
	must(s.destroy(s.mustChat(id)))
}

func (s *Server) destroy(c *chat) error {
	if c.isDM() || slices.ContainsFunc(s.chats, func(other *chat) bool { return other != nil && other.parent == c }) {
		return fmt.Errorf("chat %d is a DM or has subthreads, and cannot be deleted", c.id)
	}
	s.publish(c, func(_ int64, peer *pb.Peer) *pb.Update {
		return &pb.Update{Update: &pb.Update_DeleteChat{DeleteChat: &pb.UpdateDeleteChat{PeerId: peer}}}
	})
	for _, a := range s.users {
		if c.admits(a.ID) == nil {
			s.store(&a.bucket, participantDelete(c.id, a.ID))
		}
	}
	if anchor := c.anchorMessage(); anchor != nil {
		anchor.thread = nil
	}
	s.removeWhere(c, func(*message) bool { return true })
	s.chats[c.id-1] = nil
	return nil
}
