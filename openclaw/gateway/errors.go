package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// Error is the gateway's answer to a request that it did not serve.
type Error struct {
	Code      string `json:"code"`
	Message   string `json:"message"`
	Retryable bool   `json:"retryable"`
	Details   struct {
		Code             string `json:"code"`
		RequestID        string `json:"requestId"`
		MissingScope     string `json:"missingScope"`
		ExpectedProtocol int    `json:"expectedProtocol"`
	} `json:"details"`
}

func (e *Error) Error() string { return "the gateway answers: " + cmp.Or(e.Message, e.Code) }

// ErrUnreachable matches a failure that may pass by itself.
var ErrUnreachable = errors.New("the gateway is out of reach")

// outage wraps nothing: the system's error would be taken for one about the plugin's socket.
type outage string

func (e outage) Error() string      { return string(e) }
func (outage) Is(target error) bool { return target == ErrUnreachable }

func unreachable(format string, args ...any) error { return outage(fmt.Sprintf(format, args...)) }

// Refusal is a failure to connect that only the operator can mend.
type Refusal struct {
	Code      string // the gateway's, where it gave one
	RequestID string // of the pairing request that waits
	Cause     string
	Fix       string
}

func (r *Refusal) Error() string { return r.Cause + ": " + r.Fix }

const (
	codePairing     = "PAIRING_REQUIRED"
	codeDeviceToken = "AUTH_DEVICE_TOKEN_MISMATCH" //nolint:gosec // a code, not a credential
	codeScope       = "AUTH_SCOPE_MISMATCH"
)

func refusedFor(err error, code string) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Code == code
}

// explain turns the answer to a handshake into its cause and the way out.
func (e Endpoint) explain(answer *Error, deviceToken string) error {
	message := answer.Message
	for _, secret := range []string{e.Token, e.Password, deviceToken} {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "[redacted]")
		}
	}
	setSecret := "put its gateway.auth.token or password in channels.inline.gateway.token"
	if e.Local {
		setSecret = "set gateway.auth in OpenClaw's file, or OPENCLAW_GATEWAY_TOKEN, to what the running gateway uses"
	}
	r := &Refusal{Code: answer.Details.Code, RequestID: answer.Details.RequestID}
	switch code := r.Code; {
	case code == codePairing:
		r.Cause = "has not approved this device"
		r.Fix = "on its host run `openclaw devices approve " + cmp.Or(r.RequestID, "--latest") + "`; `inline-bridge gateway pair` walks through it"
	case code == "PROTOCOL_MISMATCH":
		r.Cause = fmt.Sprintf("speaks protocol %d and this program %d", answer.Details.ExpectedProtocol, protocolVersion)
		r.Fix = "upgrade inline-bridge"
		if answer.Details.ExpectedProtocol < protocolVersion {
			r.Fix = "upgrade OpenClaw"
		}
	case code == codeDeviceToken, code == codeScope, deviceToken != "" && code == "AUTH_TOKEN_MISMATCH":
		r.Code, r.Cause = codeDeviceToken, "does not take this device's token, or not for this use"
		r.Fix = "run `inline-bridge gateway reset`, " + setSecret + ", and run `inline-bridge gateway pair`"
	case code == "AUTH_TOKEN_MISMATCH", code == "AUTH_PASSWORD_MISMATCH":
		r.Cause, r.Fix = "has another token or password than the one that is set", setSecret
	case code == "AUTH_TOKEN_MISSING", code == "AUTH_PASSWORD_MISSING", code == "AUTH_REQUIRED", code == "DEVICE_IDENTITY_REQUIRED":
		r.Cause, r.Fix = "needs a token or password, and none is set", setSecret
	case code == "AUTH_RATE_LIMITED":
		r.Cause, r.Fix = "has seen too many failed logins from here", "check the token, and try again in five minutes"
	case strings.HasPrefix(code, "DEVICE_AUTH_"):
		r.Cause, r.Fix = "does not take this device's signature ("+message+")", "try again; if it stays so, run `inline-bridge gateway reset --identity` and pair anew"
	case answer.Retryable || answer.Code == "UNAVAILABLE":
		return unreachable("the gateway at %s is starting or stopping (%s): try again in a moment", e.URL, message)
	default:
		r.Cause, r.Fix = "refuses the connection ("+message+")", "see its log: `openclaw logs`"
	}
	r.Cause = "the gateway at " + e.URL + " " + r.Cause
	return r
}
