package doctor

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"

	"inline-bridge/openclaw/plugin"
)

var releasePattern = regexp.MustCompile(`\d{4}\.\d+\.\d+`)

// checkRelease finds fault only with a release of OpenClaw that text names and that is outside the supported range.
func checkRelease(text string) []Finding {
	release := releasePattern.FindString(text)
	supported := fmt.Sprintf("this program supports %s to %s", plugin.OldestOpenClaw, plugin.NewestOpenClaw)
	switch {
	case release == "":
	case slices.Compare(numbers(release), numbers(plugin.OldestOpenClaw)) < 0:
		return failed("openclaw-old", fmt.Sprintf("OpenClaw %s is too old: %s", release, supported), "update OpenClaw, then run `inline-bridge plugin install`")
	case slices.Compare(numbers(release), numbers(plugin.NewestOpenClaw)) > 0:
		return warned("openclaw-new", fmt.Sprintf("OpenClaw %s is untested: %s", release, supported),
			"if anything fails, update inline-bridge or go back to OpenClaw "+plugin.NewestOpenClaw)
	}
	return nil
}

func numbers(release string) []int {
	n := make([]int, 3)
	_, _ = fmt.Sscanf(release, "%d.%d.%d", &n[0], &n[1], &n[2]) // it has matched releasePattern
	return n
}

// installedRelease asks the openclaw on PATH, if any, since a release that cannot load the plugin cannot tell through it.
func installedRelease() string {
	ctx, cancel := context.WithTimeout(context.Background(), answerWait)
	defer cancel()
	cmd := exec.CommandContext(ctx, "openclaw", "--version")
	cmd.WaitDelay = answerWait
	out, _ := cmd.Output()
	return string(out)
}
