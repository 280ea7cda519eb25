package cursor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"inline-bridge/internal/wait"
	"inline-bridge/state"
)

// start returns once the state file has a starting point, which the first start has to ask the server for.
func (f *Follower) start(ctx context.Context) error {
	for retryIn := time.Duration(0); !f.Started(); retryIn = f.attempt(ctx, f.firstLook) {
		if err := wait.For(ctx, retryIn); err != nil {
			return err
		}
	}
	return nil
}

// Started reports that the starting point is fixed: every message sent from now on will be seen.
func (f *Follower) Started() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.meta.FirstStart != 0
}

// firstLook puts every cursor at its head in one commit, so that nothing from before is answered or even read.
func (f *Follower) firstLook(ctx context.Context, _ bool) error {
	found, err := f.survey(ctx)
	if err != nil {
		return err
	}
	var userHead int64
	var probes errgroup.Group
	probes.SetLimit(chatsAtOnce)
	probes.Go(func() (err error) {
		userHead, err = f.probeHead(ctx, userBucket)
		return err
	})
	for id := range found.chats {
		var s *stream
		var hinted bool
		if f.locked(func() { s = f.discover(id); hinted = s.hinted }); !hinted {
			probes.Go(func() error {
				// A chat that fails here starts at zero, where the date floor still holds.
				if head, err := f.probeHead(ctx, chatBucket(id)); err == nil {
					f.locked(func() { s.head = max(s.head, head) })
				}
				return ctx.Err()
			})
		}
	}
	if err := probes.Wait(); err != nil {
		return err
	}

	err = f.commit(func(tx *state.Tx) {
		f.meta.FirstStart, f.meta.UserSeq = found.began, userHead
		connected := f.firstLink.Add(found.offset).Unix() - lookMargin
		for _, s := range f.streams {
			// What was pushed to this socket was sent after the start, whatever the heads say by now.
			s.chat.Seq = s.head
			for seq := range s.early {
				s.chat.Seq = min(s.chat.Seq, seq-1)
			}
			for _, u := range slices.AppendSeq(slices.Clone(s.loose), maps.Values(s.early)) {
				f.meta.FirstStart = min(f.meta.FirstStart, max(cmp.Or(u.GetDate(), messageOf(u).GetDate(), found.began), connected))
			}
		}
		for id, s := range f.streams {
			s.chat.Floor, s.chat.Date = max(s.chat.Floor, f.meta.FirstStart), f.meta.FirstStart
			if info := found.chats[id]; info != nil {
				f.learn(s, info)
				s.chat.Described = info.GetParentChatId() == 0
				if s.chat.Seq == s.head {
					s.chat.LastMessage, s.chat.LastMark = info.GetLastMsgId(), found.marks[id]
				}
			}
		}
		f.finishLook(tx, found)
		f.askForLook()
	})
	if err == nil {
		f.Log.Info("first start: messages from now on are answered", "chats", len(found.chats))
	}
	return err
}
