package cursor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const (
	lookMargin  = 5 // seconds, for rounded dates and for calls that overtake each other
	sweptChats  = 25
	forgetAfter = 30 * 24 * 60 * 60 // seconds without access
	// everHinted is the date at which GET_UPDATES_STATE hints at the head of every chat that it can find. Comparing
	// heads with cursors needs no date cursor, and none can be stored too early or too late.
	everHinted = 1
)

type lookState struct {
	due, running bool
	thorough     bool  // pushes may have been missed, so check each chat that neither hints nor the list cover
	swept        int64 // the last chat that the rolling sweep checked
	trouble
}

// survey is what the server says of all chats at once. Its hints have gone through Push.
type survey struct {
	began  int64
	asked  int64 // when the calls were made: if an outage parts them, the list is that much older than began
	offset time.Duration
	chats  map[int64]*pb.Chat
	marks  map[int64]uint64 // of each chat's last message
}

// askForLook needs the lock.
func (f *Follower) askForLook() {
	if f.looks.due = true; f.user.links == 0 {
		return // the first connection asks
	}
	select {
	case f.lookAsked <- struct{}{}:
	default:
	}
}

func (f *Follower) keepLooking(ctx context.Context) {
	timer := time.NewTimer(f.CheckEvery)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-f.lookAsked:
		case <-timer.C:
		}
		timer.Reset(f.attempt(ctx, f.look))
	}
}

// attempt runs one look, and says when the next is due.
func (f *Follower) attempt(ctx context.Context, look func(ctx context.Context, thorough bool) error) time.Duration {
	f.mu.Lock()
	thorough := f.looks.thorough
	f.looks.due, f.looks.running, f.looks.thorough = false, true, false
	f.mu.Unlock()

	err := look(ctx, thorough)

	f.mu.Lock()
	defer f.mu.Unlock()
	f.looks.running = false
	if err == nil || ctx.Err() != nil {
		f.looks.trouble = trouble{}
		return f.CheckEvery
	}
	f.Log.Warn("cannot look for new chats and missed messages; will try again", "error", err)
	f.progress.Err = err
	retryIn := f.looks.failed()
	f.looks.thorough = f.looks.thorough || thorough
	f.looks.due = f.looks.due || f.looks.tries < triesPerLook
	return min(retryIn, f.CheckEvery)
}

func (f *Follower) survey(ctx context.Context) (survey, error) {
	var found survey
	var clockErr, hintsErr error
	var calls sync.WaitGroup
	start := time.Now()
	calls.Go(func() {
		var result *pb.RpcResult
		result, clockErr = f.Server.Call(ctx, &pb.GetUpdatesStateInput{})
		found.began = result.GetGetUpdatesState().GetDate()
		waited := max(time.Since(start), time.Since(start.Round(0))) // the first misses a suspend, and the second a clock set back
		found.asked = found.began - int64(waited/time.Second)
		found.offset = time.Until(time.Unix(found.began, 0))
		if clockErr == nil && found.began <= 0 {
			clockErr = errors.New("the server did not tell its time")
		}
	})
	calls.Go(func() {
		_, hintsErr = f.Server.Call(ctx, &pb.GetUpdatesStateInput{Date: everHinted})
	})
	result, listErr := f.Server.Call(ctx, &pb.GetChatsInput{})
	calls.Wait()

	list := result.GetGetChats()
	f.Sink.Meet(list.GetUsers())
	found.chats, found.marks = map[int64]*pb.Chat{}, map[int64]uint64{}
	for _, chat := range list.GetChats() {
		if chat.GetId() > 0 {
			found.chats[chat.GetId()] = chat
		}
	}
	for _, m := range list.GetMessages() {
		if found.chats[m.GetChatId()].GetLastMsgId() == m.GetId() {
			found.marks[m.GetChatId()] = markOf(m)
		}
	}
	return found, cmp.Or(clockErr, hintsErr, listErr)
}

// look finds chats that are new or have news. Its cost in calls does not grow with the number of quiet chats.
func (f *Follower) look(ctx context.Context, thorough bool) error {
	f.lanes.WakeNow(userLane)
	f.locked(func() {
		for _, s := range f.streams {
			s.hinted = false
		}
	})
	found, err := f.survey(ctx)
	if err != nil {
		f.locked(func() { // the chats that are known need no list
			f.sweep(slices.DeleteFunc(slices.Collect(maps.Keys(f.streams)), func(id int64) bool { return f.streams[id].hinted }))
		})
		return err
	}
	return f.commit(func(tx *state.Tx) {
		for _, info := range found.chats {
			f.listed(f.discover(info.GetId()), info, found.marks[info.GetId()])
		}
		var uncovered []int64
		for id, s := range f.streams {
			switch listed := found.chats[id] != nil; {
			case s.chat.Lost != 0 && !listed && !s.hinted:
				f.stillLost(tx, s, found.asked)
			case s.tries > 0, thorough && (s.chat.Lost != 0 || !listed && !s.hinted):
				f.checkChat(s)
			case !s.hinted || s.chat.Lost != 0:
				uncovered = append(uncovered, id)
			}
		}
		if !thorough {
			f.sweep(uncovered)
		}
		f.finishLook(tx, found)
	})
}

// The methods below need the lock.

func (f *Follower) listed(s *stream, info *pb.Chat, mark uint64) {
	switch {
	case !s.chat.Described:
		s.info = info
	case s.chat.Title != info.GetTitle() || s.chat.Space != info.GetSpaceId():
		f.learn(s, info)
	}
	changed := mark != s.chat.LastMark
	if mark == 0 { // the list left the message out
		changed = info.GetLastMsgId() > s.chat.LastMessage
	}
	if !s.hinted && changed && s.chat.Lost == 0 {
		s.mark = mark
		f.checkChat(s)
	}
}

func (f *Follower) stillLost(tx *state.Tx, s *stream, now int64) {
	s.chat.Unseen = now - lookMargin // stored with the chat's next change; an older value is only less strict
	if now-s.chat.Lost > forgetAfter && f.lanes.Resting(s.chat.ID) {
		tx.ForgetChat(s.chat)
		delete(f.streams, s.chat.ID)
		delete(f.dirty, s.chat.ID)
		if f.directs[s.chat.User] == s.chat.ID {
			delete(f.directs, s.chat.User)
		}
	}
}

// sweep checks the next few chats that hints do not speak for: a list shows their new messages, but not edits or deletions.
func (f *Follower) sweep(chats []int64) {
	slices.Sort(chats)
	next, _ := slices.BinarySearch(chats, f.looks.swept+1)
	for i := range min(sweptChats, len(chats)) {
		f.looks.swept = chats[(next+i)%len(chats)]
		f.checkChat(f.streams[f.looks.swept])
	}
}

// finishLook stores the chats that were found together with the look's date, on which later chats' floors rest.
func (f *Follower) finishLook(tx *state.Tx, found survey) {
	f.meta.LastLook, f.meta.ClockOffset = found.asked, found.offset
	f.meta.Imported = min(f.meta.Imported, found.began) // it was set by our own clock
	f.Store.SetClockOffset(found.offset)
	f.saveDirty(tx)
	f.saveMeta(tx)
}
