//go:build e2e

package harness

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Secret is in the body of the model's errors, and must never reach a chat.
const Secret = "internal-detail-7f3a"

var (
	markPattern    = regexp.MustCompile(`%%\w+`)
	contextPattern = regexp.MustCompile(`(?m)^".*"$`) // OpenClaw writes each piece of a turn's context as a JSON string
	blockPattern   = regexp.MustCompile("(?m)^```json\n.*\n```$")
	slowPattern    = regexp.MustCompile(`@@slow=(\w+)`)
	toolPattern    = regexp.MustCompile(`@@tool=(\w+)(\{.*?\})@@`)
)

// Model is a stub that speaks OpenAI's chat completions. A test names its message with a mark such as %%one,
// and the model answers "re %%one". Tags on the newest marked line script it:
//
//	@@slow=5s              answers that much later
//	@@hold                 answers after Release
//	@@silent               answers NO_REPLY
//	@@error                fails with status 400
//	@@tool=NAME{"a":1}@@   calls a tool first
type Model struct {
	URL string

	mu       sync.Mutex
	calls    []Call
	released map[string]chan struct{}
}

// Call is one request to the model.
type Call struct {
	Marks   []string // of the messages that have no answer yet
	Prompt  string   // all messages, the system's too
	System  string
	Context string   // what OpenClaw shows beside the messages, without its outer quoting
	Images  int      // how many the prompt holds
	Tools   []string // those on offer
	Result  string   // of the last tool that ran
	Dropped bool     // the caller hung up before the answer
}

// NewModel starts a model on loopback.
func NewModel(t testing.TB) *Model {
	m := &Model{released: map[string]chan struct{}{}}
	server := httptest.NewServer(http.HandlerFunc(m.complete))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	m.URL = server.URL + "/v1"
	return m
}

// Calls lists the calls that were to answer a mark, or with "" all calls.
func (m *Model) Calls(mark string) []Call {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.calls), func(c Call) bool { return mark != "" && !slices.Contains(c.Marks, mark) })
}

// Release lets the model answer a mark that says @@hold, from now on.
func (m *Model) Release(mark string) { close(m.gate(mark)) }

func (m *Model) gate(mark string) chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.released[mark] == nil {
		m.released[mark] = make(chan struct{})
	}
	return m.released[mark]
}

type completionRequest struct {
	Messages []struct {
		Role    string
		Content content
	}
	Tools []struct{ Function struct{ Name string } }
}

// content is a message's text, which comes as a string or as a list of parts.
type content string

func (c *content) UnmarshalJSON(raw []byte) error {
	var parts []struct{ Text content }
	if json.Unmarshal(raw, &parts) != nil {
		return json.Unmarshal(raw, (*string)(c))
	}
	for _, part := range parts {
		*c += part.Text + "\n"
	}
	return nil
}

// read gives the call, the text that scripts its answer, and whether a tool has run for that text.
func (r completionRequest) read() (call Call, script string, toolRan bool) {
	answered := false
	for _, message := range r.Messages {
		text := string(message.Content)
		call.Prompt += text + "\n"
		if message.Role == "user" {
			text = contextPattern.ReplaceAllStringFunc(text, func(piece string) string {
				_ = json.Unmarshal([]byte(piece), &piece) // any other line stays as it is
				call.Context += piece + "\n"
				return piece
			})
			text = blockPattern.ReplaceAllString(text, "") // a mark in a quote or in the history asks for nothing
		}
		switch marks := markPattern.FindAllString(text, -1); {
		case message.Role == "system" || message.Role == "developer":
			call.System += text
		case message.Role == "user" && len(marks) > 0:
			if answered {
				call.Marks = nil
			}
			call.Marks, toolRan, answered = append(call.Marks, marks...), false, false
			// OpenClaw puts an aborted turn's message in front of the next one.
			for line := range strings.Lines(text) {
				if markPattern.MatchString(line) {
					script = line
				}
			}
		case message.Role == "assistant":
			answered = true
		case message.Role == "tool":
			call.Result, toolRan = text, true
		}
	}
	call.Marks = slices.Compact(call.Marks)
	for _, tool := range r.Tools {
		call.Tools = append(call.Tools, tool.Function.Name)
	}
	return call, script, toolRan
}

func (m *Model) complete(w http.ResponseWriter, r *http.Request) {
	var request completionRequest
	body, _ := io.ReadAll(r.Body) // to its end, or the server would not notice a hang-up
	if err := json.Unmarshal(body, &request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	call, script, toolRan := request.read()
	call.Images = strings.Count(string(body), `"url":"data:image/`)
	m.mu.Lock()
	m.calls = append(m.calls, call)
	index := len(m.calls) - 1
	m.mu.Unlock()

	var held <-chan struct{}
	var slow <-chan time.Time
	if strings.Contains(script, "@@hold") {
		held = m.gate(markPattern.FindString(script))
	} else {
		var delay time.Duration
		if match := slowPattern.FindStringSubmatch(script); match != nil {
			delay, _ = time.ParseDuration(match[1])
		}
		slow = time.After(delay)
	}
	select {
	case <-held:
	case <-slow:
	case <-r.Context().Done():
		m.mu.Lock()
		defer m.mu.Unlock()
		m.calls[index].Dropped = true
		return
	}

	switch tool := toolPattern.FindStringSubmatch(script); {
	case strings.Contains(script, "@@error"):
		http.Error(w, `{"error":{"message":"`+Secret+`","type":"invalid_request_error"}}`, http.StatusBadRequest)
	case strings.Contains(script, "@@silent"):
		stream(w, "stop", Object{"content": "NO_REPLY"})
	case tool != nil && !toolRan:
		stream(w, "tool_calls", Object{"tool_calls": []Object{{
			"index": 0, "id": fmt.Sprint("call", index), "type": "function", "function": Object{"name": tool[1], "arguments": tool[2]},
		}}})
	default:
		stream(w, "stop", Object{"content": "re " + strings.Join(call.Marks, " ")})
	}
}

func stream(w http.ResponseWriter, finish string, delta Object) {
	w.Header().Set("Content-Type", "text/event-stream")
	delta["role"] = "assistant"
	for _, choice := range []Object{{"index": 0, "delta": delta}, {"index": 0, "delta": Object{}, "finish_reason": finish}} {
		chunk, _ := json.Marshal(Object{"id": "stub", "object": "chat.completion.chunk", "model": "echo", "choices": []Object{choice}})
		_, _ = fmt.Fprintf(w, "data: %s\n\n", chunk)
	}
	_, _ = io.WriteString(w, "data: [DONE]\n\n")
}
