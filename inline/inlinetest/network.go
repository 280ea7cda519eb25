package inlinetest

import (
	"context"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"syscall"
)

// MemoryURL is the base URL to use with [Server.Client]. Nothing can listen on port 0, so any other client fails.
const MemoryURL = "http://127.0.0.1:0"

var errRefused = &net.OpError{Op: "dial", Net: "tcp", Addr: memoryAddr, Err: syscall.ECONNREFUSED}

// reach is what happens to a new connection.
type reach int

const (
	reachable reach = iota
	refusing
	hanging
)

// URL is the server's base URL on loopback. The first call starts listening; do not call it in a synctest bubble.
func (s *Server) URL() string {
	defer s.lock()()
	if s.url == "" {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(err)
		s.url = "http://" + listener.Addr().String()
		s.serve(listener)
	}
	return s.url
}

// Client returns a client whose every connection goes to this server, in memory, whatever the URL's host.
func (s *Server) Client() *http.Client {
	dial := func(context.Context, string, string) (net.Conn, error) {
		if s.refuse() {
			return nil, errRefused
		}
		return s.memory.dial()
	}
	return &http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
}

// Cut drops every connection without a close frame. Frames not yet written are lost.
func (s *Server) Cut() {
	unlock := s.lock()
	links := slices.Collect(maps.Keys(s.links))
	unlock()
	for _, l := range links {
		_ = l.Close()
	}
}

// Stall makes every present connection dead but open: nothing passes either way, not even pongs. New ones work.
func (s *Server) Stall() {
	defer s.lock()()
	for l := range s.links {
		l.stalled.Store(true)
	}
}

// Down cuts every connection and refuses new ones until [Server.Up]. People can still act meanwhile.
// On loopback the port stays ours, so a connection is accepted and closed at once.
func (s *Server) Down() {
	s.setReach(refusing)
	s.Cut()
}

// Hang stalls every connection, and each new one until [Server.Up].
func (s *Server) Hang() {
	s.setReach(hanging)
	s.Stall()
}

// Up lets new connections work again.
func (s *Server) Up() { s.setReach(reachable) }

func (s *Server) setReach(r reach) {
	defer s.lock()()
	s.faults.reach = r
}

// refuse reports whether a dial is to be refused, and counts it if so.
func (s *Server) refuse() bool {
	defer s.change()()
	if s.faults.reach == refusing {
		s.stats.dials++
	}
	return s.faults.reach == refusing
}

func (s *Server) serve(listener net.Listener) {
	s.wg.Go(func() { _ = s.http.Serve(linkListener{listener, s}) })
}

// linkListener puts each accepted connection under the server's control.
type linkListener struct {
	net.Listener
	server *Server
}

func (l linkListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if link := l.server.admit(conn); link != nil {
			return link, nil
		}
		_ = conn.Close()
	}
}

func (s *Server) admit(conn net.Conn) *link {
	defer s.change()()
	s.stats.dials++
	if s.faults.reach == refusing {
		return nil
	}
	l := &link{Conn: conn, server: s}
	l.stalled.Store(s.faults.reach == hanging)
	s.links[l] = struct{}{}
	return l
}

// link is a connection that can be stalled beneath HTTP and WebSocket.
type link struct {
	net.Conn
	server  *Server
	stalled atomic.Bool
}

type linkKey struct{}

func withLink(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, linkKey{}, conn)
}

func (l *link) Read(b []byte) (int, error) {
	for {
		n, err := l.Conn.Read(b)
		if !l.stalled.Load() {
			return n, err
		}
		if err != nil {
			return 0, err
		}
	}
}

func (l *link) Write(b []byte) (int, error) {
	if l.stalled.Load() {
		return len(b), nil
	}
	return l.Conn.Write(b)
}

// Close also ends the link's session at once, so that what follows a cut is never pushed to it or counted as open.
func (l *link) Close() error {
	unlock := l.server.change()
	delete(l.server.links, l)
	l.server.sessions = slices.DeleteFunc(l.server.sessions, func(c *session) bool { return c.link == l })
	unlock()
	return l.Conn.Close()
}
