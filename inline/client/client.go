// Package client keeps one authenticated socket to Inline open, and makes calls over it.
package client

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"

	pb "inline-bridge/proto"
)

const (
	handshakeTimeout = 15 * time.Second
	callTimeout      = 30 * time.Second
	pingEvery        = 10 * time.Second
	silenceLimit     = 30 * time.Second
	firstReconnect   = 100 * time.Millisecond
	slowestReconnect = 10 * time.Second
	steadyAfter      = 2 * time.Second // a link that lasted this long was not part of a tight loop
	slowestRateRetry = time.Minute

	maxFrame = 32 << 20
)

// Handler hears what the server says unasked.
type Handler interface {
	// Connected runs after each login, before any push or call on that socket. An error ends Run.
	Connected(me *pb.User) error
	// Push gets live updates and the effects of our own calls, in the socket's order. It must not block.
	Push(updates []*pb.Update)
}

// Recorder sees every frame.
type Recorder interface {
	Open()
	Sent(frame []byte)
	Received(frame []byte)
	Closed(reason string)
}

// Options configures a Client. HTTP and Recorder may be nil.
type Options struct {
	BaseURL  string
	Token    string
	Version  string
	HTTP     *http.Client
	Recorder Recorder
	Log      *slog.Logger
}

// Client is the bot's link to Inline.
type Client struct {
	opts  Options
	pulse atomic.Int64

	mu      sync.Mutex
	conn    *conn         // nil while the link is down
	changed chan struct{} // closed when conn changes
	since   time.Time
	lastErr error
}

// New returns a client that connects once Run is called.
func New(opts Options) *Client {
	var httpClient http.Client
	if opts.HTTP != nil {
		httpClient = *opts.HTTP
	} else {
		httpClient.Transport = newTransport()
	}
	// The token is for baseUrl alone.
	httpClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	opts.HTTP = &httpClient
	c := &Client{opts: opts, changed: make(chan struct{}), since: time.Now()}
	c.beat()
	return c
}

func newTransport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		return quiet(conn), err
	}
	return transport
}

func (c *Client) beat() { c.pulse.Store(time.Now().Unix()) }

// Pulse is when the client last dialled or read a frame. One of them happens every minute, whatever the network does.
func (c *Client) Pulse() time.Time { return time.Unix(c.pulse.Load(), 0) }

// Run keeps the link up until ctx ends. It gives up only on ErrBadToken or an error from the handler.
func (c *Client) Run(ctx context.Context, h Handler) error {
	pause := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(firstReconnect), backoff.WithMaxInterval(slowestReconnect), backoff.WithMaxElapsedTime(0))
	err := backoff.Retry(func() error {
		lasted, err := c.session(ctx, h)
		if lasted >= steadyAfter {
			pause.Reset()
		}
		if errors.Is(err, ErrBadToken) {
			return backoff.Permanent(err)
		}
		return err
	}, backoff.WithContext(pause, ctx))
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// session runs one socket from dial to close, and says how long it was usable.
func (c *Client) session(ctx context.Context, h Handler) (lasted time.Duration, err error) {
	defer func() { c.setLink(ctx, nil, err) }()
	c.beat()
	conn, err := dial(ctx, c.opts)
	if err != nil {
		return 0, err
	}
	defer func() { conn.close(err) }()

	me, early, err := conn.login()
	if err != nil {
		return 0, err
	}
	if err := h.Connected(me); err != nil {
		return 0, backoff.Permanent(err)
	}
	h.Push(early)
	c.opts.Log.Info("connected to Inline", "bot", me.GetId(), "username", me.GetUsername())
	c.setLink(ctx, conn, nil)
	began := time.Now()
	err = conn.serve(h.Push, c.beat)
	return time.Since(began), err
}

func (c *Client) setLink(ctx context.Context, conn *conn, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && ctx.Err() == nil {
		level := slog.LevelDebug
		if c.conn != nil || c.lastErr == nil {
			level = slog.LevelWarn // once for each outage
		}
		c.opts.Log.Log(ctx, level, "no link to Inline", "error", err)
		c.lastErr = err
	}
	if c.conn != conn {
		c.conn, c.since = conn, time.Now()
		close(c.changed)
		c.changed = make(chan struct{})
	}
}

// Link reports whether the socket is up, since when that has been so, and what last went wrong.
func (c *Client) Link() (up bool, since time.Time, lastErr error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.conn != nil, c.since, c.lastErr
}

func (c *Client) awaitConn(ctx context.Context) (*conn, error) {
	for {
		c.mu.Lock()
		conn, changed := c.conn, c.changed
		c.mu.Unlock()
		if conn != nil && conn.ctx.Err() == nil {
			return conn, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// TokenOwner is the id of the user whom a token claims to be, or 0 if the token has another form.
func TokenOwner(token string) int64 {
	prefix, _, found := strings.Cut(token, ":")
	if id, err := strconv.ParseInt(prefix, 10, 64); found && err == nil {
		return id
	}
	return 0
}
