//go:build e2e

package e2e

import (
	"bufio"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"

	"inline-bridge/e2e/harness"
	"inline-bridge/openclaw/dispatch"
)

func (w *world) testRevoked(t *testing.T) {
	group := w.group("Revoked")
	w.Say(group, w.alice, "@clawbot @@hold %%occupied")
	w.model.AwaitCall(t, "%%occupied")
	w.sayDeferred(t, group, w.bob, "@clawbot %%revoked")
	w.sayDeferred(t, group, w.alice, "@clawbot %%spared")

	allow := func(ids ...int64) {
		before := strings.Count(w.daemon.Output(), "reloaded the settings")
		w.home.Configure(t, object{"channels": object{"inline": object{"allowFrom": ids}}})
		w.daemon.Signal(syscall.SIGHUP)
		harness.Eventually(t, "the reload", func() bool { return strings.Count(w.daemon.Output(), "reloaded the settings") > before })
	}
	refusals := strings.Count(w.daemon.Output(), "refused a message")
	allow(w.alice.ID)
	harness.Eventually(t, "Bob's message to be refused", func() bool { return strings.Count(w.daemon.Output(), "refused a message") > refusals })
	w.model.Release("%%occupied")
	w.Await(t, group, "%%spared")
	w.settle(t)
	w.wantNever(t, "%%revoked")
	w.wantOnce(t, group, "%%occupied", "%%spared")
	allow(w.alice.ID, w.bob.ID)
	w.ask(t, group, w.bob, "@clawbot %%readmitted")
	w.wantNever(t, "%%revoked")
}

func (w *world) testChannelStatus(t *testing.T) {
	shows := func(wants ...string) {
		t.Helper()
		var out string
		harness.Eventually(t, "channels status to show "+wants[0], func() bool {
			out = w.home.Run(t, "openclaw", "channels", "status")
			_, line, _ := strings.Cut(out, "Inline default")
			line, _, _ = strings.Cut(line, "\n")
			return strings.Contains(line, wants[0])
		})
		for _, want := range wants[1:] {
			if !strings.Contains(out, want) {
				t.Errorf("channels status lacks %q:\n%s", want, out)
			}
		}
	}
	// With no PATH, it cannot ask this machine's service manager.
	doctorFinds := func(code string, flags ...string) {
		t.Helper()
		if out, _ := w.home.Try(t, "PATH=", append([]string{harness.Binary(t), "doctor", "--json"}, flags...)...); !strings.Contains(out, `"code":"`+code+`"`) {
			t.Errorf("doctor does not find %s: %s", code, out)
		}
	}

	shows(" connected")
	attachments := strings.Count(w.daemon.Output(), "the agent is attached")
	doctorFinds("plugin-ok")
	doctorFinds("rivals-ok")
	doctorFinds("second-daemon", "--state-dir", t.TempDir())
	if strings.Count(w.daemon.Output(), "the agent is attached") != attachments {
		t.Error("doctor took the daemon's place")
	}

	w.Down()
	harness.Eventually(t, "the plugin to hear of the outage", func() bool {
		status, err := dispatch.Probe(t.Context(), dispatch.PluginOptions{Socket: w.home.Socket("default")})
		return err == nil && status.Daemon != nil && status.Daemon.Problem != ""
	})
	shows("inline-down", "disconnected", "no link to Inline")
	w.Up()

	w.stopDaemon(t)
	shows("not-attached", "inline-bridge doctor --account default")
	doctorFinds("plugin-ok")

	conn, err := new(net.Dialer).DialContext(t.Context(), "unix", w.home.Socket("default"))
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(conn, `{"id":1,"method":"hello","params":{"version":99,"account":"default"}}`+"\n")
	_, _ = bufio.NewReader(conn).ReadString('\n')
	_ = conn.Close()
	shows("version-mismatch", "protocol 99", "inline-bridge plugin install")
	w.daemon = w.bridge.Start(w.root)
}
