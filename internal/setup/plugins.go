package setup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"inline-bridge/inline/client"
	"inline-bridge/internal/bridge"
	"inline-bridge/internal/config"
	"inline-bridge/openclaw/plugin"
)

func (r *run) findPlugins(ctx context.Context) error {
	return r.openclaw(func(opts plugin.Options) (err error) {
		r.plugins, err = plugin.List(ctx, opts)
		r.rivals = plugin.Rivals(r.plugins)
		return err
	})
}

func (r *run) planPlugin() {
	i := slices.IndexFunc(r.plugins, func(p plugin.Listed) bool { return p.ID == plugin.ID })
	current, enabled := plugin.Current(plugin.Options{Config: r.Config}), i >= 0 && r.plugins[i].Enabled
	if !current || i < 0 {
		r.add("plugin", `Install the plugin inline-bridge, which runs inside OpenClaw, with its rights, as the channel "inline"`, func(ctx context.Context) error {
			return r.openclaw(func(opts plugin.Options) error { return plugin.Put(ctx, opts) })
		})
	}
	if i >= 0 && !enabled {
		r.add("plugin", "Turn on the plugin inline-bridge, which is off", r.openclawStep("plugins", "enable", plugin.ID))
	}
}

func (r *run) openclawStep(args ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		return r.openclaw(func(opts plugin.Options) error { return plugin.Run(ctx, opts, args...) })
	}
}

// planSwitch takes over every account's cursors, since the official plugin goes off for all of them, and deletes a
// cursor file when its settings change.
func (r *run) planSwitch(ctx context.Context) {
	var accounts []*config.Account
	// The file does not say whose it is: it is that of the bot and server in the settings.
	if was := r.before; was.Token == "" || client.TokenOwner(string(was.Token)) == r.Bot && was.BaseURL == r.Server {
		accounts = append(accounts, r.account)
	}
	if len(r.rivals) > 0 {
		for _, other := range r.otherAccounts() {
			accounts = append(accounts, other)
			r.note("Account %s is without a daemon until you run %s. Its messages wait.", other.ID, config.Command("setup", other.ID))
		}
	}
	var imports []func(context.Context) error
	for _, account := range accounts {
		opts := r.Bridge
		opts.Account = account
		path := filepath.Join(config.OpenClawStateDir(), "channels", "inline", account.ID+".json")
		take := func(ctx context.Context) error { return importCursors(ctx, opts, path) }
		// A file left behind by a plugin that is off has nothing to tell a daemon that has started since.
		if _, err := os.Stat(path); err == nil && (len(r.rivals) > 0 || bridge.Status(ctx, opts).Lag.LastCheck.IsZero()) {
			r.add("import", "Take over the official plugin's cursors from "+path, take)
		}
		imports = append(imports, take)
	}
	for _, id := range r.rivals {
		r.add("disable", fmt.Sprintf("Turn off the plugin %s, which holds the channel; its files and settings stay", id), func(ctx context.Context) error {
			if err := r.openclawStep("plugins", "disable", id)(ctx); err != nil {
				return err
			}
			// It may have read on until it stopped.
			for _, take := range imports {
				if err := take(ctx); err != nil {
					return err
				}
			}
			return r.keepChannelOn(ctx)
		})
	}
	if len(r.rivals) > 0 || r.plans("import") {
		r.Stricter = stricter(r.before.Access, r.file.Value("session", "dmScope") != nil)
	}
}

// keepChannelOn undoes OpenClaw's turning off of a channel together with the plugin that it is named after.
func (r *run) keepChannelOn(ctx context.Context) error {
	path := r.file.Spell(at(channelPath, "enabled")...)
	now, err := config.ReadWritten(r.Config)
	if err != nil || now.Value(path...) != false || r.file.Value(path...) == false {
		return err
	}
	return r.patch(ctx, []edit{{path: path, value: true}})
}

func importCursors(ctx context.Context, opts bridge.Options, path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if _, err := bridge.Import(ctx, opts, file, false); err != nil {
		return fmt.Errorf("%s: %w; move the file away to start from now without it", path, err)
	}
	return nil
}
