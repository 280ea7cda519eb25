package cursor

import (
	"cmp"
	"context"
	"maps"
	"time"

	"inline-bridge/inline/client"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

// work is one lane: the only goroutine that moves this bucket's cursor.
func (f *Follower) work(ctx context.Context, id int64) time.Duration {
	if id == userLane {
		return f.afterWork(ctx, id, &f.user.trouble, f.syncUser(ctx))
	}
	var s *stream
	f.locked(func() { s = f.discover(id) })
	err := f.syncChat(ctx, s)
	if client.NoAccess(err) {
		err = f.commit(func(tx *state.Tx) { f.lose(tx, s) })
	}
	retryIn := f.afterWork(ctx, id, &s.trouble, err)
	if err != nil && ctx.Err() == nil {
		_ = f.commit(func(tx *state.Tx) { // the store reports its own failure
			s.check = true
			if retryIn == 0 && s.chat.HeldFrom != 0 { // better out of order than never
				s.chat.HeldFrom = 0
				f.save(tx, s)
			}
		})
	}
	return retryIn
}

// afterWork says when to try again. After a few failures in a row that is left to the next look.
func (f *Follower) afterWork(ctx context.Context, id int64, t *trouble, err error) time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err == nil || ctx.Err() != nil {
		*t = trouble{}
		return 0
	}
	f.progress.Err = err
	if retryIn := t.failed(); t.tries < triesPerLook {
		f.Log.Debug("fetch failed", "chat", id, "error", err)
		return retryIn
	}
	f.Log.Warn("cannot fetch updates; will try again at the next check", "chat", id, "error", err)
	return 0
}

