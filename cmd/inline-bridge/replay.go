package main

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"inline-bridge/internal/bridge"
)

func replayCommand() *cli.Command {
	return &cli.Command{
		Name:      "replay",
		Usage:     "show what a recording would hand to the agent",
		ArgsUsage: "FILE",
		Description: `Runs a recording from run --record through the real cursor and access rules, with no network and no
stored state. Without --config or --account it admits everyone; a group still needs a mention.

inline-bridge replay traffic.jsonl
inline-bridge replay traffic.jsonl --config bot.json5 --json`,
		Flags:  []cli.Flag{logLevelFlag("warn")},
		Before: arguments(1, 1),
		Action: replay,
	}
}

func replay(c *cli.Context) (err error) {
	opts := bridge.Options{Account: bridge.AdmitEveryone(), Log: newLogger(c)}
	if c.IsSet("config") || c.IsSet("account") {
		if opts, err = bridgeOptions(c); err != nil {
			return err
		}
	}
	file, err := os.Open(c.Args().First())
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return listDispatches(c, "dispatched", func(show func(bridge.Dispatch)) error {
		if err := bridge.Replay(c.Context, opts, file, show); err != nil {
			return fmt.Errorf("%s: %w", file.Name(), err)
		}
		return nil
	})
}
