// Package cursor finds the bot's chats and turns pushes and pages into one ordered, gap-free stream for each.
package cursor

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	"golang.org/x/sync/semaphore"

	"inline-bridge/inline/client"
	"inline-bridge/internal/lanes"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const (
	chatsAtOnce   = 64 // chats that catch up side by side; a live push never waits for a place
	windowsAtOnce = 64 // backlog pages fetched ahead, over all chats
	maxEarly      = 256
	maxLoose      = 4096
	flushEvery    = 10 * time.Second // how far a cursor may lag on disk over updates that wake nobody
	triesPerLook  = 6

	// userLane is the lane of the user bucket. No chat has this id.
	userLane = 0
)

// Sink takes the streams in. Its methods run inside the transaction that moves the cursor, and must not block.
type Sink interface {
	// Apply gets each update once, in its chat's order. A replayed one shows its message as it is now.
	Apply(tx *state.Tx, chat state.Chat, update *pb.Update, replayed bool)
	// Pass takes a live new message in place of Apply if that needs no transaction, and says whether it did.
	Pass(chat state.Chat, update *pb.Update) bool
	// Press gets each button press once.
	Press(tx *state.Tx, chat state.Chat, update *pb.Update)
	// Skipped says that some of the chat's updates will never be applied, or that the server has taken some back.
	Skipped(chat int64)
	// Gap reports seqs that Inline no longer has, and whether messages are missing from its history too.
	Gap(tx *state.Tx, chat state.Chat, gap state.Gap, messagesMissing bool)
	// Meet passes on the users that lookups happen to name. It runs outside transactions as well.
	Meet(users []*pb.User)
}

// Options configures a Follower.
type Options struct {
	Store      *state.Store
	Server     client.Caller
	Sink       Sink
	CheckEvery time.Duration
	Only       int64 // if set, other chats are found but not fetched
	Log        *slog.Logger
}

// Follower keeps every cursor of one account.
type Follower struct {
	Options
	lanes     *lanes.Group[int64]
	windows   *semaphore.Weighted
	lookAsked chan struct{}

	// mu guards the rest. Stored fields change only in commit, so that memory and disk see one order of changes.
	mu       sync.Mutex
	meta     state.Meta
	streams  map[int64]*stream
	directs  map[int64]int64 // user → chat
	dirty    map[int64]*stream
	user     userStream
	looks    lookState
	progress Progress

	firstLink time.Time // when this process first connected
}

// stream is one chat's record and what is waiting to be applied to it.
type stream struct {
	chat state.Chat
	info *pb.Chat // what a list or an update said of the chat, until it is described

	early map[int64]*pb.Update // pushes by seq, until the cursor gets to them
	loose []*pb.Update         // messages and reactions pushed with no seq
	head  int64                // the highest seq heard of
	check bool                 // there may be news, with no seq to show for it
	doubt bool                 // the cursor may be beyond the server's head
	mark  uint64               // the LastMark to store once the check is done

	hinted  bool // the latest look got a hint for it
	changes int  // counts joins and removals, which outdate a description under way
	trouble
}

// trouble paces the retries of something that fails while the server answers other calls.
type trouble struct {
	tries int
	pause *backoff.ExponentialBackOff
}

func (t *trouble) failed() time.Duration {
	if t.pause == nil {
		t.pause = backoff.NewExponentialBackOff(backoff.WithInitialInterval(250*time.Millisecond), backoff.WithMultiplier(2), backoff.WithMaxElapsedTime(0))
	}
	t.tries++
	return t.pause.NextBackOff()
}

// Progress counts the work since New.
type Progress struct {
	Updates int   // applied, apart from our own messages
	Chats   int   // known and accessible
	Behind  int64 // updates heard of and not applied yet
	Failing int   // buckets whose latest fetch failed
	Err     error // why the latest look or fetch failed, while any is failing
}

// New loads the cursors. It holds back requests that already wait until their chat has been checked, since they may have
// been deleted or edited meanwhile.
func New(opts Options) (*Follower, error) {
	f := &Follower{
		Options:   opts,
		windows:   semaphore.NewWeighted(windowsAtOnce),
		lookAsked: make(chan struct{}, 1),
		streams:   map[int64]*stream{},
		directs:   map[int64]int64{},
		dirty:     map[int64]*stream{},
		user:      userStream{read: make(chan struct{})},
		looks:     lookState{due: true},
	}
	f.lanes = lanes.New(chatsAtOnce, f.work)
	return f, f.commit(func(tx *state.Tx) {
		f.meta = tx.Meta()
		for chat := range tx.Chats() {
			f.streams[chat.ID] = &stream{chat: chat}
			if chat.User != 0 {
				f.directs[chat.User] = chat.ID
			}
		}
		for _, id := range tx.InboxChats() {
			if s := f.streams[id]; s != nil {
				s.chat.HeldFrom = 1
				f.save(tx, s)
			}
		}
		for _, s := range f.streams {
			if s.chat.HeldFrom != 0 || s.chat.Hole.From != 0 {
				f.checkChat(s)
			}
		}
	})
}

