// Package inlinetest is a simulated Inline server, with the real one's quirks and with switchable faults.
//
// Reach it on loopback at [Server.URL], or in memory with [Server.Client] and [MemoryURL], which works inside a
// testing/synctest bubble if the server was made there too.
//
//	s := inlinetest.New(inlinetest.Options{})
//	defer s.Close()
//	alice, bot := s.AddUser("Alice"), s.AddBot("clawbot")
//	dm := s.DM(alice, bot)
//	s.Say(dm, alice, "hello")
//	answers, err := s.WaitMessages(ctx, dm, bot, 1)
//
// All methods are safe for concurrent use. Those that act as people panic when asked for something that Inline would
// refuse, since that is a mistake in the caller's script; [Server.TrySay] returns the error instead.
package inlinetest

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"
)

// Options chooses what kind of server to simulate.
type Options struct {
	// August simulates the August 2026 server, as inferred from its schema and clients, in place of the May one.
	August bool
	// Seed decides tokens and random faults.
	Seed uint64
}

// Server is one simulated Inline.
type Server struct {
	august bool
	ctx    context.Context
	stop   context.CancelFunc
	wg     sync.WaitGroup
	http   *http.Server
	memory *memoryListener

	// mu guards all below. It is never held across anything that blocks, or a synctest bubble's clock would stop.
	mu      sync.Mutex
	rand    *rand.Rand
	offset  time.Duration
	changed chan struct{} // closed at the next change; nil while nobody waits
	url     string

	world
	web
	faults   faultState
	links    map[*link]struct{}
	sessions []*session
	stats    stats
}

// New starts an empty server. Close it when done.
func New(opts Options) *Server {
	s := &Server{
		august: opts.August,
		rand:   rand.New(rand.NewPCG(opts.Seed, 0)),
		world:  newWorld(),
		links:  map[*link]struct{}{},
		memory: newMemoryListener(),
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.http = &http.Server{Handler: s.routes(), ConnContext: withLink}
	s.serve(s.memory)
	return s
}

// Close cuts every connection and waits for the server's goroutines. What was said can still be read.
func (s *Server) Close() {
	s.stop()
	_ = s.http.Close()
	s.Down()
	s.wg.Wait()
}

// SetClockOffset puts the server's clock ahead of the real one, or behind it if negative.
func (s *Server) SetClockOffset(offset time.Duration) {
	defer s.lock()()
	s.offset = offset
}

// Ago runs act with the server's clock set back by age, so that what it does is that old.
func (s *Server) Ago(age time.Duration, act func()) {
	shift := func(by time.Duration) {
		defer s.lock()()
		s.offset += by
	}
	shift(-age)
	defer shift(age)
	act()
}

// Now is the time on the server's clock.
func (s *Server) Now() time.Time {
	defer s.lock()()
	return s.now()
}

func (s *Server) now() time.Time { return time.Now().Add(s.offset) }

// date is the present on the wire.
func (s *Server) date() int64 { return wireDate(s.now()) }

// wireDate rounds to the nearest second, so a date can lie ahead of the moment that it stands for.
func wireDate(t time.Time) int64 { return t.Round(time.Second).Unix() }

// lock takes the lock for reading or for a change that nobody waits for, and returns its release.
func (s *Server) lock() func() {
	s.mu.Lock()
	return s.mu.Unlock
}

// change takes the lock; its release wakes those who wait for a change.
func (s *Server) change() func() {
	s.mu.Lock()
	return func() {
		if s.changed != nil {
			close(s.changed)
			s.changed = nil
		}
		s.mu.Unlock()
	}
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return true
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
