package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"inline-bridge/internal/service"
)

func serviceCommand() *cli.Command {
	system := &cli.BoolFlag{Name: "system", Usage: "a systemd system service, not a user's; needs sudo", DisableDefaultText: true}
	dryRun := &cli.BoolFlag{Name: "dry-run", Usage: "show what would be done", DisableDefaultText: true}
	return &cli.Command{
		Name:  "service",
		Usage: "keep the daemon running with systemd or launchd",
		Subcommands: []*cli.Command{{
			Name:  "install",
			Usage: "install, enable and start the account's service",
			Description: `The service uses the settings and state that this shell does. Repeat this after an upgrade: it restarts the daemon.

inline-bridge service install
sudo inline-bridge service install --system --user openclaw --account support`,
			Flags: []cli.Flag{
				system, dryRun,
				&cli.StringFlag{Name: "user", Usage: "with --system, the `NAME` of the user who runs OpenClaw", DefaultText: "whoever called sudo"},
				&cli.StringFlag{Name: "credential", Usage: "have systemd pass the token in from `FILE`", TakesFile: true},
			},
			Action: installService,
		}, {
			Name:  "uninstall",
			Usage: "stop and remove the account's service, and keep its data",
			Description: `State, settings, the token and the plugin stay.

inline-bridge service uninstall --account support`,
			Flags:  []cli.Flag{system, dryRun},
			Action: uninstallService,
		}, {
			Name: "check", Hidden: true, // service.Check runs it in the service's environment
			Flags: []cli.Flag{&cli.BoolFlag{Name: "has-credential"}},
			Action: func(c *cli.Context) error {
				account, err := loadAccount(c, newLogger(c))
				if err != nil || c.Bool("has-credential") && account.Enabled {
					return err
				}
				return account.RequireToken()
			},
		}, {
			Name: "template", Hidden: true, // for packages
			Flags: []cli.Flag{system},
			Action: func(c *cli.Context) error {
				_, err := fmt.Print(service.Template("/usr/bin/inline-bridge", c.Bool("system")))
				return err
			},
		}},
	}
}

type serviceReport struct {
	service.Changes
	DryRun bool     `json:"dryRun"`
	Notes  []string `json:"notes"`
}

func serviceFromFlags(c *cli.Context) service.Options {
	return service.Options{
		Account: c.String("account"), Config: c.String("config"), StateDir: c.String("state-dir"),
		System: c.Bool("system"), User: c.String("user"), Credential: c.String("credential"),
	}
}

func installService(c *cli.Context) error {
	opts := serviceFromFlags(c)
	if opts.User != "" && !opts.System {
		return misuse(c, "--user goes with --system")
	}
	if err := service.Check(c.Context, opts); err != nil {
		return err
	}
	changes, err := service.Plan(opts)
	if err != nil {
		return err
	}
	result := serviceReport{Changes: changes, DryRun: c.Bool("dry-run"), Notes: []string{}}
	if result.DryRun {
		return report(c, result, "%s", describeServiceChanges("write", changes))
	}
	notes, err := service.Install(c.Context, opts)
	if err != nil {
		return err
	}
	result.Notes = append(result.Notes, notes...)
	outcome := "is installed and started"
	if !changes.Changed {
		outcome = "was already installed, and is restarted"
	}
	return report(c, result, "%s %s. To see how it is doing: inline-bridge status%s", changes.Name, outcome, strings.Join(append([]string{""}, notes...), "\n"))
}

func uninstallService(c *cli.Context) error {
	opts := serviceFromFlags(c)
	changes, err := service.PlanUninstall(c.Context, opts)
	if err != nil {
		return err
	}
	result := serviceReport{Changes: changes, DryRun: c.Bool("dry-run"), Notes: []string{}}
	switch {
	case !changes.Changed:
		return report(c, result, "%s is not installed.", changes.Name)
	case result.DryRun:
		return report(c, result, "%s", describeServiceChanges("remove", changes))
	}
	if err := service.Uninstall(c.Context, opts); err != nil {
		return err
	}
	return report(c, result, "%s is stopped and removed. Its state, settings and token are kept.", changes.Name)
}

func describeServiceChanges(verb string, changes service.Changes) string {
	var lines []string
	for _, file := range changes.Files {
		lines = append(lines, "Would "+verb+" "+file.Path)
		if file.Content != "" {
			lines = append(lines, "", file.Content)
		}
	}
	for _, command := range changes.Commands {
		lines = append(lines, "Would run: "+command.String())
	}
	return strings.Join(lines, "\n")
}
