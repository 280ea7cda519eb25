package inlinetest

import (
	"slices"
	"time"

	pb "inline-bridge/proto"
)

// Faults are the troubles that go on until they are set again. Chances run from 0 to 1.
type Faults struct {
	// Drop, Double and Reorder are the chances for each push on each socket. A reordered push comes after the next
	// one, or after 50 ms if there is none.
	Drop, Double, Reorder float64
	// Hints makes those three, and their Next forms, strike the hints of GET_UPDATES_STATE too.
	Hints bool
	// LoseResult is the chance that a call takes effect and is never answered; Cut, that its link is cut as well.
	LoseResult, Cut float64
	// Latency is added to each call's round trip, half each way; a push takes one half.
	Latency time.Duration
	// Jitter is the most that a call waits on top, at random, so that pipelined calls overtake each other.
	Jitter time.Duration
}

// Call is an RPC that has arrived and not yet run.
type Call struct {
	User int64
	*pb.RpcCall
}

// Verdict is what becomes of a call. The zero Verdict lets it run.
type Verdict struct {
	Delay      time.Duration // before anything else
	Err        *pb.RpcError  // the answer; the call does not run
	LoseResult bool          // no answer is sent
	Cut        bool          // no answer is sent, and the link is cut
}

type faultState struct {
	Faults
	reach                             reach
	dropNext, doubleNext, reorderNext int
	refuseLogins                      int
	loginReason                       pb.ConnectionError_Reason
	plans                             []*plan
	hook                              func(Call) Verdict
}

// plan is a verdict for the next calls of a method.
type plan struct {
	method  pb.Method
	left    int
	verdict Verdict
}

// SetFaults replaces the ongoing faults. The zero Faults ends them.
func (s *Server) SetFaults(f Faults) {
	defer s.lock()()
	s.faults.Faults = f
}

// DropNext loses the next n pushes.
func (s *Server) DropNext(n int) { s.arm(&s.faults.dropNext, n) }

// DoubleNext sends each of the next n pushes twice.
func (s *Server) DoubleNext(n int) { s.arm(&s.faults.doubleNext, n) }

// ReorderNext holds the next n pushes back, and sends them newest first after the one that follows.
func (s *Server) ReorderNext(n int) { s.arm(&s.faults.reorderNext, n) }

func (s *Server) arm(counter *int, n int) {
	defer s.lock()()
	*counter = n
}

// RefuseNextLogins answers the next n logins with a connection_error, as a database fault does.
func (s *Server) RefuseNextLogins(n int, reason pb.ConnectionError_Reason) {
	defer s.lock()()
	s.faults.refuseLogins, s.faults.loginReason = n, reason
}

// FailNext refuses the next n calls of a method.
func (s *Server) FailNext(method pb.Method, n int, code pb.RpcError_Code) {
	s.OnNext(method, n, Verdict{Err: RPCError(code)})
}

// OnNext gives the next n calls of a method that verdict, after any given earlier.
func (s *Server) OnNext(method pb.Method, n int, verdict Verdict) {
	defer s.lock()()
	if n > 0 {
		s.faults.plans = append(s.faults.plans, &plan{method, n, verdict})
	}
}

// Intercept asks hook about each call that no other fault has struck; nil removes it. The hook runs on the call's own
// goroutine, and may block or use the server.
func (s *Server) Intercept(hook func(Call) Verdict) {
	defer s.lock()()
	s.faults.hook = hook
}

func (s *Server) plannedVerdict(method pb.Method) Verdict {
	f := &s.faults
	for i, p := range f.plans {
		if p.method == method {
			if p.left--; p.left == 0 {
				f.plans = slices.Delete(f.plans, i, i+1)
			}
			return p.verdict
		}
	}
	return Verdict{LoseResult: s.chance(f.LoseResult), Cut: s.chance(f.Cut)}
}

func (s *Server) chance(p float64) bool { return p > 0 && s.rand.Float64() < p }

// take uses up one of a count, if any is left.
func take(left *int) bool {
	if *left <= 0 {
		return false
	}
	*left--
	return true
}

// Prune forgets a chat's stored updates up to and including seq; its history stays. The May server's pages then start
// late, and the August server's list the missing seqs as needing repair.
func (s *Server) Prune(chat, seq int64) {
	defer s.change()()
	b := &s.mustChat(chat).bucket
	gone := min(max(int32(seq)-b.pruned, 0), int32(len(b.rows)))
	b.rows, b.pruned = slices.Clone(b.rows[gone:]), b.pruned+gone
}

// PruneHistory forgets the messages posted up to and including seq, and tells nobody.
func (s *Server) PruneHistory(chat, seq int64) {
	defer s.change()()
	s.removeWhere(s.mustChat(chat), func(m *message) bool { return int64(m.seq) <= seq })
}

// Rollback takes a chat back to seq, as a restore from a backup does: later seqs, message ids and random ids are free
// again. Later edits and deletions of older messages are not undone.
func (s *Server) Rollback(chat, seq int64) {
	defer s.change()()
	c := s.mustChat(chat)
	c.bucket.rollback(int32(seq))
	s.removeWhere(c, func(m *message) bool { return int64(m.seq) > seq })
}

// RollbackUser takes a user's bucket back to seq.
func (s *Server) RollbackUser(user User, seq int64) {
	defer s.change()()
	s.mustUser(user).bucket.rollback(int32(seq))
}

func (b *bucket) rollback(seq int32) {
	b.pruned = min(b.pruned, seq)
	b.rows = b.rows[:min(int(seq-b.pruned), len(b.rows))]
}

// SkipSeq uses up a seq of the chat for a row that is never pushed and that pages step over.
func (s *Server) SkipSeq(chat int64) {
	defer s.change()()
	s.store(&s.mustChat(chat).bucket, nil)
}
