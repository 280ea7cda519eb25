package send

import (
	"context"
	"errors"
	"hash/crc32"
	"time"

	"github.com/cenkalti/backoff/v4"

	"inline-bridge/inline/client"
	"inline-bridge/internal/wait"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const (
	forwardTries = 3                // an unanswered one holds its chat for a minute
	lateCopy     = 30 * time.Second // how long Inline may still be at work on a forward whose answer was lost
	seqWindow    = 1000             // the most that Inline pages through at once
)

var (
	errOriginalGone = errors.New("the message to forward has been deleted, or the bot has left its chat")
	errMaybeDeleted = errors.New("its copy may be among messages that were deleted, or that Inline no longer lists")
)

// forward copies a message once. Inline takes no random_id for that, so each try is stored first, with the receiving chat's
// head, and the next one is made only if no copy has turned up after that head.
func (s *Sender) forward(ctx context.Context, out *state.Outbound) error {
	return persist(ctx, forwardTries, func() error {
		err := untilHeard(ctx, func() error { return s.tryForward(ctx, out) })
		if errors.Is(err, errOriginalGone) || errors.Is(err, errMaybeDeleted) {
			return backoff.Permanent(err)
		}
		return err
	})
}

func (s *Sender) tryForward(ctx context.Context, out *state.Outbound) error {
	f := out.Forward
	if f.Tried {
		if err := s.awaitCopy(ctx, out); err != nil || out.Posted != 0 {
			return err
		}
		f.Tried = false
	}
	original, err := s.original(ctx, f)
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
	f.Tried, f.Head, f.Text = true, head.GetSeq(), textHash(original)
	if err := s.opts.Store.Update(func(tx *state.Tx) { tx.PutOutbound(out) }); err != nil {
		return err
	}
	result, err := s.server.CallOnce(ctx, &pb.ForwardMessagesInput{
		FromPeerId: Peer(f.From), MessageIds: []int64{f.MessageID}, ToPeerId: Peer(out.To), ShareForwardHeader: new(true),
	})
	out.Posted, _ = copyAmong(result.Effects(), f)
	if _, refused := errors.AsType[*client.Error](err); refused { // Inline is done with it, but may have failed after posting
		if lookErr := s.findCopy(ctx, out); lookErr != nil || out.Posted != 0 {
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
func (s *Sender) awaitCopy(ctx context.Context, out *state.Outbound) error {
	if err := s.findCopy(ctx, out); err != nil || out.Posted != 0 {
		return err
	}
	if err := wait.For(ctx, lateCopy); err != nil {
		return err
	}
	return s.findCopy(ctx, out)
}

// findCopy sets out.Posted if the last try has posted. It goes by seqs, since the copy may have a deleted message's id.
func (s *Sender) findCopy(ctx context.Context, out *state.Outbound) (doubt error) {
	for seq := out.Forward.Head; ; {
		page, err := s.updates(ctx, out.To, &pb.GetUpdatesInput{StartSeq: seq, SeqEnd: seq + seqWindow})
		id, deletions := copyAmong(page.GetUpdates(), out.Forward)
		if out.Posted = id; err != nil || id != 0 {
			return err
		}
		if deletions || page.GetSeq()-seq > accountedFor(page) {
			doubt = errMaybeDeleted
		}
		if page.GetSeq() <= seq {
			return doubt
		}
		seq = page.GetSeq()
	}
}

// accountedFor counts the seqs of a page that cannot hide a copy.
func accountedFor(page *pb.GetUpdatesResult) int64 {
	n := len(page.GetUpdates())
	for _, skipped := range page.GetSkippedSequences() {
		if skipped.GetReason() == pb.SyncSkippedSequence_IRRELEVANT_TO_BUCKET {
			n++
		}
	}
	return int64(n)
}

func (s *Sender) updates(ctx context.Context, to state.Address, input *pb.GetUpdatesInput) (*pb.GetUpdatesResult, error) {
	input.Bucket = pb.ChatBucket(Peer(to))
	result, err := s.server.Call(ctx, input)
	return result.GetGetUpdates(), err
}

// copyAmong gives the id of the bot's copy, or 0. A copy of the bot's own message in a DM has no header.
func copyAmong(updates []*pb.Update, f *state.Forward) (id int64, deletions bool) {
	for _, u := range updates {
		m := u.GetNewMessage().GetMessage()
		if m.GetOut() && (m.GetFwdFrom() != nil || m.GetFromId() == f.Author && textHash(m) == f.Text) {
			return m.GetId(), deletions
		}
		deletions = deletions || u.GetDeleteMessages() != nil
	}
	return 0, deletions
}

func textHash(m *pb.Message) uint32 { return crc32.ChecksumIEEE([]byte(m.GetMessage())) }
