package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"inline-bridge/internal/bridge"
	"inline-bridge/internal/config"
	"inline-bridge/internal/control"
	"inline-bridge/internal/service"
	"inline-bridge/openclaw/dispatch"
	"inline-bridge/openclaw/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func wantCodes(t *testing.T, name string, found []Finding, want string) {
	t.Helper()
	var codes []string
	for _, f := range found {
		codes = append(codes, f.Code)
		if (f.Level == Warn || f.Level == Fail) == (f.Fix == "") {
			t.Errorf("%s: %s is %s and has the fix %q", name, f.Code, f.Level, f.Fix)
		}
	}
	if got := strings.Join(codes, " "); got != want {
		t.Errorf("%s: found %q, want %q", name, got, want)
	}
}

func subjectWith(t *testing.T, channel, rest string) *subject {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	path := filepath.Join(dir, "openclaw.json")
	text := fmt.Sprintf(`{gateway: {}, commands: {ownerAllowFrom: ["inline:1"]}, channels: {inline: {baseUrl: "http://127.0.0.1:1", %s}}, %s}`, channel, rest)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	s := newSubject(t.Context(), bridge.Options{Account: config.Defaults(), StateDir: dir}, path)
	if _, err := s.settings(); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAccess(t *testing.T) {
	const open, confined = `dmPolicy: "open", allowFrom: ["*"]`, `message: {crossContext: {allowWithinProvider: false}}`
	tools := func(keys string) string { return "tools: {" + confined + ", " + keys + "}" }
	for _, c := range [][3]string{
		{``, ``, "access-ok"},
		{`allowFrom: [1]`, ``, "access-ok"},
		{`allowFrom: [2]`, ``, "cross-context"},
		{`allowFrom: [2]`, `tools: {profile: "coding"}`, "access-ok"},
		{`groups: {"7": {allowFrom: [2]}}`, ``, "cross-context"},
		{open, ``, "open-dm-shell cross-context"},
		{open, tools(``), "open-dm-shell"},
		{open, tools(`exec: {mode: "ask"}`), "access-ok"},
		{open, tools(`exec: {mode: "full"}`), "open-dm-shell"},
		{open, tools(`deny: ["Group:Runtime"]`), "access-ok"},
		{open, tools(`deny: ["write"]`), "open-dm-shell"},
		{open, tools(`allow: ["read"]`), "access-ok"},
		{open, tools(`allow: ["ex*"]`), "open-dm-shell"},
		{open, tools(`profile: "messaging"`), "access-ok"},
		{open, tools(`profile: "messaging", alsoAllow: ["exec"]`), "open-dm-shell"},
		{open, tools(`toolsBySender: {"*": {deny: ["exec"]}}`), "access-ok"},
		{open, tools(``) + `, agents: {defaults: {sandbox: {mode: "all"}}}`, "access-ok"},
		{open, tools(`exec: {mode: "ask"}`) + `, agents: {entries: {a: {}, b: {tools: {exec: {mode: "full"}}}}}`, "open-dm-shell"},
		{`groupPolicy: "open"`, tools(``), "open-group-shell"},
		{`groupPolicy: "open", groupAllowFrom: [1]`, tools(``), "access-ok"},
		{`groupPolicy: "open", groups: {"*": {tools: {deny: ["exec"]}}}`, tools(``), "access-ok"},
		{`groupPolicy: "open", groups: {"*": {tools: {deny: ["exec"]}}, "chat:7": {tools: {deny: ["write"]}}}`, tools(``), "open-group-shell"},
		{`groups: {"7": {allowFrom: ["*"]}}`, tools(``), "open-group-shell"},
		{`groupPolicy: "disabled", groupAllowFrom: ["*"]`, ``, "access-ok"},
		{``, `session: {dmScope: "main"}`, "shared-dm-session"},
		{`dmPolicy: "allowlist", allowFrom: [1]`, `session: {dmScope: "main"}`, "access-ok"},
	} {
		wantCodes(t, c[0]+" "+c[1], checkAccess(subjectWith(t, c[0], c[1])), c[2])
	}
}

func TestATokenFileThatOthersCanRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	for mode, want := range map[os.FileMode]string{0o600: "token-ok", 0o640: "token-exposed", 0o644: "token-exposed"} {
		if err := errors.Join(os.WriteFile(path, []byte("5:a\n"), mode), os.Chmod(path, mode)); err != nil {
			t.Fatal(err)
		}
		wantCodes(t, mode.String(), checkToken(subjectWith(t, fmt.Sprintf("accounts: {default: {tokenFile: %q}}", path), ``)), want)
	}
}

