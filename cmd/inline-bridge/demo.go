package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"inline-bridge/internal/demo"
)

func demoCommand() *cli.Command {
	return &cli.Command{
		Name:  "demo",
		Usage: "chat with the real daemon through a simulated Inline, and try to break it",
		Description: `Needs no account and no OpenClaw, and leaves your own config and state alone.

inline-bridge demo
printf 'one\n/crash\ntwo\n/cut\nthree\n' | inline-bridge demo`,
		Action: func(c *cli.Context) error {
			program, err := os.Executable()
			if err != nil {
				return err
			}
			opts := demo.Options{Program: program, In: os.Stdin, Out: os.Stdout}
			if c.Bool("json") {
				opts.Out = os.Stderr
			}
			// Dying of a closed terminal or pipe, or of a second Ctrl-C, would leave the demo's daemon running.
			ctx, stop := signal.NotifyContext(c.Context, syscall.SIGHUP, syscall.SIGPIPE, os.Interrupt)
			defer stop()
			result, err := demo.Run(ctx, opts)
			if err == nil && c.Bool("json") {
				return printJSON(result)
			}
			return err
		},
	}
}
