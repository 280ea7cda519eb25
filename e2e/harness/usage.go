//go:build e2e

package harness

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// RSS is the process's resident memory in bytes.
func (p *Process) RSS(t testing.TB) int64 {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "ps", "-o", "rss=", "-p", fmt.Sprint(p.pid)).Output()
	must(t, err)
	kib, err := strconv.ParseInt(strings.TrimSpace(string(out)), 10, 64)
	must(t, err)
	return kib << 10
}
