package terminal

import (
	"io"
	"strings"
	"testing"
)

func TestOnlyControlsAreSpelledOut(t *testing.T) {
	const family = "é 👩\u200d👧"
	if got, want := Text(family+"\x1b[2J\r\u202e\nnext"), family+`\x1b[2J\r\u202e`+"\nnext"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyYesConfirms(t *testing.T) {
	for typed, want := range map[string]bool{"y\n": true, "\tYES\r\n": true, "\n": false, "": false, "no\n": false, "\ny\n": false} {
		if got := Confirm(t.Context(), strings.NewReader(typed), io.Discard, "?"); got != want {
			t.Errorf("%q gave %v", typed, got)
		}
	}
}
