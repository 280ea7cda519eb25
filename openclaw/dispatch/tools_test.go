package dispatch_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"inline-bridge/openclaw/plugintest"
	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

var download = strings.Repeat("x", 500_000)

// Call plays the tools, as the action says.
func (r *rig) Call(ctx context.Context, call state.ToolCall) (result state.ToolResult, err error) {
	switch call.Action {
	case "whoami":
		result.Value = []any{call.Sender, call.Owner, call.Chat, call.Key, call.Params}
	case "outbox":
		result.Value = len(r.outbox(group))
	case "download":
		result.File, result.FileName = io.NopCloser(strings.NewReader(download)), "x.txt"
	case "torn":
		result.File = io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF))
	case "huge":
		result.Value = strings.Repeat("x", 17<<20)
	case "hang":
		<-ctx.Done()
		err = ctx.Err()
	default:
		err = errors.New("no such action")
	}
	return result, err
}

func (r *rig) use(action string) <-chan plugintest.ToolAnswer {
	return r.gateway.CallTool(protocol.ToolCall{Tool: "message", Action: action})
}

func TestToolCalls(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		call := protocol.ToolCall{Action: "whoami", Sender: alice, Chat: "chat:7", Key: "k", Params: []byte(`{"owner":true}`)}
		r.same("the caller", (<-r.gateway.CallTool(call)).Value, []any{float64(alice), false, "chat:7", "k", map[string]any{"owner": true}})

		file := <-r.use("download")
		r.same("the file", file.File, &protocol.Attachment{Name: "x.txt", Size: int64(len(download))})
		r.same("its bytes are whole", string(file.Data) == download, true)

		for action, want := range map[string]string{"other": "no such action", "torn": "fetch its file", "huge": "could not be passed on"} {
			if got := <-r.use(action); !strings.Contains(got.Error, want) || got.File != nil {
				r.Errorf("%s gave the error %q and the file %v", action, got.Error, got.File)
			}
		}
	})
}

func TestToolCallFollowsEarlierMessages(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		for sent := 1.0; sent <= 20; sent++ {
			r.gateway.Send(protocol.Delivery{To: "chat:7", Text: "hello"})
			r.same("messages in the outbox", (<-r.use("outbox")).Value, sent)
		}
	})
}

func TestToolCallsAreBounded(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		var answers []<-chan plugintest.ToolAnswer
		for range 20 {
			answers = append(answers, r.use("hang"))
		}
		r.say(alice, "hello")
		r.wait(time.Second)
		r.wantRan("hello")
		r.wait(25 * time.Second)
		began := 0
		for _, answer := range answers {
			if got := (<-answer).Error; strings.Contains(got, "took too long") {
				began++
			} else if !strings.Contains(got, "nothing was done") {
				r.Errorf("a call that waited gave %q", got)
			}
		}
		r.same("calls that began", began, 8)
	})
}
