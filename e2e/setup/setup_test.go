//go:build e2e

// Package setup_test runs `inline-bridge setup` against the real OpenClaw.
package setup_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"inline-bridge/e2e/harness"
	"inline-bridge/internal/setup"
)

type object = harness.Object

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func write(t *testing.T, path string, value any) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	harness.WriteJSON(t, path, value)
}

// runSetup gives the report, which is the last line.
func runSetup(t *testing.T, home *harness.Home, flags ...string) (report setup.Report) {
	t.Helper()
	began := time.Now()
	out := harness.Bridge{Home: home, Flags: flags}.Run(t, "setup", "--yes", "--no-service", "--json")
	t.Logf("setup took %s:\n%s", time.Since(began).Round(time.Second), out)
	lines := strings.Split(strings.TrimSpace(out), "\n")
	if err := json.Unmarshal([]byte(lines[len(lines)-1]), &report); err != nil {
		t.Fatal(err)
	}
	return report
}

func TestFromNothingToAnAnswer(t *testing.T) {
	t.Parallel()
	inline := harness.NewInline(t)
	alice, stranger := inline.AddUser("Alice"), inline.AddUser("Stranger")
	dm, strangers := inline.DM(alice, inline.Bot), inline.DM(stranger, inline.Bot)
	home := harness.NewHome(t, object{"commands": object{"ownerAllowFrom": []string{"telegram:9"}}})
	home.StartGateway(t)

	began := time.Now()
	run := home.Start(t, "INLINE_TOKEN="+inline.Bot.Token, harness.Binary(t), "setup", "--yes", "--no-service", "--base-url", inline.URL())
	var code []string
	harness.Eventually(t, "the code", func() bool {
		code = regexp.MustCompile(`(?m)^ +([A-Z2-7]{12})$`).FindStringSubmatch(run.Output())
		return code != nil || run.Exited()
	})
	if code == nil {
		t.Fatal("setup ended without showing a code")
	}
	inline.Say(dm, alice, code[1])
	if err := run.Wait(); err != nil {
		t.Fatal(err)
	}
	t.Logf("setup took %s:\n%s", time.Since(began).Round(time.Second), run.Output())
	settings := read(t, home.Config)
	if strings.Contains(settings+run.Output(), inline.Bot.Token) || !strings.Contains(settings, "telegram:9") || strings.Contains(run.Output(), "gateway restart") {
		t.Errorf("want no token shown, the old owner kept and no restart needed; the settings are\n%s", settings)
	}

	harness.Bridge{Home: home}.Start(t)
	inline.Say(strangers, stranger, "%%stranger")
	inline.Say(dm, alice, "%%owner")
	inline.Await(t, dm, "%%owner")
	inline.Await(t, strangers, "pairing approve")
	if inline.Count(dm, inline.Bot) != 1 || len(home.Model.Calls("%%stranger")) != 0 {
		t.Errorf("want the owner's request alone answered; the chat holds %q", inline.Texts(dm, inline.Bot))
	}

	settings = read(t, home.Config)
	if again := runSetup(t, home); len(again.Changes) != 0 || !again.Live || read(t, home.Config) != settings {
		t.Errorf("a second run gave %+v", again)
	}
}

const standIn = `export default { id: "inline", register(api) { api.registerChannel({ plugin: {
  id: "inline", meta: { id: "inline", label: "Inline", selectionLabel: "Inline", docsPath: "/", blurb: "" }, capabilities: { chatTypes: ["direct"] },
  config: { listAccountIds: () => ["default"], resolveAccount: () => ({ accountId: "default", enabled: true }) },
  gateway: { startAccount: (ctx) => new Promise((stopped) => ctx.abortSignal.addEventListener("abort", stopped)) },
} }); } };`

// The stand-in has the official plugin's id, channel, settings and cursor file, and none of its code.
func TestSwitchFromAStandIn(t *testing.T) {
	t.Parallel()
	inline := harness.NewInline(t)
	alice := inline.AddUser("Alice")
	dm := inline.DM(alice, inline.Bot)
	inline.Say(dm, alice, "%%before")
	home := harness.NewHome(t, nil)
	write(t, filepath.Join(home.State, "channels", "inline", "default.json"), object{
		"version": 1, "dateCursor": fmt.Sprint(time.Now().Unix() - 60), "lastSeqByChatId": object{fmt.Sprint(dm): inline.Head(dm)},
	})
	inline.Say(dm, alice, "%%between")

	dir := filepath.Join(home.Dir, "official")
	write(t, filepath.Join(dir, "package.json"), object{"name": "inline", "type": "module", "openclaw": object{"extensions": []string{"./index.js"}}})
	write(t, filepath.Join(dir, "openclaw.plugin.json"), object{
		"id": "inline", "channels": []string{"inline"}, "configSchema": object{"type": "object"},
		"channelConfigs": object{"inline": object{"schema": object{"type": "object"}}},
	})
	if err := os.WriteFile(filepath.Join(dir, "index.js"), []byte(standIn), 0o600); err != nil {
		t.Fatal(err)
	}
	included := filepath.Join(home.State, "inline.json")
	write(t, included, object{"baseUrl": inline.URL(), "token": inline.Bot.Token, "allowFrom": []string{fmt.Sprint("user:", alice.ID)}, "streaming": "partial"})
	home.Configure(t, object{
		"plugins":  object{"allow": []string{"inline"}, "load": object{"paths": []string{dir}}, "entries": object{"inline": object{"enabled": true}}},
		"channels": object{"inline": object{"$include": "./inline.json"}},
	})
	gateway := home.StartGateway(t)

	done := runSetup(t, home, "--owner", fmt.Sprint(alice.ID))
	var kinds []string
	for _, change := range done.Changes {
		kinds = append(kinds, change.Kind)
	}
	if !slices.Equal(kinds, []string{"import", "disable", "token", "plugin", "settings"}) || len(done.Stricter) == 0 {
		t.Errorf("the steps were %v, and stricter are %q", kinds, done.Stricter)
	}
	if strings.Contains(strings.Join(done.Next, "\n"), "gateway") {
		t.Errorf("with the gateway running, the next steps are %q", done.Next)
	}
	if settings := read(t, home.Config) + read(t, included); strings.Contains(settings, inline.Bot.Token) {
		t.Errorf("the token is still in the settings:\n%s", settings)
	}

	harness.Bridge{Home: home}.Start(t)
	inline.Await(t, dm, "%%between")
	if inline.Count(dm, inline.Bot) != 1 || len(home.Model.Calls("%%before")) != 0 {
		t.Errorf("want only the request after the cursor answered; the chat holds %q", inline.Texts(dm, inline.Bot))
	}

	// This is how setup tells a gateway that needs a restart from one that needs a start.
	home.Run(t, "openclaw", "gateway", "health")
	_ = gateway.Stop(syscall.SIGKILL)
	if again := runSetup(t, home); len(again.Changes) != 0 || again.Live || !strings.Contains(strings.Join(again.Next, "\n"), "gateway is not running") {
		t.Errorf("a second run, with no gateway, gave %+v", again)
	}
}
