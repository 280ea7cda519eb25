package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
)

const abortWait = 10 * time.Second

// Question is the operator's own message to an agent.
type Question struct {
	Text    string
	Agent   string // empty for the default one
	Session string // a name under which to go on with a conversation; empty for a new one
	Files   []File
}

// File is an attachment.
type File struct {
	Name string `json:"fileName"`
	MIME string `json:"mimeType"`
	Data []byte `json:"content"`
}

// Answer is how a run ended.
type Answer struct {
	Session string `json:"session"`
	Run     string `json:"run"`
	State   string `json:"state"` // "final", "error" or "aborted"
	Text    string `json:"text"`
	Error   string `json:"error,omitempty"`
}

// ErrRunFailed means that the gateway took the question, and that the run ended without an answer.
var ErrRunFailed = errors.New("the agent did not answer")

type chatEvent struct {
	RunID, State, DeltaText, ErrorMessage string
	Replace                               bool
	Message                               struct{ Content []struct{ Text string } }
}

// after prefers the whole text that an event carries, since the gateway drops deltas for a slow reader.
func (e chatEvent) after(text string) string {
	var whole strings.Builder
	for _, part := range e.Message.Content {
		whole.WriteString(part.Text)
	}
	if e.Replace {
		text = ""
	}
	return cmp.Or(whole.String(), text+e.DeltaText)
}

// Ask runs a turn, and gives progress the text so far each time that it changes. When ctx ends, the run is aborted.
// It never sends twice: after a restart the gateway would not know the key.
func Ask(ctx context.Context, e Endpoint, q Question, progress func(text string)) (Answer, error) {
	run, ended := uuid.NewString(), make(chan struct{})
	answer := Answer{Run: run} // the reader's, until the client is closed
	client, err := Dial(ctx, e, Options{Scope: Write, Sessions: true, OnEvent: func(name string, payload json.RawMessage) {
		var event chatEvent
		if name != "chat" || answer.State != "" {
			return
		}
		if _ = json.Unmarshal(payload, &event); event.RunID != run { // a message of another form must not hide the ending
			return
		}
		if text := event.after(answer.Text); text != answer.Text && event.State != "error" {
			answer.Text = text
			progress(text)
		}
		if event.State == "final" || event.State == "error" || event.State == "aborted" {
			answer.State, answer.Error = event.State, event.ErrorMessage
			close(ended)
		}
	}})
	if err != nil {
		return Answer{}, err
	}
	session, err := q.sessionKey(ctx, client)
	if err == nil {
		err = q.run(ctx, client, session, run, ended)
	}
	client.Close()
	answer.Session = session
	switch {
	case err == nil && answer.State == "error":
		err = fmt.Errorf("%w: %s", ErrRunFailed, cmp.Or(answer.Error, "see OpenClaw's log"))
	case err == nil && answer.State == "aborted":
		err = fmt.Errorf("%w: its run was aborted", ErrRunFailed)
	}
	return answer, err
}

func (q Question) sessionKey(ctx context.Context, client *Client) (key string, err error) {
	var agents struct{ DefaultID string }
	if q.Agent == "" {
		err = client.Call(ctx, "agents.list", object{}, &agents)
	}
	return strings.ToLower("agent:" + cmp.Or(q.Agent, agents.DefaultID, "main") + ":inline-bridge:ask:" + cmp.Or(q.Session, uuid.NewString())), err
}

func (q Question) run(ctx context.Context, client *Client, session, run string, ended <-chan struct{}) error {
	params := object{"sessionKey": session, "message": q.Text, "idempotencyKey": run}
	for _, file := range q.Files {
		limit := client.Hello.Policy.Attachments.MaxBytes
		if strings.HasPrefix(file.MIME, "image/") {
			limit = client.Hello.Policy.Attachments.MaxImageBytes
		}
		if limit > 0 && len(file.Data) > limit {
			return fmt.Errorf("%s is %w, which takes %d bytes of this kind: send a smaller file", file.Name, ErrTooLarge, limit)
		}
		params["attachments"] = q.Files
	}
	// The send outlives ctx for a while, or the abort could overtake it.
	patient, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		select {
		case <-time.After(abortWait):
			cancel()
		case <-patient.Done():
		}
	})()
	if err := client.Call(patient, "chat.send", params, nil); err != nil {
		return err
	}
	select {
	case <-ended:
		return nil
	case <-client.life.Done():
		select {
		case <-ended:
			return nil
		default:
			return fmt.Errorf("%w; the run may go on in session %s", context.Cause(client.life), session)
		}
	case <-ctx.Done():
	}
	if err := client.Call(patient, "chat.abort", object{"sessionKey": session, "runId": run}, nil); err != nil {
		return fmt.Errorf("the run could not be aborted, and may go on in session %s: %w", session, err)
	}
	return context.Cause(ctx)
}
