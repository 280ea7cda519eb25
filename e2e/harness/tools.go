//go:build e2e

// Package harness runs the real OpenClaw gateway offline against a stub model, and the built inline-bridge beside it.
package harness

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"inline-bridge/openclaw/plugin"
)

// OpenClawVersion is the release that the tests run on: the one in E2E_OPENCLAW, which may be "oldest", or else the newest supported.
var OpenClawVersion = func() string {
	version := cmp.Or(os.Getenv("E2E_OPENCLAW"), plugin.NewestOpenClaw)
	if version == "oldest" {
		return plugin.OldestOpenClaw
	}
	return version
}()

const nodeIsNewEnough = `const [major, minor] = process.versions.node.split(".").map(Number);
if (major < 24 || (major === 24 && minor < 16)) process.exit(1);
console.log(process.execPath);`

// Path is a PATH that holds node, openclaw and the system's own programs. The first call installs what is missing into .cache.
func Path(t testing.TB) string {
	t.Helper()
	path, err := installed()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Binary is inline-bridge, built from this tree as a release is.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := built()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var root = sync.OnceValues(func() (string, error) {
	mod, err := output(nil, "go", "env", "GOMOD")
	return filepath.Dir(mod), err
})

var built = sync.OnceValues(func() (path string, err error) {
	err = inCache(func(cache string) error {
		path = filepath.Join(cache, "e2e", "inline-bridge")
		_, err := output(nil, filepath.Join(cache, "..", "scripts", "build"), path)
		return err
	})
	return path, err
})

var installed = sync.OnceValues(func() (path string, err error) {
	err = inCache(func(cache string) error {
		node, err := installNode(filepath.Join(cache, "node"))
		if err != nil {
			return err
		}
		openclaw, err := installOpenClaw(filepath.Join(cache, "openclaw-"+OpenClawVersion), node)
		path = strings.Join([]string{openclaw, node, "/usr/bin", "/bin"}, ":")
		return err
	})
	return path, err
})

// inCache holds the cache's lock while it works, since test binaries run side by side.
func inCache(work func(cache string) error) error {
	dir, err := root()
	if err != nil {
		return err
	}
	cache := filepath.Join(dir, ".cache")
	if err := os.MkdirAll(cache, 0o750); err != nil {
		return err
	}
	lock, err := os.Create(filepath.Join(cache, "e2e.lock"))
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	return work(cache)
}

// installNode gives the folder of a node that OpenClaw accepts.
func installNode(prefix string) (string, error) {
	bin := filepath.Join(prefix, "bin")
	for _, node := range []string{"node", filepath.Join(bin, "node")} {
		if path, err := output(nil, node, "-e", nodeIsNewEnough); err == nil {
			return filepath.Dir(path), nil
		}
	}
	if _, err := exec.LookPath("micromamba"); err != nil {
		return "", fmt.Errorf("these tests need Node 24.16 or newer on PATH, or micromamba to install it: %w", err)
	}
	_, err := output(nil, "micromamba", "create", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge", "nodejs>=24.16,<25")
	return bin, err
}

// installOpenClaw gives the folder of the openclaw command.
func installOpenClaw(prefix, node string) (string, error) {
	return filepath.Join(prefix, "node_modules", ".bin"), installPackages(prefix, node, "openclaw@"+OpenClawVersion)
}

func installPackages(prefix, node string, packages ...string) error {
	complete := filepath.Join(prefix, "complete")
	if _, err := os.Stat(complete); err == nil {
		return nil
	}
	env := append(os.Environ(), "PATH="+node+":"+os.Getenv("PATH"))
	if _, err := output(env, "env", append([]string{"npm", "install", "--prefix", prefix, "--no-audit", "--no-fund"}, packages...)...); err != nil {
		return fmt.Errorf("these tests need npm and its registry to install %s: %w", packages[0], err)
	}
	return os.WriteFile(complete, nil, 0o600)
}

func output(env []string, name string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(context.Background(), name, args...)
	cmd.Env, cmd.Stderr = env, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
