package replay

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"inline-bridge/inline/client"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const pageSize = 50

// playback is how far the tape has been played. Pages show nothing beyond that.
type playback struct {
	mu    sync.Mutex
	heads map[int64]int64
}

// Rewind puts each cursor just before the first update that was recorded, and sets no date floor.
func (t *Tape) Rewind(tx *state.Tx) {
	meta := state.Meta{FirstStart: 1}
	for id, b := range t.buckets {
		start := int64(b.seqs[0]) - 1
		if t.playback.heads[id] = start; id == userBucket {
			meta.UserSeq = start
			continue
		}
		chat := state.Chat{ID: id, Seq: start}
		for _, seq := range b.seqs {
			if m := b.bySeq[seq].GetNewMessage().GetMessage(); m != nil {
				chat.LastMessage = m.GetId() - 1
				break
			}
		}
		tx.PutChat(chat)
	}
	tx.PutMeta(meta)
}

// Play yields what the bot was pushed, frame by frame.
func (t *Tape) Play() iter.Seq[[]*pb.Update] {
	return func(yield func([]*pb.Update) bool) {
		for _, s := range t.steps {
			t.playback.mu.Lock()
			for id, head := range s.heads {
				t.playback.heads[id] = max(t.playback.heads[id], head)
			}
			t.playback.mu.Unlock()
			if !yield(s.pushes) {
				return
			}
		}
	}
}

// Call answers from the recording. Where that is silent, it gives the least that a server could.
func (t *Tape) Call(_ context.Context, input proto.Message) (*pb.RpcResult, error) {
	result := &pb.RpcResult{}
	switch in := input.(type) {
	case *pb.GetUpdatesInput:
		result.Result = &pb.RpcResult_GetUpdates{GetUpdates: t.page(in)}
	case *pb.GetUpdatesStateInput:
		result.Result = &pb.RpcResult_GetUpdatesState{GetUpdatesState: &pb.GetUpdatesStateResult{Date: 1}}
	case *pb.GetChatsInput:
		result.Result = &pb.RpcResult_GetChats{GetChats: &pb.GetChatsResult{Users: slices.Collect(maps.Values(t.users))}}
	case *pb.GetChatInput:
		id := in.GetPeerId().GetChat().GetChatId()
		result.Result = &pb.RpcResult_GetChat{GetChat: &pb.GetChatResult{Chat: cmp.Or(t.chats[id], &pb.Chat{Id: id})}}
	case *pb.GetChatParticipantsInput:
		result.Result = &pb.RpcResult_GetChatParticipants{GetChatParticipants: t.rosters[in.GetChatId()]}
	case *pb.GetSpaceMembersInput:
		result.Result = &pb.RpcResult_GetSpaceMembers{GetSpaceMembers: t.members[in.GetSpaceId()]}
	case *pb.GetChatHistoryInput:
		messages := slices.Clone(t.history[in.GetPeerId().GetChat().GetChatId()])
		result.Result = &pb.RpcResult_GetChatHistory{GetChatHistory: &pb.GetChatHistoryResult{Messages: messages}}
	default:
		return nil, &client.Error{Code: pb.RpcError_BAD_REQUEST, Message: "a recording cannot do that"}
	}
	return result, nil
}

func (t *Tape) page(in *pb.GetUpdatesInput) *pb.GetUpdatesResult {
	id := in.GetBucket().GetChat().GetPeerId().GetChat().GetChatId()
	t.playback.mu.Lock()
	end := t.playback.heads[id]
	t.playback.mu.Unlock()
	if in.GetTotalLimit() == 1 && end > 1 {
		return &pb.GetUpdatesResult{Seq: end, ResultType: pb.GetUpdatesResult_RESULT_TYPE_TOO_LONG}
	}
	if in.GetSeqEnd() != 0 {
		end = min(end, in.GetSeqEnd())
	}

	page := &pb.GetUpdatesResult{Seq: in.GetStartSeq(), Final: proto.Bool(true)}
	b := cmp.Or(t.buckets[id], &bucket{})
	first, _ := slices.BinarySearchFunc(b.seqs, in.GetStartSeq()+1, func(seq int32, want int64) int { return cmp.Compare(int64(seq), want) })
	for _, seq := range b.seqs[first:] {
		if int64(seq) > end {
			break
		}
		if len(page.Updates) == pageSize {
			page.Final = proto.Bool(false)
			break
		}
		page.Updates, page.Seq = append(page.Updates, b.bySeq[seq]), int64(seq)
	}
	return page
}
