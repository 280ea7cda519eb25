package cursor

import (
	"cmp"
	"context"
	"fmt"

	"inline-bridge/inline/client"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const (
	maxThreadDepth = 16
	// lookupTries is how often a failing lookup holds up a chat that can do without it.
	lookupTries = 3
)

// givesUp reports that a chat should go on without the answer to a call that failed.
func givesUp(ctx context.Context, err error, tries, limit int) bool {
	return ctx.Err() == nil && !client.NoAccess(err) && (tries >= limit || client.Permanent(err))
}

// describe finds out what kind of chat this is, and from when on its messages are the bot's to answer.
func (f *Follower) describe(ctx context.Context, s *stream) error { return f.describeAt(ctx, s, 0) }

func (f *Follower) describeAt(ctx context.Context, s *stream, depth int) error {
	f.mu.Lock()
	chat, info, changes, tries := s.chat, s.info, s.changes, s.tries
	f.mu.Unlock()
	if chat.Described {
		return nil
	}
	if depth > maxThreadDepth {
		return fmt.Errorf("threads are nested more than %d deep", maxThreadDepth)
	}
	// GET_CHAT also makes the server hint at a thread from now on.
	if info == nil || info.GetParentChatId() != 0 {
		result, err := f.Server.Call(ctx, &pb.GetChatInput{PeerId: pb.ChatPeer(chat.ID)})
		if err == nil {
			info = result.GetGetChat().GetChat()
		} else if info == nil || !givesUp(ctx, err, tries, lookupTries) {
			return err
		}
	}
	parent, err := f.describeParent(ctx, info, depth)
	if err != nil {
		return err
	}
	floor := parent.Floor
	if !parent.Described && info.GetPeerId().GetUser() == nil {
		var told bool
		floor, told, err = f.joinTime(ctx, info)
		if err != nil && !givesUp(ctx, err, tries, lookupTries) {
			return err
		}
		if !told {
			floor = max(floor, chat.Unseen)
		}
	}
	return f.commit(func(*state.Tx) {
		f.learn(s, info)
		s.chat.Parent = cmp.Or(parent.Parent, info.GetParentChatId())
		s.chat.InDirect = parent.InDirect || parent.User != 0
		s.chat.Floor = max(s.chat.Floor, floor)
		s.chat.Described, s.chat.Lost, s.info = s.changes == changes, 0, nil
	})
}

// describeParent returns the record of a thread's parent. It is not Described if there is none that the bot can see.
func (f *Follower) describeParent(ctx context.Context, thread *pb.Chat, depth int) (state.Chat, error) {
	if thread.GetParentChatId() <= 0 {
		return state.Chat{}, nil
	}
	var parent *stream
	f.locked(func() { parent = f.discover(thread.GetParentChatId()) })
	err := f.describeAt(ctx, parent, depth+1)
	if client.NoAccess(err) {
		err = nil
	}
	return f.snapshot(parent), err
}

// joinTime is told exactly for a private chat. For a public one, joining the space is only a lower bound.
func (f *Follower) joinTime(ctx context.Context, chat *pb.Chat) (date int64, told bool, err error) {
	var bot int64
	f.locked(func() { bot = f.meta.Bot })
	if chat.GetIsPublic() && chat.GetSpaceId() != 0 {
		result, err := f.Server.Call(ctx, &pb.GetSpaceMembersInput{SpaceId: chat.GetSpaceId()})
		f.Sink.Meet(result.GetGetSpaceMembers().GetUsers())
		for _, member := range result.GetGetSpaceMembers().GetMembers() {
			if member.GetUserId() == bot {
				date = member.GetDate()
			}
		}
		return date, false, err
	}
	result, err := f.Server.Call(ctx, &pb.GetChatParticipantsInput{ChatId: chat.GetId()})
	f.Sink.Meet(result.GetGetChatParticipants().GetUsers())
	for _, participant := range result.GetGetChatParticipants().GetParticipants() {
		if participant.GetUserId() == bot {
			return participant.GetDate(), true, nil
		}
	}
	return 0, false, err
}

// The methods below need the lock.

// learn copies what a chat says of itself.
func (f *Follower) learn(s *stream, info *pb.Chat) {
	s.chat.User, s.chat.Space, s.chat.Title = info.GetPeerId().GetUser().GetUserId(), info.GetSpaceId(), info.GetTitle()
	if s.chat.User != 0 {
		f.directs[s.chat.User] = s.chat.ID
	}
	f.dirty[s.chat.ID] = s
}

// accessChanged notes a join or a removal at a date. Nothing older is answered, here or in the chat's threads, and the
// join time is looked up again before the next update is applied.
func (f *Follower) accessChanged(changed *stream, date int64) {
	for _, s := range f.streams {
		if s == changed || s.chat.Parent == changed.chat.ID {
			f.outdate(s, date)
		}
	}
}

func (f *Follower) outdate(s *stream, date int64) {
	s.chat.Floor, s.chat.Described, s.info = max(s.chat.Floor, date), false, nil
	s.changes++
	f.dirty[s.chat.ID] = s
}

// lose gives a chat up until a push, a hint or a list shows it again.
func (f *Follower) lose(tx *state.Tx, s *stream) {
	if s.chat.Lost == 0 {
		f.Log.Info("the bot has no access to a chat", "chat", s.chat.ID)
		s.chat.Lost = f.Store.ServerNow().Unix()
	}
	f.outdate(s, 0)
	s.chat.HeldFrom, s.chat.Hole = 0, state.Gap{}
	s.early, s.loose, s.head, s.check, s.doubt = nil, nil, 0, false, false
	f.save(tx, s)
}
