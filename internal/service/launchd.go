package service

import (
	"context"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"inline-bridge/internal/config"
)

// launchd can tell only success from failure, so this script turns 78 into 0. It passes signals on.
const supervise = `"$@" & pid=$!
trap 'kill -TERM $pid' TERM
trap 'kill -HUP $pid' HUP
while wait $pid; code=$?; kill -0 $pid 2>/dev/null; do :; done
[ $code = 78 ] || exit $code`

const plistText = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>%s
  <key>ProgramArguments</key>
  <array>%s
  </array>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>Umask</key><integer>63</integer>
  <key>StandardErrorPath</key>%s
</dict>
</plist>
`

var plistString = regexp.MustCompile(`<string>([^<]*)</string>`)

type launchd struct{ account, library, domain string }

func newLaunchd(opts Options) (manager, error) {
	home, err := os.UserHomeDir()
	return launchd{config.NormalizeAccount(opts.Account), filepath.Join(home, "Library"), "gui/" + strconv.Itoa(os.Getuid())}, err
}

func (l launchd) name() string      { return "inline-bridge." + l.account }
func (l launchd) target() string    { return l.domain + "/" + l.name() }
func (l launchd) path() string      { return filepath.Join(l.library, "LaunchAgents", l.name()+".plist") }
func (l launchd) logs() string      { return filepath.Join(l.library, "Logs", l.name()+".log") }
func (l launchd) forget() []Command { return nil }

func (l launchd) loggedOut(instance) string {
	return "A launchd agent runs only while you are logged in. For a bot that starts at boot, turn on automatic login."
}

func (l launchd) render(in instance) string {
	text := func(s string) string { return "<string>" + html.EscapeString(s) + "</string>" }
	var arguments strings.Builder
	for _, part := range [][]string{{"/usr/bin/env"}, in.environment(), {"/bin/sh", "-c", supervise, "sh"}, in.command("run")} {
		for _, word := range part {
			arguments.WriteString("\n    " + text(word))
		}
	}
	return fmt.Sprintf(plistText, text(l.name()), &arguments, text(l.logs()))
}

func (l launchd) start(_ instance, status Status) []Command {
	return append(l.stop(status), Command{"launchctl", "enable", l.target()}, Command{"launchctl", "bootstrap", l.domain, l.path()})
}

func (l launchd) stop(status Status) []Command {
	if !status.Enabled {
		return nil
	}
	return []Command{{"launchctl", "bootout", l.target()}}
}

func (l launchd) inspect(ctx context.Context) (Status, error) {
	if _, err := (Command{"launchctl", "print", l.domain}).output(ctx); err != nil {
		return Status{}, fmt.Errorf("%w (%w): log in at this Mac's screen once, or have your own supervisor start inline-bridge run", ErrNoManager, err)
	}
	job, err := Command{"launchctl", "print", l.target()}.output(ctx)
	status := Status{Manager: "launchd", Name: l.name(), Installed: err == nil, Enabled: err == nil, Active: strings.Contains(job, "state = running")}
	if text, err := os.ReadFile(l.path()); err == nil {
		status.Installed, status.File = true, l.path()
		status.readBack(plistWords(string(text)))
	}
	return status, nil
}

func plistWords(text string) (words []string) {
	for _, match := range plistString.FindAllStringSubmatch(text, -1) {
		words = append(words, html.UnescapeString(match[1]))
	}
	return words
}
