// Package plugin embeds the OpenClaw channel plugin and installs it.
package plugin

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"inline-bridge/internal/config"
)

// ID is the plugin's name in OpenClaw.
const ID = "inline-bridge"

const channel = "inline"

//go:embed js
var files embed.FS

// The reasons for which Install changes nothing.
var (
	ErrNoOpenClaw   = errors.New("there is no openclaw on PATH")
	ErrChannelTaken = errors.New(`another plugin holds the channel "inline"`)
)

// Options says how to run OpenClaw.
type Options struct {
	Config         string // OpenClaw's file, if not the one that it finds by itself
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Install installs or replaces the plugin with the openclaw on PATH. The caller has the operator's consent.
func Install(ctx context.Context, opts Options) error {
	if err := checkChannelFree(ctx, opts); err != nil {
		return err
	}
	return Put(ctx, opts)
}

// Put is Install for a caller who has seen to it that no other plugin holds the channel.
func Put(ctx context.Context, opts Options) error {
	scratch, err := os.MkdirTemp("", ID)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	dir := filepath.Join(scratch, ID)
	if err := extract(dir); err != nil {
		return err
	}
	// OpenClaw installs nothing while its file is invalid, and channels.inline is invalid until it can see a plugin for it.
	home := installedAt(opts)
	_, err = os.Stat(home)
	first := errors.Is(err, fs.ErrNotExist)
	if first {
		if err := extract(home); err != nil {
			return err
		}
	}
	if err = Run(ctx, opts, "plugins", "install", dir, "--force", "--accept-capabilities"); err != nil && first {
		_ = os.RemoveAll(home)
	}
	return err
}

// openClawDir is where OpenClaw looks for extensions: in its state folder if one is set, and otherwise beside its file.
func openClawDir(opts Options) string {
	if strings.TrimSpace(os.Getenv("OPENCLAW_STATE_DIR")) != "" {
		return config.OpenClawStateDir()
	}
	return filepath.Dir(cmp.Or(opts.Config, config.OpenClawFile()))
}

// extract writes the plugin's files to a new folder.
func extract(dir string) error {
	source, err := fs.Sub(files, "js")
	if err != nil {
		return err
	}
	// OpenClaw's folder holds its secrets, and this may be what creates it.
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.CopyFS(dir, source)
}

func checkChannelFree(ctx context.Context, opts Options) error {
	all, err := List(ctx, opts)
	if rivals := Rivals(all); len(rivals) > 0 {
		return fmt.Errorf("%w: turn it off with `openclaw plugins disable %s`, which keeps its settings, and install again", ErrChannelTaken, rivals[0])
	}
	return err
}

// Find fails with ErrNoOpenClaw unless there is an openclaw to run.
func Find() error {
	if _, err := exec.LookPath("openclaw"); err != nil {
		return fmt.Errorf("%w: install it with `npm install -g openclaw`, or run this as the user who runs OpenClaw", ErrNoOpenClaw)
	}
	return nil
}

// Current reports whether the installed files are this program's, without running OpenClaw.
func Current(opts Options) bool {
	return fs.WalkDir(files, "js", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		ours, _ := files.ReadFile(path)
		theirs, err := os.ReadFile(filepath.Join(installedAt(opts), strings.TrimPrefix(path, "js/")))
		if err == nil && !bytes.Equal(ours, theirs) {
			return fs.ErrInvalid
		}
		return err
	}) == nil
}

func installedAt(opts Options) string { return filepath.Join(openClawDir(opts), "extensions", ID) }

// Listed is a plugin that OpenClaw knows.
type Listed struct {
	ID       string   `json:"id"`
	Enabled  bool     `json:"enabled"`
	Channels []string `json:"channelIds"`
}

// List asks OpenClaw for its plugins.
func List(ctx context.Context, opts Options) ([]Listed, error) {
	var list struct {
		Plugins []Listed `json:"plugins"`
	}
	err := Query(ctx, opts, &list, "plugins", "list", "--json")
	return list.Plugins, err
}

// Rivals names the other plugins that are on and claim our channel.
func Rivals(all []Listed) (ids []string) {
	for _, p := range all {
		if p.ID != ID && p.Enabled && slices.Contains(p.Channels, channel) {
			ids = append(ids, p.ID)
		}
	}
	return ids
}

// Query runs openclaw, and decodes the JSON that it prints.
func Query(ctx context.Context, opts Options, into any, args ...string) error {
	var out bytes.Buffer
	opts.Stdout = &out
	if err := Run(ctx, opts, args...); err != nil {
		return err
	}
	if err := json.Unmarshal(out.Bytes(), into); err != nil {
		return fmt.Errorf("reading the output of `openclaw %s`: %w", strings.Join(args, " "), err)
	}
	return nil
}

// Run runs the openclaw on PATH. Each run takes seconds.
func Run(ctx context.Context, opts Options, args ...string) error {
	if err := Find(); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "openclaw", args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = opts.Stdin, opts.Stdout, opts.Stderr
	if opts.Config != "" {
		cmd.Env = append(os.Environ(), "OPENCLAW_CONFIG_PATH="+opts.Config)
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("`openclaw %s` failed: %w", strings.Join(args[:min(2, len(args))], " "), err)
	}
	return nil
}
