package bridge

import (
	"context"
	"fmt"

	"inline-bridge/inline/client"
	"inline-bridge/inline/monitor"
	"inline-bridge/inline/tools"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

func newTools(opts Options, in *intake, server *client.Client) *tools.Tools {
	account := opts.Account
	return tools.New(tools.Options{
		Store: in.store, Server: server, Outbox: in.sender, Admits: in.monitor.Admits, Attachment: monitor.Attachment,
		Actions: account.Actions, Visibility: account.Conversation.Visibility, MediaMax: account.Conversation.MediaMax,
	})
}

// spellOut turns a name into a target with an id. Without a daemon, it connects for that.
func (d desk) spellOut(ctx context.Context, target string) (string, error) {
	if _, err := state.ParseTarget(target); err == nil {
		return target, nil
	}
	var directory *tools.Tools
	var services []func(context.Context) error
	if d.live != nil {
		directory = d.live.tools
	} else {
		server := newClient(d.opts)
		directory = tools.New(tools.Options{Store: d.store, Server: server})
		services = append(services, func(ctx context.Context) error { return server.Run(ctx, listener(func(*pb.User) error { return nil })) })
	}
	var to state.Address
	err := during(ctx, func(ctx context.Context) (err error) {
		to, err = directory.Find(ctx, target)
		return err
	}, services...)
	if err != nil {
		return "", fmt.Errorf("nothing was sent: %w", err)
	}
	return to.String(), nil
}
