package inlinetest

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	pb "inline-bridge/proto"
)

// Message is a message as it is now. Do not change what its fields point to.
type Message struct {
	ID, Chat, From int64
	Text           string
	ReplyTo        int64
	RandomID       int64
	Rev            int64 // how often it was edited
	Date           time.Time
	Silent         bool
	Entities       []*pb.MessageEntity
	Actions        *pb.MessageActions
	Reactions      []*pb.Reaction
	File           *File
	Thread         int64 // its reply thread, if it has one
}

// Typing is one SEND_COMPOSE_ACTION. NONE stops the indicator.
type Typing struct {
	User   int64
	Action pb.UpdateComposeAction_ComposeAction
	At     time.Time // without the server's clock offset
}

func (m *message) snapshot() Message {
	out := Message{
		ID: m.id, Chat: m.chat.id, From: m.from, Text: m.text, ReplyTo: m.replyTo, Rev: m.rev, Date: time.Unix(m.date, 0),
		Silent: m.silent, Entities: m.entities, Actions: m.actions, Reactions: m.reactions,
	}
	if m.randomID != nil {
		out.RandomID = *m.randomID
	}
	if m.file != nil {
		out.File = &m.file.File
	}
	if m.thread != nil {
		out.Thread = m.thread.id
	}
	return out
}

// Messages returns a chat's history, oldest first.
func (s *Server) Messages(chat int64) []Message { return s.MessagesFrom(chat, User{}) }

// MessagesFrom returns one sender's part of a chat's history, oldest first. The zero User is anyone.
func (s *Server) MessagesFrom(chat int64, from User) []Message {
	defer s.lock()()
	var out []Message
	for _, m := range s.mustChat(chat).messages {
		if m != nil && (from.ID == 0 || m.from == from.ID) {
			out = append(out, m.snapshot())
		}
	}
	return out
}

// Texts is the text of each of [Server.MessagesFrom].
func (s *Server) Texts(chat int64, from User) []string {
	var texts []string
	for _, m := range s.MessagesFrom(chat, from) {
		texts = append(texts, m.Text)
	}
	return texts
}

// Count is the number of [Server.MessagesFrom], in constant time.
func (s *Server) Count(chat int64, from User) int {
	defer s.lock()()
	if from.ID == 0 {
		return s.mustChat(chat).total
	}
	return s.mustChat(chat).counts[from.ID]
}

// Typing returns every compose action sent to a chat, oldest first.
func (s *Server) Typing(chat int64) []Typing {
	defer s.lock()()
	return slices.Clone(s.mustChat(chat).typing)
}

// Head is a chat's highest seq.
func (s *Server) Head(chat int64) int64 {
	defer s.lock()()
	return int64(s.mustChat(chat).bucket.head())
}

// UserHead is the highest seq in a user's own bucket.
func (s *Server) UserHead(u User) int64 {
	defer s.lock()()
	return int64(s.mustUser(u).bucket.head())
}

// Answer returns the toast with which a bot answered a button press, and whether it has answered.
func (s *Server) Answer(bot User, interaction int64) (toast string, answered bool) {
	defer s.lock()()
	toast, answered = s.mustUser(bot).toasts[interaction]
	return toast, answered
}

// Wait returns once done is true, asking again after each change on the server, or when ctx ends.
func (s *Server) Wait(ctx context.Context, done func() bool) error {
	for {
		unlock := s.lock()
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		unlock()
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-s.ctx.Done():
			return s.ctx.Err()
		}
	}
}

// WaitMessages waits until a chat holds at least n messages of that sender, and returns all that it has of theirs.
func (s *Server) WaitMessages(ctx context.Context, chat int64, from User, n int) ([]Message, error) {
	err := s.Wait(ctx, func() bool { return s.Count(chat, from) >= n })
	messages := s.MessagesFrom(chat, from)
	if err != nil {
		err = fmt.Errorf("chat %d has %d of %d messages from %s: %w", chat, len(messages), n, from.Name, err)
	}
	return messages, err
}

// WaitOnline waits until the user has a socket that has logged in.
func (s *Server) WaitOnline(ctx context.Context, u User) error {
	return s.Wait(ctx, func() bool { return s.Online(u) > 0 })
}

// Watch yields each message posted anywhere after this call, in order, until ctx ends or the server closes.
// A slow reader misses none and holds nobody up.
func (s *Server) Watch(ctx context.Context) iter.Seq[Message] {
	defer s.lock()()
	next := len(s.posted)
	return func(yield func(Message) bool) {
		var m Message
		fetch := func() bool {
			defer s.lock()()
			if next == len(s.posted) {
				return false
			}
			m = s.posted[next].snapshot()
			next++
			return true
		}
		for s.Wait(ctx, fetch) == nil {
			if !yield(m) {
				return
			}
		}
	}
}
