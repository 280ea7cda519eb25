package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"inline-bridge/inline/inlinetest"
	pb "inline-bridge/proto"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type rig struct {
	*inlinetest.Server
	t      *testing.T
	bot    inlinetest.User
	dm     int64
	client *Client
	ended  chan error
	pushed atomic.Int64
}

func (*rig) Connected(*pb.User) error    { return nil }
func (r *rig) Push(updates []*pb.Update) { r.pushed.Add(int64(len(updates))) }

func (r *rig) send(id int64) (*pb.RpcResult, error) {
	return r.client.Call(r.t.Context(), &pb.SendMessageInput{PeerId: pb.ChatPeer(r.dm), Message: proto.String("hi"), RandomId: &id})
}

// connected runs a test with a client that has logged in, and checks that its log holds no token.
func connected(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Server: inlinetest.New(inlinetest.Options{}), t: t, ended: make(chan error, 1)}
		defer r.Close()
		r.bot = r.AddBot("bot")
		r.dm = r.DM(r.AddUser("Alice"), r.bot)
		var log bytes.Buffer
		r.client = New(Options{BaseURL: inlinetest.MemoryURL, Token: r.bot.Token, HTTP: r.Client(),
			Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var running sync.WaitGroup
		running.Go(func() { r.ended <- r.client.Run(ctx, r) })
		time.Sleep(time.Second)
		test(t, r)
		stop()
		if running.Wait(); strings.Contains(log.String(), r.bot.Token) {
			t.Errorf("the log holds the token:\n%s", &log)
		}
	})
}

func TestEachInputHasItsOwnMethod(t *testing.T) {
	if n := (&pb.RpcCall{}).ProtoReflect().Descriptor().Oneofs().ByName("input").Fields().Len(); n != len(inputFields) {
		t.Errorf("%d fields share %d types", n, len(inputFields))
	}
	for name, field := range inputFields {
		call := newCall((&pb.RpcCall{}).ProtoReflect().NewField(field).Message().Interface())
		if want := strings.TrimSuffix(string(name.Name()), "Input"); !strings.EqualFold(strings.ReplaceAll(call.GetMethod().String(), "_", ""), want) {
			t.Errorf("%s is sent as %s", name, call.GetMethod())
		}
		if answers(&pb.RpcResult{}, dynamicpb.NewMessage(field.Message())) {
			t.Errorf("an empty result passes for %s", name)
		}
	}
}

func TestConcurrentCallsGetTheirOwnResults(t *testing.T) {
	connected(t, func(t *testing.T, r *rig) {
		r.SetFaults(inlinetest.Faults{Latency: time.Second, Jitter: time.Second})
		var calls sync.WaitGroup
		for i := range int64(50) {
			calls.Go(func() {
				if result, err := r.send(i + 1); err != nil || result.Effects()[0].GetUpdateMessageId().GetRandomId() != i+1 {
					t.Errorf("call %d got %v, %v", i+1, result, err)
				}
			})
		}
		if calls.Wait(); r.PeakInFlight(pb.Method_SEND_MESSAGE) < 25 {
			t.Error("the calls did not overlap")
		}
	})
}

func TestFailedCalls(t *testing.T) {
	internal := inlinetest.RPCError(pb.RpcError_INTERNAL_ERROR)
	for name, c := range map[string]struct {
		verdict inlinetest.Verdict
		outage  bool
		err     string
		calls   int
	}{
		"timeout":    {verdict: inlinetest.Verdict{LoseResult: true}, err: "no answer within 30s", calls: 1},
		"refusal":    {verdict: inlinetest.Verdict{Err: internal}, err: "INTERNAL_ERROR", calls: 1},
		"outage":     {verdict: inlinetest.Verdict{Err: internal}, outage: true, calls: 4},
		"cut link":   {verdict: inlinetest.Verdict{Cut: true}, calls: 4},
		"rate limit": {verdict: inlinetest.Verdict{Err: inlinetest.RPCError(pb.RpcError_RATE_LIMIT)}, calls: 4},
		"flood":      {verdict: inlinetest.Verdict{Err: &pb.RpcError{ErrorCode: pb.RpcError_BAD_REQUEST, Code: 420}}, calls: 4},
	} {
		t.Run(name, func(t *testing.T) {
			connected(t, func(t *testing.T, r *rig) {
				r.OnNext(pb.Method_SEND_MESSAGE, 3, c.verdict)
				for range 3 {
					if c.outage { // the probe and a login fail, and then a login works
						r.OnNext(pb.Method_GET_ME, 2, c.verdict)
						r.OnNext(pb.Method_GET_ME, 1, inlinetest.Verdict{})
					}
				}
				_, err := r.send(1)
				if (err == nil) != (c.err == "") || !strings.Contains(fmt.Sprint(err), c.err) || r.Calls(pb.Method_SEND_MESSAGE) != c.calls {
					t.Errorf("%v after %d calls", err, r.Calls(pb.Method_SEND_MESSAGE))
				}
				if n := r.Count(r.dm, r.bot); err == nil && n != 1 {
					t.Errorf("posted %d times", n)
				}
			})
		})
	}
}

