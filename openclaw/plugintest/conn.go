package plugintest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"inline-bridge/openclaw/protocol"
)

const maxPendingPairings = 3

// conn is the plugin's end of a connection. Gateway.mu guards it.
type conn struct {
	net.Conn
	unsent       [][]byte
	changed      *sync.Cond
	deaf, closed bool
	lastOffered  string // the name of a spooled message
	health       protocol.Health
}

// Dial connects to the plugin's socket.
func (g *Gateway) Dial(context.Context) (net.Conn, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.down {
		return nil, syscall.ECONNREFUSED
	}
	ours, theirs := net.Pipe()
	c := &conn{Conn: ours, changed: sync.NewCond(&g.mu), deaf: g.hung}
	g.conns[c] = true
	g.workers.Go(func() { g.read(c) })
	g.workers.Go(func() { g.flush(c) })
	return theirs, nil
}

func (g *Gateway) cut() {
	for c := range g.conns {
		g.drop(c)
	}
}

func (g *Gateway) drop(c *conn) {
	c.closed = true
	c.changed.Signal()
	_ = c.Close()
	delete(g.conns, c)
	if g.daemon == c {
		g.daemon = nil
		clear(g.uploads)
	}
}

// write does nothing on a nil conn, which stands for no daemon.
func (c *conn) write(data []byte) {
	if c != nil && !c.deaf {
		c.unsent = append(c.unsent, data)
		c.changed.Signal()
	}
}

func (c *conn) send(frame protocol.Frame) {
	line, err := protocol.Line(frame)
	if err != nil {
		panic(err)
	}
	c.write(line)
}

func (g *Gateway) flush(c *conn) {
	for {
		var data net.Buffers
		g.locked(func() {
			for len(c.unsent) == 0 && !c.closed {
				c.changed.Wait()
			}
			data, c.unsent = c.unsent, nil
		})
		if _, err := data.WriteTo(c.Conn); err != nil || g.isClosed(c) {
			return
		}
	}
}

func (g *Gateway) isClosed(c *conn) (closed bool) {
	g.locked(func() { closed = c.closed })
	return closed
}

func (g *Gateway) read(c *conn) {
	defer g.locked(func() { g.drop(c) })
	frames := protocol.NewReader(c)
	for {
		frame, err := frames.Read()
		if err != nil {
			return
		}
		g.locked(func() {
			if c.closed || c.deaf {
				return
			}
			result, refusal := g.serve(c, frame)
			answer := protocol.Frame{ID: frame.ID, Error: refusal}
			if refusal == nil {
				answer.Result, _ = json.Marshal(result)
			}
			if frame.ID != 0 {
				c.send(answer)
			}
		})
	}
}

// params panics over a request that the real plugin could not read, since that is a fault in the daemon.
func params[T any](frame protocol.Frame) (p T) {
	if err := json.Unmarshal(frame.Params, &p); err != nil {
		panic(fmt.Errorf("the parameters of %s: %w", frame.Method, err))
	}
	return p
}

