// Package send drains the outbox into Inline, one message at a time in each chat, and shows typing.
package send

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"

	"inline-bridge/inline/client"
	"inline-bridge/internal/lanes"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const (
	chatsAtOnce = 512
	// Outages are waited out in the client, and use up neither tries nor patience. An unanswered send may well have been
	// posted, so it uses up only a try.
	patience    = 30 * time.Second
	maxTries    = 10
	noticeTries = 3
	firstPause  = 200 * time.Millisecond
	longPause   = 3 * time.Second
)

// Options configures a Sender.
type Options struct {
	Store        *state.Store
	Server       client.Caller
	ChunkLimit   int
	AtParagraphs bool  // each paragraph is a message of its own
	PlainText    bool  // Markdown is posted as it is written
	MediaMax     int64 // bytes; 0 leaves only Inline's own limit
	Log          *slog.Logger
}

// Sender posts what is in the outbox.
type Sender struct {
	opts           Options
	lanes          *lanes.Group[state.Address]
	posted, parked atomic.Uint64
	draining       sync.Map // state.Address → context.CancelFunc
	drafts         sync.Map // state.Address → *stream
	menu           chan []state.MenuEntry
}

// New returns a sender that knows of all that waits in the outbox.
func New(opts Options) (*Sender, error) {
	s := &Sender{opts: opts, menu: make(chan []state.MenuEntry, 1)}
	s.lanes = lanes.New(chatsAtOnce, s.drain)
	return s, opts.Store.View(func(tx *state.Tx) {
		for _, to := range tx.OutboxAddresses() {
			s.Wake(to)
		}
	})
}

// Run posts until ctx ends. A send that is cut off stays in the outbox, and its random_id makes the next try safe.
func (s *Sender) Run(ctx context.Context) { s.lanes.Run(ctx) }

// Wake says that a conversation has something new to post.
func (s *Sender) Wake(to state.Address) { s.lanes.Wake(to) }

// Restart abandons the send that is under way in a conversation, and reads its queue again.
func (s *Sender) Restart(to state.Address) {
	if cancel, ok := s.draining.Load(to); ok {
		cancel.(context.CancelFunc)()
		s.Wake(to)
	}
}

// Idle reports that the outbox is empty.
func (s *Sender) Idle() bool { return s.lanes.Idle() }

// Stats counts the messages posted and the replies parked since New.
func (s *Sender) Stats() (posted, parked uint64) { return s.posted.Load(), s.parked.Load() }

// drain stops at a store error, which is final and which the store reports itself.
func (s *Sender) drain(ctx context.Context, to state.Address) time.Duration {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.draining.Store(to, cancel)
	defer s.draining.Delete(to)
	for ctx.Err() == nil {
		var out state.Outbound
		var found, hasChat bool
		err := s.opts.Store.View(func(tx *state.Tx) {
			for out = range tx.Unsent(to) {
				found = true
				break
			}
			_, hasChat = tx.DirectChat(to.User)
		})
		if err != nil || !found {
			return 0
		}
		refusal := s.post(ctx, &out, to.User != 0 && !hasChat)
		switch {
		case refusal == nil:
			s.posted.Add(1)
			err = s.opts.Store.Update(func(tx *state.Tx) { tx.RemoveOutbound(&out) })
		case ctx.Err() != nil:
			return 0
		default:
			err = s.opts.Store.Update(func(tx *state.Tx) { s.park(tx, &out, refusal) })
		}
		if err != nil {
			return 0
		}
	}
	return 0
}

func (s *Sender) post(ctx context.Context, out *state.Outbound, firstContact bool) error {
	input := &pb.SendMessageInput{PeerId: peer(out.To), Message: &out.Text, RandomId: &out.RandomID}
	if out.ReplyTo != 0 {
		input.ReplyToMsgId = &out.ReplyTo
	}
	if out.Silent {
		input.SendMode = pb.MessageSendMode_MODE_SILENT.Enum()
	}
	tries := uint64(maxTries)
	if out.Notice {
		tries = noticeTries
	}
	pause := backoff.NewExponentialBackOff(backoff.WithInitialInterval(firstPause), backoff.WithMultiplier(2),
		backoff.WithMaxInterval(longPause), backoff.WithMaxElapsedTime(0))
	var spent time.Duration
	return backoff.RetryNotify(func() (err error) {
		if firstContact { // a send fails until the DM exists, and this creates it
			_, err = s.opts.Server.Call(ctx, &pb.GetChatInput{PeerId: input.GetPeerId()})
		}
		if err == nil {
			_, err = s.opts.Server.Call(ctx, input)
		}
		var took time.Duration
		if refusal, ok := errors.AsType[*client.Error](err); ok {
			took = refusal.Took
		}
		// Stop when one more pause and one more such refusal might not fit.
		if spent += took; client.Permanent(err) || took > 0 && spent+2*longPause+took > patience {
			return backoff.Permanent(err)
		}
		return err
	}, backoff.WithContext(backoff.WithMaxRetries(pause, tries-1), ctx), func(_ error, paused time.Duration) { spent += paused })
}

// park sets aside what is left of a refused reply, so that the chat moves on.
func (s *Sender) park(tx *state.Tx, refused *state.Outbound, refusal error) {
	if refused.Notice { // what it was about is in the list already
		s.opts.Log.Warn("dropped a notice that Inline refused", "to", refused.To, "error", refusal)
		tx.RemoveOutbound(refused)
		return
	}
	var rest []state.Outbound
	for out := range tx.Unsent(refused.To) {
		if out.Key != refused.Key {
			break
		}
		rest = append(rest, out)
	}
	if len(rest) == 0 {
		return
	}
	s.opts.Log.Warn("parked a message that Inline refused", "to", refused.To, "error", refusal)
	s.parked.Add(1)
	tx.Park(state.Parked{Reason: "Inline refused it: " + refusal.Error(), Outbound: rest})
	if !client.NoAccess(refusal) {
		what := "an answer"
		if refused.Part > 0 {
			what = "the rest of that answer"
		}
		s.Queue(tx, state.Reply{
			Key: fmt.Sprintf("refused:%d:%s", refused.ID, refused.Key), To: refused.To.String(), ReplyTo: refused.ReplyTo, Notice: true,
			Text: "Inline would not let me post " + what + ". It is kept, and whoever runs this bot can send it again.",
		})
	}
}

func peer(to state.Address) *pb.InputPeer {
	if to.User != 0 {
		return pb.UserPeer(to.User)
	}
	return pb.ChatPeer(to.Chat)
}
