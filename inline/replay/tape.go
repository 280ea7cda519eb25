// Package replay plays a recording back as if it were the server.
package replay

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"inline-bridge/inline/client"
	"inline-bridge/inline/cursor"
	"inline-bridge/inline/recording"
	pb "inline-bridge/proto"
)

// userBucket stands for the bot's own bucket among the chats' ids.
const userBucket = 0

// Tape is all that a recording tells of the server, and the order in which the bot heard it.
type Tape struct {
	Me       *pb.User
	Skipped  []error // frames that did not decode, which a live client drops too
	steps    []step
	buckets  map[int64]*bucket
	directs  map[int64]int64 // user → chat
	chats    map[int64]*pb.Chat
	users    map[int64]*pb.User
	rosters  map[int64]*pb.GetChatParticipantsResult
	members  map[int64]*pb.GetSpaceMembersResult
	history  map[int64][]*pb.Message
	playback playback
}

// step is one frame's worth of news.
type step struct {
	pushes []*pb.Update
	heads  map[int64]int64 // how far it shows that buckets have come
}

// bucket holds each update as it was first seen.
type bucket struct {
	bySeq map[int32]*pb.Update
	seqs  []int32
}

// Load reads a whole recording, because a push that came early can be put in order only with those that follow it.
func Load(r io.Reader) (*Tape, error) {
	t := &Tape{
		Me: &pb.User{}, buckets: map[int64]*bucket{}, directs: map[int64]int64{}, chats: map[int64]*pb.Chat{}, users: map[int64]*pb.User{},
		rosters: map[int64]*pb.GetChatParticipantsResult{}, members: map[int64]*pb.GetSpaceMembersResult{}, history: map[int64][]*pb.Message{},
		playback: playback{heads: map[int64]int64{}},
	}
	type callID struct {
		conn int
		id   uint64
	}
	calls, frames := map[callID]*pb.RpcCall{}, 0
	for frame, err := range recording.Read(r) {
		if errors.Is(err, recording.ErrUndecodable) {
			t.Skipped = append(t.Skipped, err)
			continue
		} else if err != nil {
			return nil, err
		}
		frames++
		if init := frame.Client.GetConnectionInit(); init != nil && t.Me.GetId() == 0 {
			t.Me.Id = client.TokenOwner(init.GetToken())
		}
		if call := frame.Client.GetRpcCall(); call != nil {
			calls[callID{frame.Conn, frame.Client.GetId()}] = call
		}
		t.addPushes(frame.Server.GetMessage().GetUpdate().GetUpdates())
		if result := frame.Server.GetRpcResult(); result != nil {
			id := callID{frame.Conn, result.GetReqMsgId()}
			t.addResult(calls[id], result)
			delete(calls, id)
		}
	}
	if frames == 0 {
		return nil, errors.New("it holds no frames; make one with run --record FILE")
	}
	for _, b := range t.buckets {
		slices.Sort(b.seqs)
	}
	return t, nil
}

func (t *Tape) addPushes(updates []*pb.Update) {
	if len(updates) == 0 {
		return
	}
	s := step{pushes: updates, heads: map[int64]int64{}}
	for _, u := range updates {
		t.notice(u)
		of := cursor.BucketOf(u, t.Me.GetId())
		chat := cmp.Or(of.Chat, t.directs[of.User])
		if chat != userBucket || u.GetMessageActionInvoked() != nil {
			t.keep(chat, u)
			s.heads[chat] = max(s.heads[chat], int64(u.GetSeq()), int64(u.GetChatHasNewUpdates().GetUpdateSeq()))
		}
		if of.Chat != 0 && of.User != 0 {
			t.addChat(directChat(of.Chat, of.User))
		}
	}
	t.steps = append(t.steps, s)
}

