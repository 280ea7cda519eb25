package send

import (
	"context"
	"sync"
	"time"

	"inline-bridge/inline/client"
	"inline-bridge/internal/lanes"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const (
	renewEvery    = 4 * time.Second // Inline's apps hide the indicator after 6 s
	typingTimeout = 2 * time.Second
	farewell      = time.Second // for the stops at shutdown
)

// Typist shows that the agent is at work. A failed call is not retried: the indicator expires by itself.
type Typist struct {
	server client.Caller
	lanes  *lanes.Group[state.Address]

	mu     sync.Mutex
	wanted map[state.Address]bool
	shown  map[state.Address]bool
}

// NewTypist returns a typist that does nothing until Run.
func NewTypist(server client.Caller) *Typist {
	t := &Typist{server: server, wanted: map[state.Address]bool{}, shown: map[state.Address]bool{}}
	t.lanes = lanes.New(chatsAtOnce, t.show)
	return t
}

// Typing starts or stops the indicator. It never blocks, and saying the same again changes nothing.
func (t *Typist) Typing(to state.Address, on bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.wanted[to] != on {
		set(t.wanted, to, on)
		t.lanes.Wake(to)
	}
}

// Run renews the indicators until ctx ends, and then stops them all.
func (t *Typist) Run(ctx context.Context) {
	t.lanes.Run(ctx)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	var stops sync.WaitGroup
	for to := range t.shown {
		stops.Go(func() { t.call(ctx, to, false) })
	}
	stops.Wait()
}

func (t *Typist) show(ctx context.Context, to state.Address) time.Duration {
	t.mu.Lock()
	wanted, shown := t.wanted[to], t.shown[to]
	set(t.shown, to, wanted || shown)
	t.mu.Unlock()

	if wanted || shown {
		t.call(ctx, to, wanted)
	}
	if wanted {
		return renewEvery
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	set(t.shown, to, shown && ctx.Err() != nil) // a stop that was cut off is sent again at shutdown
	return 0
}

func (t *Typist) call(ctx context.Context, to state.Address, on bool) {
	ctx, cancel := context.WithTimeout(ctx, typingTimeout)
	defer cancel()
	input := &pb.SendComposeActionInput{PeerId: Peer(to)}
	if on {
		input.Action = pb.UpdateComposeAction_TYPING.Enum()
	}
	_, _ = t.server.Call(ctx, input)
}

func set(members map[state.Address]bool, to state.Address, member bool) {
	if member {
		members[to] = true
	} else {
		delete(members, to)
	}
}
