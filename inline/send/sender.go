// Package send drains the outbox into Inline, one message at a time in each chat, and shows typing and drafts.
package send

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/protobuf/proto"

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

// Logbook hears of each whole reply in the transaction that marks it as posted.
type Logbook interface {
	Said(tx *state.Tx, said state.Said)
}

// Options configures a Sender.
type Options struct {
	Store        *state.Store
	Server       client.Caller
	Logbook      Logbook // may be nil
	ChunkLimit   int
	AtParagraphs bool  // a long answer is cut between paragraphs, even if that leaves a part short
	PlainText    bool  // Markdown is posted as it is written
	MediaMax     int64 // bytes; 0 leaves only Inline's own limit
	Log          *slog.Logger
}

// link is all that posting needs of the client.
type link interface {
	client.Caller
	CallOnce(ctx context.Context, input proto.Message) (*pb.RpcResult, error)
	Upload(ctx context.Context, file client.File) (client.Uploaded, error)
	SetCommands(ctx context.Context, commands []client.Command) error
}

// Sender posts what is in the outbox.
type Sender struct {
	opts           Options
	server         link
	lanes          *lanes.Group[state.Address]
	posted, parked atomic.Uint64
	draining       sync.Map // state.Address → context.CancelFunc
	streams        sync.Map // state.Address → *stream
	menu           chan []client.Command
	receipts       *lru.Cache[string, Receipt]
}

// New returns a sender that knows of all that waits in the outbox. It can Run only if the server is a *client.Client.
func New(opts Options) (*Sender, error) {
	s := &Sender{opts: opts, menu: make(chan []client.Command, 1)}
	s.receipts, _ = lru.New[string, Receipt](receiptsKept) // fails only for a size below 1
	s.server, _ = opts.Server.(link)
	s.lanes = lanes.New(chatsAtOnce, s.drain)
	return s, opts.Store.View(func(tx *state.Tx) {
		for _, to := range tx.OutboxAddresses() {
			s.Wake(to)
		}
	})
}

// Run posts until ctx ends. A send that is cut off stays in the outbox, and its random_id makes the next try safe.
func (s *Sender) Run(ctx context.Context) {
	var chores sync.WaitGroup
	chores.Go(func() { s.sweep(ctx) })
	chores.Go(func() { s.publishMenus(ctx) })
	s.lanes.Run(ctx)
	chores.Wait()
}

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
		var found bool
		err := s.opts.Store.View(func(tx *state.Tx) {
			for out = range tx.Unsent(to) {
				found = true
				break
			}
		})
		if err != nil {
			return 0
		} else if !found {
			return s.showDraft(ctx, to)
		}
		switch refusal := s.deliver(ctx, &out); {
		case refusal == nil:
			err = s.opts.Store.Update(func(tx *state.Tx) { s.settle(tx, &out) })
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

func (s *Sender) deliver(ctx context.Context, out *state.Outbound) error {
	if quoted, posted := s.Receipt(out.Quotes); posted && out.Quotes != "" && quoted.To == out.To {
		out.ReplyTo = quoted.IDs[0]
	}
	switch {
	case out.Forward != nil:
		return s.forward(ctx, out)
	case out.Draft == nil:
		return s.post(ctx, out)
	case out.Empty():
		return s.erase(ctx, out)
	}
	return s.finish(ctx, out)
}

// settle takes what is done out of the outbox.
func (s *Sender) settle(tx *state.Tx, out *state.Outbound) {
	tx.RemoveOutbound(out)
	tx.DiscardFile(out.File)
	if out.Empty() {
		return
	}
	s.posted.Add(1)
	s.keepReceipt(out)
	if out.Whole != "" && s.opts.Logbook != nil {
		bot := state.Person{ID: tx.Meta().Bot}
		s.opts.Logbook.Said(tx, state.Said{Key: out.Key, Answer: true, Text: out.Whole, To: out.To, Sender: bot, MessageID: out.Posted})
	}
	if out.Draft != nil && out.Draft.Spoiled {
		tx.RetireDraft(out.To, out.Draft)
	}
}

func (s *Sender) post(ctx context.Context, out *state.Outbound) error {
	if err := s.upload(ctx, out); err != nil {
		return err
	}
	input, tries := sendInput(out), uint64(maxTries)
	if out.Notice {
		tries = noticeTries
	}
	return persist(ctx, tries, func() error {
		if err := s.openDM(ctx, out.To); err != nil {
			return err
		}
		result, err := s.server.Call(ctx, input)
		out.Posted = postedID(result)
		return err
	})
}

// openDM creates a DM that may not exist yet, since a send would fail until it does.
func (s *Sender) openDM(ctx context.Context, to state.Address) error {
	if to.User == 0 {
		return nil
	}
	var known bool
	err := s.opts.Store.View(func(tx *state.Tx) { _, known = tx.DirectChat(to.User) })
	if err == nil && !known {
		_, err = s.server.Call(ctx, &pb.GetChatInput{PeerId: Peer(to)})
	}
	return err
}

// persist repeats what the server fails at, within tries and patience.
func persist(ctx context.Context, tries uint64, try func() error) error {
	pause := backoff.NewExponentialBackOff(backoff.WithInitialInterval(firstPause), backoff.WithMultiplier(2),
		backoff.WithMaxInterval(longPause), backoff.WithMaxElapsedTime(0))
	var spent time.Duration
	return backoff.RetryNotify(func() error {
		err := try()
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

// Peer addresses a conversation.
func Peer(to state.Address) *pb.InputPeer {
	if to.User != 0 {
		return pb.UserPeer(to.User)
	}
	return pb.ChatPeer(to.Chat)
}
