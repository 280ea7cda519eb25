package dispatch

import (
	"log/slog"
	"strings"
	"testing"
)

func TestTheLogShowsNoCommandThatItWouldGarble(t *testing.T) {
	var log strings.Builder
	slog.New(slog.NewTextHandler(&log, nil)).Warn("away", "cause", error(heldError{"work"}))
	if got := log.String(); strings.Contains(got, `\`) || !strings.Contains(got, "`inline-bridge status --account work`") {
		t.Error(got)
	}
}
