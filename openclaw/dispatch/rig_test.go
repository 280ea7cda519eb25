package dispatch_test

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"inline-bridge/openclaw/dispatch"
	"inline-bridge/openclaw/plugintest"
	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	alice, bob, stranger = 101, 102, 666 // each has a DM with that id
	group                = 7
	turnTimeout          = 10 * time.Minute
	maxAge               = 12 * time.Hour
)

// rig is a dispatcher with a real store and a model of OpenClaw, in fake time. It plays the gate, the outbox and typing.
type rig struct {
	*testing.T
	*dispatch.Dispatcher
	gateway *plugintest.Gateway
	agent   dispatch.Agent
	store   *state.Store
	path    string
	stop    func() error
	said    int64

	mu        sync.Mutex
	gate      func(context.Context, *state.Inbound) error
	verdict   *state.Verdict // if set, for every request
	typing    map[state.Address]bool
	diskError error
	posting
	commits int
}

// script reads how a turn goes from the first word of its message.
func script(m protocol.Message) plugintest.Turn {
	word, _, _ := strings.Cut(m.Body, " ")
	delay, _ := time.ParseDuration(word)
	return plugintest.Turn{
		Delay: delay, Silent: word == "silent", Fail: word == "fail", Hang: word == "hang", Reject: word == "reject", Ignore: word == "ignore",
	}
}

func run(t *testing.T, opts plugintest.Options, test func(r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		if opts.Script == nil {
			opts.Script = script
		}
		r := &rig{T: t, gateway: plugintest.New(opts), path: filepath.Join(t.TempDir(), "state.db"), typing: map[state.Address]bool{}}
		defer r.gateway.Close()
		r.agent = dispatch.Plugin(dispatch.PluginOptions{Dial: r.gateway.Dial})
		r.start()
		defer func() { r.check(r.stop()) }()
		test(r)
	})
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *rig) start() {
	store, err := state.Open(r.path, state.Options{NoSync: true, BeforeCommit: func() (err error) {
		r.locked(func() { r.commits++; err = r.diskError })
		return err
	}})
	r.check(err)
	d := dispatch.New(dispatch.Options{Store: store, Agent: r.agent, Gate: r, Outbox: r, Typing: r, Tools: r, MaxAge: maxAge, TurnTimeout: turnTimeout})
	store.Watch(state.Watchers{Inbox: d.Wake})
	ctx, cancel := context.WithCancel(r.Context())
	ended := make(chan error)
	go func() { ended <- d.Run(ctx) }()
	r.store, r.Dispatcher = store, d
	r.stop = func() error {
		cancel()
		return cmp.Or(<-ended, store.Close())
	}
	synctest.Wait()
}

// kill ends the daemon so that it commits nothing during lastMoments or after them.
func (r *rig) kill(lastMoments func()) {
	r.locked(func() { r.diskError = context.Canceled })
	lastMoments()
	_ = r.stop()
	r.locked(func() { r.diskError = nil })
	synctest.Wait()
}

func (r *rig) Decide(ctx context.Context, in *state.Inbound, s state.Standing) (state.Verdict, error) {
	var gate func(context.Context, *state.Inbound) error
	var verdict *state.Verdict
	r.locked(func() { gate, verdict = r.gate, r.verdict })
	if gate != nil {
		if err := gate(ctx, in); err != nil {
			return state.Verdict{}, err
		}
	}
	switch {
	case verdict != nil:
		return *verdict, nil
	case in.Sender.ID == stranger && !s.Paired && in.Direct:
		return state.Verdict{Action: state.Pair}, nil
	case in.Sender.ID == stranger && !s.Paired:
		return state.Verdict{Action: state.Ignore}, nil
	case s.Command && s.HasOwners && !slices.Contains(s.Owners, in.Sender.ID):
		return state.Verdict{Action: state.RefuseCommand}, nil
	}
	return state.Verdict{Action: state.Run, Commands: true}, nil
}

