//go:build e2e

// Package gateway tests the gateway commands and the remote path, with the built binary and the real OpenClaw.
package gateway

import (
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"inline-bridge/e2e/harness"
	"inline-bridge/inline/inlinetest"
)

type object = harness.Object

const token = "gateway-test-token"

// world is one gateway with TLS that approves no device by itself, and two ways to it.
type world struct {
	harness.Inline
	home          *harness.Home
	gateway       *harness.Process
	wire          *wire
	local, remote harness.Bridge
	alice         inlinetest.User
}

func newWorld(t testing.TB) *world {
	w := &world{Inline: harness.NewInline(t)}
	w.alice = w.AddUser("Alice")
	w.home = harness.NewHome(t, object{
		"gateway":  object{"tls": object{"enabled": true}, "nodes": object{"pairing": object{"autoApproveLocal": false}}},
		"channels": object{"inline": object{"baseUrl": w.URL(), "mediaMaxMb": 50}},
	})
	w.wire = newWire(t, w.home.GatewayAddress())
	w.local = harness.Bridge{Home: w.home}
	w.local.Run(t, "plugin", "install", "--yes")
	w.gateway = w.home.StartGateway(t)
	return w
}

func TestGateway(t *testing.T) {
	w := newWorld(t)
	t.Run("refusals", w.testRefusals)
	t.Run("ask", w.testAsk)
	t.Run("reports", w.testReports)
	w.remote = w.elsewhere(t, token)
	if t.Run("pair", w.testPair) {
		t.Run("removal", w.testRemoval)
		t.Run("remote", w.testRemote)
	}
}

// elsewhere is a bridge as on another host: with settings and state of its own, and no way to the plugin's socket.
func (w *world) elsewhere(t testing.TB, secret string) harness.Bridge {
	dir := harness.ShortTempDir(t)
	bridge := harness.Bridge{Home: w.home, Flags: []string{"--config", filepath.Join(dir, "bridge.json"), "--state-dir", dir}}
	w.configure(t, bridge, secret)
	return bridge
}

func (w *world) configure(t testing.TB, bridge harness.Bridge, secret string) {
	harness.WriteJSON(t, bridge.Flags[1], object{"channels": object{"inline": object{
		"baseUrl": w.URL(), "token": w.Bot.Token, "allowFrom": []int64{w.alice.ID}, "socket": filepath.Join(bridge.Flags[3], "none.sock"),
		"gateway": object{"url": w.wire.url(), "certFile": w.home.Certificate(), "token": secret},
	}}})
}

// exits runs a command that has to end with this code, and to keep the secrets.
func exits(t testing.TB, code int, bridge harness.Bridge, command ...string) string {
	t.Helper()
	out, err := bridge.Home.Try(t, harness.Binary(t), slices.Concat(command, bridge.Flags)...)
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	}
	if got != code || strings.Contains(out, token) {
		t.Errorf("%s: exit %d, want %d and no token:\n%s", command, got, code, out)
	}
	return out
}