func TestOnlyADeadTokenEndsRun(t *testing.T) {
	for number := range pb.ConnectionError_Reason_name {
		connected(t, func(t *testing.T, r *rig) {
			reason := pb.ConnectionError_Reason(number)
			r.RefuseNextLogins(3, reason)
			r.Cut()
			time.Sleep(time.Minute)
			dead := reason == pb.ConnectionError_INVALID_AUTH || reason == pb.ConnectionError_SESSION_REVOKED
			if up, _, err := r.client.Link(); up == dead || dead != (len(r.ended) == 1) || dead && !errors.Is(<-r.ended, ErrBadToken) {
				t.Errorf("%s: up %v, %v", reason, up, err)
			}
		})
	}
}

func TestReconnectsForEverAtAJitteredPace(t *testing.T) {
	connected(t, func(t *testing.T, r *rig) {
		r.Down()
		time.Sleep(time.Minute)
		counts := map[int]bool{}
		for range 60 {
			before := r.Dials()
			time.Sleep(time.Minute)
			n := r.Dials() - before
			if counts[n] = true; n < 3 || n > 12 {
				t.Errorf("%d dials in a minute", n)
			}
		}
		r.Up()
		if time.Sleep(16 * time.Second); r.Online(r.bot) != 1 || len(counts) == 1 {
			t.Errorf("online %d, dials a minute %v", r.Online(r.bot), counts)
		}
	})
}

func TestQuietKeepsTheSocketAndSilenceReplacesIt(t *testing.T) {
	connected(t, func(t *testing.T, r *rig) {
		if time.Sleep(3*time.Hour + time.Second); r.Connections() != 1 {
			t.Errorf("%d sockets in healthy quiet", r.Connections())
		}
		r.Stall()
		time.Sleep(45 * time.Second)
		if up, _, err := r.client.Link(); !up || r.Connections() != 2 || !errors.Is(err, errSilent) {
			t.Errorf("up %v on socket %d after %v", up, r.Connections(), err)
		}
	})
}

func TestBadFramesAreDropped(t *testing.T) {
	connected(t, func(t *testing.T, r *rig) {
		for _, frame := range [][]byte{{}, {0xff, 0xff}, make([]byte, maxFrame+100)} {
			r.PushRaw(r.bot, frame)
		}
		r.PushUnknown(r.bot)
		r.PublishUnknown(r.dm)
		if time.Sleep(time.Second); r.pushed.Load() != 1 || r.Connections() != 1 {
			t.Errorf("%d updates on %d sockets", r.pushed.Load(), r.Connections())
		}
	})
}

func TestAQuotedTokenIsRemoved(t *testing.T) {
	connected(t, func(t *testing.T, r *rig) {
		quote := inlinetest.Verdict{Err: &pb.RpcError{ErrorCode: pb.RpcError_INTERNAL_ERROR, Message: "bad " + r.bot.Token}}
		r.OnNext(pb.Method_GET_ME, 2, quote)
		r.OnNext(pb.Method_SEND_MESSAGE, 2, quote)
		if _, err := r.send(1); !strings.Contains(fmt.Sprint(err), "bad [redacted]") {
			t.Error(err)
		}
	})
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/realtime" {
			t.Error("followed the redirect")
			return
		}
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	defer server.Close()
	if _, err := dial(t.Context(), New(Options{BaseURL: server.URL, HTTP: server.Client()}).opts); !strings.Contains(fmt.Sprint(err), "307") {
		t.Error(err)
	}
}
