package inlinetest

import (
	"fmt"
	"strings"

	pb "inline-bridge/proto"
)

// User is a person or a bot. Any of them can connect with their Token.
type User struct {
	ID             int64
	Name, Username string
	Token          string
	Bot            bool
}

// Mention is the text that mentions the user.
func (u User) Mention() string { return "@" + u.Username }

// AddUser adds a person, whose username is their name in lower case without spaces.
func (s *Server) AddUser(name string) User {
	return s.Add(User{Name: name, Username: strings.ToLower(strings.ReplaceAll(name, " ", ""))})
}

// AddBot adds a bot, whose name is its username.
func (s *Server) AddBot(username string) User {
	return s.Add(User{Name: username, Username: username, Bot: true})
}

// Add adds a user as given, and fills in an ID or a Token that is left out.
func (s *Server) Add(u User) User {
	defer s.change()()
	if u.ID == 0 {
		u.ID = s.lastUser + 1
	}
	if s.users[u.ID] != nil {
		must(fmt.Errorf("there is a user %d already", u.ID))
	}
	if u.Token == "" {
		u.Token = s.newToken(u.ID)
	}
	a := &account{User: u, toasts: map[int64]string{}}
	s.lastUser = max(s.lastUser, u.ID)
	s.users[u.ID], s.usernames[strings.ToLower(u.Username)], s.tokens[u.Token] = a, a, a
	return u
}

func (s *Server) newToken(user int64) string {
	return fmt.Sprintf("%d:IN%016x%016X", user, s.rand.Uint64(), s.rand.Uint64())
}

// RotateToken returns the user's new token. Sockets that logged in with the old one go on working.
func (s *Server) RotateToken(u User) string {
	defer s.change()()
	a := s.mustUser(u)
	a.Token = s.newToken(a.ID)
	s.tokens[a.Token] = a
	return a.Token
}

// AddSpace makes a space and returns its id. Its first members are there from the start, with no update.
func (s *Server) AddSpace(name string, members ...User) int64 {
	defer s.change()()
	sp := &space{id: int64(len(s.spaces)) + 1, name: name, date: s.date(), members: s.rosterOf(members), roles: map[int64]*pb.SpaceMemberRole{}}
	s.spaces = append(s.spaces, sp)
	return sp.id
}

func (s *Server) rosterOf(users []User) roster {
	r := roster{}
	for _, u := range users {
		r[s.mustUser(u).ID] = s.date()
	}
	return r
}

// AddMember invites a user to a space, which opens its public chats to them.
func (s *Server) AddMember(space int64, u User) {
	defer s.change()()
	sp, a := s.mustSpace(space), s.mustUser(u)
	if sp.members.has(a.ID) {
		must(fmt.Errorf("user %d is in space %d already", a.ID, space))
	}
	s.addMember(sp, a)
}

func (s *Server) addMember(sp *space, a *account) {
	sp.members[a.ID] = s.date()
	s.tell(a, &pb.Update{Update: &pb.Update_JoinSpace{JoinSpace: &pb.UpdateJoinSpace{Space: sp.encode(), Member: sp.member(a.ID)}}})
	s.publishInSpace(sp, &pb.Update{
		Update: &pb.Update_SpaceMemberAdd{SpaceMemberAdd: &pb.UpdateSpaceMemberAdd{Member: sp.member(a.ID), User: a.encode()}},
	})
}

// RemoveMember takes a user out of a space and all its chats.
func (s *Server) RemoveMember(space int64, u User) {
	defer s.change()()
	s.removeMember(s.mustSpace(space), s.mustUser(u))
}

func (s *Server) removeMember(sp *space, a *account) {
	gone := &pb.Update{Update: &pb.Update_SpaceMemberDelete{SpaceMemberDelete: &pb.UpdateSpaceMemberDelete{SpaceId: sp.id, UserId: a.ID}}}
	s.publishInSpace(sp, gone)
	s.store(&a.bucket, fixed(gone))
	delete(sp.members, a.ID)
	delete(sp.roles, a.ID)
	for _, c := range s.chats {
		if c != nil && c.space == sp {
			delete(c.participants, a.ID)
			delete(c.dialogs, a.ID)
		}
	}
}

func (s *Server) publishInSpace(sp *space, u *pb.Update) {
	r := fixed(u)
	st := s.store(&sp.bucket, r)
	for _, c := range s.sessions {
		if c.user != nil && sp.members.has(c.user.ID) {
			c.push(st.on(r(c.user.ID, nil)))
		}
	}
}
