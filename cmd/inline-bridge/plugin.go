package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"inline-bridge/internal/terminal"
	"inline-bridge/openclaw/plugin"
)

func pluginCommand() *cli.Command {
	return &cli.Command{
		Name:  "plugin",
		Usage: "manage the channel plugin that runs inside OpenClaw",
		Subcommands: []*cli.Command{{
			Name:  "install",
			Usage: "install or update the plugin with the openclaw on PATH",
			Description: `The plugin is embedded in this program. --config, if given, names OpenClaw's own file.

inline-bridge plugin install --yes`,
			Flags:  []cli.Flag{&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "consent without being asked", DisableDefaultText: true}},
			Action: installPlugin,
		}},
	}
}

func installPlugin(c *cli.Context) error {
	if !c.Bool("yes") {
		if !terminal.Is(os.Stdin) {
			return misuse(c, "installing a plugin needs your consent, and there is no terminal to ask on: add --yes")
		}
		const question = `The plugin will run inside OpenClaw, with its rights, as the channel "inline". Install it?`
		if !terminal.Confirm(c.Context, os.Stdin, os.Stderr, question) {
			return errors.New("nothing was installed")
		}
	}
	if err := plugin.Install(c.Context, plugin.Options{Config: c.String("config"), Stdout: os.Stderr, Stderr: os.Stderr}); err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(map[string]any{"plugin": plugin.ID, "installed": true})
	}
	fmt.Println("The plugin is installed. Next: inline-bridge run")
	return nil
}
