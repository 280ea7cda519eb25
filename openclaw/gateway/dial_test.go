package gateway

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestDeviceSignsAndKeepsItsToken(t *testing.T) {
	logins := make(chan request, 3)
	e := (&fake{login: func(r request) *frame { logins <- r; return nil }}).start(t)
	must(t, errors.Join(visit(t, e), visit(t, e)))
	files, _ := filepath.Glob(filepath.Join(e.deviceDir(), "*"))
	for _, path := range files {
		if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 || len(files) != 2 {
			t.Errorf("%s of %q: %v, %v", path, files, info.Mode(), err)
		}
	}
	_, err := Reset(e, true)
	must(t, errors.Join(err, visit(t, e)))

	var ids []string
	for _, want := range []credentials{{Token: "GATEWAY_TOKEN"}, {DeviceToken: "DEVICE_TOKEN"}, {Token: "GATEWAY_TOKEN"}} {
		got := (<-logins).Params
		key, _ := base64.RawURLEncoding.DecodeString(got.Device.PublicKey)
		signature, _ := base64.RawURLEncoding.DecodeString(got.Device.Signature)
		signed := fmt.Sprintf("v3|%s|cli|backend|operator|operator.read|1798888708267|%s|0d2818f6-37d5-4edc-a934-a5124490484a|%s|", got.Device.ID, want.Token+want.DeviceToken, runtime.GOOS)
		if got.Auth != want || !ed25519.Verify(key, []byte(signed), signature) {
			t.Errorf("got %+v, want %+v with its signature", got.Auth, want)
		}
		ids = append(ids, got.Device.ID)
	}
	if ids[0] != ids[1] || ids[1] == ids[2] {
		t.Errorf("the identity must last until a reset: %q", ids)
	}
}

func TestRefusals(t *testing.T) {
	for code, want := range map[string]string{
		codeScope: "gateway reset", "PROTOCOL_MISMATCH": "speaks protocol 4", "AUTH_TOKEN_MISMATCH": "has another token",
		"DEVICE_AUTH_SIGNATURE_INVALID": "reset --identity", codePairing: "openclaw devices approve a51b2ba9", "": "allowed values [redacted]",
	} {
		answer := refusal(t, code)
		answer.Error.Message += " GATEWAY_TOKEN"
		err := visit(t, (&fake{login: func(request) *frame { return answer }}).start(t))
		if _, ok := errors.AsType[*Refusal](err); !ok || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "GATEWAY_TOKEN") {
			t.Errorf("%s: got %v, want a refusal with %q and no token", code, err, want)
		}
	}
}

func TestStaleDeviceTokenFallsBack(t *testing.T) {
	stale := refusal(t, codeScope)
	f := &fake{login: func(r request) *frame {
		if r.Params.Auth.DeviceToken != "" {
			return stale
		}
		return nil
	}}
	e := f.start(t)
	if must(t, errors.Join(visit(t, e), visit(t, e))); f.logins.Load() != 3 {
		t.Errorf("%d logins", f.logins.Load())
	}
}

func TestStaleDeviceTokenIsNotRepeatedDuringPairing(t *testing.T) {
	answers := []*frame{nil, refusal(t, codeScope), refusal(t, codePairing)}
	f := &fake{}
	f.login = func(request) *frame { return answers[f.logins.Load()-1] }
	e := f.start(t)
	must(t, visit(t, e))
	if err := visit(t, e); !refusedFor(err, codePairing) || e.storedToken() != "" {
		t.Errorf("got %v, and the token is %q", err, e.storedToken())
	}
}

func TestCertificate(t *testing.T) {
	f := &fake{}
	f.prepare(t)
	f.StartTLS()
	e := f.endpoint(t)
	for _, e.Certificate = range []string{"", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("another")}))} {
		if err := visit(t, e); !errors.As(err, new(*Refusal)) || f.logins.Load() != 0 {
			t.Errorf("an unknown certificate gave %v", err)
		}
	}
	e.Certificate = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.Certificate().Raw}))
	must(t, visit(t, e))
}

func TestRedirectIsNotFollowed(t *testing.T) {
	f := &fake{}
	e := f.start(t)
	detour := httptest.NewServer(http.RedirectHandler(f.URL, http.StatusFound))
	defer detour.Close()
	e.URL = detour.URL
	if err := visit(t, e); !errors.Is(err, ErrUnreachable) || f.logins.Load() != 0 {
		t.Errorf("got %v", err)
	}
}

func TestCallsFindTheirAnswers(t *testing.T) {
	var held []request
	e := (&fake{serve: func(r request) {
		if held = append(held, r); len(held) == 20 {
			for _, r := range slices.Backward(held) {
				r.ok(r.Method)
			}
		}
	}}).start(t)
	client, err := Dial(t.Context(), e, Options{Scope: Read})
	must(t, err)
	defer client.Close()
	if err := client.Call(t.Context(), "large", strings.Repeat("x", 25<<20), nil); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	var calls sync.WaitGroup
	for i := range 20 {
		calls.Go(func() {
			var got string
			if err := client.Call(t.Context(), fmt.Sprint(i), nil, &got); err != nil || got != fmt.Sprint(i) {
				t.Errorf("call %d: %q, %v", i, got, err)
			}
		})
	}
	calls.Wait()
}

func TestSilenceEndsACall(t *testing.T) {
	e := (&fake{tick: "20", serve: func(request) {}}).start(t)
	if err := Call(t.Context(), e, Read, "health", nil, nil); !errors.Is(err, ErrUnreachable) {
		t.Errorf("got %v", err)
	}
}
