package inlinetest

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/testing/protocmp"

	pb "inline-bridge/proto"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// lab is a server with two people and a bot in a private group, and the bot's socket.
type lab struct {
	*Server
	t                *testing.T
	alice, bob, claw User
	space, group     int64
	bot              *rawClient
}

func inLab(t *testing.T, opts Options, test func(l *lab)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := New(opts)
		defer s.Close()
		l := &lab{Server: s, t: t, alice: s.AddUser("Alice"), bob: s.AddUser("Bob"), claw: s.AddBot("clawbot")}
		l.space = s.AddSpace("Lab", l.alice, l.bob, l.claw)
		l.group = s.Group(l.space, "Group", l.alice, l.bob, l.claw)
		l.bot = l.dial().login(l.claw.Token)
		test(l)
	})
}

func (l *lab) dial() *rawClient { return dial(l.t, MemoryURL, l.Client()) }

func (l *lab) equal(what string, got, want any) {
	l.t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform(), cmpopts.EquateEmpty()); diff != "" {
		l.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// rawClient shows a test each frame as it came.
type rawClient struct {
	t      *testing.T
	ws     *websocket.Conn
	frames chan *pb.ServerProtocolMessage
	err    error // why frames was closed
	lastID uint64
	pushed []*pb.Update
}

func dial(t *testing.T, url string, client *http.Client) *rawClient {
	t.Helper()
	ws, _, err := websocket.Dial(t.Context(), url+"/realtime", &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // the library closes it
	if err != nil {
		t.Fatal(err)
	}
	ws.SetReadLimit(-1)
	c := &rawClient{t: t, ws: ws, frames: make(chan *pb.ServerProtocolMessage, 1000)}
	t.Cleanup(func() { _ = ws.CloseNow() })
	go func() {
		defer close(c.frames)
		for {
			var data []byte
			msg := &pb.ServerProtocolMessage{}
			if _, data, c.err = ws.Read(context.Background()); c.err != nil {
				return
			}
			if c.err = proto.Unmarshal(data, msg); c.err != nil {
				return
			}
			c.frames <- msg
		}
	}()
	return c
}

func (c *rawClient) write(msg *pb.ClientMessage) {
	c.t.Helper()
	c.lastID++
	msg.Id = c.lastID
	data, err := proto.Marshal(msg)
	if err == nil {
		err = c.ws.Write(c.t.Context(), websocket.MessageBinary, data)
	}
	if err != nil {
		c.t.Fatal(err)
	}
}

// next is nil once the socket has closed, or after ten seconds of silence.
func (c *rawClient) next() *pb.ServerProtocolMessage {
	select {
	case msg := <-c.frames:
		return msg
	case <-time.After(10 * time.Second):
		return nil
	}
}

// closedWith waits for the end of the socket and returns its close code: -1 if there was no close frame.
func (c *rawClient) closedWith() websocket.StatusCode {
	for range c.frames {
		continue
	}
	return websocket.CloseStatus(c.err)
}

func (c *rawClient) init(token string) {
	c.write(&pb.ClientMessage{Body: &pb.ClientMessage_ConnectionInit{ConnectionInit: &pb.ConnectionInit{Token: token, Layer: new(uint32(2))}}})
}

func (c *rawClient) login(token string) *rawClient {
	c.t.Helper()
	c.init(token)
	if msg := c.next(); msg.GetConnectionOpen() == nil {
		c.t.Fatalf("login: got %v", msg)
	}
	return c
}

// start sends the call that takes this input.
func (c *rawClient) start(method pb.Method, input proto.Message) {
	rpc := &pb.RpcCall{Method: method}
	fields := rpc.ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		if fields.Get(i).Message() == input.ProtoReflect().Descriptor() {
			rpc.ProtoReflect().Set(fields.Get(i), protoreflect.ValueOfMessage(input.ProtoReflect()))
		}
	}
	c.write(&pb.ClientMessage{Body: &pb.ClientMessage_RpcCall{RpcCall: rpc}})
}

// answer returns the next result or error, and keeps the pushes that came before it.
func (c *rawClient) answer() *pb.ServerProtocolMessage {
	for {
		msg := c.next()
		if msg.GetMessage() == nil {
			return msg
		}
		c.pushed = append(c.pushed, msg.GetMessage().GetUpdate().GetUpdates()...)
	}
}

func (c *rawClient) call(method pb.Method, input proto.Message) *pb.RpcResult {
	c.t.Helper()
	c.start(method, input)
	msg := c.answer()
	if msg.GetRpcResult() == nil {
		c.t.Fatalf("%v: got %v", method, msg)
	}
	return msg.GetRpcResult()
}

func (c *rawClient) fail(method pb.Method, input proto.Message) pb.RpcError_Code {
	c.start(method, input)
	return c.answer().GetRpcError().GetErrorCode()
}

// pushes returns the updates pushed since it was last asked.
func (c *rawClient) pushes() []*pb.Update {
	c.answer()
	pushed := c.pushed
	c.pushed = nil
	return pushed
}

func (c *rawClient) page(in *pb.GetUpdatesInput) *pb.GetUpdatesResult {
	c.t.Helper()
	return c.call(pb.Method_GET_UPDATES, in).GetGetUpdates()
}

func (c *rawClient) send(chat int64, text string, randomID int64) []*pb.Update {
	c.t.Helper()
	return c.call(pb.Method_SEND_MESSAGE, sending(chat, text, randomID)).GetSendMessage().GetUpdates()
}

// hinted lists the chats hinted ahead of the result of GET_UPDATES_STATE.
func (c *rawClient) hinted(date int64) (chats []int64) {
	c.t.Helper()
	c.pushed = nil
	c.call(pb.Method_GET_UPDATES_STATE, &pb.GetUpdatesStateInput{Date: date})
	for _, u := range c.pushed {
		if hint := u.GetChatHasNewUpdates(); hint != nil {
			chats = append(chats, hint.ChatId)
		}
	}
	return chats
}

func sending(chat int64, text string, randomID int64) *pb.SendMessageInput {
	return &pb.SendMessageInput{PeerId: inputChat(chat), Message: &text, RandomId: &randomID}
}

func window(chat, start, end int64) *pb.GetUpdatesInput {
	bucket := pb.ChatBucket(inputChat(chat))
	return &pb.GetUpdatesInput{Bucket: bucket, StartSeq: start, SeqEnd: end}
}

func ownBucket() *pb.GetUpdatesInput {
	return &pb.GetUpdatesInput{Bucket: &pb.UpdateBucket{Type: &pb.UpdateBucket_User{User: &pb.UpdateBucketUser{}}}}
}

func seqs(updates []*pb.Update) (out []int) {
	for _, u := range updates {
		out = append(out, int(u.GetSeq()))
	}
	return out
}
