// Command inline-bridge makes the Inline team chat a channel of an OpenClaw agent.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/urfave/cli/v2"

	"inline-bridge/internal/bridge"
	"inline-bridge/internal/terminal"
)

const (
	exitFailed = 1
	exitUsage  = 2
	exitConfig = 78 // EX_CONFIG: systemd does not restart
)

// version is set by the linker in a release.
var version string

// errReported fails a command whose report has already said why.
var errReported = errors.New("see the report")

func main() { os.Exit(execute(os.Args)) }

func execute(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills

	app := newApp()
	err := app.RunContext(ctx, flagsFirst(app.Commands, args))
	if err == nil {
		return 0
	}
	if errors.Is(err, errReported) {
		return exitFailed
	}
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		err = errors.New("interrupted")
	}
	fmt.Fprintln(os.Stderr, "inline-bridge:", terminal.Text(err.Error()))
	_, misused := errors.AsType[usageError](err)
	_, noSuchTopic := errors.AsType[cli.ExitCoder](err)
	switch {
	case misused, noSuchTopic && !errors.As(err, new(*exec.ExitError)):
		return exitUsage
	case bridge.NeedsOperator(err):
		return exitConfig
	}
	return exitFailed
}

func newApp() *cli.App {
	app := &cli.App{
		Name:    "inline-bridge",
		Usage:   "make the Inline team chat a channel of your OpenClaw agent",
		Version: buildVersion(),
		Commands: []*cli.Command{
			setupCommand(),
			runCommand(),
			statusCommand(),
			doctorCommand(),
			catchupCommand(),
			queueCommand(),
			sendCommand(),
			stateCommand(),
			memoryCommand(),
			gatewayCommand(),
			pluginCommand(),
			serviceCommand(),
			replayCommand(),
			demoCommand(),
			completionCommand(),
			completeCommand(),
			manCommand(),
		},
		Action:         needsSubcommand,
		OnUsageError:   onUsageError,
		ExitErrHandler: func(*cli.Context, error) {}, // execute chooses the exit code
	}
	addCommonFlags(app.Commands)
	return app
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
