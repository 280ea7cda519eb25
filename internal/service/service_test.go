package service

import (
	"encoding/xml"
	"errors"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const awkward = `a b %h $HOME ${X} <&> ; é`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func script(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+text+"\n"), 0o700))
	return path
}

// machine makes a throwaway home whose service manager only notes its calls. launchd's knows a job once it is bootstrapped.
func machine(t *testing.T, system string) (home string, calls func() string) {
	home = t.TempDir()
	oldPlatform, oldUnits := platform, systemUnits
	t.Cleanup(func() { platform, systemUnits = oldPlatform, oldUnits })
	platform, systemUnits = system, filepath.Join(home, "etc")
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	t.Setenv("PATH", filepath.Join(home, "bin")+":"+os.Getenv("PATH"))
	for _, name := range []string{"systemctl", "loginctl", "runuser", "launchctl"} {
		script(t, filepath.Join(home, "bin", name), `case $* in
*show*) exit ;;
print*.default) exit 113 ;;
print*.support) cat "$HOME/job"; exit ;;
print*) exit ;;
bootstrap*) echo "state = running" >"$HOME/job" ;;
bootout*) rm "$HOME/job" ;;
esac
echo "$1" >>"$HOME/calls"`)
	}
	return home, func() string {
		text, _ := os.ReadFile(filepath.Join(home, "calls"))
		return strings.Join(strings.Fields(string(text)), " ")
	}
}

func me(t *testing.T) string {
	who, err := user.Current()
	must(t, err)
	return who.Username
}

