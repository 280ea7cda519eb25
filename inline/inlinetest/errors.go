package inlinetest

import (
	"fmt"

	pb "inline-bridge/proto"
)

// refusal is an RpcError as a Go error.
type refusal struct {
	code    pb.RpcError_Code
	message string
	status  int32
}

func (r refusal) Error() string { return r.message }

func (r refusal) encode() *pb.RpcError {
	return &pb.RpcError{ErrorCode: r.code, Message: r.message, Code: r.status}
}

var (
	errBadRequest = refusal{pb.RpcError_BAD_REQUEST, "Bad request", 400}
	errInternal   = refusal{pb.RpcError_INTERNAL_ERROR, "Internal server error", 500}
	errPeer       = refusal{pb.RpcError_PEER_ID_INVALID, "Peer ID is invalid", 400}
	errMessage    = refusal{pb.RpcError_MESSAGE_ID_INVALID, "Message ID is invalid", 400}
	errUser       = refusal{pb.RpcError_USER_ID_INVALID, "User ID is invalid", 400}
	errSpace      = refusal{pb.RpcError_SPACE_ID_INVALID, "Space ID is invalid", 400}
	errChat       = refusal{pb.RpcError_CHAT_ID_INVALID, "Chat ID is invalid", 400}
	errRateLimit  = refusal{pb.RpcError_RATE_LIMIT, "Too many requests", 429}
	errLoggedOut  = refusal{pb.RpcError_UNAUTHENTICATED, "Unauthenticated", 401}
)

// RPCError is the error that the server gives with that code.
func RPCError(code pb.RpcError_Code) *pb.RpcError {
	for _, r := range []refusal{errBadRequest, errInternal, errPeer, errMessage, errUser, errSpace, errChat, errRateLimit, errLoggedOut} {
		if r.code == code {
			return r.encode()
		}
	}
	return refusal{code, code.String(), 400}.encode()
}

func must(err error) {
	if err != nil {
		panic(fmt.Errorf("inlinetest: %w", err))
	}
}
