package doctor

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"inline-bridge/internal/control"
	"inline-bridge/openclaw/dispatch"
	"inline-bridge/openclaw/plugin"
	"inline-bridge/openclaw/protocol"
)

func TestReleasesOutsideTheRangeAreNamed(t *testing.T) {
	s := subjectWith(t, ``, ``)
	s.status = func() control.Status { return control.Status{} }
	for release, want := range map[string]string{
		plugin.OldestOpenClaw: "plugin-ok",
		plugin.NewestOpenClaw: "plugin-ok",
		"":                    "plugin-ok",
		"2026.7.35":           "plugin-ok openclaw-old",
		"2026.10.1-beta.2":    "plugin-ok openclaw-new",
	} {
		s.plugin = func() (protocol.Status, error) { return protocol.Status{OpenClaw: release}, nil }
		wantCodes(t, release, checkPlugin(s), want)
	}

	bin := t.TempDir()
	t.Setenv("PATH", bin)
	if err := os.WriteFile(filepath.Join(bin, "openclaw"), []byte("#!/bin/sh\necho 'OpenClaw 2026.8.2 (0a1b2c3)'"), 0o700); err != nil {
		t.Fatal(err)
	}
	s.plugin = func() (protocol.Status, error) { return protocol.Status{}, dispatch.ErrNoSocket }
	found := checkPlugin(s)
	if wantCodes(t, "no plugin", found, "plugin-absent openclaw-old"); !strings.Contains(found[len(found)-1].Text, "2026.8.2") {
		t.Errorf("the release is not named: %v", found)
	}
}
