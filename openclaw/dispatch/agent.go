package dispatch

import (
	"context"
	"strconv"

	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

// Agent answers requests. Echo and Plugin make one.
type Agent interface {
	connect(ctx context.Context, events listener) (link, error)
}

// listener hears from the agent, in order. It may block to slow the agent down.
type listener interface {
	// onTurn stores the answers, if any, in the commit that takes the request out of the inbox.
	onTurn(turn protocol.Turn, answers ...state.Reply)
	onNames(patterns []string)
	onDelivery(delivery protocol.Delivery)
	onUnreadable(delivery protocol.Delivery)
	onTool(call protocol.ToolCall)
}

// link is one connection to the agent. When it breaks, serve returns, and whatever was sent on it is in doubt.
type link interface {
	serve(ctx context.Context) error
	// hello returns once the listener has heard all that happened while no daemon was attached.
	hello(ctx context.Context) error
	inspect(ctx context.Context, in *state.Inbound) (inspection, error)
	// pair gives the command with which the operator lets a stranger in, or nothing while too many are pending.
	pair(ctx context.Context, who state.Person) (command string, err error)
	// upload sends a file ahead of its offer. Unless that follows, discard does.
	upload(ctx context.Context, turn string, file *state.File) (*protocol.Attachment, error)
	discard(ctx context.Context, turn string)
	offer(ctx context.Context, r request, verdict state.Verdict, file *protocol.Attachment) error
	note(ctx context.Context, in *state.Inbound)
	withdraw(ctx context.Context, turn string)
	abort(ctx context.Context, turn string)
	forget(ctx context.Context, done protocol.Forget)
}

// inspection is what the agent knows of a request before it is offered.
type inspection struct {
	standing state.Standing
	session  string
	room     int // how many requests may wait in the session
}

func (a *attachment) onNames(patterns []string) {
	if a.opts.Names != nil {
		a.opts.Names(patterns)
	}
}

// Echo answers each message with its own text.
func Echo() Agent { return echo{} }

type echo struct{ events listener }

func (echo) connect(_ context.Context, events listener) (link, error) { return echo{events}, nil }

func (echo) serve(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func (echo) inspect(_ context.Context, in *state.Inbound) (inspection, error) {
	return inspection{session: strconv.FormatInt(in.Chat, 10), room: 1}, nil
}

func (e echo) offer(_ context.Context, r request, _ state.Verdict, _ *protocol.Attachment) error {
	answer := replyTo(r.placed(), "echo/"+strconv.FormatInt(r.Chat, 10)+"/"+r.Key, r.Body)
	e.events.onTurn(protocol.Turn{ID: turnID(&r.Inbound), State: protocol.Ended}, answer)
	return nil
}

// The echo agent keeps nothing, and has answered by the time that offer returns.

func (echo) hello(context.Context) error                        { return nil }
func (echo) pair(context.Context, state.Person) (string, error) { return "", nil }
func (echo) upload(context.Context, string, *state.File) (*protocol.Attachment, error) {
	return nil, nil
}
func (echo) discard(context.Context, string)         {}
func (echo) note(context.Context, *state.Inbound)    {}
func (echo) withdraw(context.Context, string)        {}
func (echo) abort(context.Context, string)           {}
func (echo) forget(context.Context, protocol.Forget) {}
