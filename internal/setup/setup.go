// Package setup takes a machine with OpenClaw and a bot token to a bot that answers its owner.
package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"inline-bridge/internal/bridge"
	"inline-bridge/internal/config"
	"inline-bridge/internal/control"
	"inline-bridge/internal/service"
	"inline-bridge/internal/terminal"
	"inline-bridge/openclaw/plugin"
)

// Options says what to set up, and how to reach the operator.
type Options struct {
	Bridge    bridge.Options // of its account, only the id is used
	Config    string         // OpenClaw's file, if not the one that it finds by itself
	BaseURL   string         // empty for the configured one
	Owner     int64          // 0 for the configured one, or else whoever sends the code
	CodeLife  time.Duration
	DryRun    bool
	NoService bool

	Tokens   Tokens
	Confirm  func(question string) bool
	Supaclaw func(question string) bool // whether to use a supaclaw file that was found; nil is no
	Out      io.Writer                  // for progress and the plan
}

// Report is what setup found and did. It holds no secret.
type Report struct {
	Account  string   `json:"account"`
	Server   string   `json:"server"`
	Bot      int64    `json:"bot"`
	Owners   []int64  `json:"owners"`
	DryRun   bool     `json:"dryRun"`
	Changes  []Change `json:"changes"`
	Stricter []string `json:"stricter"` // than the official plugin, when switching from it
	Notes    []string `json:"notes"`
	Live     bool     `json:"live"`           // the daemon runs and is healthy
	Next     []string `json:"next,omitempty"` // what the operator must do for that
}

// Change is one step of the plan.
type Change struct {
	Kind    string   `json:"kind"`
	Text    string   `json:"text"`
	Details []string `json:"details,omitempty"`
	Done    bool     `json:"done"`

	apply func(context.Context) error
}

type run struct {
	Options
	Report

	file    *config.Written
	account *config.Account // as configured, but with the token and server that were chosen
	before  *config.Account // as configured
	status  control.Status
	service service.Status
	botName string
	plugins []plugin.Listed
	rivals  []string
	edits   []edit
}

// Run plans, shows the plan, and carries it out once it is confirmed. The report says how far it got, even with an error.
func Run(ctx context.Context, opts Options) (Report, error) {
	r := &run{Options: opts, Report: Report{
		Account: opts.Bridge.Account.ID, DryRun: opts.DryRun, Owners: []int64{}, Changes: []Change{}, Stricter: []string{}, Notes: []string{},
	}}
	err := r.all(ctx)
	return r.Report, err
}

func (r *run) all(ctx context.Context) error {
	for _, stage := range []func(context.Context) error{r.readSettings, r.findService, r.chooseToken, r.findPlugins, r.findOwner, r.plan} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	r.show()
	if r.Options.DryRun {
		return nil
	}
	if len(r.Changes) > 0 && !r.Confirm("Make these changes?") {
		return errors.New("nothing was changed")
	}
	for i := range r.Changes {
		change := &r.Changes[i]
		r.say("[%d/%d] %s", i+1, len(r.Changes), change.Text)
		if err := change.apply(ctx); err != nil {
			return fmt.Errorf("step %d failed: %w\nThe steps before it are done. Run setup again once that is mended", i+1, err)
		}
		change.Done = true
	}
	return r.awaitLive(ctx)
}

func (r *run) readSettings(ctx context.Context) (err error) {
	var unloadable error
	if r.before, unloadable = r.load(r.Account, false); unloadable == nil && r.before.Gateway.URL != "" {
		return &config.Error{File: r.before.Path, Problem: fmt.Sprintf(
			"setup changes the OpenClaw on this machine, and gateway.url names another. Run `inline-bridge plugin install` on its host; "+
				"then here, with the bot's token in this file, %s and %s", config.Command("gateway pair", r.Account), config.Command("service install", r.Account))}
	}
	if err := plugin.Find(); err != nil {
		return err
	}
	if r.file, err = config.ReadWritten(r.Config); err != nil {
		return err
	}
	if !r.file.OpenClaws {
		return &config.Error{File: r.file.Path, Problem: "this is not OpenClaw's own file, which setup changes: leave out --config, or name that file"}
	}
	if unloadable != nil {
		return unloadable
	}
	account := *r.before
	r.account, account.Enabled = &account, true
	if r.BaseURL != "" {
		account.BaseURL = r.BaseURL
	}
	r.Bridge.Account, r.Server = r.account, account.BaseURL
	r.Notes = append(r.Notes, account.Warnings...)
	r.status = bridge.Status(ctx, r.Bridge)
	return nil
}

func (r *run) load(account string, asService bool) (*config.Account, error) {
	return config.Load(config.Options{Path: r.Config, Account: account, Unlisted: true, AsService: asService})
}

// plan puts the steps in an order that loses nothing if any one of them is the last.
func (r *run) plan(ctx context.Context) error {
	r.planSwitch(ctx)
	r.planToken()
	r.planPlugin()
	r.planSupaclaw()
	r.planSettings()
	r.noteAccess()
	r.planReload()
	return r.planService()
}

func (r *run) add(kind, text string, apply func(context.Context) error, details ...string) {
	r.Changes = append(r.Changes, Change{Kind: kind, Text: text, Details: details, apply: apply})
}

func (r *run) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *run) say(format string, args ...any) {
	_, _ = fmt.Fprintln(r.Out, terminal.Line(fmt.Sprintf(format, args...)))
}

func (r *run) show() {
	heading := func(text string, entries int) {
		if entries > 0 {
			r.say("")
			r.say("%s", text)
		}
	}
	heading("Changes:", len(r.Changes))
	for i, change := range r.Changes {
		r.say("  %d. %s", i+1, change.Text)
		for _, detail := range change.Details {
			r.say("       %s", detail)
		}
	}
	list := func(title string, entries []string) {
		heading(title, len(entries))
		for _, entry := range entries {
			r.say("  - %s", entry)
		}
	}
	list("Stricter than the official plugin, with your settings:", r.Stricter)
	list("Notes:", r.Notes)
	r.say("")
}
