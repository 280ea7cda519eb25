package dispatch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

const (
	toolsAtOnce  = 8
	toolsWaiting = 256 // the plugin keeps fewer open
	toolTimeout  = 25 * time.Second
	fileTimeout  = 5 * time.Minute
)

var errToolTimeout = errors.New("the call took too long; if it changes something, that may yet have happened, so look before you repeat it")

// Tools carries out the agent's tool calls, several at a time. Its errors are shown to the model.
type Tools interface {
	Call(ctx context.Context, call state.ToolCall) (state.ToolResult, error)
}

type waitingCall struct {
	protocol.ToolCall
	deadline time.Time
	stored   <-chan struct{} // closed once the messages that came before it are in the outbox
}

// onTool must not block, since the answers to a running call's uploads come through the same reader.
func (a *attachment) onTool(call protocol.ToolCall) {
	stored := make(chan struct{})
	a.mu.Lock()
	if a.journal.open > 0 {
		a.note(entry{write: func(*state.Tx) {}, committed: stored})
	} else {
		close(stored)
	}
	a.mu.Unlock()
	select {
	case a.toolCalls <- waitingCall{call, time.Now().Add(toolTimeout), stored}:
	default:
		a.opts.Log.Warn("dropped a tool call, since too many wait", "tool", call.Tool, "action", call.Action)
	}
}

func (a *attachment) runTools(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case call := <-a.toolCalls:
			a.answerTool(ctx, call)
		}
	}
}

func (a *attachment) answerTool(ctx context.Context, call waitingCall) {
	plugin := a.link.(caller)
	result, err := a.callTool(ctx, call)
	a.opts.Log.Debug("the agent used a tool", "tool", call.Tool, "action", call.Action,
		"sender", call.Sender, "owner", call.Owner, "chat", call.Chat, "failed", err != nil)
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err == nil {
		if err = plugin.call(ctx, protocol.MethodResult, result, &struct{}{}); err == nil {
			return
		}
		err = fmt.Errorf("it was done, but its result could not be passed on: %w", err)
	}
	// If this is lost, so is the link, and the plugin then fails the call itself.
	_ = plugin.call(ctx, protocol.MethodResult, protocol.ToolResult{ID: call.ID, Error: err.Error()}, &struct{}{})
}

func (a *attachment) callTool(ctx context.Context, call waitingCall) (protocol.ToolResult, error) {
	result := protocol.ToolResult{ID: call.ID}
	request := state.ToolCall{Tool: call.Tool, Action: call.Action, Params: call.Params, Key: call.Key, Sender: call.Sender, Owner: call.Owner}
	if err := request.Chat.UnmarshalText([]byte(call.Chat)); err != nil {
		return result, err
	}
	select {
	case <-call.stored:
	case <-ctx.Done():
		return result, ctx.Err()
	}
	if a.opts.Tools == nil || !time.Now().Before(call.deadline) {
		return result, errors.New("the bridge can't take a tool call now; nothing was done")
	}

	// A file is read under the call's context, so the deadline moves once there is one.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	deadline := time.AfterFunc(time.Until(call.deadline), cancel)
	defer deadline.Stop()
	done, err := a.opts.Tools.Call(ctx, request)
	if result.Value = done.Value; err == nil && done.File != nil {
		deadline.Reset(fileTimeout)
		result.File, err = a.link.upload(ctx, call.ID, &state.File{
			Attachment: state.Attachment{Name: done.FileName, MIME: done.FileMIME},
			Open:       func(context.Context) (io.ReadCloser, error) { return done.File, nil },
		})
	}
	if errors.Is(err, context.Canceled) {
		err = errToolTimeout
	}
	return result, err
}
