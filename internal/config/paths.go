package config

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"strings"
)

// StateDir gives the absolute path of the bridge's own state folder: flag if set, else the XDG default.
func StateDir(flag string) string {
	if flag != "" {
		return resolvePath(flag, "", home())
	}
	base := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(base) { // the XDG specification says to ignore a relative one
		base = filepath.Join(home(), ".local", "state")
	}
	return filepath.Join(base, "inline-bridge")
}

// OpenClawStateDir gives the folder in which OpenClaw keeps its state.
func OpenClawStateDir() string {
	return resolvePath(cmp.Or(getenv("OPENCLAW_STATE_DIR"), "~/.openclaw"), "", openClawHome())
}

// OpenClawFile gives the path of OpenClaw's own configuration, whether or not it exists.
func OpenClawFile() string {
	return resolvePath(cmp.Or(getenv("OPENCLAW_CONFIG_PATH"), filepath.Join(OpenClawStateDir(), "openclaw.json")), "", openClawHome())
}

func openClawHome() string { return resolvePath(cmp.Or(getenv("OPENCLAW_HOME"), "~"), "", home()) }

func home() string {
	if dir, err := os.UserHomeDir(); err == nil {
		return dir
	}
	// A system service may start without $HOME.
	if me, err := user.Current(); err == nil {
		return me.HomeDir
	}
	return "/"
}

// resolvePath expands a leading ~ and takes a relative path from dir, or from the working folder if dir is empty.
func resolvePath(path, dir, home string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = filepath.Join(home, path[1:])
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

func getenv(name string) string { return strings.TrimSpace(os.Getenv(name)) }
