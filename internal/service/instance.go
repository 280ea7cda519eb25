package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"inline-bridge/internal/config"
)

// instance is Options with every default filled in, since a service inherits nothing from the shell.
type instance struct {
	Options
	owner                     *user.User
	home                      string
	openClawDir, openClawFile string
}

// goRunFolder matches the temporary folder and the build cache, from either of which go run starts a program.
var goRunFolder = regexp.MustCompile(`/go-build\d+/|/[0-9a-f]{64}-d/`)

func resolve(opts Options) (in instance, err error) {
	in.Options = opts
	in.Account = config.NormalizeAccount(opts.Account)
	if in.Program == "" {
		if in.Program, err = thisProgram(); err != nil {
			return in, err
		}
	}
	if goRunFolder.MatchString(in.Program) {
		return in, fmt.Errorf("%s is a temporary build that Go will delete: run go install ./cmd/inline-bridge, and use the installed program", in.Program)
	}
	if in.owner, err = owner(opts); err != nil {
		return in, err
	}
	myHome, _ := os.UserHomeDir()
	if in.home = in.owner.HomeDir; in.isMine() {
		in.home = cmp.Or(myHome, in.home)
	}
	// Under sudo the defaults lie in root's home, and the owner's are meant.
	theirs := func(path string, variables ...string) string {
		chosen := slices.ContainsFunc(variables, func(name string) bool { return filepath.IsAbs(os.Getenv(name)) })
		if rest, err := filepath.Rel(myHome, path); err == nil && filepath.IsLocal(rest) && !chosen {
			return filepath.Join(in.home, rest)
		}
		return path
	}
	in.openClawDir = theirs(config.OpenClawStateDir(), "OPENCLAW_HOME", "OPENCLAW_STATE_DIR")
	in.openClawFile = theirs(config.OpenClawFile(), "OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH")
	in.StateDir = cmp.Or(opts.StateDir, theirs(config.StateDir(""), "XDG_STATE_HOME"))
	for _, path := range []*string{&in.Program, &in.Config, &in.StateDir, &in.Credential, &in.openClawDir, &in.openClawFile, &in.home} {
		if *path == "" {
			continue
		}
		*path = config.StateDir(*path) // expands ~ and makes it absolute, as the other commands do
		if !utf8.ValidString(*path) || strings.ContainsFunc(*path, unicode.IsControl) {
			return in, fmt.Errorf("%q has a character that a service's file cannot hold: choose another path", *path)
		}
	}
	if strings.TrimRight(in.Credential, ` \`) != in.Credential {
		return in, fmt.Errorf("systemd cannot load %q, which ends in a space or backslash: rename it", in.Credential)
	}
	if in.Config == in.openClawFile {
		in.Config = ""
	}
	return in, nil
}

// thisProgram prefers the path by which it was called: a package manager's link outlives the version behind it.
func thisProgram() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	called, _ := exec.LookPath(os.Args[0])
	a, _ := os.Stat(self)
	if b, err := os.Stat(called); err == nil && os.SameFile(a, b) {
		return called, nil
	}
	return self, nil
}

func owner(opts Options) (*user.User, error) {
	name := cmp.Or(opts.User, os.Getenv("SUDO_USER"))
	switch {
	case !opts.System:
		uid := strconv.Itoa(os.Getuid())
		return &user.User{Uid: uid, Username: cmp.Or(os.Getenv("USER"), uid)}, nil
	case name == "":
		return nil, errors.New("a system service must run as the user who runs OpenClaw, to reach the plugin's socket: add --user NAME")
	}
	found, err := user.Lookup(name)
	if err != nil {
		return nil, fmt.Errorf("%w: give --user the name of the user who runs OpenClaw", err)
	}
	return found, nil
}

func (in instance) isMine() bool { return in.owner.Uid == strconv.Itoa(os.Getuid()) }

// command is the program with the flags that choose this account's settings and state.
func (in instance) command(words ...string) Command {
	c := append(append(Command{in.Program}, words...), "--account", in.Account)
	if in.Config != "" {
		c = append(c, "--config", in.Config)
	}
	if in.StateDir != "" {
		c = append(c, "--state-dir", in.StateDir)
	}
	return c
}

func (in instance) environment() []string {
	if in.openClawDir == "" {
		return nil
	}
	return []string{"OPENCLAW_STATE_DIR=" + in.openClawDir, "OPENCLAW_CONFIG_PATH=" + in.openClawFile}
}

// readBack fills in what command and environment put into a service's file, from that file's words.
func (s *Status) readBack(words []string) {
	for i := 1; i < len(words); i++ {
		path, isConfig := strings.CutPrefix(words[i], "OPENCLAW_CONFIG_PATH=")
		switch {
		case isConfig:
			s.Config = cmp.Or(s.Config, path)
		case words[i] == "run":
			s.Program = strings.TrimPrefix(words[i-1], ":")
		case words[i-1] == "--config":
			s.Config = words[i]
		case words[i-1] == "--state-dir":
			s.StateDir = words[i]
		}
	}
}

// Check has the program read its settings as the service will: as its user, and without this shell's variables.
// A fault in them is a *config.Error.
func Check(ctx context.Context, opts Options) error {
	_, in, err := prepare(opts)
	if err != nil {
		return err
	}
	check := in.command("service", "check")
	if _, err := os.Stat(cmp.Or(in.Credential, filepath.Join(credentialStore, storedCredential(in.Account)))); err == nil && (in.System || in.Credential != "") {
		check = append(check, "--has-credential")
	} else if in.Credential != "" {
		return fmt.Errorf("--credential: %w", errors.Unwrap(err)) // without the path, in case it is the token itself
	}
	cmd := exec.CommandContext(ctx, check[0], check[1:]...)
	cmd.Dir, cmd.Env = "/", append(in.environment(), "HOME="+in.home, "PATH=/usr/local/bin:/usr/bin:/bin")
	if !in.isMine() {
		if cmd.SysProcAttr, err = actAs(in.owner); err != nil {
			return err
		}
	}
	out, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	if len(out) == 0 {
		return suggestSudo(fmt.Errorf("%s cannot run %s: %w", in.owner.Username, in.Program, err), opts)
	}
	return &config.Error{Problem: fmt.Sprintf("the service would not start: %s\n"+
		"A service does not see this shell's variables. Keep the token in a file of mode 0600 that tokenFile names, and variables in %s.",
		strings.TrimSpace(strings.TrimPrefix(string(out), "inline-bridge:")), filepath.Join(in.openClawDir, ".env"))}
}

func actAs(who *user.User) (*syscall.SysProcAttr, error) {
	groups, err := who.GroupIds()
	if err != nil {
		return nil, err
	}
	var ids []uint32
	for _, text := range append([]string{who.Uid, who.Gid}, groups...) {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, err
		}
		ids = append(ids, uint32(id))
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}}, nil
}
