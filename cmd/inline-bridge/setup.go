package main

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"inline-bridge/internal/config"
	"inline-bridge/internal/setup"
	"inline-bridge/internal/terminal"
)

func setupCommand() *cli.Command {
	return &cli.Command{
		Name:  "setup",
		Usage: "connect a bot to OpenClaw, make it yours, and keep it running",
		Description: `It shows each change before making it, and is safe to repeat. It also switches from Inline's official plugin.
The token comes from standard input, INLINE_TOKEN, the settings or a hidden prompt, and never from an argument.

inline-bridge setup
inline-bridge setup --dry-run
inline-bridge setup --account support --owner 123 --yes < token.txt`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "owner", Usage: "make the Inline user `ID` an owner", DefaultText: "whoever DMs a one-time code"},
			&cli.StringFlag{Name: "base-url", Usage: "Inline's server is at `URL`", DefaultText: "as configured, else " + config.Defaults().BaseURL},
			&cli.DurationFlag{Name: "wait", Usage: "the one-time code is good for `TIME`", Value: 10 * time.Minute},
			&cli.BoolFlag{Name: "dry-run", Usage: "show the changes, and make none", DisableDefaultText: true},
			&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "make the changes without being asked", DisableDefaultText: true},
			&cli.BoolFlag{Name: "supaclaw", Usage: "log conversations to the database in the workspace's .supaclaw.json", DefaultText: "ask; with --yes, no"},
			&cli.BoolFlag{Name: "no-service", Usage: "do not install the service", DisableDefaultText: true},
		},
		Action: runSetup,
	}
}

func runSetup(c *cli.Context) error {
	opts, err := setupOptions(c)
	if err != nil {
		return err
	}
	done, err := setup.Run(c.Context, opts)
	if c.Bool("json") {
		result := struct {
			setup.Report
			Error string `json:"error,omitempty"`
		}{Report: done}
		if err != nil {
			result.Error = err.Error()
		}
		err = cmp.Or(err, printJSON(result))
	} else if err == nil {
		printSetup(done)
	}
	if err == nil && !done.Live && !opts.DryRun && !opts.NoService {
		return errReported
	}
	return err
}

func setupOptions(c *cli.Context) (opts setup.Options, err error) {
	opts = setup.Options{
		Bridge: stateOptions(c), Config: c.String("config"), CodeLife: c.Duration("wait"), DryRun: c.Bool("dry-run"), NoService: c.Bool("no-service"),
		Tokens: &setup.Input{In: os.Stdin, Prompt: os.Stderr}, Out: os.Stdout,
		Confirm: func(question string) bool {
			return c.Bool("yes") || terminal.Confirm(c.Context, os.Stdin, os.Stderr, question)
		},
		Supaclaw: func(question string) bool {
			asks := !c.IsSet("supaclaw") && !c.Bool("yes") && !c.Bool("dry-run")
			return c.Bool("supaclaw") || asks && terminal.Confirm(c.Context, os.Stdin, os.Stderr, question)
		},
	}
	if c.Bool("json") {
		opts.Out = os.Stderr
	}
	if c.IsSet("owner") {
		var ok bool
		if opts.Owner, ok = config.ParseUser(c.String("owner")); !ok {
			return opts, misuse(c, "--owner takes a user's number, such as 123; leave it out to use a one-time code")
		}
	}
	if c.IsSet("base-url") {
		if opts.BaseURL, err = config.ParseBaseURL(c.String("base-url")); err != nil {
			return opts, misuse(c, "%v", err)
		}
	}
	switch {
	case opts.CodeLife <= 0:
		return opts, misuse(c, "--wait must be above zero")
	case !c.Bool("yes") && !opts.DryRun && !terminal.Is(os.Stdin):
		return opts, misuse(c, "setup needs your consent, and there is no terminal to ask on: add --yes, or --dry-run to see the changes")
	}
	return opts, nil
}

func printSetup(done setup.Report) {
	switch {
	case len(done.Changes) == 0:
		fmt.Println("Nothing to change: it is set up already.")
	case done.DryRun:
		fmt.Println("This was a dry run: nothing was changed.")
	default:
		fmt.Printf("Made %s.\n", count(len(done.Changes), "change"))
	}
	if done.Live {
		fmt.Println("The bot is live. Send it a message.")
	} else if len(done.Next) > 0 {
		fmt.Println("The bot does not answer yet:")
	}
	for _, next := range done.Next {
		fmt.Println("  -", terminal.Line(next))
	}
}
