// Package service installs the daemon under systemd or launchd, one instance for each account.
package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/google/renameio/v2"
)

// ErrNoManager means that there is no systemd or launchd to talk to.
var ErrNoManager = errors.New("no service manager answers")

// Options says which service is meant. Each may be left empty for what this shell would use.
type Options struct {
	Account    string
	Program    string
	Config     string
	StateDir   string
	System     bool   // a system unit, not a user's
	User       string // who a system unit runs as; empty for whoever called sudo
	Credential string // a file that systemd passes as the token
}

// Changes is what Install or Uninstall does.
type Changes struct {
	Name     string    `json:"name"`
	Files    []File    `json:"files"`    // written by Install, removed by Uninstall
	Commands []Command `json:"commands"` // in order
	Changed  bool      `json:"changed"`  // false if Install would only restart, or Uninstall has nothing to do
}

// File is a unit or a property list.
type File struct {
	Path    string `json:"path"`
	Content string `json:"content,omitempty"`
}

// Status is what the service manager knows of an account.
type Status struct {
	Manager   string `json:"manager"` // "systemd" or "launchd"; empty if none answers
	Name      string `json:"name"`
	System    bool   `json:"system"`
	Installed bool   `json:"installed"`
	Enabled   bool   `json:"enabled"`
	Active    bool   `json:"active"`
	Lingering bool   `json:"lingering"` // it runs while its user is logged out
	File      string `json:"file,omitempty"`
	Program   string `json:"program,omitempty"`
	Config    string `json:"config,omitempty"`   // empty if the unit leaves it to the default
	StateDir  string `json:"stateDir,omitempty"` // likewise
}

// manager is systemd or launchd, for one account.
type manager interface {
	name() string
	path() string
	render(instance) string
	inspect(context.Context) (Status, error)
	start(instance, Status) []Command
	stop(Status) []Command
	forget() []Command // once the file is gone
	logs() string
	loggedOut(instance) string
}

var platform = runtime.GOOS

func managerFor(opts Options) (manager, error) {
	if platform != "darwin" {
		return newSystemd(opts)
	}
	if opts.System || opts.Credential != "" {
		return nil, errors.New("--system and --credential need systemd: leave them out on macOS")
	}
	return newLaunchd(opts)
}

// Plan gives what Install would do, and changes nothing. It also works where no service manager answers.
func Plan(opts Options) (Changes, error) {
	m, in, err := prepare(opts)
	if err != nil {
		return Changes{}, err
	}
	status, _ := m.inspect(context.Background()) // without a manager, nothing is installed
	return plan(m, in, status), nil
}

func prepare(opts Options) (manager, instance, error) {
	m, err := managerFor(opts)
	if err != nil {
		return nil, instance{}, err
	}
	in, err := resolve(opts)
	return m, in, err
}

func plan(m manager, in instance, status Status) Changes {
	file := File{Path: m.path(), Content: m.render(in)}
	old, _ := os.ReadFile(file.Path) // an unreadable file differs
	return Changes{
		Name: m.name(), Files: []File{file}, Commands: m.start(in, status),
		Changed: string(old) != file.Content || !status.Enabled || !status.Active,
	}
}

// Install writes, enables and starts the service. A running one is restarted, since the program or its settings may be new.
// The notes are for the operator. Call Check first to learn whether the service would find its token.
func Install(ctx context.Context, opts Options) (notes []string, err error) {
	m, in, err := prepare(opts)
	if err != nil {
		return nil, err
	}
	status, err := m.inspect(ctx)
	if err != nil {
		return nil, err
	}
	if other, _ := Inspect(ctx, in.Account); other.Installed && other.System != opts.System {
		return nil, fmt.Errorf("%s is already installed as %s, and one bot takes one daemon: uninstall that first", other.Name, other.File)
	}
	changes := plan(m, in, status)
	for _, file := range changes.Files {
		if err = os.MkdirAll(filepath.Dir(file.Path), 0o755); err == nil {
			err = renameio.WriteFile(file.Path, []byte(file.Content), 0o644)
		}
		if err != nil {
			return nil, suggestSudo(err, opts)
		}
	}
	if err := runAll(ctx, changes.Commands); err != nil {
		return nil, fmt.Errorf("%w; for the daemon's log: %s", err, m.logs())
	}
	if !status.Lingering {
		notes = append(notes, m.loggedOut(in))
	}
	if in.Credential != "" {
		notes = append(notes, "systemd copies the credential at each start: after changing the token, restart the service rather than reload it.")
	}
	return notes, nil
}

// PlanUninstall gives what Uninstall would do, and changes nothing.
func PlanUninstall(ctx context.Context, opts Options) (Changes, error) {
	return uninstall(ctx, opts, true)
}

// Uninstall stops the service and removes its file. State, settings and the token stay.
func Uninstall(ctx context.Context, opts Options) error {
	_, err := uninstall(ctx, opts, false)
	return err
}

func uninstall(ctx context.Context, opts Options, dryRun bool) (Changes, error) {
	m, err := managerFor(opts)
	if err != nil {
		return Changes{}, err
	}
	changes := Changes{Name: m.name(), Files: []File{}, Commands: []Command{}}
	if other, _ := Inspect(ctx, opts.Account); other.Installed && other.System && !opts.System {
		return changes, fmt.Errorf("%s is a system service: use sudo and add --system", other.Name)
	}
	status, err := m.inspect(ctx)
	if err != nil {
		return changes, err
	}
	if changes.Changed = status.Installed; !changes.Changed {
		return changes, nil
	}
	if _, err := os.Lstat(m.path()); err == nil { // else it runs from the package's template
		changes.Files = []File{{Path: m.path()}}
	}
	changes.Commands = append(append(changes.Commands, m.stop(status)...), m.forget()...)
	if dryRun {
		return changes, nil
	}
	if err := runAll(ctx, m.stop(status)); err != nil {
		return changes, err
	}
	if err := os.Remove(m.path()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return changes, suggestSudo(err, opts)
	}
	return changes, runAll(ctx, m.forget())
}

// Inspect finds an account's service, the user's before the system's. Having no service manager is not an error.
func Inspect(ctx context.Context, account string) (Status, error) {
	var found Status
	for _, system := range []bool{false, true} {
		if system && platform == "darwin" {
			break
		}
		m, err := managerFor(Options{Account: account, System: system})
		if err != nil {
			return found, err
		}
		status, err := m.inspect(ctx)
		if err == nil && status.Installed {
			return status, nil
		}
		if err == nil && found.Manager == "" {
			found = status
		}
	}
	return found, ctx.Err()
}

func suggestSudo(err error, opts Options) error {
	if opts.System && errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w: --system needs sudo", err)
	}
	return err
}
