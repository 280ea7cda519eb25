//go:build e2e

// Package gateway tests the gateway commands and the remote path, with the built binary and the real OpenClaw.
package gateway

import (
	"errors"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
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

func TestGateway(t *testing.T) {
	w := &world{Inline: harness.NewInline(t)}
	w.alice = w.AddUser("Alice")
	w.home = harness.NewHome(t, object{
		"gateway":  object{"tls": object{"enabled": true}, "nodes": object{"pairing": object{"autoApproveLocal": false}}},
		"channels": object{"inline": object{"baseUrl": w.URL()}},
	})
	w.wire = newWire(t, w.home.GatewayAddress())
	w.local = harness.Bridge{Home: w.home}
	w.local.Run(t, "plugin", "install", "--yes")
	w.gateway = w.home.StartGateway(t)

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
func (w *world) elsewhere(t *testing.T, secret string) harness.Bridge {
	dir := harness.ShortTempDir(t)
	bridge := harness.Bridge{Home: w.home, Flags: []string{"--config", filepath.Join(dir, "bridge.json"), "--state-dir", dir}}
	w.configure(t, bridge, secret)
	return bridge
}

func (w *world) configure(t *testing.T, bridge harness.Bridge, secret string) {
	harness.WriteJSON(t, bridge.Flags[1], object{"channels": object{"inline": object{
		"baseUrl": w.URL(), "token": w.Bot.Token, "allowFrom": []int64{w.alice.ID}, "socket": filepath.Join(bridge.Flags[3], "none.sock"),
		"gateway": object{"url": w.wire.url(), "certFile": w.home.Certificate(), "token": secret},
	}}})
}

// exits runs a command that has to end with this code, and to keep the secrets.
func exits(t *testing.T, code int, bridge harness.Bridge, command ...string) string {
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

func wantIn(t *testing.T, out string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(out, text) {
			t.Errorf("%q is missing from:\n%s", text, out)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wire is the network between a bridge and the gateway.
type wire struct {
	net.Listener
	mu        sync.Mutex
	near, far []net.Conn
}

func newWire(t *testing.T, gateway string) *wire {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	w := &wire{Listener: listener}
	t.Cleanup(func() { _ = w.Close() })
	go func() {
		for near, err := w.Accept(); err == nil; near, err = w.Accept() {
			far, err := new(net.Dialer).DialContext(t.Context(), "tcp", gateway)
			if err != nil {
				_ = near.Close()
				continue
			}
			w.mu.Lock()
			w.near, w.far = append(w.near, near), append(w.far, far) // far is kept, or the collector would close it
			w.mu.Unlock()
			go relay(near, far)
			go relay(far, near)
		}
	}()
	return w
}

func (w *wire) url() string { return "wss://" + w.Addr().String() }

func relay(to, from net.Conn) {
	if _, err := io.Copy(to, from); !errors.Is(err, net.ErrClosed) {
		_ = to.Close()
	}
}

// cut ends the bridge's connections in a way that the gateway does not notice.
func (w *wire) cut() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, conn := range w.near {
		_ = conn.Close()
	}
}
