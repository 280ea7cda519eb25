package gateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"runtime"
	"time"

	"github.com/coder/websocket"
)

const (
	protocolVersion  = 4
	handshakeTimeout = 15 * time.Second
	role             = "operator"
	clientMode       = "backend"
)

// The scopes. Each covers the one before it.
const (
	Read  = "operator.read"
	Write = "operator.write"
	Admin = "operator.admin"
)

// Endpoint says where a gateway is, and how to be let in.
type Endpoint struct {
	URL             string
	Token, Password string // the gateway's shared secret
	Local           bool   // it is this user's own, which asks for no device
	Certificate     string // if set, the one PEM certificate that the gateway may show
	StateDir        string // devices are kept under it
	Version         string // of this program
}

// String keeps the secrets out of any output.
func (e Endpoint) String() string { return e.URL }

// Options says what a connection is for.
type Options struct {
	Scope    string
	Sessions bool                                       // receive the events of sessions too
	OnEvent  func(name string, payload json.RawMessage) // called in order; answers wait while it runs
}

// Hello is what the gateway says of itself.
type Hello struct {
	Protocol int
	Server   struct{ Version string }
	Features struct{ Methods []string }
	Policy   struct {
		MaxPayload, TickIntervalMs int
		Attachments                struct{ MaxBytes, MaxImageBytes int }
	}
}

type credentials struct {
	Token       string `json:"token,omitempty"`
	Password    string `json:"password,omitempty"`
	DeviceToken string `json:"deviceToken,omitempty"`
}

type challenge struct {
	Nonce string
	TS    int64
}

// Dial connects, with the device's token if it has one. It fails with a *Refusal, or with ErrUnreachable.
func Dial(ctx context.Context, e Endpoint, opts Options) (*Client, error) {
	shared := credentials{Token: e.Token, Password: e.Password}
	if e.Local {
		return e.connect(ctx, opts, nil, shared)
	}
	self, err := e.device()
	if err != nil {
		return nil, err
	}
	if self.token == "" {
		return e.connect(ctx, opts, self, shared)
	}
	client, err := e.connect(ctx, opts, self, credentials{DeviceToken: self.token})
	if refusedFor(err, codeDeviceToken) && shared != (credentials{}) {
		if client, err = e.connect(ctx, opts, self, shared); refusedFor(err, codePairing) {
			_, _ = Reset(e, false) // or each try until the approval would count as a failed login
		}
	}
	return client, err
}

func (e Endpoint) connect(ctx context.Context, opts Options, self *device, auth credentials) (*Client, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	conn, _, err := websocket.Dial(ctx, e.URL, &websocket.DialOptions{HTTPClient: e.httpClient()}) //nolint:bodyclose // the library does
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, &Refusal{
			Cause: "the certificate of the gateway at " + e.URL + " is not trusted (" + err.Error() + ")",
			Fix:   "renew it, or name a copy of it in channels.inline.gateway.certFile",
		}
	} else if err != nil {
		return nil, unreachable("the gateway at %s is out of reach (%v): start it, or correct its address", e.URL, err)
	}
	conn.SetReadLimit(maxFrame)
	c := &Client{conn: conn, onEvent: opts.OnEvent}
	var welcome struct {
		*Hello
		Auth struct{ DeviceToken string }
	}
	welcome.Hello = &c.Hello
	err = handshake(ctx, conn, func(asked challenge) any { return e.connectParams(opts, self, auth, asked) }, &welcome)
	if answer, refused := errors.AsType[*Error](err); refused {
		err = e.explain(answer, auth.DeviceToken)
	} else if err != nil {
		err = unreachable("the gateway at %s did not finish the handshake (%v): check that it is OpenClaw's, and see its log", e.URL, err)
	} else if self != nil {
		err = self.keep(welcome.Auth.DeviceToken)
	}
	if err != nil {
		_ = conn.CloseNow()
		return nil, err
	}
	c.Hello.Policy.TickIntervalMs = cmp.Or(c.Hello.Policy.TickIntervalMs, 30_000)
	c.Hello.Policy.MaxPayload = cmp.Or(c.Hello.Policy.MaxPayload, maxFrame/2)
	c.life, c.end = context.WithCancelCause(context.WithoutCancel(ctx))
	c.reading.Go(func() { c.end(c.read()) })
	return c, nil
}

func handshake(ctx context.Context, conn *websocket.Conn, params func(challenge) any, welcome any) error {
	f, err := readFrame(ctx, conn)
	if err != nil {
		return err
	}
	var asked challenge
	if f.Event != "connect.challenge" || json.Unmarshal(f.Payload, &asked) != nil || asked.Nonce == "" {
		return errors.New("it sent no challenge")
	}
	raw, err := json.Marshal(frame{Type: "req", ID: "connect", Method: "connect", Params: params(asked)})
	if err != nil {
		return err
	}
	for err = conn.Write(ctx, websocket.MessageText, raw); err == nil; {
		if f, err = readFrame(ctx, conn); err == nil && f.Type == "res" {
			return f.decode(welcome)
		}
	}
	return err
}

type object = map[string]any

func (e Endpoint) connectParams(opts Options, self *device, auth credentials, asked challenge) object {
	params := object{"minProtocol": protocolVersion, "maxProtocol": protocolVersion, "role": role, "scopes": []string{opts.Scope}, "auth": auth}
	id := "gateway-client" // ids are a closed list, and this one needs no device on loopback
	if self != nil {
		id = "cli"
		params["device"] = self.prove(id, opts.Scope, cmp.Or(auth.Token, auth.DeviceToken), asked)
	}
	params["client"] = object{"id": id, "mode": clientMode, "displayName": "inline-bridge", "version": cmp.Or(e.Version, "dev"), "platform": runtime.GOOS}
	if !opts.Sessions {
		params["caps"] = []string{"session-scoped-events"}
	}
	return params
}

func (e Endpoint) httpClient() *http.Client {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	if e.Certificate != "" {
		//nolint:gosec // OpenClaw's self-signed certificate names no host, so it is compared whole instead
		transport.TLSClientConfig = &tls.Config{InsecureSkipVerify: true, VerifyConnection: e.checkCertificate}
	}
	// A redirect could lead the token to another host, or out of TLS.
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (e Endpoint) checkCertificate(state tls.ConnectionState) error {
	for block, rest := pem.Decode([]byte(e.Certificate)); block != nil; block, rest = pem.Decode(rest) {
		if bytes.Equal(block.Bytes, state.PeerCertificates[0].Raw) {
			return nil
		}
	}
	return &tls.CertificateVerificationError{Err: errors.New("it differs from the one on file")}
}
