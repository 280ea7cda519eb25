package inlinetest

import (
	"time"

	pb "inline-bridge/proto"
)

const (
	pageSize      = 50
	maxTotalLimit = 1000
	maxDate       = 253402300799 // the end of the year 9999; a date in milliseconds lies past it
)

func (s *Server) getUpdates(me *account, in *pb.GetUpdatesInput) (*pb.RpcResult_GetUpdates, error) {
	b, c, err := s.bucketFor(me, in.Bucket)
	if err != nil {
		return nil, err
	}
	if in.StartSeq < 0 || in.SeqEnd != 0 && in.SeqEnd < in.StartSeq {
		return nil, errBadRequest
	}
	out := s.page(b, in, me.ID)
	if s.august && c != nil && len(out.Updates) > 0 {
		out.Sidecars = s.sidecars(me, c, out.Updates)
	}
	return &pb.RpcResult_GetUpdates{GetUpdates: out}, nil
}

func (s *Server) bucketFor(me *account, named *pb.UpdateBucket) (*bucket, *chat, error) {
	switch kind := named.GetType().(type) {
	case *pb.UpdateBucket_User:
		return &me.bucket, nil, nil
	case *pb.UpdateBucket_Space:
		sp := byID(s.spaces, kind.Space.GetSpaceId())
		if sp == nil || !sp.members.has(me.ID) {
			return nil, nil, errSpace
		}
		return &sp.bucket, nil, nil
	case *pb.UpdateBucket_Chat:
		c, err := s.enter(me, kind.Chat.GetPeerId(), errPeer)
		if err != nil {
			return nil, nil, err
		}
		return &c.bucket, c, nil
	}
	return nil, nil, errBadRequest
}

func (s *Server) page(b *bucket, in *pb.GetUpdatesInput, user int64) *pb.GetUpdatesResult {
	out := &pb.GetUpdatesResult{Seq: in.StartSeq, ResultType: pb.GetUpdatesResult_RESULT_TYPE_EMPTY}
	pruned, end := int64(b.pruned), int64(b.head())
	if in.SeqEnd != 0 {
		end = min(end, in.SeqEnd)
	}
	if end > pruned {
		out.Date = b.row(end).date
	} else if !s.august {
		end = in.StartSeq // it knows a head only from the rows that it still has
	}
	total := int64(maxTotalLimit)
	if in.TotalLimit > 0 {
		total = min(total, int64(in.TotalLimit))
	}
	if end-in.StartSeq > total {
		out.Seq, out.Final, out.ResultType = end, new(false), pb.GetUpdatesResult_RESULT_TYPE_TOO_LONG
		return out
	}

	size, after := int64(pageSize), in.StartSeq
	if !s.august {
		after = max(after, pruned)
	} else if in.Limit > 0 {
		size = min(int64(in.Limit), augustPageSize)
	}
	skip := func(reason pb.SyncSkippedSequence_Reason) {
		if s.august {
			out.SkippedSequences = append(out.SkippedSequences, &pb.SyncSkippedSequence{Seq: out.Seq, Reason: reason})
		}
	}
	peer := peerOf(in.Bucket.GetChat().GetPeerId())
	for i := range min(size, end-after) {
		if out.Seq = after + i + 1; out.Seq <= pruned {
			skip(pb.SyncSkippedSequence_SNAPSHOT_REPAIR_REQUIRED)
			continue
		}
		r := b.row(out.Seq)
		if out.Date = r.date; r.render == nil {
			skip(pb.SyncSkippedSequence_IRRELEVANT_TO_BUCKET)
			continue
		}
		out.Updates = append(out.Updates, stamp{int32(out.Seq), r.date}.on(r.render(user, peer)))
		out.ResultType = pb.GetUpdatesResult_RESULT_TYPE_SLICE
	}
	out.Final = new(out.Seq >= end)
	return out
}

func (s *Server) getUpdatesState(me *account, in *pb.GetUpdatesStateInput) (*pb.RpcResult_GetUpdatesState, error) {
	if in.Date > maxDate {
		return nil, errInternal
	}
	out := &pb.GetUpdatesStateResult{Date: max(s.date(), in.Date)}
	var hints []*pb.Update
	if in.Date != 0 {
		var newest time.Time
		if hints, newest = s.hints(me.ID, time.Unix(in.Date, 0)); len(hints) > 0 {
			out.Date = wireDate(newest)
			s.pushHints(me.ID, hints)
		}
	}
	if s.august {
		out.UpdatesFound = new(len(hints) > 0)
	}
	return &pb.RpcResult_GetUpdatesState{GetUpdatesState: out}, nil
}

// hints compares exact times with a date that was rounded, so it misses a change made just after that date was given out.
func (s *Server) hints(user int64, since time.Time) (hints []*pb.Update, newest time.Time) {
	changed := func(b *bucket) bool {
		if b.changed.Before(since) {
			return false
		}
		if b.changed.After(newest) {
			newest = b.changed
		}
		return true
	}
	for _, c := range s.chats {
		if c != nil && c.hinted(user) && changed(&c.bucket) {
			hint := &pb.UpdateChatHasNewUpdates{ChatId: c.id, PeerId: c.peer(user), UpdateSeq: c.bucket.head()}
			hints = append(hints, &pb.Update{Update: &pb.Update_ChatHasNewUpdates{ChatHasNewUpdates: hint}})
		}
	}
	for _, sp := range s.spaces {
		if sp.members.has(user) && changed(&sp.bucket) {
			hint := &pb.UpdateSpaceHasNewUpdates{SpaceId: sp.id, UpdateSeq: sp.bucket.head()}
			hints = append(hints, &pb.Update{Update: &pb.Update_SpaceHasNewUpdates{SpaceHasNewUpdates: hint}})
		}
	}
	return hints, newest
}

// hinted leaves out threads with no space. A subthread needs only a dialog, even one that outlived the user's access.
func (c *chat) hinted(user int64) bool {
	if c.parent != nil {
		_, ok := c.dialogs[user]
		return ok
	}
	return (c.isDM() || c.space != nil) && c.admits(user) == nil
}

func (s *Server) pushHints(user int64, hints []*pb.Update) {
	for c := range s.socketsOf(user) {
		if s.faults.Hints {
			c.push(hints...)
		} else {
			c.send(encodePush(hints...), nil)
		}
	}
}