func (g *Gateway) serve(c *conn, frame protocol.Frame) (any, *protocol.Error) {
	if frame.Method == protocol.MethodHello {
		return struct{}{}, g.hello(c, params[protocol.Hello](frame))
	}
	if frame.Method == protocol.MethodStatus {
		status := protocol.Status{Version: g.opts.Version, Account: g.opts.Account}
		if g.daemon != nil {
			status.Daemon = &g.daemon.health
		}
		return status, nil
	}
	if g.daemon != c {
		return nil, &protocol.Error{Code: protocol.CodeFailed, Message: "hello comes first"}
	}
	switch frame.Method {
	case protocol.MethodPing:
		c.health = params[protocol.Health](frame)
	case protocol.MethodInspect:
		m := params[protocol.Message](frame)
		return protocol.Inspection{
			Session: g.sessionKey(m), QueueCap: g.opts.QueueCap, Owners: g.opts.Owners, Paired: g.paired[m.Sender.ID], Command: isCommand(m),
			Named: slices.ContainsFunc(g.opts.Names, func(name string) bool { return regexp.MustCompile("(?i)" + name).MatchString(m.Body) }),
		}, nil
	case protocol.MethodPair:
		user := params[protocol.Sender](frame).ID
		if g.codes[user] == "" && len(g.codes) < maxPendingPairings {
			g.codes[user] = fmt.Sprint("CODE", user)
		}
		return protocol.Pairing{Code: g.codes[user]}, nil
	case protocol.MethodUpload:
		chunk := params[protocol.Upload](frame)
		g.uploads[chunk.ID] = append(g.uploads[chunk.ID][:chunk.Offset], chunk.Data...)
	case protocol.MethodDiscard:
		delete(g.uploads, params[protocol.Ref](frame).ID)
	case protocol.MethodResult:
		g.takeResult(params[protocol.ToolResult](frame))
	case protocol.MethodNote:
		g.notes = append(g.notes, params[protocol.Message](frame))
	case protocol.MethodOffer:
		g.offer(params[protocol.Offer](frame))
	case protocol.MethodWithdraw:
		g.withdraw(g.turns[params[protocol.Ref](frame).ID])
	case protocol.MethodAbort:
		g.abort(g.turns[params[protocol.Ref](frame).ID])
	case protocol.MethodForget:
		done := params[protocol.Forget](frame)
		for _, id := range done.Turns {
			delete(g.markers, id)
		}
		g.spool = slices.DeleteFunc(g.spool, func(d protocol.Delivery) bool { return slices.Contains(done.Deliveries, d.Name) })
		if params[protocol.Fetched](frame).Resume {
			g.offerSpool()
		}
	case protocol.MethodConfigure:
	case protocol.MethodMenu:
		return protocol.Menu{Commands: []protocol.Command{{Name: "status", Description: "Show the status"}}}, nil
	case protocol.MethodFetch:
		return g.fetch(params[protocol.Fetch](frame))
	default:
		return nil, &protocol.Error{Code: protocol.CodeFailed, Message: fmt.Sprintf("no method %q", frame.Method)}
	}
	return struct{}{}, nil
}

func (g *Gateway) hello(c *conn, hello protocol.Hello) *protocol.Error {
	switch {
	case hello.Version != g.opts.Version:
		return &protocol.Error{Code: protocol.CodeVersion, Message: fmt.Sprint("the plugin speaks protocol ", g.opts.Version)}
	case hello.Account != g.opts.Account:
		return &protocol.Error{Code: protocol.CodeAccount, Message: fmt.Sprintf("it belongs to account %q", g.opts.Account)}
	case g.daemon != nil:
		return &protocol.Error{Code: protocol.CodeBusy, Message: "another daemon is attached"}
	}
	g.daemon, c.health = c, hello.Health
	c.send(protocol.Frame{Names: &protocol.Names{Patterns: g.opts.Names}})
	for _, id := range slices.Sorted(maps.Keys(g.turns)) {
		c.send(g.turns[id].describe())
	}
	for _, id := range slices.Sorted(maps.Keys(g.markers)) {
		if g.turns[id] == nil {
			c.send(protocol.Frame{Turn: &protocol.Turn{ID: id, State: protocol.Ended}})
		}
	}
	g.offerSpool()
	return nil
}

func (t *turn) describe() protocol.Frame {
	return protocol.Frame{Turn: &protocol.Turn{
		ID: t.ID, State: t.state, Session: t.session.key, AgeMs: time.Since(t.since).Milliseconds(), Record: t.Record,
	}}
}

func (g *Gateway) sessionKey(m protocol.Message) string {
	switch {
	case g.opts.OneSession:
		return "agent:main:main"
	case m.InDirect:
		return fmt.Sprint("agent:main:inline:direct:", m.Sender.ID, ":thread:", m.Chat)
	case m.Parent != 0:
		return fmt.Sprint("agent:main:inline:group:", m.Parent, ":thread:", m.Chat)
	case m.Direct:
		return fmt.Sprint("agent:main:inline:direct:", m.Sender.ID)
	}
	return fmt.Sprint("agent:main:inline:group:", m.Chat)
}

func isCommand(m protocol.Message) bool {
	name, _, _ := strings.Cut(m.Command, " ")
	return slices.Contains([]string{"/stop", "/new", "/status", "/approve", "/model"}, name)
}
