package config

import "testing"

func TestRemoteGateway(t *testing.T) {
	sandbox(t)
	t.Setenv("OPENCLAW_GATEWAY_TOKEN", "the local gateway's")
	write(t, "secret", "\ufeffSECRET\r\n")
	for settings, want := range map[string]Gateway{
		"url: 'HTTPS://Claw.Example/'":                     {URL: "wss://claw.example"},
		"url: 'ws://[::1]:9', tokenFile: 'secret'":         {URL: "ws://[::1]:9", Token: "SECRET"},
		"URL: 'wss://claw.example/a', password: ' SECRET'": {URL: "wss://claw.example/a", Password: "SECRET"},
	} {
		equal(t, load(t, inline("gateway: {"+settings+"}"), "").Gateway, want)
	}
	for settings, want := range map[string]string{
		"url: 'ws://claw.example'":               "loopback only",
		"url: 'wss://claw.example?token=SECRET'": "no user, password",
		"url: 'claw.example:18789'":              "must be a URL",
		"urll: 'wss://claw.example'":             "did you mean url",
		"certFile: 'secret'":                     "PEM certificate",
	} {
		_, err := Load(Options{Path: write(t, "bridge.json5", inline("gateway: {"+settings+"}"))})
		wantError(t, err, want)
	}
}

func TestLocalGateway(t *testing.T) {
	sandbox(t)
	account := load(t, inline(""), "")
	_, err := account.LocalGateway()
	wantError(t, err, "no local gateway")

	write(t, ".openclaw/.env", "OPENCLAW_GATEWAY_TOKEN=usual\nMINE=referred")
	for settings, want := range map[string]Gateway{
		"":                                {URL: "ws://127.0.0.1:18789", Token: "usual"},
		"port: 9, auth: {token: 'plain'}": {URL: "ws://127.0.0.1:9", Token: "plain"},
		"auth: {token: {source: 'env', id: 'MINE'}}":          {URL: "ws://127.0.0.1:18789", Token: "referred"},
		"auth: {mode: 'password', password: 'p', token: 't'}": {URL: "ws://127.0.0.1:18789", Password: "p"},
		"auth: {mode: 'none'}":                                {URL: "ws://127.0.0.1:18789"},
	} {
		write(t, ".openclaw/openclaw.json", "{gateway: {"+settings+"}}")
		got, err := account.LocalGateway()
		equal(t, err, nil)
		equal(t, got, want)
	}
	write(t, ".openclaw/openclaw.json", "{gateway: {mode: 'remote'}}")
	_, err = account.LocalGateway()
	wantError(t, err, "runs elsewhere")
}
