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

// Options configures Install.
type Options struct {
	Config         string // OpenClaw's file, if not the one that it finds by itself
	Stdout, Stderr io.Writer
}

// Install installs or replaces the plugin with the openclaw on PATH. The caller has the operator's consent.
func Install(ctx context.Context, opts Options) error {
	if _, err := exec.LookPath("openclaw"); err != nil {
		return fmt.Errorf("%w: install it with `npm install -g openclaw`, or run this as the user who runs OpenClaw", ErrNoOpenClaw)
	}
	if err := checkChannelFree(ctx, opts); err != nil {
		return err
	}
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
	home := filepath.Join(openClawDir(opts), "extensions", ID)
	_, err = os.Stat(home)
	first := errors.Is(err, fs.ErrNotExist)
	if first {
		if err := extract(home); err != nil {
			return err
		}
	}
	if err = openclaw(ctx, opts, "plugins", "install", dir, "--force", "--accept-capabilities"); err != nil && first {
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
	var out bytes.Buffer
	opts.Stdout = &out
	if err := openclaw(ctx, opts, "plugins", "list", "--json"); err != nil {
		return err
	}
	var list struct {
		Plugins []struct {
			ID       string   `json:"id"`
			Enabled  bool     `json:"enabled"`
			Channels []string `json:"channelIds"`
		} `json:"plugins"`
	}
	if err := json.Unmarshal(out.Bytes(), &list); err != nil {
		return fmt.Errorf("reading the output of `openclaw plugins list --json`: %w", err)
	}
	for _, p := range list.Plugins {
		if p.ID != ID && p.Enabled && slices.Contains(p.Channels, channel) {
			return fmt.Errorf("%w: turn it off with `openclaw plugins disable %s`, which keeps its settings, and install again", ErrChannelTaken, p.ID)
		}
	}
	return nil
}

func openclaw(ctx context.Context, opts Options, args ...string) error {
	cmd := exec.CommandContext(ctx, "openclaw", args...)
	cmd.Stdout, cmd.Stderr = opts.Stdout, opts.Stderr
	if opts.Config != "" {
		cmd.Env = append(os.Environ(), "OPENCLAW_CONFIG_PATH="+opts.Config)
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("`openclaw %s %s` failed: %w", args[0], args[1], err)
	}
	return nil
}
