package cursor

import (
	"cmp"
	"context"
	"encoding/binary"
	"hash/fnv"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const (
	historyPage = 200
	// reusedIDs is how far back history is read for ids that were freed and used again inside a hole.
	reusedIDs = 50
	// historyTries is how often unreadable history holds a chat up, the later times a check apart, before the hole is reported.
	historyTries = 2 * triesPerLook
)

// skipTo moves the cursor over seqs that a page left out, and notes a hole unless the page says that none of them matters.
func skipTo(chat *state.Chat, seq int64, p page) {
	if seq <= chat.Seq {
		return
	}
	unexplained, pruned := seq-chat.Seq, false
	for _, skipped := range p.GetSkippedSequences() {
		if skipped.GetSeq() <= chat.Seq || skipped.GetSeq() > seq {
			continue
		}
		if skipped.GetReason() == pb.SyncSkippedSequence_IRRELEVANT_TO_BUCKET {
			unexplained--
		} else {
			pruned = true
		}
	}
	if unexplained > 0 {
		if chat.Hole.From == 0 {
			chat.Hole = state.Gap{Chat: chat.ID, From: chat.Seq + 1, After: chat.Date}
		}
		chat.Hole.To, chat.Hole.Pruned = seq, chat.Hole.Pruned || pruned
	}
	chat.Seq = seq
}

// recover takes from history the messages of a hole: those before next, or all that are left if next is nil.
func (f *Follower) recover(ctx context.Context, s *stream, next *pb.Update) error {
	var chat state.Chat
	var tries int
	f.locked(func() { chat, tries = s.chat, s.tries })
	before, latest := int64(math.MaxInt64), int64(math.MaxInt64)
	if next != nil {
		before, latest = messageOf(next).GetId(), cmp.Or(next.GetDate(), latest)
	}
	// History has only the date that a sender set, so it is kept between those of the updates around the hole.
	var earliest int64
	if chat.LastMessage != 0 && chat.Hole.After > chat.Floor {
		earliest = chat.Hole.After
	}
	var recovered int64
	var missing bool
	expected := chat.LastMessage + 1
	passing := func(id, date int64) {
		missing = missing || id > expected && date >= chat.Floor
		expected = max(expected, id+1)
	}

	for after, more := max(min(chat.LastMessage, before)-reusedIDs, 0), true; more; {
		messages, err := f.historyAfter(ctx, chat.ID, after)
		if err != nil && !givesUp(ctx, err, tries, historyTries) {
			return err
		} else if err != nil {
			f.Log.Warn("cannot read a chat's history; going on without it", "chat", chat.ID, "error", err)
			missing = missing || next == nil // otherwise the next message's id tells
		}
		more = len(messages) > 0
		err = f.commit(func(tx *state.Tx) {
			f.applying(tx, s, func() {
				f.holding(tx, s, func() {
					for _, m := range messages {
						if after = m.GetId(); after >= before {
							more = false
							return
						}
						if after > chat.LastMessage || m.GetDate() > chat.Hole.After {
							date := min(max(m.GetDate(), earliest), latest)
							passing(after, date)
							recovered++
							f.applyUpdate(tx, s, &pb.Update{Date: &date, Update: &pb.Update_NewMessage{NewMessage: &pb.UpdateNewMessage{Message: m}}}, true)
						}
					}
				})
			})
		})
		if err != nil {
			return err
		}
	}
	if next != nil {
		passing(before, next.GetDate())
	}

	gap := chat.Hole
	if recovered > 0 {
		f.Log.Info("Inline left updates out; read the chat's history instead", "chat", chat.ID, "afterSeq", gap.From-1, "messages", recovered)
	}
	return f.commit(func(tx *state.Tx) {
		f.Sink.Skipped(chat.ID)
		// A later message's id shows whether the other seqs were only edits and the like. A lone one is most likely a
		// row that the server cannot render.
		unaccounted := gap.To - gap.From + 1 - recovered
		if missing || unaccounted > 0 && gap.Pruned || unaccounted > 1 && next == nil {
			f.Sink.Gap(tx, s.chat, gap, missing)
		}
		s.chat.Hole = state.Gap{}
		f.save(tx, s)
	})
}

// historyAfter returns the next messages with an id above after, oldest first.
func (f *Follower) historyAfter(ctx context.Context, chat, after int64) ([]*pb.Message, error) {
	result, err := f.Server.Call(ctx, &pb.GetChatHistoryInput{
		PeerId: pb.ChatPeer(chat), Mode: pb.GetChatHistoryMode_HISTORY_MODE_NEWER.Enum(), AfterId: &after, Limit: proto.Int32(historyPage),
	})
	messages := slices.DeleteFunc(result.GetGetChatHistory().GetMessages(), func(m *pb.Message) bool { return m.GetId() <= after })
	slices.SortFunc(messages, func(a, b *pb.Message) int { return cmp.Compare(a.GetId(), b.GetId()) })
	return messages, err
}

// repair restarts a cursor that is beyond the server's head, which would otherwise hide every new message.
func (f *Follower) repair(ctx context.Context, s *stream, seq int64) (restarted bool, err error) {
	id := f.snapshot(s).ID
	head, err := f.probeHead(ctx, chatBucket(id))
	if err != nil {
		f.locked(func() { s.doubt = true })
		return false, err
	}
	if head >= seq {
		f.locked(func() { s.head = max(s.head, head) })
		return false, nil
	}
	f.Log.Warn("the cursor was beyond the server's head; reading the chat again for what is new", "chat", id, "cursor", seq, "head", head)
	return true, f.commit(func(tx *state.Tx) {
		f.Sink.Skipped(id)
		// Seqs no longer tell what was seen, but dates do, and markers settle the last second.
		s.chat.Floor = max(s.chat.Floor, s.chat.Date)
		s.chat.Seq, s.chat.LastMessage, s.chat.Hole = 0, 0, state.Gap{}
		s.early, s.head, s.check = nil, head, true
		f.save(tx, s)
	})
}

// markOf fingerprints a message. Its id alone would not do, since ids are used again.
func markOf(m *pb.Message) uint64 {
	var room [24]byte
	head, h := room[:0], fnv.New64a()
	for _, n := range [...]int64{m.GetId(), m.GetFromId(), m.GetDate()} {
		head = binary.BigEndian.AppendUint64(head, uint64(n))
	}
	_, _ = h.Write(head)
	_, _ = h.Write([]byte(m.GetMessage()))
	return h.Sum64() | 1 // zero means none
}