// Run follows the chats until ctx ends, and then stores the cursors that lag.
func (f *Follower) Run(ctx context.Context) error {
	var workers sync.WaitGroup
	workers.Go(func() {
		if f.start(ctx) == nil {
			workers.Go(func() { f.lanes.Run(ctx) })
			f.keepLooking(ctx)
		}
	})
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-ticker.C:
			_ = f.commit(f.saveDirty) // the store's failure is final, and is returned below
		}
	}
	workers.Wait()
	return f.commit(f.saveDirty)
}

// Connected says that a new socket is up, and whose it is. Whatever was pushed in between has to be looked for.
func (f *Follower) Connected(bot int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.meta.Bot, f.firstLink = bot, cmp.Or(f.firstLink, time.Now())
	f.user.reconnected()
	f.looks.thorough = true
	f.askForLook()
}

// Refresh looks for missed messages now, as after a new connection. A chat that is named is fetched in any case.
func (f *Follower) Refresh(chat int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.looks.thorough = true
	f.askForLook()
	if chat > 0 {
		f.checkChat(f.discover(chat))
	}
}

// Reaches reports whether a chat is known and the bot has access to it.
func (f *Follower) Reaches(chat int64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.streams[chat] != nil && f.streams[chat].chat.Lost == 0
}

// Idle reports that the last look is complete and all that it found is applied, or has failed for now.
func (f *Follower) Idle() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return !f.looks.due && !f.looks.running && (f.meta.FirstStart == 0 || f.lanes.Idle()) // no lane runs before the first start
}

// Settle returns once the follower is idle.
func (f *Follower) Settle(ctx context.Context) error {
	for {
		if f.lanes.Settle(ctx); ctx.Err() != nil || f.Idle() {
			return context.Cause(ctx)
		}
		time.Sleep(time.Millisecond) // a look is under way
	}
}

// Progress reports the work so far.
func (f *Follower) Progress() Progress {
	f.mu.Lock()
	defer f.mu.Unlock()
	p := f.progress
	p.Failing = min(f.looks.tries, 1) + min(f.user.tries, 1)
	for _, s := range f.streams {
		if s.chat.Lost == 0 && f.follows(s.chat.ID) {
			p.Chats++
			p.Behind += max(s.head-s.chat.Seq, 0)
			p.Failing += min(s.tries, 1)
		}
	}
	if p.Failing == 0 {
		p.Err = nil
	}
	return p
}

// commit runs change with the lock held, inside a write transaction. One that writes nothing costs no sync.
func (f *Follower) commit(change func(*state.Tx)) error {
	return f.Store.Update(func(tx *state.Tx) {
		f.mu.Lock()
		defer f.mu.Unlock()
		change(tx)
	})
}

func (f *Follower) locked(use func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	use()
}

func (f *Follower) snapshot(s *stream) state.Chat {
	f.mu.Lock()
	defer f.mu.Unlock()
	return s.chat
}

// The methods below need the lock.

func (f *Follower) save(tx *state.Tx, s *stream) {
	tx.PutChat(s.chat)
	delete(f.dirty, s.chat.ID)
}

// saveDirty waits for the first start's commit: a chat stored before it would have no floor.
func (f *Follower) saveDirty(tx *state.Tx) {
	if f.meta.FirstStart == 0 {
		return
	}
	for _, s := range f.dirty {
		f.save(tx, s)
	}
}

// saveMeta leaves the owner as it is stored.
func (f *Follower) saveMeta(tx *state.Tx) {
	meta, stored := f.meta, tx.Meta()
	meta.Bot, meta.Server = stored.Bot, stored.Server
	tx.PutMeta(meta)
}

// discover returns a chat's stream, which is new if the chat is.
func (f *Follower) discover(id int64) *stream {
	s := f.streams[id]
	if s == nil {
		s = &stream{chat: state.Chat{ID: id, Floor: f.meta.FirstStart, Unseen: f.meta.LastLook - lookMargin}}
		f.streams[id], f.dirty[id] = s, s
	}
	return s
}

func (f *Follower) follows(chat int64) bool { return f.Only == 0 || f.Only == chat }

func (f *Follower) wake(s *stream) {
	if f.follows(s.chat.ID) {
		f.lanes.Wake(s.chat.ID)
	}
}

func (f *Follower) wakeNow(s *stream) {
	if f.follows(s.chat.ID) {
		f.lanes.WakeNow(s.chat.ID)
	}
}

func (f *Follower) checkChat(s *stream) {
	s.check = true
	f.wake(s)
}
