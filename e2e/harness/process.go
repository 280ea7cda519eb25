//go:build e2e

package harness

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Patience is how long a test waits for anything. OpenClaw takes most of a minute to start on a busy machine.
const Patience = 2 * time.Minute

// Process is a program that runs beside a test, and is killed with its children when the test ends.
type Process struct {
	pid    int
	log    string
	exited chan struct{}
	err    error
}

// Start runs a program with the home's clean environment.
func (h *Home) Start(t testing.TB, program string, args ...string) *Process {
	t.Helper()
	log, err := os.CreateTemp(h.Dir, "*.log")
	Must(t, err)
	defer func() { _ = log.Close() }()
	cmd := h.command(context.Background(), program, args)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	Must(t, cmd.Start())
	p := &Process{pid: cmd.Process.Pid, log: log.Name(), exited: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		_ = syscall.Kill(-p.pid, syscall.SIGKILL) // the children that it left
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = p.Stop(syscall.SIGKILL)
		if t.Failed() {
			t.Logf("output of %s %s:\n%s", program, strings.Join(args, " "), p.Output())
		}
	})
	return p
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal syscall.Signal) {
	if !p.Exited() {
		_ = syscall.Kill(p.pid, signal)
	}
}

// Stop sends a signal, waits for the end, and returns how the process ended.
func (p *Process) Stop(signal syscall.Signal) error {
	p.Signal(signal)
	return p.Wait()
}

// Wait returns how the process ended, or os.ErrDeadlineExceeded.
func (p *Process) Wait() error {
	select {
	case <-p.exited:
		return p.err
	case <-time.After(Patience):
		return os.ErrDeadlineExceeded
	}
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Output is all that the process has printed.
func (p *Process) Output() string {
	out, _ := os.ReadFile(p.log)
	return string(out)
}

// Try runs a program to its end with the home's clean environment, and gives what it printed.
func (h *Home) Try(t testing.TB, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	out, err := h.command(ctx, program, args).CombinedOutput()
	return string(out), err
}

// Run is Try for a program that has to succeed.
func (h *Home) Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	out, err := h.Try(t, program, args...)
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out)
	}
	return out
}

// command goes through env, so that the program is looked up on the home's PATH and not on ours.
func (h *Home) command(ctx context.Context, program string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "env", append([]string{program}, args...)...)
	cmd.Env, cmd.Dir, cmd.WaitDelay = h.Env, h.Dir, time.Second
	return cmd
}

// Eventually waits until done is true, and fails the test if that takes longer than Patience.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", Patience, what)
		}
	}
}
