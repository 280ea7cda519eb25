package inlinetest

import (
	"fmt"
	"maps"
	"slices"

	pb "inline-bridge/proto"
)

// world is what the real server keeps in its database.
type world struct {
	lastUser  int64
	users     map[int64]*account
	usernames map[string]*account // in lower case
	tokens    map[string]*account // rotated ones too
	spaces    []*space            // by id - 1
	chats     []*chat             // by id - 1; nil once deleted
	dms       map[[2]int64]*chat
	randomIDs map[randomKey]*message
	posted    []*message // every message ever, in order
}

// randomKey has no chat in it: a random id is unique to its sender across all chats.
type randomKey struct{ sender, id int64 }

func newWorld() world {
	return world{
		lastUser:  1000, // so that a user id taken for a chat id names nothing in a small test
		users:     map[int64]*account{},
		usernames: map[string]*account{},
		tokens:    map[string]*account{},
		dms:       map[[2]int64]*chat{},
		randomIDs: map[randomKey]*message{},
	}
}

type account struct {
	User
	bucket   bucket
	commands []Command
	looks    Looks
	toasts   map[int64]string // answers to button presses, by interaction
}

func (a *account) encode() *pb.User {
	return &pb.User{Id: a.ID, FirstName: optional(a.Name), Username: optional(a.Username), Min: new(false), Bot: optional(a.Bot)}
}

// roster holds the date on which each user joined.
type roster map[int64]int64

func (r roster) has(user int64) bool {
	_, ok := r[user]
	return ok
}

func (r roster) ids() []int64 { return slices.Sorted(maps.Keys(r)) }

type space struct {
	id, date int64
	name     string
	members  roster
	roles    map[int64]*pb.SpaceMemberRole // of those who are not plain members
	bucket   bucket
}

func (sp *space) encode() *pb.Space { return &pb.Space{Id: sp.id, Name: sp.name, Date: sp.date} }

func (sp *space) member(user int64) *pb.Member {
	out := &pb.Member{SpaceId: sp.id, UserId: user, Date: sp.members[user], Role: pb.Member_MEMBER.Enum(), CanAccessPublicChats: true}
	if role := sp.roles[user]; role.GetAdmin() != nil {
		out.Role = pb.Member_ADMIN.Enum()
	} else if role != nil {
		out.CanAccessPublicChats = role.GetMember().GetCanAccessPublicChats()
	}
	return out
}

type chat struct {
	id, date, creator int64
	title             string
	pair              [2]int64 // the two users of a DM
	space             *space
	public            bool
	parent            *chat
	anchor            int64
	participants      roster
	dialogs           map[int64]dialog // of a subthread: who has it, and how

	bucket   bucket
	messages []*message    // by id - 1; nil where deleted, but never at the end
	counts   map[int64]int // messages by sender
	total    int
	typing   []Typing
	pins     []int64 // newest first
}

// dialog ties a user to a subthread. Having one makes the thread hinted; a listed one also puts it in GET_CHATS.
type dialog struct{ listed, following bool }

func (c *chat) isDM() bool { return c.pair[0] != 0 }

// admits returns the error with which Inline keeps user out of the chat, if any.
func (c *chat) admits(user int64) error {
	if c.participants.has(user) {
		return nil
	}
	for c.parent != nil {
		c = c.parent
	}
	switch {
	case c.space != nil && !c.space.members.has(user):
		return errSpace
	case c.public || c.participants.has(user) || slices.Contains(c.pair[:], user):
		return nil
	}
	return errPeer
}

// peer is how user sees the chat: a DM goes by the other user.
func (c *chat) peer(user int64) *pb.Peer {
	if c.isDM() {
		return userPeer(c.pair[0] + c.pair[1] - user)
	}
	return chatPeer(c.id)
}

func (c *chat) spaceID() *int64 {
	if c.space == nil {
		return nil
	}
	return new(c.space.id)
}

func (c *chat) encode(user int64) *pb.Chat {
	out := &pb.Chat{
		Id: c.id, Title: c.title, SpaceId: c.spaceID(), PeerId: c.peer(user), Date: new(c.date), IsPublic: new(c.public),
		LastMsgId: optional(int64(len(c.messages))), CreatedBy: optional(c.creator), ParentMessageId: optional(c.anchor),
	}
	if c.parent != nil {
		out.ParentChatId = new(c.parent.id)
	}
	return out
}

func (c *chat) encodeDialog(user int64) *pb.Dialog {
	out := &pb.Dialog{Peer: c.peer(user), SpaceId: c.spaceID(), ChatId: new(c.id)}
	if c.dialogs[user].following {
		out.FollowMode = pb.DialogFollowMode_FOLLOWING.Enum()
	}
	return out
}

// byID looks id up in a table that counts from 1.
func byID[T any](table []*T, id int64) *T {
	if id < 1 || id > int64(len(table)) {
		return nil
	}
	return table[id-1]
}

func pairOf(a, b int64) [2]int64 { return [2]int64{min(a, b), max(a, b)} }

// find returns the chat that a peer names for user, or nil.
func (w *world) find(user int64, peer *pb.InputPeer) *chat {
	if other := peer.GetUser(); other != nil {
		return w.dms[pairOf(user, other.UserId)]
	}
	return byID(w.chats, peer.GetChat().GetChatId())
}

// enter finds a chat and checks access. Which error a missing chat gives depends on the method.
func (w *world) enter(user *account, peer *pb.InputPeer, missing error) (*chat, error) {
	c := w.find(user.ID, peer)
	if c == nil {
		return nil, missing
	}
	return c, c.admits(user.ID)
}

func (w *world) mustChat(id int64) *chat      { return mustFind(byID(w.chats, id), "chat", id) }
func (w *world) mustSpace(id int64) *space    { return mustFind(byID(w.spaces, id), "space", id) }
func (w *world) mustUser(u User) *account     { return mustFind(w.users[u.ID], "user", u.ID) }
func (c *chat) mustMessage(id int64) *message { return mustFind(byID(c.messages, id), "message", id) }

func mustFind[T any](found *T, kind string, id int64) *T {
	if found == nil {
		must(fmt.Errorf("there is no %s %d", kind, id))
	}
	return found
}
