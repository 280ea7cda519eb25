package gateway

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
)

func TestTunnelKeepsOrderThroughARefusalAndTheWindow(t *testing.T) {
	var waiting []byte
	sent, refused := 0, false
	e := (&fake{serve: func(r request) {
		if len(r.Params.Data) > 0 && !refused {
			refused = true
			r.answer(frame{Error: &Error{Code: "UNAVAILABLE", Retryable: true}})
			return
		}
		r.ok(object{})
		for waiting = append(waiting, r.Params.Data...); len(waiting) > 0 && sent-r.Params.Read < window; {
			n := min(len(waiting), 64<<10)
			r.event(linkEvent, object{"data": waiting[:n]})
			waiting, sent = waiting[n:], sent+n
		}
	}}).start(t)
	conn, err := NewTunnel(e, "default").Dial(t.Context())
	must(t, err)
	var writer sync.WaitGroup
	defer writer.Wait()
	defer func() { _ = conn.Close() }()

	want, got := make([]byte, 3*window), make([]byte, 3*window)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	writer.Go(func() {
		for piece := range slices.Chunk(want, 50_001) {
			_, _ = conn.Write(piece)
		}
	})
	if _, err := io.ReadFull(conn, got); err != nil || !bytes.Equal(got, want) {
		t.Errorf("other bytes came back: %v", err)
	}
}

func TestTunnelEndsAfterItsLastBytes(t *testing.T) {
	e := (&fake{serve: func(r request) {
		r.event(linkEvent, object{"data": []byte("last")})
		r.event(linkEvent, object{"end": true})
		r.ok(object{})
	}}).start(t)
	conn, err := NewTunnel(e, "default").Dial(t.Context())
	must(t, err)
	defer func() { _ = conn.Close() }()
	if got, err := io.ReadAll(conn); string(got) != "last" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTunnelHoldsBackAfterARefusalUntilPaired(t *testing.T) {
	wrong := refusal(t, "AUTH_TOKEN_MISMATCH")
	f := &fake{serve: func(r request) { r.ok(object{}) }, login: func(r request) *frame {
		if r.Params.Auth.Token == "wrong" {
			return wrong
		}
		return nil
	}}
	right := f.start(t)
	e := right
	e.Token = "wrong"
	tunnel := NewTunnel(e, "default")
	for range 5 {
		if _, err := tunnel.Dial(t.Context()); !errors.As(err, new(*Refusal)) || f.logins.Load() != 1 {
			t.Fatalf("%v after %d logins", err, f.logins.Load())
		}
	}
	_, err := Pair(t.Context(), right, 0, nil)
	must(t, err)
	conn, err := tunnel.Dial(t.Context())
	must(t, err)
	must(t, conn.Close())
}
