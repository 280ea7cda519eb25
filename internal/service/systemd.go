package service

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"inline-bridge/internal/config"
)

var systemUnits = "/etc/systemd/system"

// systemd gives each account a whole unit file, which takes the place of a package's template.
type systemd struct {
	account, dir string
	system       bool
}

func newSystemd(opts Options) (manager, error) {
	s := systemd{account: config.NormalizeAccount(opts.Account), dir: systemUnits, system: opts.System}
	if s.system {
		return s, nil
	}
	dir, err := os.UserConfigDir()
	s.dir = filepath.Join(dir, "systemd", "user")
	return s, err
}

func (s systemd) name() string              { return "inline-bridge@" + s.account }
func (s systemd) path() string              { return filepath.Join(s.dir, s.name()+".service") }
func (s systemd) render(in instance) string { return unit(in) }
func (s systemd) stop(Status) []Command     { return []Command{s.systemctl("disable", "--now", s.name())} }
func (s systemd) forget() []Command         { return []Command{s.systemctl("daemon-reload")} }

func (s systemd) systemctl(args ...string) Command {
	if s.system {
		return append(Command{"systemctl"}, args...)
	}
	return append(Command{"systemctl", "--user"}, args...)
}

func (s systemd) logs() string {
	if s.system {
		return "journalctl -u " + s.name()
	}
	return "journalctl --user -u " + s.name()
}

func (s systemd) loggedOut(in instance) string {
	return "Lingering is off, so the bot stops when you log out and does not start at boot. Turn it on: " +
		Command{"sudo", "loginctl", "enable-linger", in.owner.Username}.String()
}

func (s systemd) start(in instance, _ Status) (commands []Command) {
	if s.system { // the sandbox lets it write there, but not create it
		commands = append(commands, Command{"runuser", "-u", in.owner.Username, "--", "mkdir", "-p", "-m", "700", in.StateDir})
	}
	return append(commands, s.systemctl("daemon-reload"), s.systemctl("enable", s.name()), s.systemctl("restart", s.name()))
}

func (s systemd) inspect(ctx context.Context) (Status, error) {
	out, err := s.systemctl("show", "--property=ActiveState,UnitFileState,FragmentPath", s.name()).output(ctx)
	if err != nil {
		advice := "log in as this user rather than through su or sudo, use --system, or have your own supervisor start inline-bridge run"
		if s.system {
			advice = "have your own supervisor start inline-bridge run"
		}
		return Status{}, fmt.Errorf("%w (%w): %s", ErrNoManager, err, advice)
	}
	properties := map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		key, value, _ := strings.Cut(line, "=")
		properties[key] = value
	}
	status := Status{
		Manager: "systemd", Name: s.name(), System: s.system, Lingering: s.system || lingering(ctx),
		Enabled: properties["UnitFileState"] == "enabled", Active: properties["ActiveState"] == "active",
	}
	// A package's template is there for every account, used or not.
	if _, err := os.Lstat(s.path()); err == nil {
		status.Installed, status.File = true, s.path()
	} else if status.Enabled || status.Active {
		status.Installed, status.File = true, properties["FragmentPath"]
	}
	if text, err := os.ReadFile(status.File); err == nil {
		status.readBack(unitWords(string(text)))
	}
	return status, nil
}

// lingering is off for a user whom logind does not know, which it reports as an error.
func lingering(ctx context.Context) bool {
	out, _ := Command{"loginctl", "show-user", strconv.Itoa(os.Getuid()), "--property=Linger"}.output(ctx)
	return strings.TrimSpace(out) == "Linger=yes"
}
