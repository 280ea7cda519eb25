// Package plugintest is a model of OpenClaw with our plugin in it. It speaks the real protocol in memory, and works
// inside a testing/synctest bubble.
//
//	g := plugintest.New(plugintest.Options{})
//	defer g.Close()
//	agent := dispatch.Plugin(dispatch.PluginOptions{Dial: g.Dial})
//
// It queues as OpenClaw's followup mode does: one turn at a time in each session, and an answer for each.
package plugintest

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"inline-bridge/openclaw/protocol"
)

// Options sets a Gateway up. The zero value answers each message at once with "re: " and its text.
type Options struct {
	Account    string // "default" if empty
	Version    int    // of the protocol; the current one if zero
	QueueCap   int    // 20 if zero
	Owners     []string
	Names      []string                    // the agent's name patterns
	OneSession bool                        // all chats share a session
	NoMarkers  bool                        // the plugin keeps none, which shows what they are for
	Script     func(protocol.Message) Turn // asked at each offer; it must not call the Gateway
}

// Turn scripts what becomes of one offer.
type Turn struct {
	Delay   time.Duration // from adoption to the answer
	Answers []string      // in place of the usual one
	Silent  bool          // it ends with no answer
	Fail    bool          // it ends with an error
	Hang    bool          // it is adopted and never ends
	Reject  bool          // the offer fails
	Ignore  bool          // the offer gets no sign at all
}

// Gateway is one simulated OpenClaw. Its methods are safe for concurrent use.
type Gateway struct {
	opts    Options
	workers sync.WaitGroup

	mu sync.Mutex
	// What is on disk.
	markers  map[string]bool
	enclosed sync.Map // the bytes of spooled files, by id
	spool    []protocol.Delivery
	spooled  int
	codes    map[int64]string
	paired   map[int64]bool
	recorded map[string]bool // the ids of messages that opened a turn without waiting
	// What a crash wipes, except for the turns that run.
	down, hung, draining bool
	conns                map[*conn]bool
	daemon               *conn
	turns                map[string]*turn
	sessions             map[string]*session
	seen                 map[string]bool
	uploads              map[string][]byte // by turn, until its offer
	// What a test asks about.
	calls      sync.Map // where each tool call's answer goes, by id
	notes      []protocol.Message
	media      [][]byte
	ran        []protocol.Message
	overflowed int
}

// New starts a gateway. Close it when done.
func New(opts Options) *Gateway {
	opts.Account, opts.Version = cmp.Or(opts.Account, "default"), cmp.Or(opts.Version, protocol.Version)
	opts.QueueCap = cmp.Or(opts.QueueCap, 20)
	return &Gateway{
		opts: opts, markers: map[string]bool{}, codes: map[int64]string{}, paired: map[int64]bool{}, recorded: map[string]bool{},
		conns: map[*conn]bool{}, turns: map[string]*turn{}, sessions: map[string]*session{}, seen: map[string]bool{},
		uploads: map[string][]byte{},
	}
}

func (g *Gateway) locked(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
}

// Close stops the gateway and waits for its goroutines.
func (g *Gateway) Close() {
	g.Crash()
	g.workers.Wait()
}

// Crash is kill -9. Markers and the spool survive, deferred messages do not, and nothing listens until Start.
func (g *Gateway) Crash() {
	g.locked(func() {
		g.down = true
		g.cut()
		clear(g.turns)
		clear(g.seen)
		for _, s := range g.sessions {
			s.queue = nil
			if s.running != nil {
				s.running.halt()
			}
		}
	})
}

// Start ends Crash, Drain or Hang. Interrupted turns run again by themselves, unknown to the plugin, and are not in Ran twice.
func (g *Gateway) Start() {
	g.locked(func() {
		if g.down {
			for _, s := range g.sessions {
				if s.running != nil {
					g.schedule(s.running)
				}
			}
		}
		g.down, g.hung, g.draining = false, false, false
	})
}

// Drain is the start of a clean shutdown: running turns go on, deferred ones are abandoned, and offers are refused.
func (g *Gateway) Drain() {
	g.locked(func() {
		g.draining = true
		for _, s := range g.sessions {
			for _, t := range s.queue {
				g.finish(t, protocol.Turn{State: protocol.Returned, Reason: protocol.Rejected, Error: "OpenClaw dropped it from its queue"})
			}
			s.queue = nil
		}
	})
}

// Hang makes every connection dead but open, and each new one until Start.
func (g *Gateway) Hang() {
	g.locked(func() {
		g.hung = true
		for c := range g.conns {
			c.deaf = true
		}
	})
}

// Cut closes every connection. Frames not yet read are lost, and turns go on.
func (g *Gateway) Cut() { g.locked(g.cut) }

// Send spools a message that the agent starts itself. An empty Key is made up.
func (g *Gateway) Send(d protocol.Delivery) { g.locked(func() { g.deliver(d) }) }

// SendRaw writes any bytes to the attached daemon.
func (g *Gateway) SendRaw(data []byte) { g.locked(func() { g.daemon.write(data) }) }

// Mark plants a marker, as a daemon with another state file could have left it.
func (g *Gateway) Mark(id string) { g.locked(func() { g.markers[id] = true }) }

// Approve lets a user in, as `openclaw pairing approve` does.
func (g *Gateway) Approve(user int64) {
	g.locked(func() {
		g.paired[user] = true
		delete(g.codes, user)
	})
}

// SetOwners replaces the owner list.
func (g *Gateway) SetOwners(owners ...string) { g.locked(func() { g.opts.Owners = owners }) }

// Ran lists, in order, each message that reached the model or ran as a command.
func (g *Gateway) Ran() (ran []protocol.Message) {
	g.locked(func() { ran = slices.Clone(g.ran) })
	return ran
}

// Notes lists, in order, what the agent was told in the background.
func (g *Gateway) Notes() (notes []protocol.Message) {
	g.locked(func() { notes = slices.Clone(g.notes) })
	return notes
}

// Media lists, in order, the content of each file that came with an offer.
func (g *Gateway) Media() (media [][]byte) {
	g.locked(func() { media = slices.Clone(g.media) })
	return media
}

// Files counts the markers, spool files and unclaimed uploads.
func (g *Gateway) Files() (n int) {
	g.locked(func() { n = len(g.markers) + len(g.uploads) + len(g.spool) })
	return n
}

// Overflowed counts the messages that were cut down to a summary because their session's queue was over its cap.
func (g *Gateway) Overflowed() (n int) {
	g.locked(func() { n = g.overflowed })
	return n
}

func (g *Gateway) deliver(d protocol.Delivery) {
	g.spooled++
	d.Name = fmt.Sprint("spool", g.spooled)
	d.Key = cmp.Or(d.Key, d.Name)
	g.spool = append(g.spool, d)
	g.offerSpool()
}
