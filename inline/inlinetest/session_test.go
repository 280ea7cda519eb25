package inlinetest

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	pb "inline-bridge/proto"
)

var ping = &pb.ClientMessage{Body: &pb.ClientMessage_Ping{Ping: &pb.Ping{Nonce: 7}}}

func TestLoopback(t *testing.T) {
	s := New(Options{})
	defer s.Close()
	alice, claw := s.AddUser("Alice"), s.AddBot("clawbot")
	dm := s.DM(alice, claw)
	bot := dial(t, s.URL(), http.DefaultClient).login(claw.Token)
	bot.start(pb.Method_SEND_MESSAGE, sending(dm, "hello", 1))
	if got, err := s.WaitMessages(t.Context(), dm, claw, 1); err != nil || got[0].Text != "hello" {
		t.Fatalf("got %v, %v", got, err)
	}
	s.Down()
	if code := bot.closedWith(); code != -1 {
		t.Errorf("a cut link closed with %v", code)
	}
	if _, _, err := websocket.Dial(t.Context(), s.URL()+"/realtime", nil); err == nil { //nolint:bodyclose // the library closes it
		t.Error("connected while down")
	}
	s.Up()
	dial(t, s.URL(), http.DefaultClient).login(claw.Token)
}

func TestHandshake(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		c := l.dial()
		c.write(ping)
		l.equal("pong before a login", c.next().GetPong().GetNonce(), uint64(7))
		c.init("Bearer " + l.claw.Token)
		l.equal("prefixed token", c.next().GetConnectionError().GetReason(), pb.ConnectionError_INVALID_AUTH)
		c.init(l.claw.Token)
		l.equal("call right behind the init", c.fail(pb.Method_GET_ME, &pb.GetMeInput{}), pb.RpcError_INTERNAL_ERROR)
		l.equal("opened", c.next().GetConnectionOpen() != nil, true)
		c.init(l.claw.Token)
		l.equal("a second init is answered", c.next() != nil, false)
		l.equal("unknown method", c.fail(76, &pb.GetMeInput{}), pb.RpcError_BAD_REQUEST)

		l.RotateToken(l.claw)
		l.Say(l.group, l.alice, "for both")
		l.equal("pushes on two sockets", [][]int{seqs(c.pushes()), seqs(l.bot.pushes())}, [][]int{{2}, {2}})
		l.equal("sockets", []int{l.Online(l.claw), l.Connections()}, []int{2, 2})
	})
}

func TestSocketIsClosed(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		start := time.Now()
		l.equal("no login", l.dial().closedWith(), websocket.StatusNormalClosure)
		l.equal("after", time.Since(start), 20*time.Second)

		after := func(kind websocket.MessageType, data []byte) websocket.StatusCode {
			c := l.dial().login(l.claw.Token)
			_ = c.ws.Write(l.t.Context(), kind, data)
			return c.closedWith()
		}
		l.equal("text frame", after(websocket.MessageText, nil), websocket.StatusNormalClosure)
		l.equal("undecodable frame", after(websocket.MessageBinary, []byte{0xff}), websocket.StatusNormalClosure)
		l.equal("17 MiB", after(websocket.MessageBinary, make([]byte, 17<<20)), websocket.StatusCode(-1))
		l.equal("15 MiB", l.bot.fail(pb.Method_SEND_MESSAGE, sending(l.group, strings.Repeat("a", 15<<20), 1)), pb.RpcError_INTERNAL_ERROR)
	})
}

func TestIdleAndStall(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		time.Sleep(time.Hour)
		l.equal("online after a quiet hour", l.Online(l.claw), 1)

		l.bot.write(ping)
		l.bot.next()
		start := time.Now()
		l.Stall()
		l.Say(l.group, l.alice, "unheard")
		l.bot.write(ping)
		l.equal("heard while stalled", l.bot.next() != nil, false)
		l.bot.closedWith()
		l.equal("dropped after", time.Since(start), 118*time.Second)
		l.dial().login(l.claw.Token)
	})
}

func TestOutages(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		try := func() time.Duration {
			start := time.Now()
			ctx, cancel := context.WithTimeout(l.t.Context(), time.Second)
			defer cancel()
			_, _, err := websocket.Dial(ctx, MemoryURL+"/realtime", &websocket.DialOptions{HTTPClient: l.Client()}) //nolint:bodyclose // the library closes it
			l.equal("failed", err != nil, true)
			return time.Since(start)
		}
		l.Down()
		l.equal("online", l.Online(l.claw), 0)
		l.equal("refused after", try(), time.Duration(0))
		l.Hang()
		l.equal("gave up after", try(), time.Second)
		l.Up()
		l.RefuseNextLogins(1, pb.ConnectionError_UNAUTHORIZED)
		c := l.dial()
		c.init(l.claw.Token)
		l.equal("refusal", c.next().GetConnectionError().GetReason(), pb.ConnectionError_UNAUTHORIZED)
		c.login(l.claw.Token)
		l.equal("dials", l.Dials(), 4)
	})
}
