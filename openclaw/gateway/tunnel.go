package gateway

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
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
	pieceSize = 2 << 20 // a write that fits takes one round trip
	backlog   = 64 // pieces that wait to be sent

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

// stream is one connection. Our bytes go out in requests, one at a time, since the gateway runs requests side by side.
// The plugin's come in events, which keep their order and still flow while a gateway that shuts down refuses requests.
type stream struct {
	net.Conn // the caller's end of a pipe, which gives it deadlines
	inner    net.Conn
	client   *Client
	pumps    sync.WaitGroup

	outgoing          chan []byte
	arrived, consumed chan struct{}

	mu     sync.Mutex
	unread []byte
	read   int64 // by the caller, in all
	ended  error // nothing follows unread
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *stream) onEvent(name string, payload json.RawMessage) {
	if name != linkEvent {
		return
	}
	var event struct {
		Data []byte
		End  bool
	}
	err := json.Unmarshal(payload, &event)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ended != nil:
	case err != nil || len(s.unread)+len(event.Data) > 2*window:
		s.ended = errors.New("the plugin broke the tunnel's rules")
	case event.End:
		s.ended = io.EOF
	default:
		s.unread = append(s.unread, event.Data...)
	}
	signal(s.arrived)
}

func (s *stream) start(client *Client) {
	s.client = client
	s.Conn, s.inner = net.Pipe()
	for _, pump := range []func() error{s.receive, s.collect, s.send} {
		s.pumps.Go(func() {
			client.end(pump())
			_ = s.inner.Close()
		})
	}
}

func (s *stream) receive() error {
	for {
		select {
		case <-s.arrived:
		case <-s.client.life.Done():
			return nil
		}
		s.mu.Lock()
		data, ended := s.unread, s.ended
		s.unread = nil
		s.mu.Unlock()
		if len(data) > 0 {
			if _, err := s.inner.Write(data); err != nil {
				return err
			}
		}
		if ended != nil {
			return ended
		}
		s.mu.Lock()
		s.read += int64(len(data))
		s.mu.Unlock()
		signal(s.consumed)
	}
}

func (s *stream) collect() error {
	for buffer := make([]byte, pieceSize); ; {
		n, err := s.inner.Read(buffer)
		if err != nil {
			return err
		}
		select {
		case s.outgoing <- slices.Clone(buffer[:n]):
		case <-s.client.life.Done():
			return nil
		}
	}
}

// send puts what has gathered during one round trip into the next, with how much we have read.
func (s *stream) send() error {
	for told := int64(0); ; {
		var data []byte
		select {
		case data = <-s.outgoing:
		case <-s.consumed:
		case <-s.client.life.Done():
			return nil
		}
		for len(s.outgoing) > 0 && len(data) < pieceSize {
			data = append(data, <-s.outgoing...)
		}
		s.mu.Lock()
		read := s.read
		s.mu.Unlock()
		if len(data) == 0 && read-told < window/2 {
			continue
		}
		if err := s.deliver(object{"data": data, "read": read}); err != nil {
			return err
		}
		told = read
	}
}

// deliver tries again only after a refusal that came before the plugin saw the request.
func (s *stream) deliver(params object) error {
	for {
		err := s.client.Call(s.client.life, linkMethod, params, nil)
		if answer, ok := errors.AsType[*Error](err); !ok || !answer.Retryable {
			return err
		}
		select {
		case <-time.After(drainPoll):
		case <-s.client.life.Done():
			return err
		}
	}
}

// Read names the cause where the pipe would only end.
func (s *stream) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	return n, s.explain(err)
}

func (s *stream) Write(p []byte) (int, error) {
	n, err := s.Conn.Write(p)
	return n, s.explain(err)
}

func (s *stream) explain(err error) error {
	if err != nil && s.client.life.Err() != nil {
		return context.Cause(s.client.life)
	}
	return err
}

func (s *stream) Close() error {
	s.client.Close()
	err := s.Conn.Close()
	s.pumps.Wait()
	return err
}
