package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "inline-bridge/proto"
)

// Caller makes calls as a Client does.
type Caller interface {
	Call(ctx context.Context, input proto.Message) (*pb.RpcResult, error)
}

// Call makes the call that input belongs to. It waits out outages and rate limits for as long as ctx lasts and asks
// again, so the call must be safe to repeat. Any other error is about this call: the server was answering others.
func (c *Client) Call(ctx context.Context, input proto.Message) (*pb.RpcResult, error) {
	return backoff.RetryWithData(func() (*pb.RpcResult, error) {
		result, err := c.callThroughOutages(ctx, input)
		if err != nil && !rateLimited(err) {
			return nil, backoff.Permanent(err)
		}
		return result, err
	}, RatePause(ctx))
}

// RatePause paces the tries of what waits out a rate limit or an outage.
func RatePause(ctx context.Context) backoff.BackOff {
	return backoff.WithContext(backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(time.Second), backoff.WithMaxInterval(slowestRateRetry), backoff.WithMaxElapsedTime(0)), ctx)
}

// CallOnce is for a call that is right only now, such as one that names a message by its id. It neither waits for the
// link nor asks again. See Interrupted.
func (c *Client) CallOnce(ctx context.Context, input proto.Message) (*pb.RpcResult, error) {
	c.mu.Lock()
	conn := c.conn
	c.mu.Unlock()
	if conn == nil {
		return nil, errClosed
	}
	return conn.call(ctx, input)
}

func (c *Client) callThroughOutages(ctx context.Context, input proto.Message) (*pb.RpcResult, error) {
	for {
		conn, err := c.awaitConn(ctx)
		if err != nil {
			return nil, err
		}
		result, err := conn.call(ctx, input)
		switch {
		case ctx.Err() != nil && err != nil:
			return nil, ctx.Err()
		case errors.Is(err, errClosed):
			continue
		case err == nil || Permanent(err) || rateLimited(err):
			return result, err
		}
		// INTERNAL_ERROR means both "down" and "refused". A call that cannot be refused tells which.
		_, probeErr := conn.call(ctx, &pb.GetMeInput{})
		if probeErr == nil || ctx.Err() != nil {
			return nil, err
		}
		conn.cancel(fmt.Errorf("the server fails every call: %w", probeErr))
	}
}

// inputFields finds the field of RpcCall that holds each type of input.
var inputFields = func() map[protoreflect.FullName]protoreflect.FieldDescriptor {
	byType := map[protoreflect.FullName]protoreflect.FieldDescriptor{}
	fields := (&pb.RpcCall{}).ProtoReflect().Descriptor().Oneofs().ByName("input").Fields()
	for i := range fields.Len() {
		byType[fields.Get(i).Message().FullName()] = fields.Get(i)
	}
	return byType
}()

func newCall(input proto.Message) *pb.RpcCall {
	field := inputFields[proto.MessageName(input)]
	call := &pb.RpcCall{Method: pb.Method(pb.Method_value[strings.ToUpper(string(field.Name()))])}
	call.ProtoReflect().Set(field, protoreflect.ValueOfMessage(input.ProtoReflect()))
	return call
}

// answers reports whether the result is of the call's kind. Getters would read any other as an empty success.
func answers(result *pb.RpcResult, input proto.Message) bool {
	message := result.ProtoReflect()
	return message.Has(message.Descriptor().Fields().ByName(inputFields[proto.MessageName(input)].Name()))
}
