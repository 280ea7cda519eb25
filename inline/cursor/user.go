package cursor

import (
	"context"

	"inline-bridge/inline/client"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

// userStream is the bot's own bucket: button presses, threads opened for it, and its joins and removals. Its cursor is Meta.UserSeq.
// An update does not say that it belongs here, so pushes only prompt a fetch.
type userStream struct {
	read     chan struct{} // closed once a fetch has been tried on this connection
	links    int           // counts connections
	verified bool          // the cursor was compared with the head on this connection
	trouble
}

func (u *userStream) reconnected() {
	if closed(u.read) {
		u.read = make(chan struct{})
	}
	u.links++
	u.verified = false
}

func (f *Follower) awaitUserBucket(ctx context.Context) error {
	var read chan struct{}
	f.locked(func() { read = f.user.read })
	select {
	case <-read:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (f *Follower) syncUser(ctx context.Context) error {
	f.mu.Lock()
	seq, links, verified := f.meta.UserSeq, f.user.links, f.user.verified
	f.mu.Unlock()

	moved := false
	w := walker{Follower: f, bucket: userBucket, seq: seq, apply: func(pages []page, _ bool) error {
		described, err := f.describePressed(ctx, pages)
		if err != nil {
			return err
		}
		return f.commit(func(tx *state.Tx) {
			for _, p := range pages {
				for _, u := range p.GetUpdates() {
					f.applyUserUpdate(tx, u, described)
				}
				f.meta.UserSeq = p.GetSeq()
			}
			if moved = f.meta.UserSeq != seq; moved {
				f.saveDirty(tx)
				f.saveMeta(tx)
			}
		})
	}}
	err := w.walk(ctx)
	f.locked(func() {
		if f.user.links != links {
			return
		}
		f.user.verified = verified || moved
		if !closed(f.user.read) {
			close(f.user.read)
		}
	})
	if err != nil || verified || moved || seq == 0 {
		return err
	}

	head, err := f.probeHead(ctx, userBucket)
	if err != nil {
		return err
	}
	return f.commit(func(tx *state.Tx) {
		f.user.verified = f.user.links == links
		if head < seq {
			f.Log.Warn("the user bucket's cursor was beyond the server's head", "cursor", seq, "head", head)
			f.meta.UserSeq = head
			f.saveMeta(tx)
		}
	})
}

// describePressed looks up the chats in which buttons were pressed, since a DM has other rules than a group. It returns
// those that the bot can reach: a removal earlier in the same pages outdates a description, and must not lose a later press.
func (f *Follower) describePressed(ctx context.Context, pages []page) (map[int64]bool, error) {
	described := map[int64]bool{}
	for _, p := range pages {
		for _, u := range p.GetUpdates() {
			if id := u.GetMessageActionInvoked().GetChatId(); id > 0 {
				var s *stream
				f.locked(func() { s = f.discover(id) })
				err := f.describe(ctx, s)
				if err != nil && !client.NoAccess(err) {
					return nil, err
				}
				described[id] = err == nil
			}
		}
	}
	return described, nil
}

func (f *Follower) applyUserUpdate(tx *state.Tx, u *pb.Update, described map[int64]bool) {
	f.progress.Updates++
	switch kind := u.GetUpdate().(type) {
	case *pb.Update_MessageActionInvoked:
		if s := f.streams[kind.MessageActionInvoked.GetChatId()]; s != nil && described[s.chat.ID] {
			f.Sink.Press(tx, s.chat, u)
		}
	case *pb.Update_ChatOpen:
		if id := kind.ChatOpen.GetChat().GetId(); id > 0 {
			f.checkChat(f.discover(id))
		}
	case *pb.Update_ParticipantAdd:
		if add := kind.ParticipantAdd; add.GetChatId() > 0 && add.GetParticipant().GetUserId() == f.meta.Bot {
			f.route(u)
		}
	case *pb.Update_ParticipantDelete:
		if s := f.streams[kind.ParticipantDelete.GetChatId()]; s != nil && kind.ParticipantDelete.GetUserId() == f.meta.Bot {
			f.accessChanged(s, u.GetDate())
			f.checkChat(s)
		}
	case *pb.Update_SpaceMemberDelete:
		for _, s := range f.streams {
			if left := kind.SpaceMemberDelete; s.chat.Space != 0 && s.chat.Space == left.GetSpaceId() && left.GetUserId() == f.meta.Bot {
				f.outdate(s, u.GetDate())
			}
		}
	case *pb.Update_JoinSpace:
		f.askForLook()
	}
}
