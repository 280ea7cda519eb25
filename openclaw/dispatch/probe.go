package dispatch

import (
	"context"
	"encoding/json"
	"fmt"

	"inline-bridge/openclaw/protocol"
)

// Probe asks the plugin how it is, without attaching. It fails as a daemon would, except that one being attached is no fault.
func Probe(ctx context.Context, opts PluginOptions) (status protocol.Status, err error) {
	p := newPlugin(opts)
	conn, err := p.dial(ctx)
	if err != nil {
		return status, err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	var answer protocol.Frame
	if err = json.NewEncoder(conn).Encode(protocol.Frame{ID: 1, Method: protocol.MethodStatus}); err == nil {
		answer, err = protocol.NewReader(conn).Read()
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return status, fmt.Errorf("%w: restart its gateway", ErrHung)
	case err != nil:
		return status, fmt.Errorf("talking to the plugin at %s: %w; restart OpenClaw's gateway", p.Socket, err)
	case json.Unmarshal(answer.Result, &status) != nil:
		return status, p.explain(&protocol.Error{Code: protocol.CodeVersion, Message: "the plugin speaks an unknown protocol"})
	case status.Version != protocol.Version:
		return status, p.explain(&protocol.Error{Code: protocol.CodeVersion, Message: fmt.Sprint("the plugin speaks protocol ", status.Version)})
	case status.Account != p.Account:
		return status, p.explain(&protocol.Error{Code: protocol.CodeAccount, Message: fmt.Sprintf("it belongs to account %q", status.Account)})
	case status.Held:
		return status, p.explain(&protocol.Error{Code: protocol.CodeHeld})
	}
	return status, nil
}
