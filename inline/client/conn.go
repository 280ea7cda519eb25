package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"google.golang.org/protobuf/proto"

	"inline-bridge/internal/pending"
	pb "inline-bridge/proto"
)

// layer 2 keeps our own sends from being pushed back to us.
const layer = 2

// conn is one socket. The goroutine that dialled it reads; it owns those that write, keep it alive and close it.
type conn struct {
	opts    Options
	ws      *websocket.Conn
	ctx     context.Context
	cancel  context.CancelCauseFunc
	helpers sync.WaitGroup

	outgoing chan []byte
	buffer   bytes.Buffer
	lastID   atomic.Uint64
	heard    atomic.Bool
	calls    pending.Calls[uint64, *pb.ServerProtocolMessage]
}

func dial(ctx context.Context, opts Options) (*conn, error) {
	dialCtx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	ws, _, err := websocket.Dial(dialCtx, opts.BaseURL+"/realtime", &websocket.DialOptions{HTTPClient: opts.HTTP}) //nolint:bodyclose // the library owns it
	if err != nil {
		return nil, err
	}
	ws.SetReadLimit(-1) // read drops an oversized frame and keeps the socket
	c := &conn{opts: opts, ws: ws, outgoing: make(chan []byte)}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	if opts.Recorder != nil {
		opts.Recorder.Open()
	}
	c.helpers.Go(c.write)
	c.helpers.Go(func() { // once, where the library would watch a context anew for each frame
		<-c.ctx.Done()
		_ = ws.CloseNow()
	})
	return c, nil
}

func (c *conn) close(cause error) {
	c.cancel(cause)
	c.helpers.Wait()
	if c.opts.Recorder != nil {
		c.opts.Recorder.Closed(fmt.Sprint(cause))
	}
}

// login returns who we are, and the pushes that came before that was known.
func (c *conn) login() (me *pb.User, early []*pb.Update, err error) {
	deadline := time.AfterFunc(handshakeTimeout, func() { c.cancel(fmt.Errorf("no login within %s", handshakeTimeout)) })
	defer deadline.Stop()

	init := &pb.ConnectionInit{Token: c.opts.Token, Layer: proto.Uint32(layer), ClientVersion: &c.opts.Version}
	err = c.send(c.ctx, &pb.ClientMessage{Id: c.lastID.Add(1), Body: &pb.ClientMessage_ConnectionInit{ConnectionInit: init}})
	for err == nil {
		var frame *pb.ServerProtocolMessage
		frame, err = c.read()
		switch body := frame.GetBody().(type) {
		case *pb.ServerProtocolMessage_ConnectionOpen:
			err = c.send(c.ctx, &pb.ClientMessage{Id: c.lastID.Add(1), Body: &pb.ClientMessage_RpcCall{RpcCall: newCall(&pb.GetMeInput{})}})
		case *pb.ServerProtocolMessage_Message:
			early = append(early, body.Message.GetUpdate().GetUpdates()...)
		case *pb.ServerProtocolMessage_RpcError:
			err = fmt.Errorf("GET_ME: %w", c.refusal(body.RpcError))
		case *pb.ServerProtocolMessage_RpcResult:
			if me = body.RpcResult.GetGetMe().GetUser(); me.GetId() != 0 {
				return me, early, nil
			}
		}
	}
	return nil, nil, err
}

// serve reads until the socket ends, and says why it did.
func (c *conn) serve(push func([]*pb.Update), beat func()) error {
	c.helpers.Go(c.keepAlive)
	for {
		frame, err := c.read()
		if err != nil {
			return err
		}
		beat()
		switch body := frame.GetBody().(type) {
		case *pb.ServerProtocolMessage_Message:
			push(body.Message.GetUpdate().GetUpdates())
		case *pb.ServerProtocolMessage_RpcResult:
			push(body.RpcResult.Effects())
			c.calls.Answer(body.RpcResult.GetReqMsgId(), frame)
		case *pb.ServerProtocolMessage_RpcError:
			c.calls.Answer(body.RpcError.GetReqMsgId(), frame)
		}
	}
}

