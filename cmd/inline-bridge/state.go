package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/google/renameio/v2"
	"github.com/urfave/cli/v2"

	"inline-bridge/internal/bridge"
)

func stateCommand() *cli.Command {
	force := func(usage string) []cli.Flag {
		return []cli.Flag{&cli.BoolFlag{Name: "force", Usage: usage, DisableDefaultText: true}}
	}
	return &cli.Command{
		Name:  "state",
		Usage: "back up, compact, export and import the state file",
		Subcommands: []*cli.Command{{
			Name: "backup", Usage: "copy the state file as it is at one moment", ArgsUsage: "FILE",
			Description: "inline-bridge state backup bot.db",
			Flags:       force("replace FILE if it exists"), Before: arguments(1, 1),
			Action: func(c *cli.Context) error {
				return writeOutput(c, func(w io.Writer) error { return bridge.Backup(c.Context, stateOptions(c), w) })
			},
		}, {
			Name: "compact", Usage: "give back the disk space that a past backlog took",
			Description: "inline-bridge state compact",
			Action:      compactState,
		}, {
			Name: "export", Usage: "write all state as JSON, waiting messages included", ArgsUsage: "[FILE]",
			Description: "inline-bridge state export bot.json\ninline-bridge state export | jq .buckets.chats",
			Flags:       force("replace FILE if it exists"), Before: arguments(0, 1), Action: exportState,
		}, {
			Name: "import", Usage: "take over another client's cursors, or restore a backup or an export", ArgsUsage: "FILE",
			Description: "Requests that the bot seems to have answered since the file was made are parked, not run again.\n\n" +
				"inline-bridge state import ~/.openclaw/channels/inline/default.json\ninline-bridge state import bot.db --force",
			Flags: force("let a backup or an export replace state that is in use"), Before: arguments(1, 1), Action: importState,
		}},
	}
}

// writeOutput fills the file that the argument names, whole or not at all, or else standard output.
func writeOutput(c *cli.Context, fill func(io.Writer) error) error {
	path := c.Args().First()
	if path == "" || path == "-" {
		return fill(os.Stdout)
	}
	if existing, err := os.Stat(path); err == nil {
		if !c.Bool("force") {
			return fmt.Errorf("%s exists; choose another name, or add --force", path)
		}
		if bridge.IsLiveState(stateOptions(c), existing) || !existing.Mode().IsRegular() {
			return fmt.Errorf("%s is the state file itself, or no plain file; choose another name", path)
		}
	}
	file, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(0o600))
	if cause, ok := errors.AsType[*fs.PathError](err); ok { // it names a temporary file
		return fmt.Errorf("cannot write in the folder %s: %w", filepath.Dir(path), cause.Err)
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if err := fill(file); err != nil {
		return err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return report(c, map[string]string{"file": path}, "Wrote %s. It holds people's messages, so keep it private.", path)
}

func compactState(c *cli.Context) error {
	sizes, err := bridge.Compact.Do(c.Context, stateOptions(c), struct{}{})
	if err != nil {
		return err
	}
	return report(c, sizes, "The state file went from %s to %s.", humanize.IBytes(uint64(sizes.Before)), humanize.IBytes(uint64(sizes.After)))
}

func exportState(c *cli.Context) error {
	return writeOutput(c, func(w io.Writer) error {
		all, err := bridge.Export(c.Context, stateOptions(c))
		if err != nil {
			return err
		}
		return writeJSON(w, all)
	})
}

func importState(c *cli.Context) error {
	opts, err := bridgeOptions(c)
	if err != nil {
		return err
	}
	file := os.Stdin
	if path := c.Args().First(); path != "-" {
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
	}
	done, err := bridge.Import(c.Context, opts, file, c.Bool("force"))
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", file.Name(), err)
	case done.Kind == "cursors":
		return report(c, done, "Took over the cursors of %s; ours were as far already in %d.", count(done.Chats, "chat"), done.Kept)
	case done.Replaced != "":
		return report(c, done, "Restored %s. The former state is kept as %s.", count(done.Chats, "chat"), done.Replaced)
	}
	return report(c, done, "Restored %s.", count(done.Chats, "chat"))
}