func (t *Tape) addResult(call *pb.RpcCall, result *pb.RpcResult) {
	t.addPushes(result.Effects())
	switch r := result.GetResult().(type) {
	case *pb.RpcResult_GetMe:
		if me := r.GetMe.GetUser(); me.GetId() == t.Me.GetId() || t.Me.GetId() == 0 {
			t.Me = cmp.Or(me, t.Me)
		}
	case *pb.RpcResult_GetUpdates:
		t.addPage(call.GetGetUpdates(), r.GetUpdates)
	case *pb.RpcResult_GetChat:
		t.addChat(r.GetChat.GetChat())
	case *pb.RpcResult_GetChats:
		t.addUsers(r.GetChats.GetUsers())
		for _, chat := range r.GetChats.GetChats() {
			t.addChat(chat)
		}
	case *pb.RpcResult_GetChatParticipants:
		t.addUsers(r.GetChatParticipants.GetUsers())
		id := call.GetGetChatParticipants().GetChatId()
		t.rosters[id] = cmp.Or(t.rosters[id], r.GetChatParticipants)
	case *pb.RpcResult_GetSpaceMembers:
		t.addUsers(r.GetSpaceMembers.GetUsers())
		id := call.GetGetSpaceMembers().GetSpaceId()
		t.members[id] = cmp.Or(t.members[id], r.GetSpaceMembers)
	case *pb.RpcResult_GetChatHistory:
		for _, m := range r.GetChatHistory.GetMessages() {
			t.history[m.GetChatId()] = append(t.history[m.GetChatId()], m)
		}
	}
}

func (t *Tape) addPage(asked *pb.GetUpdatesInput, page *pb.GetUpdatesResult) {
	t.addUsers(page.GetSidecars().GetUsers())
	updates := page.GetUpdates()
	if asked == nil || asked.GetBucket().GetSpace() != nil || asked.GetTotalLimit() == 1 || len(updates) == 0 {
		return // a limit of 1 asks only for the head
	}
	peer := asked.GetBucket().GetChat().GetPeerId()
	chat := peer.GetChat().GetChatId()
	if user := peer.GetUser().GetUserId(); user != 0 {
		for _, u := range updates {
			if id := cursor.BucketOf(u, t.Me.GetId()).Chat; id != 0 {
				t.addChat(directChat(id, user))
			}
		}
		if chat = t.directs[user]; chat == 0 {
			return
		}
	}
	var head int32
	for _, u := range updates {
		t.notice(u)
		t.keep(chat, u)
		head = max(head, u.GetSeq())
	}
	// The cursor hears of a page as it would of any backlog: by a hint, or by a seq that it cannot place.
	prompt := &pb.Update{Seq: proto.Int32(head)}
	if chat != userBucket {
		prompt = &pb.Update{Update: &pb.Update_ChatHasNewUpdates{ChatHasNewUpdates: &pb.UpdateChatHasNewUpdates{ChatId: chat, UpdateSeq: head}}}
	}
	t.steps = append(t.steps, step{pushes: []*pb.Update{prompt}, heads: map[int64]int64{chat: int64(head)}})
}

func (t *Tape) keep(chat int64, u *pb.Update) {
	if u.GetSeq() <= 0 {
		return
	}
	b := t.buckets[chat]
	if b == nil {
		b = &bucket{bySeq: map[int32]*pb.Update{}}
		t.buckets[chat] = b
	}
	if b.bySeq[u.GetSeq()] == nil {
		b.bySeq[u.GetSeq()], b.seqs = u, append(b.seqs, u.GetSeq())
	}
}

// notice collects the chats that updates describe in passing.
func (t *Tape) notice(u *pb.Update) {
	t.addChat(u.GetNewChat().GetChat())
	t.addChat(u.GetChatOpen().GetChat())
}

func (t *Tape) addChat(chat *pb.Chat) {
	if chat != nil && t.chats[chat.GetId()] == nil {
		t.chats[chat.GetId()] = chat
		if user := chat.GetPeerId().GetUser().GetUserId(); user != 0 {
			t.directs[user] = chat.GetId()
		}
	}
}

func (t *Tape) addUsers(users []*pb.User) {
	for _, u := range users {
		t.users[u.GetId()] = u
	}
}

func directChat(id, user int64) *pb.Chat {
	return &pb.Chat{Id: id, PeerId: &pb.Peer{Type: &pb.Peer_User{User: &pb.PeerUser{UserId: user}}}}
}