// read returns the next frame that decodes. What a bad one held is found again by the cursor, as any lost push is.
func (c *conn) read() (*pb.ServerProtocolMessage, error) {
	for {
		data, err := c.readBytes()
		if err != nil {
			if cause := context.Cause(c.ctx); cause != nil {
				return nil, cause
			}
			return nil, errors.New(c.scrub(err.Error()))
		}
		c.heard.Store(true)
		if len(data) > maxFrame {
			c.opts.Log.Warn("dropped a frame from Inline that is over the size limit", "limit", maxFrame)
			continue
		}
		if c.opts.Recorder != nil {
			c.opts.Recorder.Received(data)
		}
		frame := &pb.ServerProtocolMessage{}
		if err := proto.Unmarshal(data, frame); err != nil {
			c.opts.Log.Warn("dropped a frame from Inline that does not decode", "bytes", len(data))
			continue
		}
		if refusal := frame.GetConnectionError(); refusal != nil {
			return nil, loginError(refusal.GetReason())
		}
		return frame, nil
	}
}

// readBytes returns at most maxFrame+1 bytes, which are good until the next call.
func (c *conn) readBytes() ([]byte, error) {
	const keep = 256 << 10
	if c.buffer.Reset(); c.buffer.Cap() > keep {
		c.buffer = bytes.Buffer{}
	}
	_, r, err := c.ws.Reader(context.Background())
	if err != nil {
		return nil, err
	}
	n, err := c.buffer.ReadFrom(io.LimitReader(r, maxFrame+1))
	if err == nil && n > maxFrame {
		_, err = io.Copy(io.Discard, r)
	}
	return c.buffer.Bytes(), err
}

// write is a goroutine of its own so that a caller can give up without harm to the socket.
func (c *conn) write() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case data := <-c.outgoing:
			if c.opts.Recorder != nil {
				c.opts.Recorder.Sent(data)
			}
			if err := c.ws.Write(context.Background(), websocket.MessageBinary, data); err != nil {
				c.cancel(err)
			}
		}
	}
}

func (c *conn) send(ctx context.Context, frame *pb.ClientMessage) error {
	frame.Seq = uint32(frame.GetId())
	data, err := proto.Marshal(frame)
	if err != nil {
		return &Error{Code: pb.RpcError_BAD_REQUEST, Message: err.Error()}
	}
	select {
	case c.outgoing <- data:
		return nil
	case <-c.ctx.Done():
		return errClosed
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *conn) keepAlive() {
	ticker := time.NewTicker(pingEvery)
	defer ticker.Stop()
	for silence := time.Duration(0); silence < silenceLimit; {
		select {
		case <-c.ctx.Done():
			return
		case <-ticker.C:
		}
		if silence += pingEvery; c.heard.Swap(false) {
			silence = 0
		}
		id := c.lastID.Add(1)
		ctx, cancel := context.WithTimeout(c.ctx, time.Second)
		_ = c.send(ctx, &pb.ClientMessage{Id: id, Body: &pb.ClientMessage_Ping{Ping: &pb.Ping{Nonce: id}}}) // a stuck writer shows as silence
		cancel()
	}
	c.cancel(errSilent)
}

func (c *conn) call(ctx context.Context, input proto.Message) (*pb.RpcResult, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, errTimeout)
	defer cancel()
	id := c.lastID.Add(1)
	answer := c.calls.Expect(id)
	defer c.calls.Forget(id)

	call, began := newCall(input), time.Now()
	if err := c.send(ctx, &pb.ClientMessage{Id: id, Body: &pb.ClientMessage_RpcCall{RpcCall: call}}); err != nil {
		return nil, err
	}
	select {
	case <-c.ctx.Done():
		return nil, errClosed
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case frame := <-answer:
		if refusal := frame.GetRpcError(); refusal != nil {
			err := c.refusal(refusal)
			err.Took = time.Since(began)
			return nil, err
		}
		if !answers(frame.GetRpcResult(), input) {
			return nil, fmt.Errorf("%s got a result of another kind", call.GetMethod())
		}
		return frame.GetRpcResult(), nil
	}
}

func (c *conn) refusal(e *pb.RpcError) *Error {
	return &Error{Code: e.GetErrorCode(), Status: int(e.GetCode()), Message: fmt.Sprintf("%.200s", c.scrub(e.GetMessage()))}
}

// scrub keeps a server that quotes the token from putting it in our log.
func (c *conn) scrub(text string) string { return strings.ReplaceAll(text, c.opts.Token, "[redacted]") }
