//go:build e2e

package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

// MiB is the unit of the sizes that tests report.
const MiB = 1 << 20

// RSS is the process's resident memory in bytes.
func (p *Process) RSS(t testing.TB) int64 {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "ps", "-o", "rss=", "-p", fmt.Sprint(p.pid)).Output()
	Must(t, err)
	return number(t, string(out)) << 10
}

// PeakRSS is the most that it has had. It needs Linux.
func (p *Process) PeakRSS(t testing.TB) int64 {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid))
	Must(t, err)
	return number(t, string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])) << 10
}

// CPU is the time for which its threads have run. It needs Linux.
func (p *Process) CPU(t testing.TB) (total time.Duration) {
	t.Helper()
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.pid))
	Must(t, err)
	for _, path := range threads {
		if stat, err := os.ReadFile(path); err == nil { // a thread may have ended
			total += time.Duration(number(t, strings.Fields(string(stat))[0]))
		}
	}
	return total
}

func number(t testing.TB, text string) int64 {
	t.Helper()
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	Must(t, err)
	return n
}
