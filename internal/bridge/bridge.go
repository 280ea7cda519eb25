// Package bridge wires the parts into a daemon, and starts and stops them in order.
package bridge

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"

	"golang.org/x/sync/errgroup"

	"inline-bridge/inline/client"
	"inline-bridge/inline/monitor"
	"inline-bridge/inline/send"
	"inline-bridge/inline/tools"
	"inline-bridge/internal/config"
	"inline-bridge/openclaw/dispatch"
	"inline-bridge/state"
	"inline-bridge/supaclaw"
)

// Options configures a Bridge.
type Options struct {
	Account  *config.Account
	StateDir string
	Echo     bool            // answer each message with its own text, without OpenClaw
	Only     int64           // if set, the one chat to catch up on
	Recorder client.Recorder // if set, gets every frame to and from Inline
	Version  string
	Log      *slog.Logger

	preview bool // nothing is run or posted

	// Tests replace the network and the disk.
	HTTP       *http.Client
	DialPlugin func(context.Context) (net.Conn, error)
	State      state.Options
}

// Bridge is one account's daemon.
type Bridge struct {
	*intake
	opts       Options
	client     *client.Client
	typist     *send.Typist
	tools      *tools.Tools
	dispatcher *dispatch.Dispatcher
}

// Open takes the account's state file, and with it the right to be its one daemon.
func Open(opts Options) (*Bridge, error) {
	if err := opts.Account.RequireToken(); err != nil {
		return nil, err
	}
	store, err := openStore(opts)
	if err != nil {
		return nil, err
	}
	b := &Bridge{opts: opts, client: newClient(opts)}
	if err = checkOwner(store, opts.Account); err == nil {
		b.intake, err = newIntake(opts, store, b.client)
	}
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}

	agent := dispatch.Echo()
	if !opts.Echo {
		agent = dispatch.Plugin(PluginOptions(opts, b.inlineProblem))
	}
	b.typist = send.NewTypist(b.client)
	b.monitor.SetReport(b.report)
	b.tools = newTools(opts, b.intake, b.client)
	var commands []state.MenuEntry
	for _, command := range monitor.Commands {
		commands = append(commands, state.MenuEntry(command))
	}
	b.dispatcher = dispatch.New(dispatch.Options{
		Settings: opts.Account.AgentSettings(), Commands: commands, Logbook: hooks(b.logbook),
		Store: store, Agent: agent, Gate: recallingGate{b.monitor, b}, Outbox: b.sender, Typing: b.typist, Tools: b.tools, Names: b.monitor.SetNames,
		MaxAge: opts.Account.CatchUp.MaxAge, TurnTimeout: opts.Account.TurnTimeout, Log: opts.Log,
	})
	watchers := state.Watchers{Inbox: b.dispatcher.Wake, Outbox: b.sender.Wake, Withdrawn: b.sender.Restart}
	if b.logbook != nil {
		watchers.Chores = b.logbook.Wake
	}
	store.Watch(watchers)
	return b, nil
}

// Run works until ctx ends, or until something that only the operator can mend. Neither Inline nor OpenClaw need be up.
func (b *Bridge) Run(ctx context.Context) error {
	parts, ctx := errgroup.WithContext(ctx)
	// The socket outlives the rest, to carry the last "stopped typing".
	socketCtx, closeSocket := context.WithCancel(context.WithoutCancel(ctx))
	parts.Go(func() error { return b.client.Run(socketCtx, b.intake) })
	parts.Go(func() error {
		defer closeSocket()
		b.typist.Run(ctx)
		return nil
	})
	parts.Go(func() error { return b.follower.Run(ctx) })
	parts.Go(func() error { return b.dispatcher.Run(ctx) })
	parts.Go(func() error { return endless(b.monitor.Run)(ctx) })
	parts.Go(func() error { return endless(b.sender.Run)(ctx) })
	if b.logbook != nil {
		parts.Go(func() error { return endless(b.logbook.Run)(ctx) })
	}
	parts.Go(func() error {
		select {
		case <-b.store.Failed():
		case <-ctx.Done():
		}
		return b.store.Err()
	})
	return parts.Wait()
}

// endless makes a service of a loop that ends only with its context.
func endless(run func(context.Context)) func(context.Context) error {
	return func(ctx context.Context) error {
		run(ctx)
		return nil
	}
}

// Close releases the state file. Run must have returned.
func (b *Bridge) Close() error { return b.store.Close() }

func newClient(opts Options) *client.Client {
	return client.New(client.Options{
		BaseURL: opts.Account.BaseURL, Token: string(opts.Account.Token), Version: opts.Version, HTTP: opts.HTTP, Recorder: opts.Recorder, Log: opts.Log,
	})
}

func newSender(opts Options, store *state.Store, server client.Caller, logbook *supaclaw.Log) (*send.Sender, error) {
	return send.New(send.Options{
		Logbook: hooks(logbook),
		Store:   store, Server: server, ChunkLimit: opts.Account.TextChunkLimit, PlainText: opts.Account.Posting.PlainText,
		AtParagraphs: opts.Account.Posting.AtParagraphs, MediaMax: opts.Account.Conversation.MediaMax, Log: opts.Log,
	})
}

// checkOwner refuses foreign state without waiting for Inline.
func checkOwner(store *state.Store, account *config.Account) error {
	return store.CheckOwner(client.TokenOwner(string(account.Token)), account.BaseURL)
}
