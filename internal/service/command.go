package service

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// commandTimeout is above the time that systemd gives a unit to stop and start again.
const commandTimeout = 3 * time.Minute

// Command is a program and its arguments.
type Command []string

var plainWord = regexp.MustCompile(`^[\w@/.:=,+-]+$`)

// String can be pasted into a shell.
func (c Command) String() string {
	words := make([]string, len(c))
	for i, word := range c {
		if words[i] = word; !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

func (c Command) output(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, c[0], c[1:]...)
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w%s", c, err, strings.TrimRight(": "+stderr.String(), ": \n"))
	}
	return string(out), nil
}

func runAll(ctx context.Context, commands []Command) error {
	for _, command := range commands {
		var retries uint64
		if command[0] == "launchctl" && command[1] == "bootstrap" {
			retries = 7 // bootout returns before the old job has gone, and bootstrap fails until it has
		}
		_, err := backoff.RetryWithData(func() (string, error) { return command.output(ctx) },
			backoff.WithContext(backoff.WithMaxRetries(backoff.NewExponentialBackOff(), retries), ctx))
		if err != nil {
			return err
		}
	}
	return nil
}
