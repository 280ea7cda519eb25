//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"inline-bridge/e2e/harness"
	"inline-bridge/inline/inlinetest"
)

// queue is a DM in which one turn runs and four requests wait.
type queue struct {
	mode  string
	from  inlinetest.User
	chat  int64
	marks []string // the running one first
	posts int      // those from before
}

// fill makes a queue in each of OpenClaw's two main modes, so that one signal strikes both.
func (w *world) fill(t *testing.T, name string) []queue {
	t.Helper()
	queues := []queue{{mode: "followup", from: w.owner}, {mode: "steer", from: w.coOwner}}
	for _, q := range queues {
		w.Say(w.DM(q.from, w.Bot), q.from, "/queue "+q.mode)
	}
	w.settle(t)
	for i := range queues {
		q := &queues[i]
		q.chat = w.DM(q.from, w.Bot)
		q.posts = w.Count(q.chat, w.Bot)
		for n := range 5 {
			q.marks = append(q.marks, fmt.Sprint("%%", name, "_", q.mode, n))
		}
		w.Say(q.chat, q.from, "@@hold "+q.marks[0])
		w.model.AwaitCall(t, q.marks[0])
		w.sayDeferred(t, q.chat, q.from, q.marks[1:]...)
	}
	return queues
}

func (w *world) release(queues []queue) {
	for _, q := range queues {
		w.model.Release(q.marks[0])
	}
}

// wantAnswered checks that each request reached the model once and was answered once, in order. The running turn of a
// killed gateway is the exception: it has a second call, and OpenClaw may post a notice of its own.
func (w *world) wantAnswered(t *testing.T, queues []queue, rerun bool) {
	t.Helper()
	for _, q := range queues {
		w.Await(t, q.chat, q.marks[len(q.marks)-1])
	}
	w.testNothingLeft(t)
	for _, q := range queues {
		t.Run(q.mode, func(t *testing.T) {
			posts := w.Texts(q.chat, w.Bot)[q.posts:]
			var answered []string
			var calls []int
			for _, post := range posts {
				if marks, isAnswer := strings.CutPrefix(post, "re "); isAnswer {
					answered = append(answered, strings.Fields(marks)...)
				} else if !rerun || !strings.Contains(post, "restart") {
					t.Errorf("the bot also said %q", post)
				}
			}
			want := slices.Repeat([]int{1}, len(q.marks))
			if rerun {
				want[0] = 2
			}
			for _, mark := range q.marks {
				calls = append(calls, len(w.model.Calls(mark)))
			}
			t.Logf("model calls for each request %v; posts %q", calls, posts)
			if !slices.Equal(answered, q.marks) || !slices.Equal(calls, want) {
				t.Errorf("want model calls %v, and answers to %v", want, q.marks)
			}
		})
	}
}

func (w *world) testDaemonStops(signal syscall.Signal) func(*testing.T) {
	return func(t *testing.T) {
		queues := w.fill(t, signal.String())
		if err := w.daemon.Stop(signal); err != nil && signal == syscall.SIGTERM {
			t.Errorf("the daemon ended with %v", err)
		}
		w.daemon = w.bridge.Attach(w.root)
		w.release(queues)
		w.wantAnswered(t, queues, false)
	}
}

// On SIGTERM OpenClaw abandons what waits with the same signal as on /stop, but here it has to run after all.
func (w *world) testGatewayDrains(t *testing.T) {
	queues := w.fill(t, "drain")
	w.gateway.Signal(syscall.SIGTERM)
	harness.Eventually(t, "the gateway to drain", func() bool { return strings.Contains(w.gateway.Output(), "draining") })
	for i, q := range queues {
		queues[i].marks = append(queues[i].marks, "%%during_"+q.mode)
		w.Say(q.chat, q.from, "%%during_"+q.mode)
	}
	w.release(queues)
	// An error of the plugin's would give it an exit code. OpenClaw 2026.9.5 has been seen to end by a signal instead.
	err := w.gateway.Wait()
	if exit, ended := errors.AsType[*exec.ExitError](err); err != nil && (!ended || exit.Exited()) {
		t.Errorf("the gateway ended with %v", err)
	}
	w.gateway = w.home.StartGateway(w.root)
	w.wantAnswered(t, queues, false)
}

func (w *world) crashGateway() {
	_ = w.gateway.Stop(syscall.SIGKILL)
	w.crashes++
}

func (w *world) testGatewayKilled(t *testing.T) {
	queues := w.fill(t, "crash")
	w.crashGateway()
	w.release(queues)
	w.gateway = w.home.StartGateway(w.root)
	w.wantAnswered(t, queues, true)
}

