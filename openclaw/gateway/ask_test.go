package gateway

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"
)

func TestAskStreamsItsOwnRun(t *testing.T) {
	events := recorded(t, "03-chat-send", "event")
	e := (&fake{serve: func(r request) {
		r.ok(object{})
		r.event("chat", object{"runId": "another", "state": "error"})
		for _, f := range events {
			f.Payload = bytes.ReplaceAll(f.Payload, []byte(`"k1"`), encode(r.Params.IdempotencyKey))
			r.send(f)
		}
		_ = r.conn.CloseNow()
	}}).start(t)
	var shown []string
	answer, err := Ask(t.Context(), e, Question{Text: "hello", Agent: "main", Session: "S"}, func(text string) { shown = append(shown, text) })
	if err != nil || answer.State != "final" || answer.Session != "agent:main:inline-bridge:ask:s" || !slices.Equal(shown, []string{"reply to", "reply to #t1"}) {
		t.Errorf("got %+v after %q, %v", answer, shown, err)
	}
}

func TestAskEndings(t *testing.T) {
	for state, want := range map[string]error{"error": ErrRunFailed, "aborted": ErrRunFailed, "delta": ErrUnreachable} {
		e := (&fake{serve: func(r request) {
			r.ok(object{})
			r.event("chat", object{"runId": r.Params.IdempotencyKey, "state": state})
			_ = r.conn.CloseNow()
		}}).start(t)
		if _, err := Ask(t.Context(), e, Question{Agent: "main"}, func(string) {}); !errors.Is(err, want) {
			t.Errorf("%s: got %v", state, err)
		}
	}
}

func TestAskAbortsARunThatIsNotYetAcknowledged(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	runs := make(chan string, 2)
	e := (&fake{serve: func(r request) {
		interrupt()
		runs <- r.Method + " " + r.Params.IdempotencyKey + r.Params.RunID
		r.ok(object{})
	}}).start(t)
	answer, err := Ask(ctx, e, Question{Agent: "main"}, func(string) {})
	if !errors.Is(err, context.Canceled) || len(runs) != 2 || <-runs != "chat.send "+answer.Run || <-runs != "chat.abort "+answer.Run {
		t.Errorf("the run was not aborted: %v", err)
	}
}
