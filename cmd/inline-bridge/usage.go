package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// usageError is a mistake on the command line.
type usageError string

func (e usageError) Error() string { return string(e) }

func misuse(c *cli.Context, format string, args ...any) error {
	return usageError(fmt.Sprintf(format, args...) + "; see " + c.Command.HelpName + " --help")
}

func onUsageError(c *cli.Context, err error, _ bool) error {
	if len(c.Command.Subcommands) > 0 {
		return misuse(c, "%v (flags go after the command's name)", err)
	}
	return misuse(c, "%v", err)
}

// needsSubcommand is the action of a command that only groups others.
func needsSubcommand(c *cli.Context) error {
	var names []string
	for _, command := range c.Command.VisibleCommands() {
		names = append(names, command.Name)
	}
	if c.Args().Present() {
		return misuse(c, "there is no command %q; there are %s", c.Args().First(), strings.Join(names, ", "))
	}
	return misuse(c, "name a command: %s", strings.Join(names, ", "))
}

// arguments refuses a call with fewer than least arguments or more than most.
func arguments(least, most int) cli.BeforeFunc {
	return func(c *cli.Context) error {
		switch {
		case c.NArg() < least:
			return misuse(c, "%s needs %s", c.Command.Name, c.Command.ArgsUsage)
		case c.NArg() > most:
			return misuse(c, "too many arguments for %s", c.Command.Name)
		}
		return nil
	}
}

// flagsFirst lets flags follow arguments, as in "replay FILE --json", where the library would take them for arguments.
func flagsFirst(commands []*cli.Command, args []string) []string {
	if len(args) < 2 {
		return args
	}
	if args[1] == "help" && len(args) > 2 { // the library's own knows nothing of subcommands
		args = slices.Concat(args[:1], args[2:], []string{"--help"})
	}
	i := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(args[1]) })
	switch {
	case i < 0:
		return args
	case len(commands[i].Subcommands) > 0:
		return append(args[:1:1], flagsFirst(commands[i].Subcommands, args[1:])...)
	}
	flags, positional := slices.Clone(args[:2]), []string{"--"}
	for rest := args[2:]; len(rest) > 0; rest = rest[1:] {
		switch arg := rest[0]; {
		case arg == "--":
			return slices.Concat(flags, positional, rest[1:])
		case arg == "--help" || arg == "-h": // the library would take an argument for a topic
			return append(args[:2:2], arg)
		case arg == "-" || !strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "- "): // the last is a Markdown list
			positional = append(positional, arg)
		case !takesValue(commands[i], strings.TrimLeft(arg, "-")):
			flags = append(flags, arg)
		case len(rest) == 1:
			return append(flags, arg) // the library says that its value is missing
		default:
			flags, rest = append(flags, arg, rest[1]), rest[1:]
		}
	}
	if len(positional) == 1 {
		return flags
	}
	return append(flags, positional...)
}

func takesValue(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
		documented, ok := flag.(cli.DocGenerationFlag)
		return ok && documented.TakesValue() && slices.Contains(flag.Names(), name)
	})
}
