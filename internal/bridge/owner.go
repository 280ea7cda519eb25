package bridge

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"inline-bridge/internal/control"
	"inline-bridge/state"
)

// report answers /bridge. A whole group may read it, so it quotes no error: those name paths and servers.
func (b *Bridge) report(tx *state.Tx) string {
	lines, advice := []string{strings.TrimSpace("inline-bridge " + b.opts.Version)}, ""
	for _, link := range b.links() {
		if link.State == control.Off {
			continue
		}
		line := fmt.Sprintf("%s: %s", linkTitles[link.Name], link.State)
		if time.Since(link.Since) >= time.Minute && !link.Since.IsZero() {
			line += " for " + strings.TrimSpace(humanize.RelTime(link.Since, time.Now(), "", ""))
		}
		if lines = append(lines, line); link.State == control.Down {
			advice = "\nWork waits, and nothing is lost. For the cause, run: inline-bridge doctor"
		}
	}
	queues := tx.Depths()
	return fmt.Sprintf("%s\n%d waiting, %d unsent, %d parked%s", strings.Join(lines, "\n"), queues.Inbox, queues.Outbox, queues.Parked, advice)
}

var linkTitles = map[string]string{"inline": "Inline", "openclaw": "OpenClaw", "supaclaw": "supaclaw"}
