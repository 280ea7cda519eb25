package bridge

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"inline-bridge/inline/inlinetest"
	"inline-bridge/internal/config"
	"inline-bridge/openclaw/plugintest"
	"inline-bridge/state"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errKilled = errors.New("killed")

// rig is the whole daemon between a simulated Inline and a simulated OpenClaw, on a fake clock.
// Alice and Bob are known people; Mallory is not.
type rig struct {
	t                        *testing.T
	inline                   *inlinetest.Server
	claw                     *plugintest.Gateway
	bot, alice, bob, mallory inlinetest.User
	space                    int64
	opts                     Options
	log                      logBuffer

	daemon   *Bridge
	cancel   context.CancelFunc
	ended    chan error
	diskDown atomic.Pointer[error]
	onCommit func() error
}

type setup struct {
	inline inlinetest.Options
	claw   plugintest.Options
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// withRig runs a test whose daemon has not started yet. Whatever it does, the log must hold no token.
func withRig(t *testing.T, s setup, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, inline: inlinetest.New(s.inline), claw: plugintest.New(s.claw)}
		defer r.inline.Close()
		defer r.claw.Close()
		r.bot, r.alice, r.bob, r.mallory = r.inline.AddBot("clawbot"), r.inline.AddUser("Alice"), r.inline.AddUser("Bob"), r.inline.AddUser("Mallory")
		r.space = r.inline.AddSpace("Team", r.alice, r.bob, r.mallory, r.bot)

		account := config.Defaults()
		account.BaseURL, account.Token = inlinetest.MemoryURL, config.Secret(r.bot.Token)
		account.Access.AllowFrom = config.People{IDs: []int64{r.alice.ID, r.bob.ID}, Set: true}
		r.opts = Options{
			Account: account, StateDir: t.TempDir(), HTTP: r.inline.Client(), DialPlugin: r.claw.Dial,
			Log:   slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
			State: state.Options{NoSync: true, BeforeCommit: r.beforeCommit},
		}
		defer func() {
			if r.daemon != nil {
				r.kill()
			}
			if _, secret, _ := strings.Cut(r.bot.Token, ":"); strings.Contains(r.log.String(), secret) {
				t.Error("the token is in the log")
			}
			if log := r.log.String(); t.Failed() {
				t.Log(log[max(len(log)-8000, 0):])
			}
		}()
		test(r)
	})
}

// running is withRig after a first start on default settings.
func running(t *testing.T, test func(*rig)) {
	t.Helper()
	withRig(t, setup{}, func(r *rig) {
		r.start()
		test(r)
	})
}

func (r *rig) beforeCommit() error {
	if err := r.diskDown.Load(); err != nil {
		return *err
	}
	if r.onCommit != nil {
		return r.onCommit()
	}
	return nil
}

// tryLaunch starts the daemon without waiting for it.
func (r *rig) tryLaunch() error {
	r.diskDown.Store(nil)
	daemon, err := Open(r.opts)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	r.daemon, r.cancel, r.ended = daemon, cancel, ended
	go func() { ended <- errors.Join(daemon.Run(ctx), daemon.Close()) }()
	return nil
}

func (r *rig) start() {
	r.t.Helper()
	if err := r.tryLaunch(); err != nil {
		r.t.Fatal(err)
	}
	r.settle()
}

// settle lets a few seconds pass: enough for all that needs no timeout and no periodic check.
func (r *rig) settle() { r.pass(3 * time.Second) }

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// stop is SIGTERM.
func (r *rig) stop() {
	r.t.Helper()
	r.cancel()
	if err := r.exit(); err != nil {
		r.t.Fatal(err)
	}
}

// kill is SIGKILL: nothing more reaches the disk.
func (r *rig) kill() {
	r.diskDown.Store(&errKilled)
	r.cancel()
	_ = r.exit()
}

// exit waits for the daemon to end.
func (r *rig) exit() error {
	r.t.Helper()
	defer func() { r.cancel(); r.daemon = nil }()
	select {
	case err := <-r.ended:
		return err
	case <-time.After(5 * time.Second):
		r.t.Fatal("the daemon is still running after 5 s")
		return nil
	}
}

// away stops the daemon while things happen, and starts it again.
func (r *rig) away(meanwhile func()) {
	r.t.Helper()
	r.stop()
	r.settle()
	meanwhile()
	r.settle()
	r.start()
}

// both runs things once in front of the daemon and once behind its back.
func both(t *testing.T, prepare func(*rig) (act, check func())) {
	t.Helper()
	t.Run("live", func(t *testing.T) {
		running(t, func(r *rig) {
			act, check := prepare(r)
			r.settle()
			act()
			r.settle()
			check()
		})
	})
	t.Run("offline", func(t *testing.T) {
		running(t, func(r *rig) {
			act, check := prepare(r)
			r.settle()
			r.away(act)
			check()
		})
	})
}

func (r *rig) dm(u inlinetest.User) int64 { return r.inline.DM(u, r.bot) }

func (r *rig) group() int64 {
	return r.inline.Group(r.space, "Group", r.alice, r.bob, r.mallory, r.bot)
}

// ask mentions the bot. Its answer is "re: " and the same text.
func (r *rig) ask(chat int64, from inlinetest.User, text string, opts ...inlinetest.SayOption) int64 {
	return r.inline.Say(chat, from, r.bot.Mention()+" "+text, opts...)
}

func (r *rig) chatter(chat int64, n int) {
	for range n {
		r.inline.Say(chat, r.bob, "chatter")
	}
}

// posts is what the bot has said in a chat, with answers cut down to the request's own words.
func (r *rig) posts(chat int64) []string {
	texts := r.inline.Texts(chat, r.bot)
	for i, text := range texts {
		texts[i] = r.plain(strings.TrimPrefix(text, "re: "))
	}
	return texts
}

func (r *rig) plain(text string) string { return strings.TrimPrefix(text, r.bot.Mention()+" ") }

func (r *rig) wantPosts(chat int64, want ...string) {
	r.t.Helper()
	if diff := cmp.Diff(want, r.posts(chat), cmpopts.EquateEmpty()); diff != "" {
		r.t.Errorf("posts in chat %d (-want +got):\n%s", chat, diff)
	}
}

// wantPostsLike takes each wanted text as a part of its post.
func (r *rig) wantPostsLike(chat int64, want ...string) {
	r.t.Helper()
	if got := r.posts(chat); !slices.EqualFunc(got, want, strings.Contains) {
		r.t.Errorf("posts in chat %d are %q, want the like of %q", chat, got, want)
	}
}

func (r *rig) wantRan(want ...string) {
	r.t.Helper()
	var got []string
	for _, m := range r.claw.Ran() {
		got = append(got, r.plain(m.Body))
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		r.t.Errorf("turns (-want +got):\n%s", diff)
	}
}

func (r *rig) view(read func(*state.Tx)) {
	r.t.Helper()
	if err := r.daemon.store.View(read); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) wantDepths(want state.Depths) {
	r.t.Helper()
	r.view(func(tx *state.Tx) {
		if got := tx.Depths(); got != want {
			r.t.Errorf("queues hold %+v, want %+v", got, want)
		}
	})
}
