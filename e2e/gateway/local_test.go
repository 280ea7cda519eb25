//go:build e2e

package gateway

import (
	"bytes"
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"inline-bridge/e2e/harness"
)

// TestGuardedGateway has a password behind a secret reference, a self-signed certificate, and no plugin.
func TestGuardedGateway(t *testing.T) {
	model := harness.NewScripts(t)
	home := harness.NewHome(t, object{
		"gateway": object{
			"auth": object{"mode": "password", "password": object{"source": "env", "provider": "default", "id": "CLAW_PASSWORD"}},
			"tls":  object{"enabled": true},
		},
		"models": object{"providers": object{"stub": object{"baseUrl": model.URL}}},
	})
	home.Env = append(home.Env, "CLAW_PASSWORD=a-long-password-for-the-test")
	home.StartGateway(t)

	settings := home.Dir + "/bridge.json"
	harness.WriteJSON(t, settings, object{"channels": object{"inline": object{"baseUrl": harness.NewInline(t).URL()}}})
	bridge := harness.Bridge{Home: home, Flags: []string{"--config", settings}}
	harness.WantIn(t, exits(t, 0, bridge, "gateway", "status"), "wss://127.0.0.1:", "plugin install")

	question := model.Add(harness.Step{Text: "one \x1b[2J", Pause: 300 * time.Millisecond}, harness.Step{Text: "two\a three"})
	if out := exits(t, 0, bridge, "gateway", "ask", question); strings.ContainsAny(out, "\x1b\a") || strings.Count(out, "one") != 1 || !strings.HasSuffix(out, " three\n") {
		t.Errorf("the terminal got %q", out)
	}
	// The model has no script for doctor's question, and says nothing.
	harness.WantIn(t, exits(t, 1, bridge, "doctor", "--ask"), "model-failing")
}

// older gives the address of a relay that makes a client ask the gateway for protocol 3.
func older(t *testing.T, gateway string) string {
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		near, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = near.CloseNow() }()
		trusting := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}} //nolint:gosec // it is self-signed
		far, _, err := websocket.Dial(t.Context(), gateway, &websocket.DialOptions{HTTPClient: trusting})            //nolint:bodyclose // the library does
		if err != nil {
			return
		}
		defer func() { _ = far.CloseNow() }()
		for _, step := range [][2]*websocket.Conn{{far, near}, {near, far}, {far, near}} {
			kind, frame, _ := step[0].Read(t.Context())
			_ = step[1].Write(t.Context(), kind, bytes.Replace(frame, []byte(`"maxProtocol":4,"minProtocol":4`), []byte(`"maxProtocol":3,"minProtocol":3`), 1))
		}
	}))
	t.Cleanup(relay.Close)
	return relay.URL
}
