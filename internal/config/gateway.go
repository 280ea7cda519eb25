package config

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"inline-bridge/internal/config/json5"
)

const defaultGatewayPort = 18789

// Gateway says where OpenClaw's gateway is. In an Account, no URL means the local one, and the plugin's socket.
type Gateway struct {
	URL             string
	Token, Password Secret
	Certificate     string // if set, the one PEM certificate that the gateway may show
}

// A later key overrides an earlier one.
var gatewayKeys = []key[Gateway]{
	{name: "url", access: true, read: func(r *reader, v value, g *Gateway) { g.URL = r.gatewayURL(v) }},
	{name: "tokenFile", read: func(r *reader, v value, g *Gateway) { g.Token = Secret(strings.TrimSpace(r.secretFile(v))) }},
	{name: "token", read: func(r *reader, v value, g *Gateway) { g.Token = cmp.Or(r.optionalSecret(v), g.Token) }},
	{name: "password", read: func(r *reader, v value, g *Gateway) { g.Password = r.optionalSecret(v) }},
	{name: "certFile", read: func(r *reader, v value, g *Gateway) { g.Certificate = r.certificate(v, r.filePath(v)) }},
}

func readGateway(r *reader, v value, a *Account) { section(gatewayKeys...)(r, v, &a.Gateway) }

func (r *reader) optionalSecret(v value) Secret {
	if !isSet(v) {
		return ""
	}
	return Secret(strings.TrimSpace(r.secret(v)))
}

func (r *reader) certificate(v value, path string) string {
	text, err := readText(path, maxBytes)
	if err != nil || !strings.Contains(text, "BEGIN CERTIFICATE") {
		r.failf(v, "%s cannot be read as a PEM certificate: correct the path or its permissions", path)
	}
	return text
}

var gatewaySchemes = map[string]string{"wss": "wss", "https": "wss", "ws": "ws", "http": "ws"}

func (r *reader) gatewayURL(v value) string {
	u, err := url.Parse(r.text(v))
	switch {
	case err != nil || u.Hostname() == "" || gatewaySchemes[u.Scheme] == "":
		r.failf(v, `must be a URL such as "wss://openclaw.example.com"`)
	case u.User != nil || u.RawQuery != "" || u.ForceQuery || u.Fragment != "":
		r.failf(v, "must have no user, password, ? or # part: remove it, and put the gateway's token in token beside it")
	case gatewaySchemes[u.Scheme] == "ws" && !isLoopback(u.Hostname()):
		r.failf(v, "plain ws would expose the token and every message, so it is for loopback only: use wss, or an SSH tunnel")
	default:
		u.Scheme, u.Host = gatewaySchemes[u.Scheme], strings.ToLower(u.Host)
		return strings.TrimRight(u.String(), "/")
	}
	return ""
}

// LocalGateway finds the gateway of OpenClaw's own file, which need not be the account's. Every error is an *Error.
// It is apart from Load, since the daemon needs none of its secrets.
func (a *Account) LocalGateway() (Gateway, error) {
	r := &reader{expanded: map[*json5.Node][]layer{}}
	if r.open(a.Path); r.err == nil && !r.openClaws {
		r = &reader{expanded: map[*json5.Node][]layer{}}
		r.open("")
	}
	if r.path == "" {
		r.failWith(&Error{File: OpenClawFile(), Problem: "there is no such file, and so no local gateway: set OpenClaw up, or name a gateway in channels.inline.gateway.url"})
	}
	found := r.localGateway(a.Gateway)
	if r.err != nil {
		return Gateway{}, r.err
	}
	return found, nil
}

// localGateway completes what the account says, in OpenClaw's own order.
func (r *reader) localGateway(g Gateway) Gateway {
	top := r.get(r.root, "gateway")
	if mode := r.get(top, "mode"); r.text(mode) == "remote" {
		r.failf(mode, "the gateway runs elsewhere: name it in channels.inline.gateway.url")
	}
	fromEnv, _ := r.variable("OPENCLAW_GATEWAY_PORT")
	port, _ := strconv.Atoi(strings.TrimSpace(fromEnv[strings.LastIndex(fromEnv, ":")+1:]))
	if v := r.get(top, "port"); port <= 0 && v.present() {
		port = r.wholeNumber(v, 1)
	}
	scheme := "ws"
	if tls := r.get(top, "tls"); r.text(r.get(tls, "enabled")) == "true" {
		scheme = "wss"
		path := cmp.Or(r.text(r.get(tls, "certPath")), filepath.Join(OpenClawStateDir(), "gateway", "tls", "gateway-cert.pem"))
		if g.Certificate == "" {
			g.Certificate = r.certificate(tls, resolvePath(path, "", openClawHome()))
		}
	}
	g.URL = fmt.Sprintf("%s://127.0.0.1:%d", scheme, cmp.Or(max(port, 0), defaultGatewayPort))

	secret := func(kind string) Secret {
		if v := r.get(top, "auth", kind); isSet(v) {
			return r.optionalSecret(v)
		}
		text, _ := r.variable("OPENCLAW_GATEWAY_" + strings.ToUpper(kind))
		return Secret(strings.TrimSpace(text))
	}
	mode := r.text(r.get(top, "auth", "mode"))
	if g.Token == "" && g.Password == "" && mode != "token" && mode != "none" {
		g.Password = secret("password")
	}
	if g.Token == "" && g.Password == "" && (mode == "token" || mode == "") {
		g.Token = secret("token")
	}
	return g
}
