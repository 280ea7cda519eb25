package main

import (
	"log/slog"
	"os"

	"github.com/urfave/cli/v2"

	"inline-bridge/internal/bridge"
	"inline-bridge/internal/config"
	"inline-bridge/state"
)

// addCommonFlags gives every command the flags that choose an account, and the same handling of mistakes.
func addCommonFlags(commands []*cli.Command) {
	for _, command := range commands {
		command.OnUsageError, command.HideHelpCommand = onUsageError, true
		if len(command.Subcommands) > 0 {
			command.Action = needsSubcommand
			addCommonFlags(command.Subcommands)
			continue
		}
		if command.Before == nil {
			command.Before = arguments(0, 0)
		}
		command.Flags = append(command.Flags,
			&cli.StringFlag{Name: "config", Usage: "read settings from `FILE`", DefaultText: "OpenClaw's own", TakesFile: true},
			&cli.StringFlag{Name: "account", Usage: "the bot account's `ID`", Value: config.DefaultAccount},
			&cli.StringFlag{Name: "state-dir", Usage: "keep state in `DIR`", DefaultText: "~/.local/state/inline-bridge", TakesFile: true},
			&cli.BoolFlag{Name: "json", Usage: "write JSON", DisableDefaultText: true},
		)
	}
}

func agentFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "agent", Value: "openclaw", Usage: "who answers: `NAME` is openclaw, or echo, which needs no OpenClaw",
		Action: func(c *cli.Context, name string) error {
			if name != "openclaw" && name != "echo" {
				return misuse(c, "--agent is openclaw or echo, not %q", name)
			}
			return nil
		},
	}
}

func logLevelFlag(usual string) cli.Flag {
	return &cli.StringFlag{
		Name: "log-level", Value: usual, Usage: "log from `LEVEL` up: debug, info, warn or error",
		Action: func(c *cli.Context, name string) error {
			if new(slog.Level).UnmarshalText([]byte(name)) != nil {
				return misuse(c, "--log-level is debug, info, warn or error, not %q", name)
			}
			return nil
		},
	}
}

func newLogger(c *cli.Context) *slog.Logger {
	level := slog.LevelError
	_ = level.UnmarshalText([]byte(c.String("log-level"))) // the flag has checked it, if the command has one
	if c.Bool("json") {
		return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}

// stateOptions is for a command that needs only the account's state, and so works whatever is wrong with the settings.
func stateOptions(c *cli.Context) bridge.Options {
	account := config.Defaults()
	account.ID = config.NormalizeAccount(c.String("account"))
	return bridge.Options{
		Account: account, StateDir: config.StateDir(c.String("state-dir")), Echo: c.String("agent") == "echo", Version: c.App.Version, Log: newLogger(c),
	}
}

// checkAccount keeps a mistyped account from passing for one that has nothing to report.
func checkAccount(c *cli.Context) error {
	opts := stateOptions(c)
	if _, err := os.Stat(state.Path(opts.StateDir, opts.Account.ID)); err == nil || opts.Account.ID == config.DefaultAccount {
		return nil
	}
	_, err := loadAccount(c, opts.Log)
	return err
}

// bridgeOptions also reads the settings of the account that the flags name.
func bridgeOptions(c *cli.Context) (opts bridge.Options, err error) {
	opts = stateOptions(c)
	opts.Account, err = loadAccount(c, opts.Log)
	return opts, err
}

func loadAccount(c *cli.Context, log *slog.Logger) (*config.Account, error) {
	account, err := config.Load(config.Options{Path: c.String("config"), Account: c.String("account")})
	if err != nil {
		return nil, err
	}
	for _, warning := range account.Warnings {
		log.Warn(warning)
	}
	return account, nil
}
