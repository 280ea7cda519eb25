package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"inline-bridge/internal/bridge"
)

func runCommand() *cli.Command {
	return &cli.Command{
		Name:  "run",
		Usage: "run the daemon",
		Description: `Answers messages until it is stopped. It starts whether or not Inline and OpenClaw are up.

inline-bridge run
inline-bridge run --agent echo --config bot.json5 --record traffic.jsonl`,
		Flags: []cli.Flag{
			agentFlag(),
			&cli.StringFlag{Name: "record", Usage: "append all traffic with Inline to `FILE`, with messages but without the token", TakesFile: true},
			logLevelFlag("info"),
		},
		Action: run,
	}
}

func run(c *cli.Context) (err error) {
	opts, err := bridgeOptions(c)
	if err != nil {
		return err
	}
	if path := c.String("record"); path != "" {
		file, openErr := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if openErr != nil {
			return fmt.Errorf("--record: %w", openErr)
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		opts.Record = file
	}
	return bridge.Serve(c.Context, opts)
}
