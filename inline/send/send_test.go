package send

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"inline-bridge/inline/client"
	"inline-bridge/inline/inlinetest"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type deaf struct{}

func (deaf) Connected(*pb.User) error { return nil }
func (deaf) Push([]*pb.Update)        {}

type rig struct {
	*inlinetest.Server
	*testing.T
	alice, bot inlinetest.User
	dm         int64
	client     *client.Client
	store      *state.Store
	sender     *Sender
	stop       func() // the sender
}

func start(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	return func() { cancel(); running.Wait() }
}

func withSender(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Server: inlinetest.New(inlinetest.Options{}), T: t}
		defer r.Close()
		r.alice, r.bot = r.AddUser("Alice"), r.AddBot("bot")
		r.dm = r.DM(r.alice, r.bot)
		r.client = client.New(client.Options{BaseURL: inlinetest.MemoryURL, Token: r.bot.Token, HTTP: r.Client(), Log: slog.New(slog.DiscardHandler)})
		defer start(func(ctx context.Context) { _ = r.client.Run(ctx, deaf{}) })()
		var err error
		r.store, err = state.Open(state.Path(t.TempDir(), "a"), state.Options{NoSync: true})
		r.want(err, nil)
		defer func() { r.stop(); r.want(r.store.Close(), nil) }()
		r.want(r.store.Update(func(tx *state.Tx) { tx.PutChat(state.Chat{ID: r.dm, User: r.alice.ID}) }), nil)
		r.startSender()
		time.Sleep(time.Second) // for the login
		test(r)
	})
}

func (r *rig) startSender() {
	var err error
	r.sender, err = New(Options{Store: r.store, Server: r.client, ChunkLimit: 200, Log: slog.New(slog.DiscardHandler)})
	r.want(err, nil)
	r.store.Watch(state.Watchers{Outbox: r.sender.Wake})
	r.stop = start(r.sender.Run)
}

func (r *rig) want(got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("got %v, want %v", got, want)
	}
}

func (r *rig) queue(to, text string) {
	r.want(r.store.Update(func(tx *state.Tx) { r.sender.Queue(tx, state.Reply{Key: to + text, To: to, Text: text}) }), nil)
}

func (r *rig) say(text string) { r.queue(fmt.Sprint("chat:", r.dm), text) }

func (r *rig) parked() (list []state.Parked) {
	r.want(r.store.View(func(tx *state.Tx) { list = slices.Collect(tx.AllParked()) }), nil)
	return list
}

func TestPartsArePostedOnceInOrder(t *testing.T) {
	withSender(t, func(r *rig) {
		r.SetFaults(inlinetest.Faults{Jitter: time.Second, LoseResult: 0.2, Cut: 0.1})
		var text string
		for i := range 900 {
			text += fmt.Sprint(i, " ")
		}
		reply := state.Reply{Key: "k", To: fmt.Sprint("user:", r.alice.ID), Text: text, ReplyTo: r.Say(r.dm, r.alice, "count"), Silent: true}
		r.want(r.store.Update(func(tx *state.Tx) { r.sender.Queue(tx, reply); r.sender.Queue(tx, reply) }), nil)
		time.Sleep(time.Hour)
		r.want(strings.Join(r.Texts(r.dm, r.bot), ""), text)
		for i, m := range r.MessagesFrom(r.dm, r.bot) {
			r.want([]any{m.ReplyTo == reply.ReplyTo, m.Silent, m.RandomID}, []any{i == 0, true, randomID("k", i)})
		}
	})
}

func TestLostResultAndRestart(t *testing.T) {
	withSender(t, func(r *rig) {
		r.OnNext(pb.Method_SEND_MESSAGE, 1, inlinetest.Verdict{LoseResult: true})
		r.say("once")
		time.Sleep(time.Second)
		r.stop()
		r.startSender()
		time.Sleep(time.Second)
		r.want([]any{r.Texts(r.dm, r.bot), r.Calls(pb.Method_SEND_MESSAGE), r.sender.Idle()}, "[[once] 2 true]")
	})
}

