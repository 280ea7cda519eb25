package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/urfave/cli/v2"

	"inline-bridge/inline/recording"
	"inline-bridge/internal/bridge"
	"inline-bridge/internal/config"
)

// maxCores is more than one bot can keep busy. Each core that Go may use costs memory.
const maxCores = 4

func runCommand() *cli.Command {
	return &cli.Command{
		Name:  "run",
		Usage: "run the daemon",
		Description: `Answers messages until it is stopped. It starts whether or not Inline and OpenClaw are up.
SIGHUP reloads the settings and the token.

inline-bridge run
inline-bridge run --agent echo --config bot.json5 --record traffic.jsonl`,
		Flags: []cli.Flag{
			agentFlag(),
			&cli.StringFlag{Name: "record", Usage: "append all traffic with Inline to `FILE`, with messages but without the token", TakesFile: true},
			&cli.StringFlag{Name: "metrics", Usage: "serve /metrics, /healthz and /readyz on `[HOST:]PORT`, on loopback without a host"},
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
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)

	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), maxCores))

	var metrics string
	if c.IsSet("metrics") {
		if metrics, err = config.ListenAddress(c.String("metrics")); err != nil {
			return misuse(c, "--metrics %v", err)
		}
	}
	opts := stateOptions(c)
	load := func() (*config.Account, error) {
		account, err := loadAccount(c, opts.Log)
		if err == nil {
			account.Metrics = cmp.Or(metrics, account.Metrics)
		}
		return account, err
	}
	account, err := load()
	if err != nil {
		bridge.NoteExit(opts, err)
		return err
	}
	opts.Account = account
	if path := c.String("record"); path != "" {
		file, openErr := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if openErr != nil {
			return fmt.Errorf("--record: %w", openErr)
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		opts.Recorder = recording.NewWriter(recordFile{file, opts.Log})
	}
	return bridge.Serve(c.Context, opts, bridge.Reload{Signals: hangUps, Load: load})
}
