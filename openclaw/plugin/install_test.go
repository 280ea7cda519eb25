package plugin_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"inline-bridge/openclaw/plugin"
	"inline-bridge/openclaw/protocol"
)

// fakeOpenClaw puts an openclaw on PATH that lists the given plugins and prints what it is asked to install.
func fakeOpenClaw(t *testing.T, plugins string) {
	dir := t.TempDir()
	script := fmt.Sprintf(`#!/bin/sh
[ "$2" = list ] && echo '{"plugins":[%s]}' && exit
cd "$3" && echo "$OPENCLAW_CONFIG_PATH" "$4" "$5" *
`, plugins)
	if err := os.WriteFile(filepath.Join(dir, "openclaw"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Setenv("OPENCLAW_STATE_DIR", t.TempDir())
}

func TestInstallHandsOverTheFilesAndTheConfig(t *testing.T) {
	fakeOpenClaw(t, `{"id":"inline-bridge","enabled":true,"channelIds":["inline"]},{"id":"inline","enabled":false,"channelIds":["inline"]}`)
	var out strings.Builder
	if err := plugin.Install(t.Context(), plugin.Options{Config: "/my file.json", Stdout: &out}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"/my file.json --force --accept-capabilities", "index.js", "openclaw.plugin.json", "package.json"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("openclaw got %q, which lacks %q", &out, want)
		}
	}
}

func TestInstallNamesWhatStopsIt(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if err := plugin.Install(t.Context(), plugin.Options{}); !errors.Is(err, plugin.ErrNoOpenClaw) {
		t.Errorf("with no openclaw: %v", err)
	}
	fakeOpenClaw(t, `{"id":"inline","enabled":true,"channelIds":["inline"]}`)
	err := plugin.Install(t.Context(), plugin.Options{})
	if !errors.Is(err, plugin.ErrChannelTaken) || !strings.Contains(err.Error(), "openclaw plugins disable inline") {
		t.Errorf("beside the official plugin: %v", err)
	}
}

func TestBothSidesHaveTheSameProtocolVersion(t *testing.T) {
	source, err := os.ReadFile("js/account.js")
	if want := fmt.Sprintf("PROTOCOL = %d;", protocol.Version); err != nil || !strings.Contains(string(source), want) {
		t.Errorf("js/account.js lacks %q: %v", want, err)
	}
}
