package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	linkMethod = "inline-bridge.link"
	linkEvent  = "plugin.inline-bridge.link"

	// window is how far the plugin may send ahead of our reading. The gateway drops a client that is 50 MiB behind.
	window    = 2 << 20
	pieceSize = 2 << 20 // the most that one request carries, and that waits for the next
	backlog   = 64      // pieces that wait to be sent

	drainPoll     = time.Second
	afterRefusal  = time.Minute // the gateway locks out an address after ten failed logins in one
	afterUnpaired = 10 * time.Second
)

// ErrNoPlugin means that the gateway answers, and the plugin does not.
var ErrNoPlugin = errors.New("the gateway runs without the plugin")

// HasPlugin reports whether the gateway has loaded our plugin.
func (h Hello) HasPlugin() bool { return slices.Contains(h.Features.Methods, linkMethod) }

// Tunnel reaches the plugin's socket through the gateway.
type Tunnel struct {
	endpoint Endpoint
	account  string
	owner    string // lets a new link replace our own old one, whose end the gateway may not have seen

	mu        sync.Mutex
	refusal   error
	holdUntil time.Time
	holdToken string
}

// NewTunnel returns a tunnel to an account's socket. It connects only in Dial.
func NewTunnel(e Endpoint, account string) *Tunnel {
	return &Tunnel{endpoint: e, account: account, owner: rand.Text()}
}

// Dial opens a connection. After a refusal it repeats that for a while without asking, unless a new token has come.
func (t *Tunnel) Dial(ctx context.Context) (net.Conn, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Now().Before(t.holdUntil) && t.endpoint.storedToken() == t.holdToken {
		return nil, t.refusal
	}
	s := &stream{arrived: make(chan struct{}, 1), consumed: make(chan struct{}, 1), outgoing: make(chan []byte, backlog)}
	client, err := Dial(ctx, t.endpoint, Options{Scope: Admin, OnEvent: s.onEvent})
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		hold := afterRefusal
		if refusal.Code == codePairing {
			hold = afterUnpaired
		}
		t.refusal, t.holdUntil, t.holdToken = err, time.Now().Add(hold), t.endpoint.storedToken()
	}
	if err != nil {
		return nil, err
	}
	if err := t.open(ctx, client); err != nil {
		client.Close()
		return nil, err
	}
	s.start(client)
	return s, nil
}

type noPlugin string

func (e noPlugin) Error() string      { return string(e) }
func (noPlugin) Is(target error) bool { return target == ErrNoPlugin }

func (t *Tunnel) open(ctx context.Context, client *Client) error {
	if !client.Hello.HasPlugin() {
		return noPlugin("the gateway at " + t.endpoint.URL + " lacks the plugin, or has an older one: run `inline-bridge plugin install` on its host")
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	err := client.Call(ctx, linkMethod, object{"open": object{"account": t.account, "owner": t.owner, "window": window}}, nil)
	if answer, ok := errors.AsType[*Error](err); ok && answer.Retryable {
		return unreachable("the gateway at %s is starting or stopping: wait for it", t.endpoint.URL)
	} else if ok {
		return noPlugin("the plugin at " + t.endpoint.URL + " does not serve this account: " + answer.Message)
	}
	return err
}
