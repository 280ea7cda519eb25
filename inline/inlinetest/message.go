package inlinetest

import (
	"slices"

	pb "inline-bridge/proto"
)

// message is a row of a chat's history. Its slices and protobuf parts are replaced, never changed in place.
type message struct {
	chat                              *chat
	id, from, date, editDate, replyTo int64
	rev                               int64
	randomID                          *int64
	seq                               int32 // of its new_message; if it has none, the chat's next seq at the time
	silent, service, nudge, forwarded bool
	text                              string
	entities                          []*pb.MessageEntity
	actions                           *pb.MessageActions
	file                              *upload
	reactions                         []*pb.Reaction
	thread                            *chat
}

func (m *message) mentions(user int64) bool {
	return slices.ContainsFunc(m.entities, func(e *pb.MessageEntity) bool {
		return e.Type == pb.MessageEntity_TYPE_MENTION && e.GetMention().GetUserId() == user
	})
}

// brief is a message as a live send or edit shows it, without reactions or replies.
func (s *Server) brief(m *message, user int64, peer *pb.Peer) *pb.Message {
	out := &pb.Message{
		Id: m.id, FromId: m.from, PeerId: peer, ChatId: m.chat.id, Message: optional(m.text), Out: m.from == user,
		Date: m.date, Mentioned: new(m.mentions(user)), ReplyToMsgId: optional(m.replyTo), EditDate: optional(m.editDate),
		Media: s.encodeMedia(m.file), Actions: m.actions, Rev: new(m.rev),
	}
	if len(m.entities) > 0 {
		out.Entities = &pb.MessageEntities{Entities: m.entities}
	}
	if m.nudge {
		out.Media = &pb.MessageMedia{Media: &pb.MessageMedia_Nudge{Nudge: &pb.MessageNudge{}}}
	}
	if m.forwarded {
		out.FwdFrom = &pb.MessageFwdHeader{}
	}
	if m.service {
		out.ServiceMessage = withUnknownField(&pb.MessageService{}, pinnedMessageEvent)
	}
	return out
}

// full is a message as replay and history show it, or nil if there is none.
func (s *Server) full(m *message, user int64, peer *pb.Peer) *pb.Message {
	if m == nil {
		return nil
	}
	out := s.brief(m, user, peer)
	if len(m.reactions) > 0 {
		out.Reactions = &pb.MessageReactions{Reactions: m.reactions}
	}
	if m.thread != nil {
		out.Replies = &pb.MessageReplies{ChatId: m.thread.id, ReplyCount: int32(m.thread.total)}
	}
	return out
}

// insert gives m the highest id in its chat plus one, which is a deleted message's if that was the newest.
func (w *world) insert(m *message) {
	c := m.chat
	c.messages = append(c.messages, m)
	m.id, m.seq = int64(len(c.messages)), c.bucket.head()+1
	c.counts[m.from]++
	c.total++
	w.posted = append(w.posted, m)
	if m.randomID != nil {
		w.randomIDs[randomKey{m.from, *m.randomID}] = m
	}
}

// remove frees the message's random id, and its id too if it was the newest.
func (w *world) remove(m *message) {
	c := m.chat
	c.messages[m.id-1] = nil
	for n := len(c.messages); n > 0 && c.messages[n-1] == nil; n-- {
		c.messages = c.messages[:n-1]
	}
	c.counts[m.from]--
	c.total--
	if m.randomID != nil {
		delete(w.randomIDs, randomKey{m.from, *m.randomID})
	}
}

func (w *world) removeWhere(c *chat, gone func(*message) bool) {
	for _, m := range c.messages {
		if m != nil && gone(m) {
			w.remove(m)
		}
	}
}

func newMessage(m *pb.Message) *pb.Update {
	return &pb.Update{Update: &pb.Update_NewMessage{NewMessage: &pb.UpdateNewMessage{Message: m}}}
}

func editedMessage(m *pb.Message) *pb.Update {
	return &pb.Update{Update: &pb.Update_EditMessage{EditMessage: &pb.UpdateEditMessage{Message: m}}}
}
