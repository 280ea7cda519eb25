package supaclaw

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"inline-bridge/internal/config"
	"inline-bridge/state"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line is read after this, and wins
	goleak.VerifyTestMain(m)
}

// call is one request, by the last part of its path.
type call struct {
	method, name, body string
	header             http.Header
}

// server answers in memory as a willing Supabase and OpenAI would, unless it is told to refuse.
type server struct {
	mu       sync.Mutex
	refuse   func(call) (status int, body string)
	calls    []call
	messages []messageRow
}

func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c, w := call{method: r.Method, name: path.Base(r.URL.Path), header: r.Header}, httptest.NewRecorder()
	body, _ := io.ReadAll(r.Body)
	c.body = string(body)
	s.calls = append(s.calls, c)
	if s.refuse != nil {
		if status, answer := s.refuse(c); status != 0 {
			http.Error(w, answer, status)
			return w.Result(), nil
		}
	}
	answer := "[]"
	switch c.name {
	case "messages":
		var rows []messageRow
		_ = json.Unmarshal(body, &rows) // a probe is no list
		s.messages = append(s.messages, rows...)
	case "embeddings":
		answer = fmt.Sprintf(`{"data":[{"embedding":[%s1]}]}`, strings.Repeat("0,", defaultDimensions-1))
	}
	_, _ = w.WriteString(answer)
	return w.Result(), nil
}

func (s *server) refusing(refuse func(call) (int, string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refuse = refuse
}

func (s *server) seen() ([]call, []messageRow) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls), slices.Clone(s.messages)
}

// refuseIf refuses the calls to name whose body has the text.
func refuseIf(name, text string, status int, code string) func(call) (int, string) {
	return func(c call) (int, string) {
		if c.name != name || !strings.Contains(c.body, text) {
			return 0, ""
		}
		return status, fmt.Sprintf(`{"code":%q}`, code)
	}
}

func newClient() (*Client, *server) {
	settings := config.DefaultSupaclaw()
	const loopback = "http://127.0.0.1:1"
	settings.URL, settings.OpenAIURL, settings.GeminiURL = loopback, loopback, loopback
	settings.Key, settings.AgentID, settings.SummarizeModel = "sb_secret_KEY", "clawd", ""
	c, s := NewClient(settings), &server{}
	c.http.Transport = s
	return c, s
}

// running is a Log at work on a state file of its own.
type running struct {
	*Log
	t    *testing.T
	stop func()
	said int
}

func start(t *testing.T, c *Client) *running {
	store, err := state.Open(state.Path(t.TempDir(), "default"), state.Options{})
	if err != nil {
		t.Fatal(err)
	}
	r := &running{Log: NewLog(c, store, slog.New(slog.DiscardHandler)), t: t}
	store.Watch(state.Watchers{Chores: r.Wake})
	var run sync.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	run.Go(func() { r.Run(ctx) })
	r.stop = func() {
		cancel()
		run.Wait()
	}
	t.Cleanup(func() {
		r.stop()
		_ = store.Close()
	})
	return r
}

func (r *running) update(change func(*state.Tx)) {
	if err := r.store.Update(change); err != nil {
		r.t.Fatal(err)
	}
}

// say logs a DM's messages. One that starts with "re:" is an answer, and "/new" is a reset.
func (r *running) say(texts ...string) {
	r.update(func(tx *state.Tx) {
		for _, text := range texts {
			r.said++
			if key := fmt.Sprint(r.said); text == "/new" {
				r.Reset(tx, "s", key)
			} else {
				r.Said(tx, state.Said{Key: key, Session: "s", Text: text, Answer: strings.HasPrefix(text, "re:"), To: state.Address{User: 1}})
			}
		}
	})
}

func (r *running) flush() {
	r.t.Helper()
	if err := r.Flush(r.t.Context()); err != nil {
		r.t.Fatal(err)
	}
}

func (r *running) depths() (d state.Depths) {
	if err := r.store.View(func(tx *state.Tx) { d = tx.Depths() }); err != nil {
		r.t.Fatal(err)
	}
	return d
}
