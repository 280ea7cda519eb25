package plugin

import (
	"os"
	"strings"
	"testing"
)

func TestTheRangeIsStatedAlike(t *testing.T) {
	for file, want := range map[string]string{
		"js/package.json":      `"minHostVersion": ">=` + OldestOpenClaw + `"`,
		"../../README.md":      OldestOpenClaw + " to " + NewestOpenClaw,
		"../../docs/plugin.md": OldestOpenClaw + " to " + NewestOpenClaw,
	} {
		if text, err := os.ReadFile(file); err != nil || !strings.Contains(string(text), want) {
			t.Errorf("%s does not say %s (%v)", file, want, err)
		}
	}
}
