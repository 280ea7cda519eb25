// Package lanes runs work in order per key, and keys side by side.
package lanes

import (
	"context"
	"sync"
	"time"
)

// Work does all that is due for one key. It returns how long to wait before it runs again unasked, or 0 for never.
type Work[K comparable] func(ctx context.Context, key K) time.Duration

type lane struct {
	running bool
	again   bool // woken while it ran
	queued  bool
	retry   *time.Timer
}

// Group owns one goroutine for each key that has work, and none for the rest.
type Group[K comparable] struct {
	work  Work[K]
	limit int

	mu      sync.Mutex
	ctx     context.Context // nil until Run
	lanes   map[K]*lane
	queue   []K
	running int
	workers sync.WaitGroup
	idle    chan struct{} // closed when the last lane ends, if anyone waits for that
}

// New returns a group in which Wake starts at most limit keys at a time.
func New[K comparable](limit int, work Work[K]) *Group[K] {
	return &Group[K]{work: work, limit: limit, lanes: map[K]*lane{}}
}

// Run serves wakes, earlier ones included, until ctx ends and all work has returned.
func (g *Group[K]) Run(ctx context.Context) {
	g.mu.Lock()
	g.ctx = ctx
	g.startQueued()
	g.mu.Unlock()

	<-ctx.Done()

	g.mu.Lock()
	for _, l := range g.lanes {
		l.cancelRetry()
	}
	g.mu.Unlock()
	g.workers.Wait()
}

// Wake makes the key's work run once more, when its turn comes. It never blocks.
func (g *Group[K]) Wake(key K) { g.wake(key, false) }

// WakeNow is Wake for work that a person waits on: it skips the queue and the limit.
func (g *Group[K]) WakeNow(key K) { g.wake(key, true) }

// Idle reports that nothing runs, is queued or waits for a retry.
func (g *Group[K]) Idle() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.lanes) == 0
}

// Settle returns once the group is idle, or ctx has ended.
func (g *Group[K]) Settle(ctx context.Context) {
	g.mu.Lock()
	if len(g.lanes) > 0 && g.idle == nil {
		g.idle = make(chan struct{})
	}
	idle := g.idle
	g.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-ctx.Done():
		}
	}
}

// Resting is Idle for one key.
func (g *Group[K]) Resting(key K) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.lanes[key] == nil
}

func (g *Group[K]) wake(key K, now bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	l := g.lanes[key]
	if l == nil {
		l = &lane{}
		g.lanes[key] = l
	}
	l.cancelRetry()
	switch {
	case l.running:
		l.again = true
	case g.open() && (now || g.running < g.limit):
		g.start(key, l)
	case !l.queued:
		l.queued = true
		g.queue = append(g.queue, key)
	}
}

func (g *Group[K]) open() bool { return g.ctx != nil && g.ctx.Err() == nil }

func (g *Group[K]) startQueued() {
	for g.open() && g.running < g.limit && len(g.queue) > 0 {
		key := g.queue[0]
		g.queue = g.queue[1:]
		if l := g.lanes[key]; l != nil && l.queued {
			g.start(key, l)
		}
	}
}

func (g *Group[K]) start(key K, l *lane) {
	l.running, l.queued = true, false
	g.running++
	ctx := g.ctx
	g.workers.Go(func() {
		for g.finish(key, l, g.work(ctx, key)) {
			continue
		}
	})
}

// finish reports whether the lane has to run again at once.
func (g *Group[K]) finish(key K, l *lane, retryIn time.Duration) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if l.again && g.open() {
		l.again = false
		return true
	}
	l.running = false
	g.running--
	if retryIn > 0 && g.open() {
		l.retry = time.AfterFunc(retryIn, func() { g.Wake(key) })
	} else {
		delete(g.lanes, key)
	}
	if len(g.lanes) == 0 && g.idle != nil {
		close(g.idle)
		g.idle = nil
	}
	g.startQueued()
	return false
}

func (l *lane) cancelRetry() {
	if l.retry != nil {
		l.retry.Stop()
		l.retry = nil
	}
}
