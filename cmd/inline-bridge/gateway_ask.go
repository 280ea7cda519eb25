package main

import (
	"cmp"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"inline-bridge/internal/terminal"
	"inline-bridge/openclaw/gateway"
)

// maxAskFiles is more than any gateway takes in a request.
const maxAskFiles = 32 << 20

// paths is a flag that may be repeated. The library's own would split a name at its commas.
type paths []string

func (p *paths) String() string { return strings.Join(*p, " ") }

func (p *paths) Set(path string) error {
	*p = append(*p, path)
	return nil
}

func gatewayAskCommand() *cli.Command {
	var files paths
	return &cli.Command{
		Name: "ask", Usage: "put your own question to the agent, past Inline", ArgsUsage: "TEXT",
		Description: `With -, TEXT is read from standard input. Ctrl-C aborts the run. Exits 1 if it fails or is aborted.

inline-bridge gateway ask "What is in this picture?" --file photo.jpg
inline-bridge gateway ask "And then?" --session plans`,
		Flags: []cli.Flag{
			&cli.GenericFlag{Name: "file", Value: &files, Usage: "attach the file at `PATH`; may be repeated", TakesFile: true},
			&cli.StringFlag{Name: "session", Usage: "go on with the conversation of this `NAME`", DefaultText: "a new one"},
			&cli.StringFlag{Name: "agent-id", Usage: "ask the agent with this `ID`", DefaultText: "the default agent"},
		},
		Before: arguments(1, 1),
		Action: onGateway(func(c *cli.Context, endpoint gateway.Endpoint) error { return gatewayAsk(c, endpoint, files) }),
	}
}

func gatewayAsk(c *cli.Context, endpoint gateway.Endpoint, files []string) (err error) {
	question := gateway.Question{Text: c.Args().First(), Session: c.String("session"), Agent: c.String("agent-id")}
	if question.Text == "-" {
		if question.Text, err = readText(os.Stdin); err != nil {
			return err
		}
	}
	if !utf8.ValidString(question.Text) || strings.TrimSpace(question.Text) == "" && len(files) == 0 {
		return misuse(c, "the text is empty, or not UTF-8")
	}
	if question.Files, err = readAttachments(files); err != nil {
		return fmt.Errorf("nothing was asked: %w", err)
	}
	shown := ""
	answer, err := gateway.Ask(c.Context, endpoint, question, func(text string) {
		if c.Bool("json") {
			return
		}
		more, goesOn := strings.CutPrefix(text, shown)
		if !goesOn {
			fmt.Println() // the agent has begun anew
		}
		fmt.Print(terminal.Text(more))
		shown = text
	})
	if shown != "" {
		fmt.Println()
	}
	if c.Bool("json") && answer.State != "" {
		return cmp.Or(err, printJSON(answer))
	}
	return err
}

func readAttachments(paths []string) (files []gateway.File, err error) {
	room := maxAskFiles
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(io.LimitReader(file, int64(room)+1))
		_ = file.Close()
		switch room -= len(data); {
		case err != nil:
			return nil, err
		case len(data) == 0:
			return nil, fmt.Errorf("%s is empty", path)
		case room < 0:
			return nil, fmt.Errorf("the files are over %d MiB; send less at once", maxAskFiles>>20)
		}
		kind, _, _ := strings.Cut(cmp.Or(mime.TypeByExtension(filepath.Ext(path)), http.DetectContentType(data)), ";")
		files = append(files, gateway.File{Name: filepath.Base(path), MIME: kind, Data: data})
	}
	return files, nil
}
