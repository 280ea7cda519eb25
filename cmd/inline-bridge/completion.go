package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// Each script asks the program, so none goes stale. With no candidates, the shell offers files.
var completionScripts = map[string]string{
	"bash": `_inline_bridge() {
  local word rest
  COMPREPLY=()
  while read -r word rest; do COMPREPLY+=("$word"); done <<<"$(inline-bridge complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)"
  [[ ${COMPREPLY[0]} ]] || COMPREPLY=()
}
complete -o default -F _inline_bridge inline-bridge
`,
	"zsh": `#compdef inline-bridge
_inline-bridge() {
  local -a found
  found=(${(f)"$(inline-bridge complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  found=("${(@)found/$'\t'/:}")
  _describe inline-bridge found || _files
}
if [[ $funcstack[1] == _inline-bridge ]]; then _inline-bridge; else compdef _inline-bridge inline-bridge; fi
`,
	"fish": `function __inline_bridge
    set -l current (commandline -ct)
    inline-bridge complete -- (commandline -opc)[2..] "$current" 2>/dev/null | string match -r '.+'
    or __fish_complete_path "$current"
end
complete -c inline-bridge -f -a '(__inline_bridge)'
`,
}

func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "print the script that completes commands in bash, zsh or fish", ArgsUsage: "SHELL",
		Description: `Add your shell's line to its start-up file. The .deb needs none.

eval "$(inline-bridge completion bash)"
eval "$(inline-bridge completion zsh)"
inline-bridge completion fish | source`,
		Before: arguments(1, 1),
		Action: func(c *cli.Context) error {
			script, ok := completionScripts[c.Args().First()]
			if !ok {
				return misuse(c, "the shell is bash, zsh or fish, not %q", c.Args().First())
			}
			_, err := fmt.Print(script)
			return err
		},
	}
}

// completeCommand prints what the last of its arguments could become: a word, a tab and its meaning on each line.
func completeCommand() *cli.Command {
	return &cli.Command{
		Name: "complete", Hidden: true, ArgsUsage: "WORD...", Before: arguments(1, math.MaxInt),
		Action: func(c *cli.Context) error {
			words := c.Args().Slice()
			for _, line := range candidates(&cli.Command{Subcommands: c.App.Commands}, words[:len(words)-1], words[len(words)-1]) {
				if strings.HasPrefix(line, words[len(words)-1]) {
					fmt.Println(line)
				}
			}
			return nil
		},
	}
}

var flagChoices = map[string][]string{"--agent": {"echo", "openclaw"}, "--log-level": {"debug", "info", "warn", "error"}}

func candidates(command *cli.Command, before []string, current string) (lines []string) {
	previous := ""
	for _, previous = range before {
		if sub := command.Command(previous); sub != nil {
			command = sub
		}
	}
	switch {
	case strings.HasPrefix(previous, "-") && takesValue(command, strings.TrimLeft(previous, "-")):
		return flagChoices[previous]
	case strings.HasPrefix(current, "-"):
		for _, flag := range documentedFlags(command) {
			lines = append(lines, "--"+flag.Names()[0]+"\t"+strings.ReplaceAll(flag.GetUsage(), "`", ""))
		}
		return append(lines, "--help\tshow help")
	case command.Name == "completion":
		return []string{"bash", "fish", "zsh"}
	}
	for _, sub := range command.VisibleCommands() {
		lines = append(lines, sub.Name+"\t"+sub.Usage)
	}
	return lines
}

func documentedFlags(command *cli.Command) (flags []cli.DocGenerationFlag) {
	for _, flag := range command.VisibleFlags() {
		if documented, ok := flag.(cli.DocGenerationFlag); ok && !slices.Contains(flag.Names(), "help") {
			flags = append(flags, documented)
		}
	}
	return flags
}
