package doctor

import (
	"cmp"
	"fmt"
	"os"

	"inline-bridge/internal/service"
)

func checkService(s *subject) []Finding {
	unit, err := service.Inspect(s.ctx, s.opts.Account.ID)
	if err != nil {
		return warned("service-unknown", "the service manager cannot be asked", err.Error())
	}
	return judgeService(s, unit)
}

func judgeService(s *subject, unit service.Status) (found []Finding) {
	install, logs := "`inline-bridge service install --account "+s.opts.Account.ID+"`", "`journalctl --user -u "+unit.Name+"`"
	if unit.System {
		install, logs = "`sudo inline-bridge service install --system --account "+s.opts.Account.ID+"`", "`journalctl -u "+unit.Name+"`"
	}
	if unit.Manager != "systemd" {
		logs = "its log"
	}
	status := s.status()
	switch _, err := os.Stat(cmp.Or(unit.Program, "/")); {
	case unit.Manager == "":
		return skipped("there is no systemd or launchd here")
	case !unit.Installed:
		return warned("service-missing", "no service is installed, so nothing starts the daemon after a reboot", "run "+install)
	case err != nil:
		return failed("service-program", fmt.Sprintf("%s runs %s, which is gone", unit.Name, unit.Program), "run "+install, "stopped")
	case unit.Active && !status.Running && unit.StateDir != "" && unit.StateDir != s.opts.StateDir:
		return failed("service-elsewhere", fmt.Sprintf("%s keeps its state in %s, which was not examined", unit.Name, unit.StateDir),
			"run doctor as its user, with --state-dir "+shellWord(unit.StateDir), "stopped", "second-daemon")
	case !unit.Active && status.Running:
		found = warned("service-bypassed", unit.Name+" is stopped, and the daemon was started by hand", "stop that one, and run "+install)
	case !unit.Active:
		fix := "run " + install + " to start it; " + logs + " tells why it stopped"
		if last, ok := s.problem("stopped"); ok && !status.Since.IsZero() {
			fix += "; " + last.Text + ": " + last.Fix
		}
		return failed("service-stopped", unit.Name+" is not running", fix, "stopped")
	}
	if !unit.Enabled {
		found = append(found, warned("service-disabled", unit.Name+" does not start after a reboot", "run "+install)...)
	}
	if unit.Manager == "systemd" && !unit.System && !unit.Lingering {
		found = append(found, warned("service-linger", "lingering is off, so the daemon stops when you log out", "run `loginctl enable-linger`")...)
	}
	return orElse(found, passed("service-ok", "%s is enabled and running", unit.Name))
}
