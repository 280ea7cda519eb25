package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"inline-bridge/internal/terminal"
)

// maxToken is far above any token's length.
const maxToken = 4 << 10

// Input gives Tokens from a terminal or a pipe. A read cannot be interrupted, so one that is given up on lasts until
// the process ends.
type Input struct {
	In     *os.File
	Prompt io.Writer

	reading chan reading
}

type reading struct {
	text []byte
	err  error
}

// Piped implements Tokens.
func (i *Input) Piped(ctx context.Context, patience time.Duration) (string, error) {
	if terminal.Is(i.In) {
		return "", nil
	}
	i.start(func() ([]byte, error) { return io.ReadAll(io.LimitReader(i.In, maxToken+1)) })
	return i.await(ctx, time.After(patience))
}

// Ask implements Tokens.
func (i *Input) Ask(ctx context.Context) (string, error) {
	if !terminal.Is(i.In) {
		if i.reading == nil {
			return "", nil
		}
		_, _ = fmt.Fprintln(i.Prompt, "Waiting for the bot's token on standard input.")
		return i.await(ctx, nil)
	}
	fd := int(i.In.Fd())
	echoing, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	defer func() {
		_ = term.Restore(fd, echoing) // an interrupted read would leave the terminal mute
		_, _ = fmt.Fprintln(i.Prompt)
	}()
	_, _ = fmt.Fprint(i.Prompt, "The bot's token (it is not shown): ")
	i.start(func() ([]byte, error) { return term.ReadPassword(fd) })
	return i.await(ctx, nil)
}

func (i *Input) start(read func() ([]byte, error)) {
	done := make(chan reading, 1)
	i.reading = done
	go func() {
		text, err := read()
		done <- reading{text, err}
	}()
}

func (i *Input) await(ctx context.Context, late <-chan time.Time) (string, error) {
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case <-late:
		return "", nil
	case got := <-i.reading:
		if i.reading = nil; len(got.text) > maxToken {
			return "", errors.New("the input is too long for a token: give the token alone")
		}
		return strings.TrimSpace(string(got.text)), got.err
	}
}