func (r *rig) Queue(tx *state.Tx, reply state.Reply) {
	target, err := state.ParseTarget(reply.To)
	if err != nil {
		r.Error(err)
	}
	if r.noteReply(reply); !reply.EndsDraft && tx.Offer(reply.Key) {
		tx.AddOutbound(&state.Outbound{To: state.Address(target), Text: reply.Text, ReplyTo: reply.ReplyTo, Silent: reply.Silent, Notice: reply.Notice, File: reply.File})
	}
}

func (r *rig) Typing(to state.Address, on bool) { r.locked(func() { r.typing[to] = on }) }

func address(chat int64) state.Address {
	if chat < alice {
		return state.Address{Chat: chat}
	}
	return state.Address{User: chat}
}

func (r *rig) isTyping(chat int64) (on bool) {
	r.locked(func() { on = r.typing[address(chat)] })
	return on
}

// message is from Alice in a group, and from its person in a DM.
func (r *rig) message(chat int64, body string) *state.Inbound {
	r.said++
	in := &state.Inbound{
		Key: fmt.Sprint(r.said, "-k"), MessageID: r.said, Chat: chat, Direct: chat >= alice,
		Sender: state.Person{ID: max(chat, alice)}, Date: time.Now().Unix(), Body: body,
	}
	if strings.HasPrefix(body, "/") {
		in.Command = body
	}
	return in
}

func (r *rig) update(write func(tx *state.Tx)) {
	r.Helper()
	r.check(r.store.Update(write))
	synctest.Wait()
}

func (r *rig) add(messages ...*state.Inbound) {
	r.update(func(tx *state.Tx) {
		for _, in := range messages {
			tx.AddInbound(in)
		}
	})
}

func (r *rig) say(chat int64, bodies ...string) (messages []*state.Inbound) {
	for _, body := range bodies {
		messages = append(messages, r.message(chat, body))
	}
	r.add(messages...)
	return messages
}

func (r *rig) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// settle waits until all is done, and checks that nothing is left behind.
func (r *rig) settle() {
	r.Helper()
	synctest.Wait()
	for began := time.Now(); !r.Idle(); r.wait(time.Second) {
		if time.Since(began) > 3*time.Hour {
			r.Fatal("never idle")
		}
	}
	r.same("records in the inbox", r.depths().Inbox, 0)
	r.same("markers and spool files", r.gateway.Files(), 0)
	r.locked(func() {
		for to, on := range r.typing {
			r.same("typing in "+to.String(), on, false)
		}
	})
}

func (r *rig) depths() (d state.Depths) {
	r.check(r.store.View(func(tx *state.Tx) { d = tx.Depths() }))
	return d
}

func (r *rig) parked() (list []state.Parked) {
	r.check(r.store.View(func(tx *state.Tx) { list = slices.Collect(tx.AllParked()) }))
	return list
}

func (r *rig) outbox(chat int64) (list []state.Outbound) {
	r.check(r.store.View(func(tx *state.Tx) { list = slices.Collect(tx.Unsent(address(chat))) }))
	return list
}

// notice stands for any of the bridge's own words in wantPosts.
const notice = "(notice)"

func (r *rig) wantPosts(chat int64, want ...string) {
	r.Helper()
	var got []string
	for _, out := range r.outbox(chat) {
		if out.Notice {
			out.Text = notice
		}
		got = append(got, out.Text)
	}
	r.same(fmt.Sprint("posts in ", chat), got, want)
}

func (r *rig) ran() (bodies []string) {
	for _, m := range r.gateway.Ran() {
		bodies = append(bodies, m.Body)
	}
	return bodies
}

func (r *rig) wantRan(want ...string) {
	r.Helper()
	r.same("what ran", r.ran(), want)
}

func (r *rig) same(what string, got, want any) {
	r.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		r.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func numbered(format string, n int) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprintf(format, i))
	}
	return texts
}
