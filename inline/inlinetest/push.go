package inlinetest

import (
	"iter"
	"time"

	pb "inline-bridge/proto"
)

// overtakeWait is how long a reordered push waits for another to overtake it.
const overtakeWait = 50 * time.Millisecond

// Push sends updates to the user's sockets in one frame, as they are: not stored, and past any fault.
func (s *Server) Push(to User, updates ...*pb.Update) { s.PushRaw(to, encodePush(updates...)) }

// PushRaw sends any bytes to the user's sockets as one binary frame.
func (s *Server) PushRaw(to User, frame []byte) {
	defer s.lock()()
	for c := range s.socketsOf(to.ID) {
		c.send(frame, nil)
	}
}

func (s *Server) socketsOf(user int64) iter.Seq[*session] {
	return func(yield func(*session) bool) {
		for _, c := range s.sessions {
			if c.user != nil && c.user.ID == user && !yield(c) {
				return
			}
		}
	}
}

// audience yields the sockets of everyone who may read the chat.
func (s *Server) audience(of *chat) iter.Seq[*session] {
	return func(yield func(*session) bool) {
		for _, c := range s.sessions {
			if c.user != nil && of.admits(c.user.ID) == nil && !yield(c) {
				return
			}
		}
	}
}

func (s *Server) broadcast(in *chat, st stamp, r render) {
	for c := range s.audience(in) {
		c.push(st.on(r(c.user.ID, in.peer(c.user.ID))))
	}
}

// publish stores an update in a chat's bucket and pushes it.
func (s *Server) publish(in *chat, r render) {
	s.broadcast(in, s.store(&in.bucket, r), r)
}

// tell stores an update in a user's bucket and pushes it.
func (s *Server) tell(user *account, u *pb.Update) {
	r := fixed(u)
	st := s.store(&user.bucket, r)
	for c := range s.socketsOf(user.ID) {
		c.push(st.on(r(user.ID, nil)))
	}
}

// push sends one frame of updates through the faults. The caller holds the lock.
func (c *session) push(updates ...*pb.Update) {
	s, f := c.server, &c.server.faults
	if take(&f.dropNext) || s.chance(f.Drop) {
		return
	}
	data := encodePush(updates...)
	if take(&f.doubleNext) || s.chance(f.Double) {
		c.send(data, nil)
	}
	if take(&f.reorderNext) || s.chance(f.Reorder) {
		if c.held = append(c.held, data); len(c.held) == 1 {
			c.releaseLater()
		}
		return
	}
	c.send(data, nil)
	c.release()
}

func (c *session) releaseLater() {
	s := c.server
	if s.ctx.Err() != nil {
		return
	}
	s.wg.Go(func() {
		if sleep(c.ctx, overtakeWait) {
			defer s.lock()()
			c.release()
		}
	})
}

// release sends the held pushes, newest first.
func (c *session) release() {
	for i := len(c.held) - 1; i >= 0; i-- {
		c.send(c.held[i], nil)
	}
	c.held = nil
}
