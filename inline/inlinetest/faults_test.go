package inlinetest

import (
	"slices"
	"testing"
	"time"

	pb "inline-bridge/proto"
)

func (l *lab) chatter(chat int64, n int) {
	for range n {
		l.Say(chat, l.alice, "chatter")
	}
}

func TestNextPushFaults(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		l.DropNext(1)
		l.DoubleNext(1)
		l.chatter(l.group, 3)
		l.ReorderNext(2)
		l.chatter(l.group, 3)
		l.ReorderNext(1)
		l.chatter(l.group, 1)
		l.equal("pushes", seqs(l.bot.pushes()), []int{3, 3, 4, 7, 6, 5, 8})

		l.SetFaults(Faults{Drop: 1})
		l.equal("hints are spared", l.bot.hinted(1), []int64{l.group})
		l.SetFaults(Faults{Drop: 1, Hints: true})
		l.equal("hints are struck", l.bot.hinted(1), []int64{})
	})
}

func TestPushFaultsFollowTheSeed(t *testing.T) {
	run := func(seed uint64) (got []int) {
		inLab(t, Options{Seed: seed}, func(l *lab) {
			l.SetFaults(Faults{Drop: 0.2, Double: 0.2, Reorder: 0.2})
			l.chatter(l.group, 100)
			got = seqs(l.bot.pushes())
		})
		return got
	}
	first := run(1)
	if !slices.Equal(first, run(1)) || slices.Equal(first, run(2)) {
		t.Error("the seed does not decide the faults")
	}
	distinct := len(slices.Compact(slices.Sorted(slices.Values(first))))
	if distinct == 100 || distinct == len(first) || slices.IsSorted(first) {
		t.Errorf("want drops, doubles and inversions in %v", first)
	}
}

func TestCallFaults(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		const send = pb.Method_SEND_MESSAGE
		l.Intercept(func(c Call) Verdict {
			if c.GetSendMessage().GetMessage() == "hooked" {
				return Verdict{Err: RPCError(pb.RpcError_PEER_ID_INVALID)}
			}
			return Verdict{}
		})
		l.equal("hook", l.bot.fail(send, sending(l.group, "hooked", 1)), pb.RpcError_PEER_ID_INVALID)
		l.FailNext(send, 1, pb.RpcError_RATE_LIMIT)
		l.OnNext(send, 1, Verdict{LoseResult: true})
		l.OnNext(send, 1, Verdict{Cut: true})
		l.equal("planned", l.bot.fail(send, sending(l.group, "refused", 2)), pb.RpcError_RATE_LIMIT)
		l.bot.start(send, sending(l.group, "lost", 3))
		l.equal("answered", l.bot.next() != nil, false)
		l.equal("online", l.Online(l.claw), 1)
		l.bot.start(send, sending(l.group, "cut", 4))
		l.equal("answered", l.bot.next() != nil, false)
		l.equal("online", l.Online(l.claw), 0)
		l.equal("stored", l.Texts(l.group, l.claw), []string{"lost", "cut"})
		l.equal("calls and peak", []int{l.Calls(send), l.PeakInFlight(AnyMethod)}, []int{4, 1})
	})
}

func TestCallsRunSideBySide(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		burst := func(firstID int64) {
			for i := range int64(20) {
				l.bot.start(pb.Method_SEND_MESSAGE, sending(l.group, string(rune('a'+i)), firstID+i))
			}
			for range 20 {
				l.bot.answer()
			}
		}
		l.SetFaults(Faults{Latency: 50 * time.Millisecond})
		start := time.Now()
		burst(1)
		l.equal("time for 20 calls", time.Since(start), 50*time.Millisecond)
		l.equal("peak", l.PeakInFlight(pb.Method_SEND_MESSAGE), 20)
		l.SetFaults(Faults{Jitter: time.Second})
		burst(100)
		l.equal("stored in the order sent", slices.IsSorted(l.Texts(l.group, l.claw)[20:]), false)
	})
}

func TestPrune(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		l.chatter(l.group, 4)
		l.Prune(l.group, 3)
		l.equal("late page", seqs(l.bot.page(window(l.group, 1, 0)).Updates), []int{4, 5})
		gone := l.bot.page(window(l.group, 1, 3))
		l.equal("a window of pruned seqs", []any{gone.Seq, gone.GetFinal(), len(gone.Updates)}, []any{int64(1), true, 0})
		l.equal("history", l.Count(l.group, User{}), 4)
		l.PruneHistory(l.group, 3)
		l.equal("history", l.Count(l.group, User{}), 2)
	})
	inLab(t, Options{August: true}, func(l *lab) {
		l.chatter(l.group, 2)
		l.SkipSeq(l.group)
		l.Prune(l.group, 2)
		page := l.bot.page(window(l.group, 1, 0))
		l.equal("updates", seqs(page.Updates), []int{3})
		l.equal("skipped", page.SkippedSequences, []*pb.SyncSkippedSequence{
			{Seq: 2, Reason: pb.SyncSkippedSequence_SNAPSHOT_REPAIR_REQUIRED},
			{Seq: 4, Reason: pb.SyncSkippedSequence_IRRELEVANT_TO_BUCKET},
		})
	})
}

func TestRollback(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		l.Say(l.group, l.alice, "kept")
		l.bot.send(l.group, "undone", 9)
		l.Rollback(l.group, 2)
		l.equal("seq of the resend", seqs(l.bot.send(l.group, "again", 9)), []int{0, 3})
		l.equal("history", l.Texts(l.group, User{}), []string{"kept", "again"})
	})
}