// finishUnattended kills the daemon, and lets OpenClaw work through the queues. The inbox still holds what waited.
func (w *world) finishUnattended(t *testing.T, queues []queue) {
	t.Helper()
	_ = w.daemon.Stop(syscall.SIGKILL)
	w.release(queues)
	for _, q := range queues {
		harness.Eventually(t, "the last answer in the spool", func() bool {
			return slices.ContainsFunc(w.home.PluginFiles("default"), func(path string) bool {
				content, _ := os.ReadFile(path)
				return strings.Contains(string(content), q.marks[len(q.marks)-1])
			})
		})
	}
	time.Sleep(3 * time.Second) // OpenClaw gives no sign of having closed its books on a turn
}

// Only the plugin's markers tell the next daemon that the waiting requests have run.
func (w *world) testBothKilled(t *testing.T) {
	queues := w.fill(t, "both")
	w.finishUnattended(t, queues)
	w.crashGateway()
	w.gateway = w.home.StartGateway(w.root)
	w.daemon = w.bridge.Attach(w.root)
	w.wantAnswered(t, queues, false)
}

// breakFolder makes every write to one of the plugin's folders fail, even for root, until mend is called.
func (w *world) breakFolder(t *testing.T, name string) (mend func()) {
	t.Helper()
	path := filepath.Join(w.home.State, "inline-bridge", "default", name)
	if err := os.RemoveAll(path); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("nowhere/at-all", path); err != nil {
		t.Fatal(err)
	}
	return func() { _ = os.Remove(path) }
}

func (w *world) testFailingDisk(t *testing.T) {
	t.Run("markers", func(t *testing.T) {
		queues := w.fill(t, "nomarker")
		defer w.breakFolder(t, "markers")()
		w.finishUnattended(t, queues)
		w.daemon = w.bridge.Attach(w.root)
		w.wantAnswered(t, queues, false)
		if strings.Contains(w.daemon.Output(), "a turn moved on") {
			t.Error("a request that had run was offered again")
		}
	})
	t.Run("spool", func(t *testing.T) {
		queues := w.fill(t, "nospool")
		defer w.breakFolder(t, "spool")()
		_ = w.daemon.Stop(syscall.SIGKILL)
		w.release(queues)
		harness.Eventually(t, "a write to fail", func() bool { return strings.Contains(w.gateway.Output(), "waits in memory") })
		w.daemon = w.bridge.Attach(w.root)
		w.wantAnswered(t, queues, false)
	})
}

// tapSpool loads testdata/tap.mjs into every gateway that starts from now on.
func (w *world) tapSpool(t *testing.T) {
	path, err := filepath.Abs("testdata/tap.mjs")
	if err != nil {
		t.Fatal(err)
	}
	w.home.Env = append(w.home.Env, fmt.Sprintf("NODE_OPTIONS=--import %q", path))
}

func (w *world) awaitTapped(t *testing.T, writes int) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint("write ", writes, " of the answer to the spool"), func() bool {
		log, _ := os.ReadFile(filepath.Join(w.home.Dir, "tapped"))
		return strings.Count(string(log), "\n") >= writes
	})
}

// OpenClaw sends the answer again after about a minute, part of which is spent on its crash-loop breaker.
func (w *world) testKilledAfterSpooling(t *testing.T) {
	for w.crashes < 2 { // when this test runs alone
		w.crashGateway()
		w.gateway = w.home.StartGateway(w.root)
	}
	dm, waiting := w.DM(w.alice, w.Bot), w.DM(w.bob, w.Bot)
	before := w.Count(dm, w.Bot)
	w.Say(dm, w.alice, "%%tapped")
	w.awaitTapped(t, 1)
	w.crashGateway()
	w.Say(waiting, w.bob, "%%heldback")
	if strings.Contains(w.daemon.Output(), "crash-loop") {
		t.Error("the daemon names the breaker before it has tripped")
	}

	w.gateway = w.home.StartGateway(w.root)
	harness.Eventually(t, "the breaker to trip", func() bool { return strings.Contains(w.gateway.Output(), "suppressed by crash-loop breaker") })
	harness.Eventually(t, "the daemon to name the breaker", func() bool {
		return regexp.MustCompile("crash-loop breaker.*`inline-bridge status").MatchString(w.daemon.Output())
	})
	status := w.bridge.Run(t, "status")
	wayOut := regexp.MustCompile("crash-loop breaker.*`(openclaw .*)`").FindStringSubmatch(status)
	if wayOut == nil {
		t.Fatalf("status shows no command:\n%s", status)
	}
	w.home.Run(t, "sh", "-c", wayOut[1])
	w.Await(t, waiting, "%%heldback")

	w.awaitTapped(t, 2)
	w.ask(t, dm, w.alice, "%%afterwards")
	w.settle(t)
	w.wantOnce(t, waiting, "%%heldback")
	w.wantOnce(t, dm, "%%tapped")
	if got := w.Texts(dm, w.Bot)[before:]; len(got) != 2 {
		t.Errorf("want two answers and nothing else; the chat holds %q", got)
	}
}
