package gateway

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// recorded gives the frames of one type that the real gateway sent.
func recorded(t *testing.T, name, kind string) (frames []frame) {
	t.Helper()
	text, err := os.ReadFile("../../testdata/gateway/" + name + ".jsonl")
	must(t, err)
	for line := range strings.Lines(string(text)) {
		var entry struct{ Frame frame }
		must(t, json.Unmarshal([]byte(line), &entry))
		if entry.Frame.Type == kind {
			frames = append(frames, entry.Frame)
		}
	}
	return frames
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type request struct {
	ID, Method string
	Params     struct {
		Auth   credentials
		Scopes []string
		Device *struct{ ID, PublicKey, Signature string }

		IdempotencyKey, RunID string
		Open                  any
		Data                  []byte
		Read                  int
	}
	conn *websocket.Conn
}

func (r request) send(f frame) { _ = wsjson.Write(context.Background(), r.conn, f) }

func (r request) answer(f frame) {
	f.Type, f.ID = "res", r.ID
	r.send(f)
}

func (r request) ok(payload any) { r.answer(frame{OK: true, Payload: encode(payload)}) }

func (r request) event(name string, payload any) {
	r.send(frame{Type: "event", Event: name, Payload: encode(payload)})
}

func encode(v any) json.RawMessage {
	raw, _ := json.Marshal(v)
	return raw
}

// fake opens as the recorded gateway does.
type fake struct {
	*httptest.Server
	login  func(request) *frame // if set, may give another answer than the recorded welcome
	serve  func(request)
	tick   string // replaces the recorded interval
	logins atomic.Int32
}

func (f *fake) prepare(t *testing.T) {
	challenge, welcome := recorded(t, "01-handshake-device", "event")[0], recorded(t, "01-handshake-device", "res")[0]
	edits := []string{`"chat.send"`, `"chat.send","` + linkMethod + `"`}
	if f.tick != "" {
		edits = append(edits, ":30000", ":"+f.tick)
	}
	welcome.Payload = []byte(strings.NewReplacer(edits...).Replace(string(welcome.Payload)))
	f.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		conn.SetReadLimit(25 << 20)
		request{conn: conn}.send(challenge)
		for req := (request{conn: conn}); wsjson.Read(r.Context(), conn, &req) == nil; req = (request{conn: conn}) {
			if req.Method != "connect" { //nolint:usestdlibvars // not HTTP
				f.serve(req)
				continue
			}
			if f.logins.Add(1); f.login != nil {
				if refusal := f.login(req); refusal != nil {
					req.answer(*refusal)
					return
				}
			}
			req.answer(welcome)
		}
	}))
	t.Cleanup(f.Close)
}

func (f *fake) endpoint(t *testing.T) Endpoint {
	return Endpoint{URL: "ws" + strings.TrimPrefix(f.URL, "http"), Token: "GATEWAY_TOKEN", StateDir: t.TempDir()}
}

func (f *fake) start(t *testing.T) Endpoint {
	f.prepare(t)
	f.Start()
	return f.endpoint(t)
}

func refusal(t *testing.T, code string) *frame {
	t.Helper()
	for _, f := range recorded(t, "02-handshake-errors", "res") {
		if f.Error.Details.Code == code {
			return &f
		}
	}
	t.Fatal("no recording has ", code)
	return nil
}

func visit(t *testing.T, e Endpoint) error {
	client, err := Dial(t.Context(), e, Options{Scope: Read})
	if err == nil {
		client.Close()
	}
	return err
}
