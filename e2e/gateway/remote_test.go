//go:build e2e

package gateway

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"inline-bridge/e2e/harness"
	"inline-bridge/inline/inlinetest"
)

func (w *world) testRemote(t *testing.T) {
	dm, model := w.DM(w.alice, w.Bot), w.home.Model
	daemon := w.remote.Start(t)
	w.Say(dm, w.alice, "%%dm")
	w.Await(t, dm, "re %%dm")
	exits(t, 0, w.remote, "status")
	harness.WantIn(t, exits(t, 0, w.remote, "doctor", "--ask", "--json"), "plugin-ok", "model-ok", "on "+w.wire.url())

	w.Say(dm, w.alice, "%%photo", inlinetest.Attach(inlinetest.File{Kind: inlinetest.Photo, MIME: "image/png", Data: picture(t), Width: 64, Height: 64}))
	if w.Await(t, dm, "re %%photo"); model.Calls("%%photo")[0].Images != 1 {
		t.Error("the model did not get the photo")
	}
	w.fileOut(t, dm)

	// A daemon that finds the old link still attached would wait 45 s for it to time out.
	midTurn := func(mark string, fault func()) {
		w.Say(dm, w.alice, mark+" @@hold")
		model.AwaitCall(t, mark)
		began := time.Now()
		fault()
		model.Release(mark)
		w.Await(t, dm, "re "+mark)
		t.Logf("%s was answered after %s", mark, time.Since(began))
		if strings.Count(daemon.Output(), "another inline-bridge is attached") > 1 || time.Since(began) > 40*time.Second {
			t.Errorf("%s: the old link was in the way", mark)
		}
	}
	midTurn("%%killed", func() {
		_ = daemon.Stop(syscall.SIGKILL)
		daemon = w.remote.Launch(t)
	})
	midTurn("%%cut", w.wire.cut)
	w.remote.Run(t, "catchup")
	harness.Eventually(t, "the plugin to hold nothing", func() bool { return len(w.home.PluginFiles("default")) == 0 })

	midTurn("%%draining", func() {
		w.gateway.Signal(syscall.SIGTERM)
		harness.Eventually(t, "the gateway to refuse requests", func() bool {
			_, err := w.home.Try(t, harness.Binary(t), "gateway", "agents")
			return err != nil
		})
	})
	_ = w.gateway.Wait()
	w.Say(dm, w.alice, "%%waited")
	harness.Eventually(t, "status to tell of the outage", func() bool { return strings.Contains(w.remote.Run(t, "status"), "is out of reach (") })
	w.home.StartGateway(t)
	w.Await(t, dm, "re %%waited")
	w.remote.Run(t, "catchup")

	for _, mark := range []string{"%%dm", "%%photo", "%%killed", "%%cut", "%%draining", "%%waited"} {
		if calls, posts := len(model.Calls(mark)), len(w.Posts(dm, mark)); calls != 1 || posts != 1 {
			t.Errorf("%s: %d model calls and %d answers", mark, calls, posts)
		}
	}
}

// fileOut has the agent send a file that is several times the tunnel's window.
func (w *world) fileOut(t testing.TB, dm int64) {
	report := bytes.Repeat([]byte("%PDF-1.4\n"), 1<<20)
	path := w.home.Write(t, "workspace/report.pdf", report)
	w.Say(dm, w.alice, fmt.Sprintf(`%%%%file @@tool=message{"action":"send","message":"the report","media":%q}@@`, path))
	w.Await(t, dm, "the report")
	if !slices.ContainsFunc(w.MessagesFrom(dm, w.Bot), func(m inlinetest.Message) bool { return m.File != nil && bytes.Equal(m.File.Data, report) }) {
		t.Errorf("the file did not arrive whole; the bot has said %q", w.Texts(dm, w.Bot))
	}
	w.remote.Run(t, "catchup")
}
