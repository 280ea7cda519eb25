//go:build e2e && linux

// Package ship installs the program as its users do, and runs it away from the checkout.
package ship

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"inline-bridge/e2e/harness"
)

// build runs a tool in the checkout, with the developer's environment.
func build(t *testing.T, words ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "env", words...)
	cmd.Dir = "../.."
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestFromThePackage(t *testing.T) {
	t.Parallel()
	dist, root := t.TempDir(), t.TempDir()
	build(t, "VERSION=1.2.3", "DIST="+dist, "scripts/release", "linux/"+runtime.GOARCH)
	build(t, "-C", dist, "shasum", "-c", "SHA256SUMS")
	harness.Must(t, os.MkdirAll(filepath.Join(root, "var/lib/dpkg"), 0o755))
	dpkg := []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "dpkg", "--root=" + root, "--log=/dev/null", "--force-not-root", "--force-script-chrootless"}
	build(t, append(dpkg, "--install", filepath.Join(dist, "inline-bridge_1.2.3_"+runtime.GOARCH+".deb"))...)

	program := filepath.Join(root, "usr/bin/inline-bridge")
	binary, err := elf.Open(program)
	harness.Must(t, err)
	defer func() { _ = binary.Close() }()
	if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the binary is not static")
	}

	home := &harness.Home{Dir: root, Env: []string{"HOME=" + t.TempDir(), "PATH=" + filepath.Dir(program) + ":/usr/bin:/bin"}}
	for _, test := range []struct{ want, script string }{
		{"version 1.2.3", "inline-bridge --version"},
		{"User=openclaw", "cat usr/lib/systemd/system/inline-bridge@.service"},
		{"ExecStart=:/usr/bin/inline-bridge run --account %i", "cat usr/lib/systemd/user/inline-bridge@.service"},
		{"inline-bridge service install", "man --warnings -l usr/share/man/man1/inline-bridge.1.gz 2>~/warnings && ! grep . ~/warnings"},
		{"<install>", `. usr/share/bash-completion/completions/inline-bridge; COMP_WORDS=(inline-bridge service i) COMP_CWORD=2; _inline_bridge; echo "<${COMPREPLY[*]}>"`},
		{"install:install, enable", `zsh -fc 'fpath=(usr/share/zsh/vendor-completions); autoload _inline-bridge; _describe() { print -l ${(P)2} }; words=(inline-bridge service "") CURRENT=3; _inline-bridge'`},
		{"uninstall\tstop", `fish --no-config -c 'source usr/share/fish/vendor_completions.d/inline-bridge.fish; complete -C "inline-bridge service "'`},
	} {
		if out := home.Run(t, "/bin/bash", "-c", test.script); !strings.Contains(out, test.want) {
			t.Errorf("%s gave no %q:\n%s", test.script, test.want, out)
		}
	}
	doesItsJob(t, program)

	build(t, append(dpkg, "--purge", "inline-bridge")...)
	if _, err := os.Stat(filepath.Join(root, "usr")); err == nil {
		t.Error("removing the package left files")
	}
}

func TestFromAClone(t *testing.T) {
	t.Parallel()
	clone, bin := t.TempDir(), t.TempDir()
	build(t, "git", "clone", "-q", "--depth=1", "file://"+build(t, "git", "rev-parse", "--show-toplevel"), clone)
	build(t, "GOBIN="+bin, "go", "install", "-C", clone, "./cmd/inline-bridge")
	harness.Must(t, os.RemoveAll(clone))
	doesItsJob(t, filepath.Join(bin, "inline-bridge"))
}

// This openclaw only keeps what it is asked to install. The real one gets the same files in the other end-to-end tests.
const openclaw = `#!/bin/sh
case $2 in
install) cp -R "$3" "$HOME/handed-over" ;;
*) echo '{"plugins": []}' ;;
esac
`

func doesItsJob(t *testing.T, program string) {
	dir, inline := harness.ShortTempDir(t), harness.NewInline(t)
	home := &harness.Home{Dir: dir, Env: []string{"HOME=" + dir, "PATH=" + dir + ":/usr/bin:/bin"}}
	harness.Must(t, os.WriteFile(filepath.Join(dir, "openclaw"), []byte(openclaw), 0o700))
	home.Run(t, program, "plugin", "install", "--yes")
	for _, name := range []string{"index.js", "openclaw.plugin.json", "package.json"} {
		_, err := os.Stat(filepath.Join(dir, "handed-over", name))
		harness.Must(t, err)
	}

	alice := inline.AddUser("Alice")
	chat := inline.DM(alice, inline.Bot)
	harness.WriteJSON(t, filepath.Join(dir, ".openclaw", "openclaw.json"), harness.Object{"channels": harness.Object{"inline": harness.Object{
		"baseUrl": inline.URL(), "token": inline.Bot.Token, "allowFrom": []int64{alice.ID},
	}}})
	home.Run(t, program, "catchup", "--agent", "echo") // a first start answers nothing from before it
	daemon := home.Start(t, program, "run", "--agent", "echo")
	inline.Say(chat, alice, "is it installed?")
	inline.Await(t, chat, "is it installed?")
	harness.Must(t, daemon.Stop(syscall.SIGTERM))
}
