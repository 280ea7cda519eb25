//go:build e2e

package harness

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"
)

// Scripts is a model whose answers a test writes out, delta by delta.
type Scripts struct {
	URL string

	mu    sync.Mutex
	steps map[string][]Step
}

// Step is one thing that the model does.
type Step struct {
	Text, Reasoning string
	Pause           time.Duration
	Until           <-chan struct{}
	Tool            string // it is called with Arguments, and the later steps follow its result
	Arguments       Object
	Status          int // it fails so, with Text as the message
}

// NewScripts starts the model on loopback.
func NewScripts(t testing.TB) *Scripts {
	s := &Scripts{steps: map[string][]Step{}}
	server := httptest.NewServer(http.HandlerFunc(s.complete))
	t.Cleanup(server.Close)
	t.Cleanup(server.CloseClientConnections)
	s.URL = server.URL + "/v1"
	return s
}

// Add gives the message that the model answers with these steps.
func (s *Scripts) Add(steps ...Step) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	mark := fmt.Sprintf("%%%%script%d", len(s.steps))
	s.steps[mark] = steps
	return mark
}

func (s *Scripts) complete(w http.ResponseWriter, r *http.Request) {
	var request completionRequest
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &request) // what is unreadable has no script
	_, script, toolRan := request.read()
	s.mu.Lock()
	steps := s.steps[markPattern.FindString(script)]
	s.mu.Unlock()
	if toolRan && len(steps) > 0 {
		steps = steps[1:]
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, step := range steps {
		switch {
		case step.Status != 0:
			http.Error(w, fmt.Sprintf(`{"error":{"message":%q}}`, step.Text), step.Status)
			return
		case step.Tool != "":
			arguments, _ := json.Marshal(step.Arguments)
			call := Object{"index": 0, "id": "call", "type": "function", "function": Object{"name": step.Tool, "arguments": string(arguments)}}
			stream(w, "tool_calls", Object{"tool_calls": []Object{call}})
			return
		case step.Until != nil:
			select {
			case <-step.Until:
			case <-r.Context().Done():
			}
		default:
			delta, _ := json.Marshal(Object{"role": "assistant", "content": step.Text, "reasoning_content": step.Reasoning})
			_, _ = fmt.Fprintf(w, "data: {\"id\":\"stub\",\"choices\":[{\"index\":0,\"delta\":%s}]}\n\n", delta)
			_ = http.NewResponseController(w).Flush()
			time.Sleep(step.Pause)
		}
	}
	stream(w, "stop", Object{})
}
