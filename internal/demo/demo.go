// Package demo is a terminal chat with the real daemon, through a simulated Inline that can be cut off.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"inline-bridge/inline/inlinetest"
	"inline-bridge/internal/terminal"
)

const (
	patience = 30 * time.Second // for the last answers
	help     = `Type a message, and the bot says it back. Then try to make it lose or repeat one:
  /cut      cut the daemon off from Inline     /mend   reconnect it
  /crash    kill -9 the daemon                 /start  start it again
  /quit     or Ctrl-D: mend everything, and count the answers`
)

// Options configures the demo.
type Options struct {
	Program string // the inline-bridge binary
	In      *os.File
	Out     io.Writer
}

// Result is the count at the end.
type Result struct {
	Sent     int `json:"sent"`
	Answered int `json:"answered"`
}

type demo struct {
	opts     Options
	server   *inlinetest.Server
	you, bot inlinetest.User
	chat     int64
	daemon   *daemon
	cut      bool

	printing sync.Mutex
	shown    int // answers printed
}

// Run chats until the input ends. It fails unless each message was answered once, in order.
func Run(ctx context.Context, opts Options) (_ Result, err error) {
	d := &demo{opts: opts, server: inlinetest.New(inlinetest.Options{})}
	defer d.server.Close()
	d.you, d.bot = d.server.AddUser("You"), d.server.AddBot("echobot")
	d.chat = d.server.DM(d.you, d.bot)
	if d.daemon, err = newDaemon(opts.Program, d.server.URL(), d.bot.Token, d.you.ID); err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, d.daemon.remove()) }()
	if err := errors.Join(d.daemon.prime(ctx), d.daemon.start()); err != nil {
		return Result{}, err
	}

	var watcher sync.WaitGroup
	defer watcher.Wait()
	watchCtx, stop := context.WithCancel(ctx)
	defer stop()
	posts := d.server.Watch(watchCtx)
	watcher.Go(func() {
		for range posts {
			d.showAnswers()
		}
	})

	d.say("%s", help)
	if err := d.converse(watchCtx); err != nil {
		return Result{}, err
	}
	return d.finish(context.WithoutCancel(ctx))
}

func (d *demo) converse(ctx context.Context) error {
	lines, readErr := terminal.Lines(ctx, d.opts.In)
	piped := !terminal.Is(d.opts.In)
	for {
		select {
		case <-ctx.Done():
			return nil
		case line, more := <-lines:
			if !more {
				return readErr()
			}
			if line = strings.TrimSpace(strings.TrimPrefix(line, "\uFEFF")); line == "/quit" {
				return nil
			}
			if piped && line != "" {
				d.say("you: %s", terminal.Line(line))
			}
			if err := d.obey(line); err != nil {
				return err
			}
			if piped && !d.cut && d.daemon.running() { // as a person would
				d.awaitAnswers(ctx)
			}
		}
	}
}

func (d *demo) obey(line string) error {
	switch strings.ToLower(line) {
	case "":
	case "/cut":
		d.cut = true
		d.server.Down()
		d.say("-- the network is cut; keep typing, then /mend")
	case "/mend":
		d.cut = false
		d.server.Up()
		d.say("-- the network is back")
	case "/crash":
		d.daemon.kill()
		d.say("-- the daemon is killed; keep typing, then /start")
	case "/start":
		d.say("-- the daemon is running")
		return d.daemon.start()
	default:
		if strings.HasPrefix(line, "/") && !strings.Contains(line, " ") {
			d.say("%s", help)
		} else if _, err := d.server.TrySay(d.chat, d.you, line); err != nil {
			d.say("-- Inline refused that message: it takes up to 20,000 bytes of UTF-8")
		}
	}
	return nil
}

func (d *demo) finish(ctx context.Context) (Result, error) {
	if d.cut {
		_ = d.obey("/mend")
	}
	if !d.daemon.running() {
		if err := d.obey("/start"); err != nil {
			return Result{}, err
		}
	}
	d.awaitAnswers(ctx)
	sent, answers := d.server.Texts(d.chat, d.you), d.server.Texts(d.chat, d.bot)
	result := Result{Sent: len(sent), Answered: len(answers)}
	if !slices.Equal(sent, answers) {
		return result, fmt.Errorf("%d sent and %d answered, and they do not match; the daemon's log:\n%s", len(sent), len(answers), d.daemon.log())
	}
	d.say("%d sent, %d answered: each once, in order.", len(sent), len(answers))
	return result, nil
}

// awaitAnswers leaves a shortfall for the final count to report.
func (d *demo) awaitAnswers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_ = d.server.Wait(ctx, func() bool { return d.server.Count(d.chat, d.bot) >= d.server.Count(d.chat, d.you) })
	d.showAnswers()
}

func (d *demo) showAnswers() {
	d.printing.Lock()
	defer d.printing.Unlock()
	if d.server.Count(d.chat, d.bot) == d.shown {
		return
	}
	for _, text := range d.server.Texts(d.chat, d.bot)[d.shown:] {
		_, _ = fmt.Fprintln(d.opts.Out, "bot:", terminal.Line(text))
		d.shown++
	}
}

func (d *demo) say(format string, args ...any) {
	d.printing.Lock()
	defer d.printing.Unlock()
	_, _ = fmt.Fprintf(d.opts.Out, format+"\n", args...)
}
