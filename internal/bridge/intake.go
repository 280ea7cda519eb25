package bridge

import (
	"inline-bridge/inline/client"
	"inline-bridge/inline/cursor"
	"inline-bridge/inline/monitor"
	"inline-bridge/inline/send"
	pb "inline-bridge/proto"
	"inline-bridge/state"
	"inline-bridge/supaclaw"
)

// intake is the way from the server to the inbox, which the daemon, dry runs and replays share.
type intake struct {
	server   string
	store    *state.Store
	monitor  *monitor.Monitor
	follower *cursor.Follower
	sender   *send.Sender
	logbook  *supaclaw.Log // nil if nothing is logged
}

func newIntake(opts Options, store *state.Store, server client.Caller) (_ *intake, err error) {
	account := opts.Account
	in := &intake{server: account.BaseURL, store: store, logbook: newLogbook(opts, store)}
	if in.sender, err = newSender(opts, store, server, in.logbook); err != nil {
		return nil, err
	}
	files, _ := server.(monitor.Downloader)
	in.monitor, err = monitor.New(monitor.Options{
		Store: store, Server: server, Files: files, Outbox: in.sender, Access: account.Access, Conversation: account.Conversation,
		MaxAge: account.CatchUp.MaxAge, Gateway: !opts.Echo, Preview: opts.preview, Log: opts.Log,
	})
	if err != nil {
		return nil, err
	}
	in.follower, err = cursor.New(cursor.Options{
		Store: store, Server: server, Sink: in.monitor, CheckEvery: account.CatchUp.CheckEvery, Only: opts.Only, Log: opts.Log,
	})
	return in, err
}

// Connected implements client.Handler.
func (in *intake) Connected(me *pb.User) error {
	if err := in.store.Claim(me.GetId(), in.server); err != nil {
		return err
	}
	in.monitor.SetMe(me)
	in.follower.Connected(me.GetId())
	return nil
}

// Push implements client.Handler.
func (in *intake) Push(updates []*pb.Update) { in.follower.Push(updates) }
