package send

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"

	"inline-bridge/inline/client"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const (
	lateCopy  = 30 * time.Second // how long Inline may still be at work on a forward whose answer was lost
	seqWindow = 1000             // the most that Inline pages through at once
)

var errOriginalGone = errors.New("the message to forward has been deleted, or the bot has left its chat")

// forward copies a message once. Inline takes no random_id for that, so each try is stored first, with the receiving chat's
// head, and the next one is made only if no copy has turned up after that head.
func (s *Sender) forward(ctx context.Context, out *state.Outbound) error {
	return persist(ctx, maxTries, func() error {
		err := untilHeard(ctx, func() error { return s.tryForward(ctx, out) })
		if errors.Is(err, errOriginalGone) {
			return backoff.Permanent(err)
		}
		return err
	})
}

func (s *Sender) tryForward(ctx context.Context, out *state.Outbound) error {
	f := out.Forward
	original, err := s.original(ctx, f)
	if f.Tried { // also if the original has gone since
		if err := s.awaitCopy(ctx, out, original); err != nil || out.Posted != 0 {
			return err
		}
		original, err = s.original(ctx, f)
	}
	if err == nil {
		err = s.openDM(ctx, out.To)
	}
	if err != nil {
		return err
	}
	head, err := s.updates(ctx, out.To, &pb.GetUpdatesInput{TotalLimit: 1})
	if err != nil {
		return err
	}
	f.Tried, f.Head = true, head.GetSeq()
	if err := s.opts.Store.Update(func(tx *state.Tx) { tx.PutOutbound(out) }); err != nil {
		return err
	}
	result, err := s.server.CallOnce(ctx, &pb.ForwardMessagesInput{
		FromPeerId: Peer(f.From), MessageIds: []int64{f.MessageID}, ToPeerId: Peer(out.To), ShareForwardHeader: new(true),
	})
	out.Posted = copyAmong(result.Effects(), original)
	if _, refused := errors.AsType[*client.Error](err); refused { // Inline is done with it, but may have failed after posting
		if lookErr := s.findCopy(ctx, out, original); lookErr != nil || out.Posted != 0 {
			return lookErr
		}
		f.Tried = false
	}
	return err
}

// original fetches the message to copy, and makes sure that its id has not passed to another.
func (s *Sender) original(ctx context.Context, f *state.Forward) (*pb.Message, error) {
	result, err := s.server.Call(ctx, &pb.GetMessagesInput{PeerId: Peer(f.From), MessageIds: []int64{f.MessageID}})
	if err != nil && !client.NoAccess(err) {
		return nil, err
	}
	for _, m := range result.GetGetMessages().GetMessages() {
		if m.GetFromId() == f.Author && m.GetDate() == f.Date {
			return m, nil
		}
	}
	return nil, errOriginalGone
}

// awaitCopy is findCopy for a try that Inline may still be carrying out.
func (s *Sender) awaitCopy(ctx context.Context, out *state.Outbound, original *pb.Message) error {
	if err := s.findCopy(ctx, out, original); err != nil || out.Posted != 0 {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(lateCopy):
	}
	return s.findCopy(ctx, out, original)
}

// findCopy sets out.Posted if the last try has posted. It goes by seqs, since the copy may have a deleted message's id.
func (s *Sender) findCopy(ctx context.Context, out *state.Outbound, original *pb.Message) error {
	for seq := out.Forward.Head; ; {
		page, err := s.updates(ctx, out.To, &pb.GetUpdatesInput{StartSeq: seq, SeqEnd: seq + seqWindow})
		if out.Posted = copyAmong(page.GetUpdates(), original); err != nil || out.Posted != 0 || page.GetSeq() <= seq {
			return err
		}
		seq = page.GetSeq()
	}
}

func (s *Sender) updates(ctx context.Context, to state.Address, input *pb.GetUpdatesInput) (*pb.GetUpdatesResult, error) {
	input.Bucket = pb.ChatBucket(Peer(to))
	result, err := s.server.Call(ctx, input)
	return result.GetGetUpdates(), err
}

// copyAmong gives the id of the bot's copy of a message, or 0. A copy of the bot's own message in a DM has no header.
func copyAmong(updates []*pb.Update, original *pb.Message) int64 {
	i := slices.IndexFunc(updates, func(u *pb.Update) bool {
		m := u.GetNewMessage().GetMessage()
		return m.GetOut() && (m.GetFwdFrom() != nil || original.GetOut() && m.GetMessage() == original.GetMessage())
	})
	if i < 0 {
		return 0
	}
	return updates[i].GetNewMessage().GetMessage().GetId()
}