func (f *Follower) syncChat(ctx context.Context, s *stream) error {
	for ctx.Err() == nil {
		if err := f.describe(ctx, s); err != nil {
			return err
		}
		var chat state.Chat
		var head int64
		var check, doubt bool
		var mark uint64
		err := f.commit(func(tx *state.Tx) {
			f.applyPushes(tx, s)
			chat, head, check, doubt, mark = s.chat, s.head, s.check, s.doubt, s.mark
			s.check, s.doubt, s.mark = false, false, 0
		})
		switch {
		case err != nil:
		case doubt:
			f.locked(func() { s.check, s.mark = s.check || check, mark })
			_, err = f.repair(ctx, s, chat.Seq)
		case check || head > chat.Seq:
			err = f.catchUp(ctx, s, chat, head, mark)
		case chat.Described:
			return nil
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// applyPushes is the one rule for pushes: only cursor + 1 is applied.
func (f *Follower) applyPushes(tx *state.Tx, s *stream) {
	if s.chat.Hole.From != 0 {
		s.check = true
		return
	}
	f.applying(tx, s, func() {
		for u := s.early[s.chat.Seq+1]; u != nil && s.chat.Described; u = s.early[s.chat.Seq+1] {
			f.applyUpdate(tx, s, u, false)
		}
		if s.chat.Described && s.head <= s.chat.Seq { // they were sent after the backlog
			for _, u := range s.loose {
				f.applyUpdate(tx, s, u, false)
			}
			s.loose = nil
		}
	})
	maps.DeleteFunc(s.early, func(seq int64, _ *pb.Update) bool { return seq <= s.chat.Seq })
	if len(s.early) == 0 {
		s.early = nil
	}
}

// applying stores the cursor with whatever the step wrote. If it wrote nothing, the cursor may lag until the next flush.
func (f *Follower) applying(tx *state.Tx, s *stream, step func()) {
	before, writes := s.chat, tx.Writes()
	step()
	switch {
	case tx.Writes() != writes || s.chat.HeldFrom != before.HeldFrom:
		f.save(tx, s)
	case s.chat != before:
		f.dirty[s.chat.ID] = s
	}
}

func (f *Follower) applyUpdate(tx *state.Tx, s *stream, u *pb.Update, replayed bool) {
	if info := u.GetChatInfo(); info != nil && info.Title != nil {
		s.chat.Title = info.GetTitle()
	}
	if moved := u.GetChatMoved(); moved != nil {
		s.chat.Space = moved.GetChat().GetSpaceId()
	}
	if u.GetDeleteChat() != nil || u.GetParticipantDelete() != nil && u.GetParticipantDelete().GetUserId() == f.meta.Bot {
		f.accessChanged(s, u.GetDate())
	}
	// The anchor is the only trace of a reply thread that has not mentioned the bot.
	if id := messageOf(u).GetReplies().GetChatId(); id > 0 && (f.streams[id] == nil || replayed && !f.streams[id].hinted) {
		thread := f.discover(id)
		f.save(tx, thread)
		f.checkChat(thread)
	}
	f.Sink.Apply(tx, s.chat, u, replayed)
	f.moveOver(s, u)
}

func (f *Follower) moveOver(s *stream, u *pb.Update) {
	if m := u.GetNewMessage().GetMessage(); m != nil {
		s.chat.LastMessage, s.chat.LastMark = m.GetId(), markOf(m)
	}
	if u.GetSeq() > 0 {
		s.chat.Seq, s.chat.Date = int64(u.GetSeq()), max(s.chat.Date, u.GetDate())
	}
	if !messageOf(u).GetOut() {
		f.progress.Updates++
	}
}

// catchUp fetches everything after the cursor. A mark is the fingerprint of a last message that a list of chats showed.
func (f *Follower) catchUp(ctx context.Context, s *stream, from state.Chat, head int64, mark uint64) error {
	f.Log.Debug("catching up", "chat", from.ID, "from", from.Seq, "head", head)
	w := walker{Follower: f, bucket: chatBucket(from.ID), seq: from.Seq, head: head, apply: func(pages []page, atHead bool) error {
		return f.applyPages(ctx, s, pages, atHead)
	}}
	if err := w.walk(ctx); err != nil {
		return err
	}
	unseenMessage := mark != 0 && w.seq == from.Seq
	if unseenMessage {
		if restarted, err := f.repair(ctx, s, w.seq); restarted || err != nil {
			f.locked(func() { s.mark = mark })
			return err
		}
	}
	// No page shows what a list or a hint did. It is pruned or never had a seq, and then only history has it.
	if unseenMessage || w.seq < head {
		err := f.commit(func(*state.Tx) {
			s.chat.Hole = state.Gap{Chat: from.ID, From: w.seq + 1, To: w.seq, After: s.chat.Date}
		})
		if err = cmp.Or(err, f.applyPages(ctx, s, nil, true)); err != nil {
			return err
		}
	}
	f.locked(func() {
		// The walk began after these seqs were heard of, so the server does not have those that it did not reach.
		maps.DeleteFunc(s.early, func(seq int64, _ *pb.Update) bool { return seq <= head })
		if s.head <= head {
			s.head = 0
		}
		if mark != 0 && s.chat.LastMark == from.LastMark {
			s.chat.LastMark, f.dirty[from.ID] = mark, s
		}
	})
	return nil
}

// applyPages applies pages in as few commits as it can, pausing where the server has to be asked something first.
func (f *Follower) applyPages(ctx context.Context, s *stream, pages []page, atHead bool) error {
	for {
		// A removal and a new join while we were away may show only in the user bucket.
		if err := f.awaitUserBucket(ctx); err != nil {
			return err
		}
		if err := f.describe(ctx, s); err != nil {
			return err
		}
		var done, needsHistory bool
		var next *pb.Update
		err := f.commit(func(tx *state.Tx) {
			f.applying(tx, s, func() {
				f.holding(tx, s, func() { next = f.advance(tx, s, pages) })
				holed := s.chat.Hole.From != 0
				done = next == nil && (!atHead || !holed)
				needsHistory = !done && holed && s.chat.Described
				if done && atHead {
					s.chat.HeldFrom = 0
				}
			})
		})
		if err == nil && needsHistory {
			err = f.recover(ctx, s, next)
		}
		if err != nil || done {
			return err
		}
	}
}

// holding keeps the records that the step adds from the agent until the catch-up ends.
func (f *Follower) holding(tx *state.Tx, s *stream, step func()) {
	last := tx.LastID()
	step()
	if s.chat.HeldFrom == 0 && tx.LastID() != last {
		s.chat.HeldFrom = last + 1
	}
}

// advance moves the cursor through the pages. It returns the update that it had to stop at, or nil.
func (f *Follower) advance(tx *state.Tx, s *stream, pages []page) *pb.Update {
	for _, p := range pages {
		for _, u := range p.GetUpdates() {
			seq := int64(u.GetSeq())
			if seq <= s.chat.Seq {
				continue
			}
			skipTo(&s.chat, seq-1, p)
			if !s.chat.Described || s.chat.Hole.From != 0 && u.GetNewMessage().GetMessage() != nil {
				return u
			}
			f.applyUpdate(tx, s, u, true)
		}
		skipTo(&s.chat, p.GetSeq(), p)
	}
	return nil
}