func TestInstallInspectUninstall(t *testing.T) {
	for name, test := range map[string]struct {
		platform string
		system   bool
		calls    string
	}{
		"system":  {"linux", true, "-u daemon-reload enable restart -u daemon-reload enable restart disable daemon-reload"},
		"user":    {"linux", false, strings.TrimSpace(strings.Repeat("--user ", 8))},
		"launchd": {"darwin", false, "enable bootstrap bootout enable bootstrap bootout"},
	} {
		t.Run(name, func(t *testing.T) {
			home, calls := machine(t, test.platform)
			dir := filepath.Join(home, awkward+`'"\`)
			opts := Options{Account: "Support", Program: dir + "/run", Config: dir + "/c.json", StateDir: dir, System: test.system, User: me(t)}
			for range 2 {
				_, err := Install(t.Context(), opts)
				must(t, err)
			}
			got, err := Inspect(t.Context(), "support")
			must(t, err)
			if !got.Installed || got.System != test.system || got.Program != opts.Program || got.Config != opts.Config || got.StateDir != dir {
				t.Errorf("installed %+v, and found %+v", opts, got)
			}
			if other, _ := Inspect(t.Context(), "default"); other.Installed || other.Manager == "" {
				t.Errorf("another account has %+v", other)
			}
			opts.System = !opts.System
			if _, err := Install(t.Context(), opts); err == nil {
				t.Error("a second service was installed for the account")
			}
			opts.System = !opts.System
			must(t, Uninstall(t.Context(), opts))
			if _, err := os.Stat(got.File); err == nil || calls() != test.calls {
				t.Errorf("the file is left (%v), or the calls were %q", err, calls())
			}
		})
	}
}

func TestRefusesPathsThatWouldNotLast(t *testing.T) {
	machine(t, "linux")
	for want, opts := range map[string]Options{
		"temporary build": {Program: "/tmp/go-build123/b001/exe/inline-bridge"},
		"Go will delete":  {Program: "/cache/ab/" + strings.Repeat("ab", 32) + "-d/inline-bridge"},
		"cannot hold":     {Program: "/bin/sh", StateDir: "/state\nUser=root"},
	} {
		if _, err := Plan(opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v", opts, err)
		}
	}
}

func TestUnderSudoTheDefaultsAreTheCallers(t *testing.T) {
	machine(t, "linux")
	caller, err := user.Lookup("daemon")
	if err != nil {
		t.Skip(err)
	}
	t.Setenv("SUDO_USER", caller.Username)
	changes, err := Plan(Options{Program: "/bin/sh", System: true})
	must(t, err)
	for _, want := range []string{"\nUser=daemon\n", "ReadWritePaths=" + caller.HomeDir + "/.local/state/inline-bridge\n", "_DIR=" + caller.HomeDir + "/.openclaw\n"} {
		if !strings.Contains(changes.Files[0].Content, want) {
			t.Errorf("no %q in\n%s", want, changes.Files[0].Content)
		}
	}
}

func TestSystemdReadsTheUnitsAsMeant(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip(err)
	}
	home, _ := machine(t, "linux")
	analyze := func(level string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "systemd-analyze", args...)
		cmd.Env = []string{"HOME=" + home, "XDG_RUNTIME_DIR=" + home, "SYSTEMD_LOG_LEVEL=" + level}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Errorf("%s: %v\n%s", cmd, err, out)
		}
		return string(out)
	}
	for _, test := range []struct {
		name, folder, threshold string
		system, template        bool
	}{
		{"user", awkward, "65", false, false},
		{"user, with quotes", awkward + `'"\`, "65", false, false},
		{"system", awkward + `'"\`, "25", true, false},
		{"user template", "", "65", false, true},
		{"system template", "", "30", true, true},
	} {
		dir := filepath.Join(home, test.folder)
		t.Setenv("OPENCLAW_STATE_DIR", dir)
		opts := Options{Program: script(t, filepath.Join(dir, "program"), ""), StateDir: dir, Credential: dir + "/token", System: test.system, User: "daemon"}
		changes, err := Plan(opts)
		must(t, err)
		text, scope, file := changes.Files[0].Content, "--user", filepath.Join(t.TempDir(), "inline-bridge@default.service")
		if test.template {
			text = Template(opts.Program, test.system)
		}
		if test.system {
			scope = "--system"
		}
		must(t, os.WriteFile(file, []byte(text), 0o644))
		if out := analyze("info", "verify", scope, "--man=no", file); strings.Contains(out, "inline-bridge") {
			t.Errorf("%s: %s", test.name, out)
		}
		score := analyze("info", "security", scope, "--offline=true", "--threshold="+test.threshold, file)
		t.Log(test.name, regexp.MustCompile(`Overall.*`).FindString(score))
		if test.template {
			continue
		}
		// At this level it prints what it parsed, and quotes a command for the shell.
		dump := analyze("debug", "verify", scope, "--man=no", file)
		_, line, _ := strings.Cut(regexp.MustCompile(`Command Line: .* run .*`).FindString(dump), ": ")
		words, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\n' `+line).Output()
		must(t, err)
		if want := strings.Join([]string{opts.Program, "run", "--account", "default", "--state-dir", dir, ""}, "\n"); !strings.HasSuffix(string(words), want) ||
			!strings.Contains(dump, "Environment: OPENCLAW_STATE_DIR="+dir+"\n") || test.system && !strings.Contains(dump, "ReadWritePaths: "+dir+"\n") {
			t.Errorf("%s: systemd read %q in\n%s", test.name, words, dump)
		}
	}
}

func TestLaunchdJobEndsQuietlyOn78(t *testing.T) {
	home, _ := machine(t, "darwin")
	t.Setenv("OPENCLAW_STATE_DIR", filepath.Join(home, awkward))
	job := func(program string) *exec.Cmd {
		changes, err := Plan(Options{Program: script(t, filepath.Join(home, awkward, "program"), program)})
		must(t, err)
		var plist struct {
			Words []string `xml:"dict>array>string"`
		}
		must(t, xml.Unmarshal([]byte(changes.Files[0].Content), &plist))
		if !slices.Contains(plist.Words, "OPENCLAW_STATE_DIR="+filepath.Join(home, awkward)) {
			t.Errorf("the job is %q", plist.Words)
		}
		return exec.CommandContext(t.Context(), plist.Words[0], plist.Words[1:]...)
	}
	for code, want := range map[int]int{0: 0, 1: 1, 78: 0} {
		cmd := job("exit " + strconv.Itoa(code))
		if _ = cmd.Run(); cmd.ProcessState.ExitCode() != want {
			t.Errorf("exit %d became %s", code, cmd.ProcessState)
		}
	}

	cmd := job(`trap 'printf h' HUP; trap 'sleep 0.1; exit 3' TERM; sleep 0.1; printf r; for i in $(seq 200); do sleep 0.05; done`)
	out, err := cmd.StdoutPipe()
	must(t, errors.Join(err, cmd.Start()))
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGTERM} {
		_, err := out.Read(make([]byte, 1))
		must(t, errors.Join(err, cmd.Process.Signal(signal)))
	}
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 3 {
		t.Errorf("after SIGHUP and SIGTERM: %s", cmd.ProcessState)
	}
}
