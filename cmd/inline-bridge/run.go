package main

import (
	"errors"
	"fmt"
	"log/slog"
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

// recordFile tells of the failed write at which a recording ends. The daemon carries on without it.
type recordFile struct {
	file *os.File
	log  *slog.Logger
}

func (r recordFile) Write(line []byte) (int, error) {
	n, err := r.file.Write(line)
	if err != nil {
		r.log.Error("the recording has stopped", "error", err)
	}
	return n, err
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
		opts.Record = recordFile{file, opts.Log}
	}
	return bridge.Serve(c.Context, opts)
}
