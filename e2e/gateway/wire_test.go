//go:build e2e

package gateway

import (
	"bytes"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"inline-bridge/e2e/harness"
)

// wire is the network between a bridge and the gateway.
type wire struct {
	net.Listener
	delay     atomic.Int64 // one way
	mu        sync.Mutex
	near, far []net.Conn
}

func newWire(t testing.TB, gateway string) *wire {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	harness.Must(t, err)
	w := &wire{Listener: listener}
	t.Cleanup(func() { _ = w.Close() })
	go func() {
		for near, err := w.Accept(); err == nil; near, err = w.Accept() {
			far, err := new(net.Dialer).DialContext(t.Context(), "tcp", gateway)
			if err != nil {
				_ = near.Close()
				continue
			}
			w.mu.Lock()
			w.near, w.far = append(w.near, near), append(w.far, far) // far is kept, or the collector would close it
			w.mu.Unlock()
			go w.relay(near, far)
			go w.relay(far, near)
		}
	}()
	return w
}

func (w *wire) url() string { return "wss://" + w.Addr().String() }

// relay delays bytes without slowing them down, as a long line does.
func (w *wire) relay(to, from net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	line := make(chan packet, 4096)
	var err error
	go func() {
		defer close(line)
		for buffer := make([]byte, 64<<10); err == nil; {
			var n int
			n, err = from.Read(buffer)
			line <- packet{bytes.Clone(buffer[:n]), time.Now().Add(time.Duration(w.delay.Load()))}
		}
	}()
	for p := range line {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the other direction meets the failure too
	}
	if !errors.Is(err, net.ErrClosed) {
		_ = to.Close()
	}
}

// cut ends the bridge's connections in a way that the gateway does not notice.
func (w *wire) cut() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, conn := range w.near {
		_ = conn.Close()
	}
}
