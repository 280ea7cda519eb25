package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"syscall"
)

// ErrNoDaemon means that nothing listens on the control socket.
var ErrNoDaemon = errors.New("the daemon is not running")

// ErrCutOff means that the daemon ended during a call, which it may or may not have carried out.
var ErrCutOff = errors.New("the daemon stopped before it answered")

// Client talks to a running daemon.
type Client struct{ http http.Client }

// Dial returns a client for the socket at path. It connects at each call.
func Dial(path string) *Client {
	return &Client{http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return connect(ctx, path) },
	}}}
}

// Listening reports whether a daemon has the socket.
func Listening(ctx context.Context, path string) bool {
	conn, err := connect(ctx, path)
	return err == nil && conn.Close() == nil
}

func connect(ctx context.Context, path string) (conn net.Conn, err error) {
	err = withShortPath(path, func(short string) error {
		conn, err = (&net.Dialer{}).DialContext(ctx, "unix", short)
		return err
	})
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%w; run this as the user who runs the daemon", err)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrNoDaemon, err)
	}
	return conn, nil
}

// CatchUp has the daemon catch up, and follows its progress.
func (c *Client) CatchUp(ctx context.Context, request CatchUp, report func(Tally)) (Tally, error) {
	var line progressLine
	err := c.do(ctx, http.MethodPost, "/catchup", request, func(body io.Reader) error {
		for lines := json.NewDecoder(body); ; report(line.Tally) {
			switch err := lines.Decode(&line); {
			case err != nil:
				return errors.Join(ctx.Err(), errors.New("the daemon stopped before it had caught up; nothing is lost, so run catchup again"))
			case line.Done && line.Error != "":
				return errors.New(line.Error)
			case line.Done:
				return nil
			}
		}
	})
	return line.Tally, err
}

// WriteState writes a consistent copy of the daemon's state file.
func (c *Client) WriteState(ctx context.Context, w io.Writer) error {
	return c.do(ctx, http.MethodGet, "/state", nil, func(body io.Reader) error {
		_, err := io.Copy(w, body)
		return err
	})
}

func (c *Client) do(ctx context.Context, method, path string, input any, read func(io.Reader) error) error {
	body, err := json.Marshal(input)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://daemon"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		return ErrCutOff
	} else if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the daemon answered %s; restart it if it is older than this command", response.Status)
	}
	return read(response.Body)
}
