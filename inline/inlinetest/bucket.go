package inlinetest

import (
	"time"

	pb "inline-bridge/proto"
)

// render makes an update, without seq or date, for one reader who knows the chat by that peer.
// Rows hold a render and not an update because replay shows things as they are now.
type render func(user int64, peer *pb.Peer) *pb.Update

// bucket is the stored updates of a chat, a space or a user.
type bucket struct {
	pruned  int32 // seqs up to here are gone
	rows    []row // by seq - pruned - 1
	changed time.Time
}

type row struct {
	date   int64
	render render // nil for a row that the server steps over
}

// stamp is the seq and date of a stored update. The zero stamp is that of an update that is not stored.
type stamp struct {
	seq  int32
	date int64
}

func (st stamp) on(u *pb.Update) *pb.Update {
	u.Seq, u.Date = optional(st.seq), optional(st.date)
	return u
}

func (b *bucket) head() int32 { return b.pruned + int32(len(b.rows)) }

func (b *bucket) row(seq int64) row { return b.rows[seq-int64(b.pruned)-1] }

func (s *Server) store(b *bucket, r render) stamp {
	b.changed = s.now()
	date := wireDate(b.changed)
	b.rows = append(b.rows, row{date, r})
	return stamp{b.head(), date}
}

// fixed renders the same update for everyone.
func fixed(u *pb.Update) render {
	return func(int64, *pb.Peer) *pb.Update {
		out := &pb.Update{Update: u.Update}
		out.ProtoReflect().SetUnknown(u.ProtoReflect().GetUnknown())
		return out
	}
}

// current renders whichever message has that id when it is asked for: none, or even a newer one.
func (s *Server) current(c *chat, id int64, as func(*pb.Message) *pb.Update) render {
	return func(user int64, peer *pb.Peer) *pb.Update { return as(s.full(byID(c.messages, id), user, peer)) }
}
