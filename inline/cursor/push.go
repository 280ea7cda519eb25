package cursor

import (
	pb "inline-bridge/proto"
)

// Push takes live updates, hints and the effects of our own calls. It only notes them, and never blocks on I/O.
func (f *Follower) Push(updates []*pb.Update) {
	if len(updates) == 0 || f.pass(updates) {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, u := range updates {
		f.route(u)
	}
}

// pass moves a resting chat's cursor over a next message that stores nothing. Most messages are such, and waking a lane
// for each would cost more than all the rest.
func (f *Follower) pass(updates []*pb.Update) (passed bool) {
	u := updates[len(updates)-1]
	message := u.GetNewMessage().GetMessage()
	if message == nil || message.GetReplies() != nil || len(updates) > 2 || len(updates) == 2 && updates[0].GetUpdateMessageId() == nil {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.streams[message.GetChatId()]
	passed = s != nil && s.chat.Described && s.chat.Hole.From == 0 && int64(u.GetSeq()) == s.chat.Seq+1 &&
		f.follows(s.chat.ID) && f.lanes.Resting(s.chat.ID) && len(s.early) == 0 && f.Sink.Pass(s.chat, u)
	if passed {
		f.moveOver(s, u)
		f.dirty[s.chat.ID] = s
	}
	return passed
}

// Bucket says whose counter an update's seq belongs to, as far as its kind tells.
type Bucket struct {
	Chat int64 // a chat's, by its id
	User int64 // a DM's, by the other person
}

// BucketOf infers the chat that an update is counted in. It is zero for the user and space buckets, for kinds that we do
// not know, and for the bot's own removal, which is counted in both the chat's bucket and the user's.
func BucketOf(u *pb.Update, bot int64) Bucket {
	of := func(chat int64, peer *pb.Peer) Bucket {
		if chat == 0 {
			chat = peer.GetChat().GetChatId()
		}
		return Bucket{Chat: max(chat, 0), User: max(peer.GetUser().GetUserId(), 0)}
	}
	if m := messageOf(u); m != nil {
		return of(m.GetChatId(), m.GetPeerId())
	}
	switch kind := u.GetUpdate().(type) {
	case *pb.Update_DeleteMessages:
		return of(0, kind.DeleteMessages.GetPeerId())
	case *pb.Update_UpdateReaction:
		return of(kind.UpdateReaction.GetReaction().GetChatId(), nil)
	case *pb.Update_DeleteReaction:
		return of(kind.DeleteReaction.GetChatId(), nil)
	case *pb.Update_PinnedMessages:
		return of(0, kind.PinnedMessages.GetPeerId())
	case *pb.Update_DeleteChat:
		return of(0, kind.DeleteChat.GetPeerId())
	case *pb.Update_MessageAttachment:
		return of(kind.MessageAttachment.GetChatId(), kind.MessageAttachment.GetPeerId())
	case *pb.Update_ChatHasNewUpdates:
		return of(kind.ChatHasNewUpdates.GetChatId(), kind.ChatHasNewUpdates.GetPeerId())
	case *pb.Update_NewChat:
		return of(kind.NewChat.GetChat().GetId(), kind.NewChat.GetChat().GetPeerId())
	case *pb.Update_ChatMoved:
		return of(kind.ChatMoved.GetChat().GetId(), nil)
	case *pb.Update_ChatInfo:
		return of(kind.ChatInfo.GetChatId(), nil)
	case *pb.Update_ChatVisibility:
		return of(kind.ChatVisibility.GetChatId(), nil)
	case *pb.Update_ChatSkipPts:
		return of(kind.ChatSkipPts.GetChatId(), nil)
	case *pb.Update_ParticipantDelete:
		if kind.ParticipantDelete.GetUserId() != bot {
			return of(kind.ParticipantDelete.GetChatId(), nil)
		}
	}
	return Bucket{}
}

func messageOf(u *pb.Update) *pb.Message {
	if m := u.GetNewMessage().GetMessage(); m != nil {
		return m
	}
	return u.GetEditMessage().GetMessage()
}

func (f *Follower) route(u *pb.Update) {
	if add := u.GetParticipantAdd(); add.GetChatId() > 0 && add.GetParticipant().GetUserId() == f.meta.Bot {
		s := f.discover(add.GetChatId())
		f.accessChanged(s, add.GetParticipant().GetDate())
		f.checkChat(s)
		return
	}
	bucket := BucketOf(u, f.meta.Bot)
	if bucket.Chat == 0 {
		bucket.Chat = f.directs[bucket.User]
	}
	if bucket.Chat == 0 {
		// Filing a seq under the wrong counter would skip messages, so ask. A chat's own gap shows at its next push or hint.
		if u.GetSeq() > 0 {
			f.lanes.WakeNow(userLane)
		}
		return
	}

	s := f.discover(bucket.Chat)
	if bucket.User != 0 && !s.chat.Described {
		s.info = &pb.Chat{Id: bucket.Chat, PeerId: &pb.Peer{Type: &pb.Peer_User{User: &pb.PeerUser{UserId: bucket.User}}}}
		f.directs[bucket.User] = bucket.Chat
	}
	// For a chat that the bot was not in, this is the only join time that Inline tells.
	if u.GetChatVisibility().GetIsPublic() && !s.chat.Described && (s.chat.Seq == 0 || s.chat.Lost != 0) {
		f.accessChanged(s, u.GetDate())
	}
	loose := u.GetNewMessage() != nil || u.GetUpdateReaction() != nil || u.GetDeleteReaction() != nil
	switch seq := int64(u.GetSeq()); {
	case u.GetChatHasNewUpdates() != nil:
		f.hint(s, int64(u.GetChatHasNewUpdates().GetUpdateSeq()))
	case seq > 0:
		f.pushWithSeq(s, seq, u)
	case loose && len(s.loose) < maxLoose:
		s.loose = append(s.loose, u)
		f.wakeNow(s)
	case loose:
		f.Log.Error("dropped an update that has no seq: too many wait in its chat", "chat", s.chat.ID, "limit", maxLoose)
	default:
		f.checkChat(s) // a rename uses up a seq without showing it
	}
}

func (f *Follower) hint(s *stream, head int64) {
	s.hinted = true
	s.head = max(s.head, head)
	s.doubt = s.doubt || head < s.chat.Seq
	// The threads of a chat that the bot has left stay hinted, so a lost chat is left to the look.
	if head != s.chat.Seq && s.chat.Lost == 0 {
		f.wake(s)
	}
}

func (f *Follower) pushWithSeq(s *stream, seq int64, u *pb.Update) {
	switch {
	case seq > s.chat.Seq:
		s.head = max(s.head, seq)
		if s.early == nil {
			s.early = map[int64]*pb.Update{}
		}
		if len(s.early) < maxEarly { // the rest are fetched
			s.early[seq] = u
		}
	case u.GetDate() > s.chat.Date:
		s.doubt = true // a used seq with a new date: the server may have been restored from a backup
	default:
		return
	}
	f.wakeNow(s)
}
