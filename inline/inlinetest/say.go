package inlinetest

import (
	"fmt"
	"time"

	pb "inline-bridge/proto"
)

// SayOption changes how a message is sent.
type SayOption func(*saying)

type saying struct {
	input   *pb.SendMessageInput
	file    *File
	oldHTTP bool
}

// ReplyTo quotes a message.
func ReplyTo(messageID int64) SayOption { return func(o *saying) { o.input.ReplyToMsgId = &messageID } }

// Silent sends without notifications.
func Silent() SayOption {
	return func(o *saying) { o.input.SendMode = pb.MessageSendMode_MODE_SILENT.Enum() }
}

// Markdown turns **bold** and `code` into entities, as Inline's apps do.
func Markdown() SayOption { return func(o *saying) { o.input.ParseMarkdown = new(true) } }

// Dated sets the message's date, as any sender can. The date of its update stays the server's.
func Dated(at time.Time) SayOption {
	return func(o *saying) { o.input.TemporarySendDate = new(at.Unix()) }
}

// Attach sends a file, with the text as its caption.
func Attach(f File) SayOption { return func(o *saying) { o.file = &f } }

// OldHTTP posts through the old /v1/sendMessage route: the push has no seq, and only history keeps the message.
func OldHTTP() SayOption { return func(o *saying) { o.oldHTTP = true } }

// Say posts a message as a person or a bot, and returns its id. An @username in the text becomes a mention.
func (s *Server) Say(chat int64, from User, text string, opts ...SayOption) int64 {
	id, err := s.TrySay(chat, from, text, opts...)
	must(err)
	return id
}

// TrySay is [Server.Say] for text or a chat that Inline may refuse.
func (s *Server) TrySay(chat int64, from User, text string, opts ...SayOption) (int64, error) {
	o := saying{input: &pb.SendMessageInput{PeerId: inputChat(chat), Message: &text}}
	for _, opt := range opts {
		opt(&o)
	}
	defer s.change()()
	m, err := s.compose(s.mustUser(from), o.input)
	if err != nil {
		return 0, fmt.Errorf("user %d cannot say that in chat %d: %w", from.ID, chat, err)
	}
	if o.file != nil {
		m.file = s.keep(*o.file)
	}
	if o.oldHTTP {
		s.insert(m)
		s.broadcast(m.chat, stamp{}, s.current(m.chat, m.id, newMessage))
	} else {
		s.post(m, m.chat.peer(from.ID), nil)
	}
	return m.id, nil
}

// Edit changes a message's text as its author.
func (s *Server) Edit(chat, messageID int64, text string) {
	defer s.change()()
	_, err := s.editMessage(s.author(chat, messageID), &pb.EditMessageInput{PeerId: inputChat(chat), MessageId: messageID, Text: text})
	must(err)
}

// Delete deletes a message as its author. Inline refuses that for the anchor of a reply thread.
func (s *Server) Delete(chat, messageID int64) {
	defer s.change()()
	_, err := s.deleteMessages(s.author(chat, messageID), &pb.DeleteMessagesInput{PeerId: inputChat(chat), MessageIds: []int64{messageID}})
	must(err)
}

func (s *Server) author(chat, messageID int64) *account {
	return s.users[s.mustChat(chat).mustMessage(messageID).from]
}

// Type shows that a user is typing.
func (s *Server) Type(chat int64, by User) {
	defer s.change()()
	_, err := s.sendComposeAction(s.mustUser(by), &pb.SendComposeActionInput{PeerId: inputChat(chat), Action: pb.UpdateComposeAction_TYPING.Enum()})
	must(err)
}

// React adds a reaction.
func (s *Server) React(chat, messageID int64, by User, emoji string) {
	defer s.change()()
	_, err := s.addReaction(s.mustUser(by), &pb.AddReactionInput{PeerId: inputChat(chat), MessageId: messageID, Emoji: emoji})
	must(err)
}

// Unreact takes a reaction back.
func (s *Server) Unreact(chat, messageID int64, by User, emoji string) {
	defer s.change()()
	_, err := s.deleteReaction(s.mustUser(by), &pb.DeleteReactionInput{PeerId: inputChat(chat), MessageId: messageID, Emoji: emoji})
	must(err)
}
