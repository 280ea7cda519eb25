//go:build e2e

package harness

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

// Object is a JSON object.
type Object = map[string]any

// Home is a throwaway home folder with OpenClaw's settings in it.
type Home struct {
	Dir    string
	State  string // OpenClaw's state folder
	Config string // and its file
	Env    []string
	Model  *Model
	port   int
}

// NewHome starts a model and writes settings with which OpenClaw runs offline against it. Those given are merged in.
func NewHome(t testing.TB, settings Object) *Home {
	t.Helper()
	dir := ShortTempDir(t)
	h := &Home{Dir: dir, State: filepath.Join(dir, ".openclaw"), Model: NewModel(t), port: freePort(t)}
	h.Config = filepath.Join(h.State, "openclaw.json")
	h.Env = []string{
		"PATH=" + Path(t), "HOME=" + dir, "TMPDIR=" + filepath.Join(dir, "tmp"),
		"OPENCLAW_STATE_DIR=" + h.State, "OPENCLAW_CONFIG_PATH=" + h.Config,
		"OPENCLAW_DISABLE_BONJOUR=1", "OPENCLAW_NO_AUTO_UPDATE=1", "OPENCLAW_NO_RESPAWN=1", "OPENCLAW_EXEC_SHELL_SNAPSHOT=0",
		"DO_NOT_TRACK=1", "NO_COLOR=1",
		"NODE_COMPILE_CACHE=" + compileCache(t),
	}
	Must(t, os.Mkdir(h.State, 0o700))
	Must(t, os.Mkdir(filepath.Join(dir, "tmp"), 0o700))
	WriteJSON(t, h.Config, merge(h.offline(), settings))
	return h
}

// ShortTempDir makes a folder that goes when the test ends.
func ShortTempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "e2e") //nolint:usetesting // t.TempDir would be too long for a socket's path
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// compileCache is shared by all homes, which shortens each start after the first.
func compileCache(t testing.TB) string {
	dir, err := root()
	Must(t, err)
	return filepath.Join(dir, ".cache", "e2e", "node")
}

func (h *Home) offline() Object {
	return Object{
		"gateway": Object{
			"mode": "local", "bind": "loopback", "port": h.port,
			"auth": Object{"mode": "token", "token": "gateway-test-token"}, "controlUi": Object{"enabled": false},
		},
		"update":    Object{"checkOnStart": false},
		"telemetry": Object{"enabled": false},
		"discovery": Object{"mdns": Object{"mode": "off"}},
		"browser":   Object{"enabled": false},
		"logging":   Object{"file": filepath.Join(h.Dir, "openclaw.jsonl")},
		"models": Object{"mode": "replace", "catalogRefresh": Object{"enabled": false}, "providers": Object{"stub": Object{
			"baseUrl": h.Model.URL, "apiKey": "stub", "api": "openai-completions",
			"models": []Object{{"id": "echo", "name": "Echo", "input": []string{"text", "image"}, "contextWindow": 200000, "maxTokens": 8192}},
		}}},
		"agents": Object{"defaults": Object{
			"workspace": filepath.Join(h.Dir, "workspace"), "skipBootstrap": true,
			"model": Object{"primary": "stub/echo"}, "heartbeat": Object{"every": "0m"},
		}},
		// An allow list keeps the bundled plugins off. Installing ours adds it to the list.
		"plugins": Object{"allow": []string{"device-pair"}, "slots": Object{"memory": "none"}},
		"tools":   Object{"toolSearch": false}, // or most tools would hide behind a search
	}
}

func merge(base, over Object) Object {
	for key, value := range over {
		inner, wasObject := base[key].(Object)
		if object, isObject := value.(Object); wasObject && isObject {
			value = merge(inner, object)
		}
		base[key] = value
	}
	return base
}

// Configure merges settings into OpenClaw's file. A running gateway reloads it a moment later.
func (h *Home) Configure(t testing.TB, settings Object) {
	t.Helper()
	raw, err := os.ReadFile(h.Config)
	Must(t, err)
	var current Object
	Must(t, json.Unmarshal(raw, &current))
	WriteJSON(t, h.Config, merge(current, settings))
}

// WriteJSON replaces a file in one step.
func WriteJSON(t testing.TB, path string, value any) {
	t.Helper()
	raw, err := json.MarshalIndent(value, "", "  ")
	Must(t, err)
	Must(t, os.WriteFile(path+".new", raw, 0o600))
	Must(t, os.Rename(path+".new", path))
}

// StartGateway starts OpenClaw's gateway and waits until it is ready.
func (h *Home) StartGateway(t testing.TB) *Process {
	t.Helper()
	gateway := h.Start(t, "openclaw", "gateway", "run")
	//nolint:gosec // the gateway's own certificate names no host
	web := http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	Eventually(t, "the gateway to be ready", func() bool {
		if gateway.Exited() {
			t.Fatal("the gateway has exited")
		}
		scheme := "http"
		if _, err := os.Stat(h.Certificate()); err == nil {
			scheme = "https"
		}
		ready, err := http.NewRequestWithContext(t.Context(), http.MethodGet, scheme+"://"+h.GatewayAddress()+"/readyz", nil)
		Must(t, err)
		response, err := web.Do(ready)
		if err != nil {
			return false
		}
		_ = response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
	return gateway
}

// Write makes a file under the home, and gives its path.
func (h *Home) Write(t testing.TB, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(h.Dir, name)
	Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Must(t, os.WriteFile(path, data, 0o600))
	return path
}

// GatewayAddress is the host and port that the gateway listens on.
func (h *Home) GatewayAddress() string { return fmt.Sprint("127.0.0.1:", h.port) }

// Certificate is where a gateway with TLS keeps the certificate that it makes for itself.
func (h *Home) Certificate() string {
	return filepath.Join(h.State, "gateway", "tls", "gateway-cert.pem")
}

// Socket is where the plugin listens for an account by default.
func (h *Home) Socket(account string) string {
	return filepath.Join(h.State, "inline-bridge", account+".sock")
}

// PluginFiles lists the markers and spool files that the plugin holds for an account.
func (h *Home) PluginFiles(account string) []string {
	files, _ := filepath.Glob(filepath.Join(h.State, "inline-bridge", account, "*", "*"))
	return files
}

// freePort stays below the range from which the system hands out ports, or any connection might take it before its server starts.
func freePort(t testing.TB) int {
	t.Helper()
	for range 100 {
		port := 20_000 + 10*rand.IntN(1200) // a gateway uses the next few too
		if listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			Must(t, listener.Close())
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}
