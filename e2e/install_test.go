//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"inline-bridge/e2e/harness"
)

// plant writes a small plugin into the home, and gives its folder.
func plant(t *testing.T, home *harness.Home, manifest object, register string) string {
	t.Helper()
	dir := filepath.Join(home.Dir, fmt.Sprint(manifest["id"]))
	source := fmt.Sprintf("export default { id: %q, register(api) { %s } };", manifest["id"], register)
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "index.js"), []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	manifest["configSchema"], manifest["activation"] = object{"type": "object"}, object{"onStartup": true}
	harness.WriteJSON(t, filepath.Join(dir, "openclaw.plugin.json"), manifest)
	harness.WriteJSON(t, filepath.Join(dir, "package.json"), object{"name": manifest["id"], "type": "module", "openclaw": object{"extensions": []string{"./index.js"}}})
	return dir
}

// OpenClaw's file has no channels.inline here: the daemon has a file of its own.
func TestBesideOtherPlugins(t *testing.T) {
	t.Parallel()
	inline := harness.NewInline(t)
	alice := inline.AddUser("Alice")
	dm := inline.DM(alice, inline.Bot)
	home := harness.NewHome(t, nil)
	home.Configure(t, object{"plugins": object{"allow": []string{"rival", "hooks"}, "load": object{"paths": []string{
		plant(t, home, object{"id": "rival", "channels": []string{"inline"}, "channelConfigs": object{"inline": object{
			"schema": object{"type": "object", "additionalProperties": false},
		}}}, ""),
		plant(t, home, object{"id": "hooks"}, `api.on("message_sending", ({ content }) => ({ content: content.replace("%%hooked", "rewritten") }));`),
	}}}})
	own := filepath.Join(home.Dir, "own.json")
	harness.WriteJSON(t, own, object{"channels": object{"inline": object{
		"baseUrl": inline.URL(), "token": inline.Bot.Token, "allowFrom": []int64{alice.ID}, "turnTimeout": "20s",
	}}})
	bridge := harness.Bridge{Home: home, Flags: []string{"--config", own, "--state-dir", filepath.Join(home.Dir, "state")}}

	out, err := home.Try(t, harness.Binary(t), "plugin", "install", "--yes")
	if err == nil || !strings.Contains(out, "openclaw plugins disable rival") {
		t.Fatalf("installing over another plugin's channel gave %v:\n%s", err, out)
	}
	home.Run(t, "openclaw", "plugins", "disable", "rival")
	home.StartGateway(t)
	harness.Bridge{Home: home}.Run(t, "plugin", "install", "--yes") // into the running gateway
	bridge.Start(t)

	t.Run("hooks apply", func(t *testing.T) {
		inline.Say(dm, alice, "%%hooked")
		inline.Await(t, dm, "re rewritten")
	})
	t.Run("message send", func(t *testing.T) {
		home.Run(t, "openclaw", "message", "send", "--channel", "inline", "--target", fmt.Sprint("user:", alice.ID), "--message", "unasked")
		inline.Await(t, dm, "unasked")
	})
	t.Run("a second daemon is turned away", func(t *testing.T) {
		second := harness.Bridge{Home: home, Flags: []string{"--config", own, "--state-dir", filepath.Join(home.Dir, "other")}}.Launch(t)
		harness.Eventually(t, "the cause in its log", func() bool { return strings.Contains(second.Output(), "another inline-bridge is attached") })
	})
	t.Run("a turn that never ends", func(t *testing.T) {
		inline.Say(dm, alice, "@@hold %%never")
		home.Model.AwaitCall(t, "%%never")
		inline.Say(dm, alice, "%%next")
		inline.Await(t, dm, "%%next")
		bridge.Run(t, "catchup")
		if len(inline.Posts(dm, "took too long")) != 1 || inline.Count(dm, inline.Bot) != 4 || !home.Model.Calls("%%never")[0].Dropped {
			t.Errorf("want the model call cut off, one notice and the next answer; the chat holds %q", inline.Texts(dm, inline.Bot))
		}
	})
	t.Run("our keys pass the disabled plugin's strict schema", func(t *testing.T) {
		home.Run(t, "openclaw", "config", "set", "channels.inline.catchUp.maxAge", "1h")
	})
	t.Run("installing again", func(t *testing.T) {
		harness.Bridge{Home: home}.Run(t, "plugin", "install", "--yes")
		inline.Say(dm, alice, "%%upgraded")
		inline.Await(t, dm, "%%upgraded")
	})
}
