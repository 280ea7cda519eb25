package inlinetest

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	pb "inline-bridge/proto"
)

const (
	maxFrame  = 16 << 20
	loginTime = time.Millisecond // a call sent right behind the init arrives before the login is done
	loginWait = 20 * time.Second
	idleWait  = 102 * time.Second
	pongWait  = 16 * time.Second

	// Bounds of the simulator's own: past the first it stops reading, past the second it cuts the link.
	maxCallsRunning = 4096
	maxQueuedBytes  = 256 << 20
)

// session is one WebSocket. The server's lock guards all that changes in it.
type session struct {
	server *Server
	link   *link
	ws     *websocket.Conn
	ctx    context.Context
	end    context.CancelFunc

	user      *account // nil until logged in
	token     string
	layer     uint32
	loggingIn bool
	heard     time.Time

	queue  []frame
	queued int
	ready  chan struct{}
	held   [][]byte // pushes waiting to be overtaken
	ended  bool
}

// frame is a message on its way to the client.
type frame struct {
	data    []byte
	due     time.Time
	answers *callCount // the call that stays in flight until this frame is written
}

func (s *Server) serveRealtime(w http.ResponseWriter, r *http.Request) {
	c := &session{server: s, link: r.Context().Value(linkKey{}).(*link), ready: make(chan struct{}, 1), heard: time.Now()}
	c.ctx, c.end = context.WithCancel(s.ctx)
	defer c.end()
	if !s.register(c) {
		return
	}
	defer s.wg.Done()
	defer func() { _ = c.link.Close() }()
	var err error
	if c.ws, err = websocket.Accept(w, r, nil); err != nil {
		return
	}
	c.ws.SetReadLimit(-1)

	var loops sync.WaitGroup
	var calls errgroup.Group
	calls.SetLimit(maxCallsRunning)
	loops.Go(c.writeLoop)
	loops.Go(c.watch)
	c.readLoop(&calls)
	c.end()
	_ = c.ws.CloseNow()
	loops.Wait()
	c.discard()
	_ = calls.Wait()
}

func (s *Server) register(c *session) bool {
	defer s.change()()
	if _, open := s.links[c.link]; !open || s.ctx.Err() != nil {
		return false
	}
	s.wg.Add(1)
	s.sessions = append(s.sessions, c)
	s.stats.sockets++
	return true
}

func (c *session) readLoop(calls *errgroup.Group) {
	for {
		kind, data, err := readFrame(c.ctx, c.ws)
		if err != nil {
			return
		}
		var msg pb.ClientMessage
		if kind != websocket.MessageBinary || proto.Unmarshal(data, &msg) != nil {
			_ = c.ws.Close(websocket.StatusNormalClosure, "")
			return
		}
		if work := c.receive(&msg); work != nil {
			calls.Go(func() error { work(); return nil })
		}
	}
}

// receive does the part of a message that happens in order, and returns the part that runs beside other messages.
func (c *session) receive(msg *pb.ClientMessage) func() {
	s := c.server
	defer s.change()()
	c.heard = time.Now()
	switch body := msg.Body.(type) {
	case *pb.ClientMessage_Ping:
		pong := &pb.ServerProtocolMessage{Body: &pb.ServerProtocolMessage_Pong{Pong: &pb.Pong{Nonce: body.Ping.GetNonce()}}}
		c.send(encode(pong), nil)
	case *pb.ClientMessage_ConnectionInit:
		if c.user == nil && !c.loggingIn {
			c.loggingIn = true
			wait := loginTime + s.faults.Latency/2
			return func() {
				if sleep(c.ctx, wait) {
					c.login(body.ConnectionInit)
				}
			}
		}
	case *pb.ClientMessage_RpcCall:
		return c.accept(msg.Id, body.RpcCall)
	}
	return nil
}

func (c *session) login(init *pb.ConnectionInit) {
	s := c.server
	defer s.change()()
	c.loggingIn = false
	refuse := func(reason pb.ConnectionError_Reason) {
		c.send(encode(&pb.ServerProtocolMessage{
			Body: &pb.ServerProtocolMessage_ConnectionError{ConnectionError: &pb.ConnectionError{Reason: reason}},
		}), nil)
	}
	user, known := s.tokens[init.GetToken()]
	switch {
	case take(&s.faults.refuseLogins):
		refuse(s.faults.loginReason)
	case !known:
		refuse(pb.ConnectionError_INVALID_AUTH)
	case user.Token != init.Token:
		refuse(pb.ConnectionError_SESSION_REVOKED)
	default:
		c.user, c.token, c.layer = user, init.Token, init.GetLayer()
		c.send(encode(&pb.ServerProtocolMessage{
			Body: &pb.ServerProtocolMessage_ConnectionOpen{ConnectionOpen: &pb.ConnectionOpen{}},
		}), nil)
	}
}

// watch closes a socket that does not log in, and drops one that stays silent and answers no ping.
func (c *session) watch() {
	for wait := loginWait; sleep(c.ctx, wait); {
		unlock := c.server.lock()
		loggedIn, silence := c.user != nil, time.Since(c.heard)
		unlock()
		if !loggedIn {
			_ = c.ws.Close(websocket.StatusNormalClosure, "")
			return
		}
		if wait = idleWait - silence; wait > 0 {
			continue
		}
		ctx, cancel := context.WithTimeout(c.ctx, pongWait)
		err := c.ws.Ping(ctx)
		cancel()
		if err != nil {
			_ = c.link.Close()
			return
		}
		wait = idleWait
	}
}

// send queues a frame. The caller holds the server's lock.
func (c *session) send(data []byte, answers *callCount) {
	if c.queued += len(data); c.queued > maxQueuedBytes {
		c.end()
	}
	if c.ended {
		c.server.stats.finish(answers)
		return
	}
	c.queue = append(c.queue, frame{data, time.Now().Add(c.server.faults.Latency / 2), answers})
	select {
	case c.ready <- struct{}{}:
	default:
	}
}

func (c *session) writeLoop() {
	for {
		f, wait, ok := c.nextFrame()
		switch {
		case ok:
			if c.ws.Write(c.ctx, websocket.MessageBinary, f.data) != nil {
				return
			}
		case wait > 0:
			if !sleep(c.ctx, wait) {
				return
			}
		default:
			select {
			case <-c.ready:
			case <-c.ctx.Done():
				return
			}
		}
	}
}

// nextFrame takes the first frame if it is due; otherwise it says how long that will take.
func (c *session) nextFrame() (f frame, wait time.Duration, ok bool) {
	defer c.server.lock()()
	if len(c.queue) == 0 {
		return frame{}, 0, false
	}
	if wait = time.Until(c.queue[0].due); wait > 0 {
		return frame{}, wait, false
	}
	f, c.queue[0] = c.queue[0], frame{}
	c.queue = c.queue[1:]
	c.queued -= len(f.data)
	c.server.stats.finish(f.answers)
	return f, 0, true
}

func (c *session) discard() {
	defer c.server.change()()
	for _, f := range c.queue {
		c.server.stats.finish(f.answers)
	}
	c.queue, c.held, c.ended = nil, nil, true
}
