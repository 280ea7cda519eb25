//go:build e2e

package harness

import (
	"strings"
	"testing"
)

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantIn checks that the text holds each piece.
func WantIn(t testing.TB, text string, pieces ...string) {
	t.Helper()
	for _, piece := range pieces {
		if !strings.Contains(text, piece) {
			t.Errorf("%q is missing from a text that ends:\n%s", piece, text[max(0, len(text)-3000):])
		}
	}
}

// WantNotIn checks that it holds none of them.
func WantNotIn(t testing.TB, text string, pieces ...string) {
	t.Helper()
	for _, piece := range pieces {
		if at := strings.Index(text, piece); at >= 0 {
			t.Errorf("%q is in %.600q", piece, text[max(0, at-300):])
		}
	}
}
