package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

const manPage = `.TH INLINE-BRIDGE 1 "" "inline-bridge %s"
.SH NAME
inline\-bridge \- %s
.SH SYNOPSIS
.B inline\-bridge
.I command
.RI [ flags ]
.RI [ arguments ]
.SH COMMANDS
%s.SH COMMON FLAGS
Every command takes these after its name.
%s.SH EXIT STATUS
0 done, 1 failed, 2 usage, 78 the configuration or the token needs fixing.
.SH SEE ALSO
The manual, in /usr/share/doc/inline\-bridge.
`

// manCommand writes its own roff, since the library's page leaves out descriptions and needs a Markdown parser in the binary.
func manCommand() *cli.Command {
	return &cli.Command{
		Name: "man", Hidden: true,
		Action: func(c *cli.Context) error {
			common := map[string]bool{} // this command has no flags of its own
			for _, flag := range c.Command.Flags {
				common[flag.Names()[0]] = true
			}
			_, err := fmt.Printf(manPage, c.App.Version, roff.Replace(c.App.Usage), manCommands("", c.App.VisibleCommands(), common), manFlags(c.Command, nil))
			return err
		},
	}
}

var roff = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "~", `\(ti`)

func manCommands(parent string, commands []*cli.Command, common map[string]bool) string {
	var page strings.Builder
	for _, command := range commands {
		name := parent + command.Name + " "
		if len(command.Subcommands) > 0 {
			page.WriteString(manCommands(name, command.VisibleCommands(), common))
		}
		if len(command.Subcommands) > 0 || command.Name == "help" {
			continue
		}
		fmt.Fprintf(&page, ".SS %s\n\\&%s.\n", roff.Replace(strings.TrimSpace(name+command.ArgsUsage)), roff.Replace(strings.ToUpper(command.Usage[:1])+command.Usage[1:]))
		for paragraph := range strings.SplitSeq(command.Description, "\n\n") {
			text := `\&` + strings.ReplaceAll(roff.Replace(paragraph), "\n", "\n\\&") + "\n"
			if !strings.HasSuffix(paragraph, ".") { // examples
				text = ".EX\n" + text + ".EE\n"
			}
			page.WriteString(".PP\n" + text)
		}
		page.WriteString(manFlags(command, common))
	}
	return page.String()
}

func manFlags(command *cli.Command, skip map[string]bool) string {
	var page strings.Builder
	for _, flag := range documentedFlags(command) {
		if !skip[flag.Names()[0]] {
			names, usage, _ := strings.Cut(roff.Replace(flag.String()), "\t")
			fmt.Fprintf(&page, ".TP\n.B %s\n\\&%s\n", names, usage)
		}
	}
	return page.String()
}
