package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/urfave/cli/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"inline-bridge/internal/bridge"
	"inline-bridge/internal/terminal"
	"inline-bridge/state"
)

const maxSendText = 16 << 20

// noName matches a target that is blank or can only be meant as an id.
var noName = regexp.MustCompile(`(?i)^\s*(inline:)?(chat:|user:)?[-+\d\s]*$`)

func sendCommand() *cli.Command {
	return &cli.Command{
		Name:      "send",
		Usage:     "post a message as the bot",
		ArgsUsage: "TARGET [TEXT]",
		Description: `TARGET is chat:ID, user:ID, a chat's title, @username or a person's name.
Without TEXT, or with -, it is read from standard input.
With --file, TEXT is the caption and may be left out. TEXT is Markdown, unless parseMarkdown is false.
The message goes through the outbox, so it is posted once even if Inline is away just now.

inline-bridge send chat:7 "Deployed"
df -h | inline-bridge send user:100 --silent
inline-bridge send "Design team" "This week" --file chart.png`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "file", Usage: "attach the photo, video, voice message or document at `PATH`", TakesFile: true},
			&cli.Uint64Flag{Name: "reply-to", Usage: "quote the message with this `ID`", DefaultText: "none"},
			&cli.BoolFlag{Name: "silent", Usage: "notify nobody", DisableDefaultText: true},
			&cli.DurationFlag{Name: "wait", Value: 10 * time.Second, Usage: "leave it queued when Inline is out of reach for this `TIME`"},
		},
		Before: arguments(1, 2),
		Action: send,
	}
}

func send(c *cli.Context) error {
	reply := state.Reply{To: c.Args().First(), Text: c.Args().Get(1), ReplyTo: int64(c.Uint64("reply-to")), Silent: c.Bool("silent")}
	if _, err := state.ParseTarget(reply.To); err != nil && noName.MatchString(reply.To) {
		return misuse(c, "%v", err)
	}
	if reply.ReplyTo < 0 || reply.ReplyTo > math.MaxInt32 {
		return misuse(c, "--reply-to %d is no message's id", c.Uint64("reply-to"))
	}
	textLeftOut := c.NArg() == 1 && !c.IsSet("file")
	if textLeftOut && terminal.Is(os.Stdin) {
		return misuse(c, "give the text as an argument, or pipe it in")
	}
	opts, err := bridgeOptions(c)
	if err != nil {
		return err
	}
	if textLeftOut || reply.Text == "-" {
		if reply.Text, err = readText(os.Stdin); err != nil {
			return err
		}
	}
	if !utf8.ValidString(reply.Text) {
		return misuse(c, "the text is not UTF-8; convert it with iconv")
	}
	if c.IsSet("file") {
		if reply.File, err = attach(opts, c.String("file")); err != nil {
			return fmt.Errorf("nothing was sent: %w", err)
		}
	}
	posted, err := bridge.Post(c.Context, opts, reply, c.Duration("wait"))
	switch {
	case err != nil:
		return err
	case posted.Posted:
		return report(c, posted, "Posted %s to %s.", count(posted.Parts, "message"), posted.To)
	}
	return report(c, posted, "Queued for %s. Inline is out of reach, and the daemon will post it; do not send it again.", posted.To)
}

func attach(opts bridge.Options, path string) (*state.Upload, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content := bufio.NewReader(file)
	if _, err := content.Peek(1); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s is empty, and Inline takes no empty file", path)
	} else if err != nil {
		return nil, err
	}
	return bridge.Attach(opts, filepath.Base(path), content)
}

func readText(in io.Reader) (string, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxSendText+1))
	if len(text) > maxSendText {
		err = fmt.Errorf("the text is over %d MiB; send less of it", maxSendText>>20)
	}
	return strings.TrimRight(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n"), err
}
