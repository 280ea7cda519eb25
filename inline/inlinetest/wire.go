package inlinetest

import (
	"context"
	"errors"
	"io"

	"github.com/coder/websocket"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "inline-bridge/proto"
)

// readFrame enforces the size limit itself: the library would send a close frame, and Inline just drops the link.
func readFrame(ctx context.Context, ws *websocket.Conn) (websocket.MessageType, []byte, error) {
	kind, r, err := ws.Reader(ctx)
	if err != nil {
		return 0, nil, err
	}
	data, err := io.ReadAll(io.LimitReader(r, maxFrame+1))
	if len(data) > maxFrame {
		return 0, nil, errors.New("frame too large")
	}
	return kind, data, err
}

func encode(msg *pb.ServerProtocolMessage) []byte {
	data, err := proto.Marshal(msg)
	must(err)
	return data
}

func encodePush(updates ...*pb.Update) []byte {
	payload := &pb.ServerMessage_Update{Update: &pb.UpdatesPayload{Updates: updates}}
	return encode(&pb.ServerProtocolMessage{Body: &pb.ServerProtocolMessage_Message{Message: &pb.ServerMessage{Payload: payload}}})
}

// withUnknownField gives msg an empty message in a field that our schema lacks.
func withUnknownField[M proto.Message](msg M, number protowire.Number) M {
	msg.ProtoReflect().SetUnknown(protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), nil))
	return msg
}

func chatPeer(id int64) *pb.Peer {
	return &pb.Peer{Type: &pb.Peer_Chat{Chat: &pb.PeerChat{ChatId: id}}}
}

func userPeer(id int64) *pb.Peer {
	return &pb.Peer{Type: &pb.Peer_User{User: &pb.PeerUser{UserId: id}}}
}

func inputChat(id int64) *pb.InputPeer {
	return &pb.InputPeer{Type: &pb.InputPeer_Chat{Chat: &pb.InputPeerChat{ChatId: id}}}
}

func peerOf(in *pb.InputPeer) *pb.Peer {
	if user := in.GetUser(); user != nil {
		return userPeer(user.UserId)
	}
	return chatPeer(in.GetChat().GetChatId())
}

// optional leaves a zero value off the wire.
func optional[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
