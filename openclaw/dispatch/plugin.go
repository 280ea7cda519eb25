package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"

	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

const defaultAccount = "default"

// The causes that Dispatcher.Link names, besides those of the operating system.
var (
	ErrNoSocket     = errors.New("the plugin's socket is not there")
	ErrNotListening = errors.New("nothing listens on the plugin's socket")
	ErrHeld         = errors.New("OpenClaw's gateway runs, but has not started the channel")
	ErrBusy         = errors.New("another inline-bridge is attached to this account")
	ErrVersion      = errors.New("the plugin is of another version")
	ErrHung         = errors.New("OpenClaw has stopped answering")
)

// PluginOptions says where OpenClaw's plugin listens.
type PluginOptions struct {
	Socket  string
	Account string
	Problem func() string                               // if set, says why the daemon has no link to Inline, or nothing while it has one
	Dial    func(ctx context.Context) (net.Conn, error) // if set, it replaces Socket
}

// Plugin reaches OpenClaw through our channel plugin.
func Plugin(opts PluginOptions) Agent { return newPlugin(opts) }

type plugin PluginOptions

func newPlugin(opts PluginOptions) plugin {
	opts.Account = cmp.Or(opts.Account, defaultAccount)
	if opts.Dial == nil {
		opts.Dial = func(ctx context.Context) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", opts.Socket)
		}
	}
	return plugin(opts)
}

func (p plugin) health() protocol.Health {
	health := protocol.Health{PID: os.Getpid()}
	if p.Problem != nil {
		health.Problem = p.Problem()
	}
	return health
}

func (p plugin) connect(ctx context.Context, events listener) (link, error) {
	conn, err := p.dial(ctx)
	if err != nil {
		return nil, err
	}
	return pluginLink{plugin: p, peer: newPeer(conn, events, p.health)}, nil
}

func (p plugin) dial(ctx context.Context) (net.Conn, error) {
	conn, err := p.Dial(ctx)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w (%s): start OpenClaw's gateway; if it runs, run `inline-bridge plugin install` and check that "+
			"channels.inline in OpenClaw's file has account %q", ErrNoSocket, p.Socket, p.Account)
	case errors.Is(err, syscall.ECONNREFUSED):
		// Only a gateway that was killed leaves its socket, and the next one replaces it.
		return nil, fmt.Errorf("%w (%s): OpenClaw's gateway was killed; start it again", ErrNotListening, p.Socket)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%w: run inline-bridge as the user who runs OpenClaw", err)
	}
	return conn, err
}

// explain adds the way out to the plugin's refusal of a daemon.
func (p plugin) explain(refusal *protocol.Error) error {
	switch refusal.Code {
	case protocol.CodeBusy:
		return fmt.Errorf("%w (%s): stop one of the two", ErrBusy, p.Socket)
	case protocol.CodeHeld:
		return heldError{p.Account}
	case protocol.CodeVersion:
		return fmt.Errorf("%w: %w and this program %d; run `inline-bridge plugin install`", ErrVersion, refusal, protocol.Version)
	}
	return fmt.Errorf("the plugin at %s refused account %q: %w; give each account a socket of its own", p.Socket, p.Account, refusal)
}

type heldError struct{ account string }

func (heldError) Unwrap() error { return ErrHeld }

func (heldError) saying(wayOut string) string {
	return ErrHeld.Error() + ": its crash-loop breaker does that after three crashes in five minutes; wait five minutes, or run " + wayOut
}

func (e heldError) Error() string {
	return e.saying(fmt.Sprintf("`openclaw gateway call channels.start --params '{\"channel\":\"inline\",\"accountId\":%q}'`", e.account))
}

// LogValue leaves the command out: a log escapes its quotes, so that it could not be pasted from there.
func (e heldError) LogValue() slog.Value {
	return slog.StringValue(e.saying("the command that `inline-bridge status --account " + e.account + "` shows"))
}

type pluginLink struct {
	plugin
	*peer
}

func (l pluginLink) hello(ctx context.Context) error {
	hello := protocol.Hello{Version: protocol.Version, Account: l.Account, Health: l.plugin.health()}
	err := l.call(ctx, protocol.MethodHello, hello, &struct{}{})
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		return l.explain(refusal)
	}
	return err
}

func (l pluginLink) inspect(ctx context.Context, in *state.Inbound) (inspection, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	message := messageOf(in)
	if !in.MaybeNamed {
		message.Body = ""
	}
	var found protocol.Inspection
	if err := l.call(ctx, protocol.MethodInspect, message, &found); err != nil {
		return inspection{}, err
	}
	standing := state.Standing{Paired: found.Paired, Command: found.Command, Named: found.Named, CanPair: true}
	for _, owner := range found.Owners {
		standing.HasOwners = standing.HasOwners || owner != "" && !strings.HasSuffix(owner, "*")
		if id, err := strconv.ParseInt(owner, 10, 64); err == nil {
			standing.Owners = append(standing.Owners, id)
		}
	}
	return inspection{standing: standing, session: found.Session, room: max(1, found.QueueCap-1)}, nil
}

func (l pluginLink) pair(ctx context.Context, who state.Person) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var pairing protocol.Pairing
	if err := l.call(ctx, protocol.MethodPair, senderOf(who), &pairing); err != nil || pairing.Code == "" {
		return "", err
	}
	command := "openclaw pairing approve inline " + pairing.Code
	if l.Account != defaultAccount {
		command += " --account " + l.Account
	}
	return command, nil
}

func (l pluginLink) offer(ctx context.Context, r request, verdict state.Verdict, file *protocol.Attachment) error {
	if r.Attachment != nil {
		r.Attachment = new(*r.Attachment)
		r.Attachment.URL = "" // a secret, which can be fetched afresh
	}
	record, err := json.Marshal(r)
	if err != nil {
		return err
	}
	message := messageOf(r.placed())
	message.Commands, message.Mentioned = verdict.Commands, message.Mentioned || verdict.Named
	message.Context, message.File = contextOf(verdict.Context), file
	return l.send(ctx, 0, protocol.MethodOffer, protocol.Offer{ID: turnID(&r.Inbound), Message: message, Record: string(record)})
}

func (l pluginLink) note(ctx context.Context, in *state.Inbound) {
	l.tell(ctx, protocol.MethodNote, messageOf(in))
}

func (l pluginLink) withdraw(ctx context.Context, turn string) {
	l.tell(ctx, protocol.MethodWithdraw, protocol.Ref{ID: turn})
}

func (l pluginLink) abort(ctx context.Context, turn string) {
	l.tell(ctx, protocol.MethodAbort, protocol.Ref{ID: turn})
}

func (l pluginLink) forget(ctx context.Context, done protocol.Forget) {
	l.tell(ctx, protocol.MethodForget, done)
}
