package bridge

import (
	"context"
	"time"

	pb "inline-bridge/proto"
)

// Login is what one login to Inline shows.
type Login struct {
	Bot         *pb.User
	ClockOffset time.Duration // how far Inline's clock is ahead of ours, to within a second
}

// listener is a client.Handler that takes nothing in.
type listener func(me *pb.User) error

func (l listener) Connected(me *pb.User) error { return l(me) }

func (listener) Push([]*pb.Update) {}

// Probe logs in once, touching no state. It fails with client.ErrBadToken, or when Inline is out of reach for wait.
func Probe(ctx context.Context, opts Options, wait time.Duration) (login Login, err error) {
	if err := opts.Account.RequireToken(); err != nil {
		return login, err
	}
	opts.Recorder = nil
	server, met := newClient(opts), make(chan *pb.User, 1)
	err = during(ctx, func(ctx context.Context) error {
		if err := await(ctx, []link{{"Inline", server.Link}}, wait, func() bool { return len(met) > 0 }); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, wait)
		defer cancel()
		result, err := server.Call(ctx, &pb.GetUpdatesStateInput{})
		login = Login{<-met, time.Until(time.Unix(result.GetGetUpdatesState().GetDate(), 0))}
		return err
	}, func(ctx context.Context) error {
		return server.Run(ctx, listener(func(me *pb.User) error {
			if len(met) == 0 {
				met <- me
			}
			return nil
		}))
	})
	return login, err
}
