package client

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	pb "inline-bridge/proto"
)

// ErrBadToken means that the server no longer takes the token, so that trying again is pointless.
var ErrBadToken = errors.New("the bot token was refused by Inline")

var (
	errClosed  = errors.New("the socket closed")
	errTimeout = fmt.Errorf("no answer within %s", callTimeout)
	errSilent  = fmt.Errorf("the server said nothing for %s", silenceLimit)
)

// floodStatus is Inline's own number for a rate limit.
const floodStatus = 420

// Error is the server's refusal of one call.
type Error struct {
	Code    pb.RpcError_Code
	Status  int
	Message string
	Took    time.Duration // from the call to the refusal, without any wait for the link
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %q", e.Code, e.Message) }

// NoAccess reports that the chat is gone, or that the bot is no longer in it or in its space.
func NoAccess(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (e.Code == pb.RpcError_PEER_ID_INVALID || e.Code == pb.RpcError_SPACE_ID_INVALID || e.Code == pb.RpcError_CHAT_ID_INVALID)
}

// Permanent reports that the same call would be refused again.
func Permanent(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && !rateLimited(err) &&
		e.Code != pb.RpcError_INTERNAL_ERROR && e.Code != pb.RpcError_UNKNOWN && e.Code != pb.RpcError_UNAUTHENTICATED
}

// Interrupted reports that an outage or a rate limit got in the way of CallOnce. The call may have taken effect.
func Interrupted(err error) bool { return errors.Is(err, errClosed) || rateLimited(err) }

func rateLimited(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (e.Code == pb.RpcError_RATE_LIMIT || e.Status == floodStatus || e.Status == http.StatusTooManyRequests)
}

// loginError keeps only two reasons final: the server sends the others when its database fails, too.
func loginError(reason pb.ConnectionError_Reason) error {
	if reason == pb.ConnectionError_INVALID_AUTH || reason == pb.ConnectionError_SESSION_REVOKED {
		return fmt.Errorf("%w (%s); copy the bot's current token from Inline, and give it to `inline-bridge setup` or put it in the old one's place", ErrBadToken, reason)
	}
	return fmt.Errorf("the server could not check the token (%s)", reason)
}
