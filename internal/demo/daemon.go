package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"inline-bridge/inline/richtext"
)

// daemon is this program run again as a child, so that a crash is a real kill -9.
type daemon struct {
	program, dir string
	logFile      *os.File
	process      *exec.Cmd
}

func newDaemon(program, url, token string, person int64) (*daemon, error) {
	dir, err := os.MkdirTemp("", "inline-demo-")
	if err != nil {
		return nil, err
	}
	d := &daemon{program: program, dir: dir}
	settings := fmt.Sprintf("{channels: {inline: {baseUrl: %q, token: %q, allowFrom: [%d], textChunkLimit: %d, parseMarkdown: false}}}", url, token, person, richtext.MaxBytes)
	if err = os.WriteFile(filepath.Join(dir, "config.json5"), []byte(settings), 0o600); err == nil {
		d.logFile, err = os.Create(filepath.Join(dir, "log"))
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return d, nil
}

func (d *daemon) command(ctx context.Context, name string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, d.program, name, "--agent", "echo", "--config", filepath.Join(d.dir, "config.json5"), "--state-dir", d.dir)
	cmd.Env, cmd.Stderr = []string{"HOME=" + d.dir}, d.logFile
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C is for the demo, which still wants its answers
	return cmd
}

// prime gets the first start over with, since nothing that is said before it is answered.
func (d *daemon) prime(ctx context.Context) error {
	if err := d.command(ctx, "catchup").Run(); err != nil {
		return fmt.Errorf("the daemon did not start: %w\n%s", err, d.log())
	}
	return nil
}

func (d *daemon) running() bool { return d.process != nil }

func (d *daemon) start() error {
	if d.running() {
		return nil
	}
	cmd := d.command(context.Background(), "run")
	if err := cmd.Start(); err != nil {
		return err
	}
	d.process = cmd
	return nil
}

func (d *daemon) kill() {
	if d.running() {
		_ = d.process.Process.Kill()
		_ = d.process.Wait() // "killed", as asked
		d.process = nil
	}
}

func (d *daemon) log() []byte {
	text, _ := os.ReadFile(d.logFile.Name())
	return text
}

func (d *daemon) remove() error {
	d.kill()
	return errors.Join(d.logFile.Close(), os.RemoveAll(d.dir))
}
