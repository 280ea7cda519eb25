package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"inline-bridge/internal/wait"
)

// stream is one connection. Our bytes go out in requests, one at a time, since the gateway runs requests side by side.
// The plugin's come in events, which keep their order and still flow while a gateway that shuts down refuses requests.
type stream struct {
	net.Conn // the caller's end of a pipe, which gives it deadlines
	inner    net.Conn
	client   *Client
	pumps    sync.WaitGroup

	outgoing          chan []byte
	room              *semaphore.Weighted // for the bytes in outgoing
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
	s.client, s.room = client, semaphore.NewWeighted(pieceSize)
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
		if err == nil {
			err = s.room.Acquire(s.client.life, int64(n))
		}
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
		for range len(s.outgoing) {
			data = append(data, <-s.outgoing...)
		}
		s.room.Release(int64(len(data)))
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
		if wait.For(s.client.life, drainPoll) != nil {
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
