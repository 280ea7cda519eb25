package config

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// sandbox gives an empty home folder, and hides the developer's own variables.
func sandbox(t testing.TB) string {
	t.Helper()
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		for _, prefix := range []string{"OPENCLAW_", "INLINE_", "XDG_", "CREDENTIALS_"} {
			if strings.HasPrefix(name, prefix) {
				t.Setenv(name, "")
			}
		}
	}
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	return dir
}

// write saves a file under the sandbox's home.
func write(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(os.Getenv("HOME"), name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)); err != nil {
		t.Fatal(err)
	}
	return path
}

func inline(settings string) string { return "{channels: {inline: {" + settings + "}}}" }

func load(t *testing.T, text, account string) *Account {
	t.Helper()
	a, err := Load(Options{Path: write(t, "bridge.json5", text), Account: account})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
		t.Errorf("got %v, want an *Error with %q and no secret", err, want)
	}
}

func wantWarnings(t *testing.T, a *Account, want ...string) {
	t.Helper()
	if len(a.Warnings) != len(want) {
		t.Fatalf("got warnings %q, want %q", a.Warnings, want)
	}
	for i, warning := range a.Warnings {
		if !strings.Contains(warning, want[i]) {
			t.Errorf("got warning %q, want %q", warning, want[i])
		}
	}
}

func people(ids ...int64) People { return People{IDs: ids, Set: true} }
