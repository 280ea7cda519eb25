//go:build e2e

package gateway

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"inline-bridge/e2e/harness"
)

func picture(t *testing.T) []byte {
	var photo bytes.Buffer
	harness.Must(t, png.Encode(&photo, image.NewGray(image.Rect(0, 0, 64, 64))))
	return photo.Bytes()
}

func (w *world) testRefusals(t *testing.T) {
	harness.WantIn(t, exits(t, 78, w.elsewhere(t, "wrong"), "gateway", "status"), "has another token", "channels.inline.gateway.token")
	harness.WantIn(t, exits(t, 78, w.elsewhere(t, ""), "gateway", "status"), "none is set")
	outdated := w.elsewhere(t, token)
	harness.WriteJSON(t, outdated.Flags[1], object{"channels": object{"inline": object{
		"baseUrl": w.URL(), "gateway": object{"url": older(t, w.wire.url()), "token": token},
	}}})
	harness.WantIn(t, exits(t, 78, outdated, "gateway", "status"), "speaks protocol", "upgrade")
	harness.WriteJSON(t, outdated.Flags[1], object{"channels": object{"inline": object{
		"baseUrl": w.URL(), "gateway": object{"url": w.wire.url(), "token": token},
	}}})
	harness.WantIn(t, exits(t, 78, outdated, "gateway", "status"), "not trusted", "certFile")
	unpaired := w.elsewhere(t, token)
	harness.WantIn(t, exits(t, 78, unpaired, "gateway", "status"), "has not approved", "openclaw devices approve")
	harness.WantIn(t, exits(t, 78, unpaired, "setup", "--yes"), "gateway.url", "plugin install", "gateway pair")
	harness.WantIn(t, exits(t, 1, unpaired, "doctor"), "gateway-refused", "gateway pair", "access-unknown")
}

func (w *world) testAsk(t *testing.T) {
	if out := exits(t, 0, w.local, "gateway", "ask", "%%plain", "--session", "one"); out != "re %%plain\n" {
		t.Errorf("the answer is %q", out)
	}
	photo, notes := w.home.Write(t, "a,b.png", picture(t)), w.home.Write(t, "notes.txt", []byte("launch on Tuesday"))
	harness.WantIn(t, exits(t, 0, w.local, "gateway", "ask", "%%files", "--file", photo, "--file", notes, "--session", "one", "--json"), `"state":"final"`, "re %%files")
	for _, call := range w.home.Model.Calls("%%files") {
		if harness.WantIn(t, call.Prompt, "%%plain", "notes"); call.Images != 1 {
			t.Errorf("the model got %d images", call.Images)
		}
	}
	harness.WantIn(t, exits(t, 1, w.local, "gateway", "ask", "%%broken @@error"), "the agent did not answer")

	asking := w.home.Start(t, harness.Binary(t), "gateway", "ask", "%%interrupted @@hold")
	w.home.Model.AwaitCall(t, "%%interrupted")
	_ = asking.Stop(syscall.SIGINT)
	harness.WantIn(t, asking.Output(), "interrupted")
	harness.Eventually(t, "the run to be aborted", func() bool { return w.home.Model.Calls("%%interrupted")[0].Dropped })

	asking = w.home.Start(t, harness.Binary(t), "gateway", "ask", "%%aborted @@hold", "--session", "two")
	w.home.Model.AwaitCall(t, "%%aborted")
	exits(t, 0, w.local, "gateway", "call", "--admin", "sessions.abort", `{"key":"agent:main:inline-bridge:ask:two"}`)
	if err := asking.Wait(); err == nil {
		t.Error("an aborted run counts as a success")
	}
	harness.WantIn(t, asking.Output(), "its run was aborted")
}

func (w *world) testReports(t *testing.T) {
	exits(t, 0, w.local, "gateway", "call", "cron.add",
		`{"name":"nightly","schedule":{"kind":"every","everyMs":86400000},"sessionTarget":"main","wakeMode":"now","payload":{"kind":"systemEvent","text":"tick"}}`)
	for command, want := range map[string]string{
		"status": `(?s)Version +20\d\d\..*Plugin +loaded.*Sessions +\d`, "agents": `main .*stub/echo`, "models": `stub/echo +Echo +200,000`,
		"sessions": `inline-bridge:ask:one +echo .*(ago|now)`, "usage": `total +\d.*\$0\.00`, "crons": `nightly +true +every 24h0m0s .*from now`,
		"pair": "needs no pairing",
	} {
		if out := exits(t, 0, w.local, "gateway", command); !regexp.MustCompile(want).MatchString(out) {
			t.Errorf("%s does not show %s:\n%s", command, want, out)
		}
	}
	harness.WantIn(t, exits(t, 0, w.local, "gateway", "agents", "--json"), `"defaultId":"main"`)
	harness.WantIn(t, exits(t, 1, w.local, "gateway", "call", "no.such"), "unknown method")
}

func (w *world) pair(t testing.TB) {
	pairing := w.home.Start(t, harness.Binary(t), slices.Concat([]string{"gateway", "pair"}, w.remote.Flags)...)
	var command []string
	harness.Eventually(t, "a request to approve", func() bool {
		command = regexp.MustCompile(`openclaw (devices) (approve) (\S+)\n`).FindStringSubmatch(pairing.Output())
		return command != nil || pairing.Exited()
	})
	if command == nil {
		t.Fatal("no approval was asked for")
	}
	w.home.Run(t, "openclaw", command[1:]...)
	harness.Must(t, pairing.Wait())
}

func (w *world) testPair(t *testing.T) {
	w.pair(t)
	// The shared token brings a forgotten one back, and is needless from then on.
	harness.WantIn(t, exits(t, 0, w.remote, "gateway", "reset"), "Forgot this device's token")
	exits(t, 0, w.remote, "gateway", "pair")
	w.configure(t, w.remote, "")
	harness.WantIn(t, exits(t, 0, w.remote, "gateway", "agents"), "main")

	stored, _ := filepath.Glob(filepath.Join(w.remote.Flags[3], "gateways", "*", "token"))
	issued, err := os.ReadFile(stored[0])
	harness.Must(t, err)
	harness.Must(t, os.WriteFile(stored[0], []byte("stale"), 0o600))
	harness.WantIn(t, exits(t, 78, w.remote, "gateway", "status"), "gateway reset")
	harness.Must(t, os.WriteFile(stored[0], issued, 0o600))
}

// testRemoval takes the device's rights away under a running daemon, and gives them back.
func (w *world) testRemoval(t *testing.T) {
	daemon, dm := w.remote.Start(t), w.DM(w.alice, w.Bot)
	var paired struct{ Device string }
	harness.Must(t, json.Unmarshal([]byte(w.remote.Run(t, "gateway", "pair", "--json")), &paired))
	w.home.Run(t, "openclaw", "devices", "remove", paired.Device)
	harness.Eventually(t, "the daemon to be refused", func() bool { return strings.Contains(daemon.Output(), "inline-bridge gateway pair") })
	harness.WantIn(t, exits(t, 0, w.remote, "status"), "runs with problems", "gateway pair")
	w.Say(dm, w.alice, "%%removed")
	w.configure(t, w.remote, token)
	w.pair(t)
	w.Await(t, dm, "re %%removed")
}
