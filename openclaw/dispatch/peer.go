package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"inline-bridge/internal/pending"
	"inline-bridge/openclaw/protocol"
)

// peer carries the plugin's protocol over one connection.
type peer struct {
	conn    net.Conn
	events  listener
	health  func() protocol.Health
	writing chan struct{} // a lock whose wait can be cancelled
	lastID  atomic.Uint64
	calls   pending.Calls[uint64, protocol.Frame]

	mu       sync.Mutex
	writeErr error
}

func newPeer(conn net.Conn, events listener, health func() protocol.Health) *peer {
	return &peer{conn: conn, events: events, health: health, writing: make(chan struct{}, 1)}
}

func (p *peer) serve(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	helpers.Go(func() { p.keepAlive(ctx) })
	helpers.Go(func() {
		<-ctx.Done()
		_ = p.conn.Close()
	})
	err := p.read()
	p.mu.Lock()
	if p.writeErr != nil {
		err = p.writeErr
	}
	p.mu.Unlock()
	cancel()
	helpers.Wait()
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("%w: nothing for %s", ErrHung, silenceLimit)
	case errors.Is(err, io.EOF):
		return errors.New("OpenClaw closed the connection")
	}
	return fmt.Errorf("talking to the plugin: %w", err)
}

func (p *peer) keepAlive(ctx context.Context) {
	for health := p.health(); ; {
		pause := pingEvery
		if health.Problem != "" {
			pause = pingWhileDown
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
			health = p.health()
			_ = p.send(ctx, p.lastID.Add(1), protocol.MethodPing, health) // read notices if no answer comes
		}
	}
}

func (p *peer) read() error {
	frames := protocol.NewReader(p.conn)
	for {
		_ = p.conn.SetReadDeadline(time.Now().Add(silenceLimit)) // it fails only on a closed connection, as Read then does
		frame, err := frames.Read()
		switch {
		case errors.Is(err, protocol.ErrMalformed) && frame.Delivery != nil:
			p.events.onUnreadable(*frame.Delivery) // reconnecting would only bring it again, and hold up all the rest
		case err != nil:
			return err
		case frame.Names != nil:
			p.events.onNames(frame.Names.Patterns)
		case frame.Tool != nil:
			p.events.onTool(*frame.Tool)
		case frame.Turn != nil:
			p.events.onTurn(*frame.Turn)
		case frame.Delivery != nil:
			p.events.onDelivery(*frame.Delivery)
		default:
			p.calls.Answer(frame.ID, frame)
		}
	}
}

func (p *peer) call(ctx context.Context, method string, params, result any) error {
	id := p.lastID.Add(1)
	answer := p.calls.Expect(id)
	defer p.calls.Forget(id)
	if err := p.send(ctx, id, method, params); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return fmt.Errorf("the plugin did not answer %s: %w", method, ctx.Err())
	case frame := <-answer:
		if frame.Error != nil {
			return frame.Error
		}
		if json.Unmarshal(frame.Result, result) != nil {
			return fmt.Errorf("the plugin's answer to %s: %w", method, protocol.ErrMalformed)
		}
		return nil
	}
}

// tell sends a small request that needs no answer. If it is lost, so is the link, and the next hello sets things right.
func (p *peer) tell(ctx context.Context, method string, params any) {
	_ = p.send(ctx, 0, method, params)
}

// send fails only over the request itself. A failed write ends serve, which ends every caller's context.
func (p *peer) send(ctx context.Context, id uint64, method string, params any) error {
	raw, err := json.Marshal(params)
	if err != nil {
		return err
	}
	line, err := protocol.Line(protocol.Frame{ID: id, Method: method, Params: raw})
	if err != nil {
		return err
	}
	select {
	case p.writing <- struct{}{}:
		defer func() { <-p.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	_ = p.conn.SetWriteDeadline(time.Now().Add(silenceLimit))
	if _, err := p.conn.Write(line); err != nil {
		p.mu.Lock()
		if p.writeErr == nil {
			p.writeErr = err
		}
		p.mu.Unlock()
		_ = p.conn.Close()
	}
	return nil
}
