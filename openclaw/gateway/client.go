// Package gateway speaks the WebSocket protocol of OpenClaw's gateway, and carries the plugin's protocol over it.
package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"inline-bridge/internal/pending"

	"github.com/coder/websocket"
)

// maxFrame is as much as the gateway itself buffers for a client.
const maxFrame = 50 << 20

// ErrTooLarge means that a request was not sent.
var ErrTooLarge = errors.New("too large for the gateway")

type frame struct {
	Type    string          `json:"type"`
	ID      string          `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  any             `json:"params,omitempty"`
	Event   string          `json:"event,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`
	OK      bool            `json:"ok,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}

// Client is one authenticated connection. It is safe for concurrent use.
type Client struct {
	Hello Hello

	conn    *websocket.Conn
	onEvent func(name string, payload json.RawMessage)
	life    context.Context
	end     context.CancelCauseFunc
	reading sync.WaitGroup

	lastID atomic.Uint64
	calls  pending.Calls[string, frame]
}

func readFrame(ctx context.Context, conn *websocket.Conn) (f frame, err error) {
	_, raw, err := conn.Read(ctx)
	if err == nil && json.Unmarshal(raw, &f) != nil { // the parser's own error could quote someone's text
		err = errors.New("a frame is malformed")
	}
	return f, err
}

// silence is how long a live gateway never stays quiet: it ticks twice in that time.
func (c *Client) silence() time.Duration {
	return 2 * time.Duration(c.Hello.Policy.TickIntervalMs) * time.Millisecond
}

func (c *Client) read() error {
	for {
		ctx, cancel := context.WithTimeout(c.life, c.silence())
		f, err := readFrame(ctx, c.conn)
		silent := errors.Is(ctx.Err(), context.DeadlineExceeded)
		cancel()
		switch {
		case silent:
			return unreachable("the gateway has been silent for %s", c.silence())
		case err != nil:
			return unreachable("the connection to the gateway was lost (%v)", err)
		case f.Type == "event" && c.onEvent != nil:
			c.onEvent(f.Event, f.Payload)
		case f.Type == "res":
			c.calls.Answer(f.ID, f)
		}
	}
}

// Call makes one request, and decodes its answer into result unless that is nil. The gateway's own refusal is an *Error.
func (c *Client) Call(ctx context.Context, method string, params, result any) error {
	id := strconv.FormatUint(c.lastID.Add(1), 10)
	answer := c.calls.Expect(id)
	defer c.calls.Forget(id)

	if err := c.write(frame{Type: "req", ID: id, Method: method, Params: params}); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return fmt.Errorf("the gateway did not answer %s: %w", method, context.Cause(ctx))
	case <-c.life.Done():
		if len(answer) == 0 {
			return context.Cause(c.life)
		}
		return (<-answer).decode(result)
	case f := <-answer:
		return f.decode(result)
	}
}

// write takes no caller's context, since the library closes the connection when that ends.
func (c *Client) write(f frame) error {
	raw, err := json.Marshal(f)
	if err != nil {
		return err
	}
	if limit := c.Hello.Policy.MaxPayload; len(raw) > limit {
		return fmt.Errorf("%s is %w: %d bytes, where it takes %d; send less at once", f.Method, ErrTooLarge, len(raw), limit)
	}
	ctx, cancel := context.WithTimeout(c.life, c.silence())
	defer cancel()
	if err := c.conn.Write(ctx, websocket.MessageText, raw); err != nil {
		c.end(unreachable("the connection to the gateway was lost (%v)", err))
		return context.Cause(c.life)
	}
	return nil
}

func (f frame) decode(result any) error {
	switch {
	case !f.OK && f.Error != nil:
		return f.Error
	case !f.OK:
		return &Error{Message: "the gateway refused without a reason"}
	case result != nil && len(f.Payload) > 0 && json.Unmarshal(f.Payload, result) != nil:
		return errors.New("the gateway's answer is of an unknown form")
	}
	return nil
}

// Close ends the connection and every call that waits.
func (c *Client) Close() {
	c.end(unreachable("the connection to the gateway is closed"))
	_ = c.conn.CloseNow()
	c.reading.Wait()
}

// Call makes one request on a connection of its own, and asks for a wider scope only if the gateway demands it.
func Call(ctx context.Context, endpoint Endpoint, scope, method string, params, result any) error {
	try := func(scope string) error {
		client, err := Dial(ctx, endpoint, Options{Scope: scope})
		if err != nil {
			return err
		}
		defer client.Close()
		return client.Call(ctx, method, params, result)
	}
	err := try(scope)
	if lacking, ok := errors.AsType[*Error](err); ok && lacking.Details.MissingScope != "" {
		return try(lacking.Details.MissingScope)
	}
	return err
}