func TestRivals(t *testing.T) {
	for _, c := range []struct {
		channel, rest string
		attached      int
		want          string
	}{
		{`token: "5:a"`, ``, 10, "rivals-ok"},
		{`token: "5:a"`, ``, 11, "second-daemon"},
		{`token: "5:a"`, `plugins: {entries: {inline: {enabled: true}}}`, 10, "official-plugin"},
		{`token: "5:a"`, `plugins: {entries: {inline: {enabled: false}}}`, 10, "rivals-ok"},
		{`token: "5:a", accounts: {Work: {}}`, ``, 10, "token-shared"},
		{`token: "5:a", accounts: {work: {token: "5:b"}}`, ``, 10, "token-shared"},
		{`token: "5:a", accounts: {work: {token: "6:a"}, off: {enabled: false}}`, ``, 10, "rivals-ok"},
	} {
		s := subjectWith(t, c.channel, c.rest)
		s.status = func() control.Status { return control.Status{Running: true, PID: 10} }
		s.plugin = func() (protocol.Status, error) {
			return protocol.Status{Daemon: &protocol.Health{PID: c.attached}}, nil
		}
		wantCodes(t, c.channel+c.rest, checkRivals(s), c.want)
	}
}

func TestPlugin(t *testing.T) {
	for _, c := range [][3]string{
		{`{"id":1,"result":{"version":1,"account":"default"}}`, "plugin-ok", ""},
		{`{"id":1,"result":{"version":2,"account":"default"}}`, "plugin-version", "protocol 2 and this program 1; run `inline-bridge plugin install`"},
		{`{"id":1,"error":{"code":"failed"}}`, "plugin-version", "plugin install"},
		{`{"id":1,"result":{"version":1,"account":"work"}}`, "plugin-socket", `"work"`},
		{`{"id":1,"result":{"version":1,"account":"default","held":true}}`, "plugin-held", `'{"channel":"inline","accountId":"default"}'`},
		{``, "plugin-hung", "restart"},
	} {
		s := subjectWith(t, ``, ``)
		synctest.Test(t, func(t *testing.T) {
			ours, theirs := net.Pipe()
			go func() {
				if _, err := protocol.NewReader(theirs).Read(); err == nil && c[0] != "" {
					_, _ = io.WriteString(theirs, c[0]+"\n")
				}
			}()
			s.status = func() control.Status { return control.Status{} }
			s.plugin = func() (protocol.Status, error) {
				ctx, cancel := context.WithTimeout(t.Context(), answerWait)
				defer cancel()
				return dispatch.Probe(ctx, dispatch.PluginOptions{Dial: func(context.Context) (net.Conn, error) { return ours, nil }})
			}
			found := checkPlugin(s)
			if wantCodes(t, c[0], found, c[1]); !strings.Contains(found[0].Fix, c[2]) {
				t.Errorf("%s: the fix is %q", c[0], found[0].Fix)
			}
		})
	}
}

func TestService(t *testing.T) {
	for want, change := range map[string]func(*service.Status, *control.Status){
		"service-ok":        func(*service.Status, *control.Status) {},
		"skipped":           func(u *service.Status, _ *control.Status) { u.Manager = "" },
		"service-missing":   func(u *service.Status, _ *control.Status) { u.Installed = false },
		"service-program":   func(u *service.Status, _ *control.Status) { u.Program = filepath.Join(t.TempDir(), "gone") },
		"service-bypassed":  func(u *service.Status, _ *control.Status) { u.Active = false },
		"service-stopped":   func(u *service.Status, d *control.Status) { u.Active, d.Running = false, false },
		"service-elsewhere": func(u *service.Status, d *control.Status) { u.StateDir, d.Running = "/elsewhere", false },
		"service-disabled":  func(u *service.Status, _ *control.Status) { u.Enabled = false },
		"service-linger":    func(u *service.Status, _ *control.Status) { u.Lingering = false },
	} {
		s, daemon := subjectWith(t, ``, ``), control.Status{Running: true}
		unit := service.Status{Manager: "systemd", Installed: true, Enabled: true, Active: true, Lingering: true}
		change(&unit, &daemon)
		s.status = func() control.Status { return daemon }
		wantCodes(t, want, judgeService(s, unit), want)
	}
}

func TestClockAndDisk(t *testing.T) {
	for offset, want := range map[time.Duration]string{time.Second: "clock-ok", time.Hour: "clock-skew", -time.Hour: "clock-skew"} {
		s := &subject{login: func() (bridge.Login, error) { return bridge.Login{ClockOffset: offset}, nil }}
		wantCodes(t, offset.String(), checkClock(s), want)
	}
	for free, want := range map[uint64]string{0: "disk-full", 1 << 20: "disk-low", 1 << 30: ""} {
		wantCodes(t, fmt.Sprint(free), judgeRoom("dir", free), want)
	}
	if freeSpace(filepath.Join(t.TempDir(), "not", "yet")) == 0 {
		t.Error("a folder that is yet to be made has no room")
	}
}

func TestACheckThatHangsHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		never := make(chan []Finding)
		defer close(never)
		report := examine(&subject{ctx: ctx, opts: bridge.Options{Account: config.Defaults()}}, []check{
			{name: "hangs", run: func(*subject) []Finding { return <-never }},
			{name: "quick", run: func(*subject) []Finding { return passed("quick-ok", "fine") }},
		})
		if wantCodes(t, "", report.Findings, "timeout quick-ok"); report.OK {
			t.Error("the report passes")
		}
	})
}