func TestOneSendInEachChatAndFirstContact(t *testing.T) {
	withSender(t, func(r *rig) {
		r.SetFaults(inlinetest.Faults{Latency: time.Second})
		people := []inlinetest.User{r.AddUser("Bob"), r.AddUser("Carol"), r.AddUser("Dan")}
		for _, u := range people {
			r.queue(fmt.Sprint("user:", u.ID), "a")
			r.queue(fmt.Sprint("user:", u.ID), "b")
		}
		time.Sleep(time.Minute)
		r.want(r.PeakInFlight(pb.Method_SEND_MESSAGE), len(people))
		for _, u := range people {
			r.want(r.Texts(r.DM(u, r.bot), r.bot), "[a b]")
		}
	})
}

func TestRefusedAnswerIsParkedWithOneNotice(t *testing.T) {
	for _, delay := range []time.Duration{0, time.Second, 8 * time.Second} {
		withSender(t, func(r *rig) {
			r.Intercept(func(c inlinetest.Call) (v inlinetest.Verdict) {
				if c.GetSendMessage().GetMessage() == "bad" {
					v = inlinetest.Verdict{Delay: delay, Err: inlinetest.RPCError(pb.RpcError_INTERNAL_ERROR)}
				}
				return v
			})
			r.say("bad")
			r.say("next")
			time.Sleep(30 * time.Second)
			r.want(r.Texts(r.dm, r.bot), "[next Inline would not let me post an answer. It is kept, and whoever runs this bot can send it again.]")
			if tries, list := r.Calls(pb.Method_SEND_MESSAGE)-2, r.parked(); tries < 2 || tries > 10 || len(list) != 1 || list[0].Outbound[0].Text != "bad" {
				r.Errorf("delay %s: %d tries, parked %+v", delay, tries, list)
			}
		})
	}
}

func TestOutagesUseUpNoTries(t *testing.T) {
	withSender(t, func(r *rig) {
		r.Down()
		r.say("late")
		time.Sleep(time.Hour)
		r.FailNext(pb.Method_SEND_MESSAGE, 9, pb.RpcError_INTERNAL_ERROR)
		r.Up()
		time.Sleep(time.Minute)
		r.want([]any{r.Texts(r.dm, r.bot), r.parked()}, "[[late] []]")
	})
}

func TestUnclearTargetsAreParked(t *testing.T) {
	withSender(t, func(r *rig) {
		r.want(r.store.Update(func(tx *state.Tx) { tx.PutChat(state.Chat{ID: r.alice.ID}) }), nil)
		r.queue("@alice", "x")
		r.queue(fmt.Sprint(r.alice.ID), "x")
		r.queue(fmt.Sprint(r.dm), "x")
		synctest.Wait()
		for i, want := range []string{"is not a target", "both a user and a chat", "is a DM"} {
			r.want(strings.Contains(r.parked()[i].Reason, want), true)
		}
		r.want(r.Calls(pb.Method_SEND_MESSAGE), 0)
	})
}

func TestTypingIsShownRenewedAndStopped(t *testing.T) {
	withSender(t, func(r *rig) {
		typist, to, began := NewTypist(r.client), state.Address{User: r.alice.ID}, time.Now()
		shutDown := start(typist.Run)
		for _, on := range []bool{true, true, false, true} {
			typist.Typing(to, on)
			time.Sleep(5 * time.Second)
		}
		shutDown()
		var got []string
		for _, action := range r.Typing(r.dm) {
			got = append(got, fmt.Sprint(action.At.Sub(began), action.Action))
		}
		r.want(got, "[0s TYPING 4s TYPING 8s TYPING 10s NONE 15s TYPING 19s TYPING 20s NONE]")
	})
}
