package bridge

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"inline-bridge/inline/replay"
	"inline-bridge/internal/config"
	"inline-bridge/internal/control"
	"inline-bridge/state"
)

// Dispatch is what the agent would be handed.
type Dispatch struct {
	Key        string        `json:"key"`
	From       state.Address `json:"from"`
	To         state.Address `json:"to"`
	ChatType   string        `json:"chatType"`
	ChatID     int64         `json:"chatId"`
	Parent     int64         `json:"parentChatId,omitempty"`
	Title      string        `json:"title,omitempty"`
	SenderID   int64         `json:"senderId"`
	SenderName string        `json:"senderName,omitempty"`
	MessageID  int64         `json:"messageId"`
	ReplyTo    int64         `json:"replyTo,omitempty"`
	Time       time.Time     `json:"time"`
	Mentioned  bool          `json:"mentioned"`
	Body       string        `json:"body"`
	Attachment string        `json:"attachment,omitempty"` // its kind
	Button     bool          `json:"button,omitempty"`     // Body is the value of a button that was pressed
	TooOld     bool          `json:"tooOld,omitempty"`     // it would be parked instead
}

func dispatchOf(in *state.Inbound) Dispatch {
	d := Dispatch{
		Key: in.Key, From: state.Address{User: in.Sender.ID}, To: in.Address(), ChatType: "group", ChatID: in.Chat, Parent: in.Parent,
		Title: in.Title, SenderID: in.Sender.ID, SenderName: cmp.Or(in.Sender.Name, in.Sender.Username), MessageID: in.MessageID,
		ReplyTo: in.ReplyTo, Time: time.Unix(in.Date, 0).UTC(), Mentioned: in.Mentioned, Body: in.Body,
	}
	if d.Button = in.Press != 0; in.Attachment != nil {
		d.Attachment = in.Attachment.Kind
	}
	if in.Direct {
		d.ChatType = "direct"
	}
	return d
}

// AdmitEveryone is the account for a replay without a config.
func AdmitEveryone() *config.Account {
	account := config.Defaults()
	account.Access.DMPolicy, account.Access.GroupPolicy = config.Open, config.Open
	return account
}

// Replay runs a recording through the cursor and the monitor, with no network and no state that outlasts it.
func Replay(ctx context.Context, opts Options, recording io.Reader, show func(Dispatch)) error {
	tape, err := replay.Load(recording)
	if err != nil {
		return err
	}
	for _, err := range tape.Skipped {
		opts.Log.Warn("skipped a frame", "error", err)
	}
	opts.Echo, opts.preview = true, true
	return withScratchStore(nil, func(store *state.Store) error {
		if err := store.Update(tape.Rewind); err != nil {
			return err
		}
		in, err := newIntake(opts, store, tape)
		if err != nil {
			return err
		}
		if err := in.Connected(tape.Me); err != nil {
			return err
		}
		return during(ctx, func(ctx context.Context) error {
			for updates := range tape.Play() {
				in.Push(updates)
				if err := in.follower.Settle(ctx); err != nil {
					return err
				}
				if err := in.preview(ctx, func(next *state.Inbound) { show(dispatchOf(next)) }); err != nil {
					return err
				}
			}
			return nil
		}, in.follower.Run)
	})
}

// DryRun fetches what was missed into a copy of the state, and shows what catchup would dispatch. It posts nothing.
func DryRun(ctx context.Context, opts Options, request control.CatchUp, show func(Dispatch)) error {
	if err := opts.Account.RequireToken(); err != nil {
		return err
	}
	opts.Echo, opts.preview, opts.Only = true, true, request.Chat
	var fill func(io.Writer) error
	if hasState(opts) {
		fill = func(w io.Writer) error { return Backup(ctx, opts, w) }
	}
	return withScratchStore(fill, func(store *state.Store) error {
		if err := checkOwner(store, opts.Account); err != nil {
			return err
		}
		server := newClient(opts)
		in, err := newIntake(opts, store, server)
		if err != nil {
			return err
		}
		in.follower.Refresh(request.Chat)
		return during(ctx, func(ctx context.Context) error {
			if err := await(ctx, []link{{"Inline", server.Link}}, request.Wait, in.follower.Idle); err != nil {
				return err
			}
			err := in.preview(ctx, func(next *state.Inbound) {
				d := dispatchOf(next)
				d.TooOld = store.Overdue(next, opts.Account.CatchUp.MaxAge)
				show(d)
			})
			return cmp.Or(err, in.incomplete(request.Chat))
		}, in.follower.Run, func(ctx context.Context) error { return server.Run(ctx, in) })
	})
}

// preview empties the inbox, and shows each message that the config alone lets through.
func (in *intake) preview(ctx context.Context, show func(*state.Inbound)) error {
	var waiting []state.Inbound
	err := in.store.Update(func(tx *state.Tx) {
		for _, chat := range tx.InboxChats() {
			waiting = slices.AppendSeq(waiting, tx.Ready(chat, 0))
		}
		for i := range waiting {
			tx.RemoveInbound(&waiting[i])
		}
	})
	for i := 0; i < len(waiting) && err == nil; i++ {
		var verdict state.Verdict
		if verdict, err = in.monitor.Decide(ctx, &waiting[i], state.Standing{}); verdict.Action == state.Run {
			show(&waiting[i])
		}
	}
	return err
}

// withScratchStore lends a store that starts as whatever fill writes, if anything. Its file has no name while in use, so
// even a kill leaves no messages behind.
func withScratchStore(fill func(io.Writer) error, use func(*state.Store) error) error {
	store, err := openScratchStore(fill)
	if err != nil {
		return err
	}
	return errors.Join(use(store), store.Close())
}

func openScratchStore(fill func(io.Writer) error) (*state.Store, error) {
	dir, err := os.MkdirTemp("", "inline-bridge-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := state.Path(dir, "scratch")
	if fill != nil {
		if err := writeFile(path, fill); err != nil {
			return nil, err
		}
	}
	return state.Open(path, state.Options{NoSync: true})
}
