// Package tools carries out the agent's tool calls in Inline, within what the turn's sender may do.
package tools

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"inline-bridge/inline/client"
	"inline-bridge/inline/send"
	"inline-bridge/internal/config"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const (
	patience     = 5 * time.Second  // for one call to Inline, or a queued message
	longPatience = 20 * time.Second // for a translation or a picture
)

var (
	errOutage     = errors.New("there is no answer from Inline just now, so nothing was done; try again later")
	errUnanswered = errors.New("no answer came from Inline, so it is unknown whether that was done; look before you try again")
)

// Options configures Tools.
type Options struct {
	Store      *state.Store
	Server     *client.Client
	Outbox     *send.Sender
	Actions    config.Actions
	Visibility config.Visibility
	MediaMax   int64
	Admits     func(chat state.Chat, user int64) bool // whether the access rules let someone speak there
	Attachment func(*pb.Message) *state.Attachment
}

// Tools carries out tool calls, any number at a time.
type Tools struct {
	opts    Options
	byName  map[string]tool
	listing atomic.Pointer[listing]
}

// New returns the tools of one account.
func New(opts Options) *Tools {
	byName := map[string]tool{}
	for _, t := range table {
		byName[t.name] = t
	}
	return &Tools{opts: opts, byName: byName}
}

// call is one use of a tool.
type call struct {
	*Tools
	state.ToolCall
	tool   tool
	params params
	bot    int64
	home   place // where the turn takes place
	result state.ToolResult
}

// object is a JSON object for the model.
type object = map[string]any

// Call runs one tool. Its errors are sentences for the model.
func (t *Tools) Call(ctx context.Context, in state.ToolCall) (state.ToolResult, error) {
	name := in.Tool
	if name == messageTool || name == "" {
		name = in.Action
	}
	tool, known := t.byName[name]
	if !known {
		return state.ToolResult{}, fmt.Errorf("there is no action or tool %.80q in Inline", name)
	}
	c := &call{Tools: t, ToolCall: in, tool: tool}
	err := c.permit()
	if err == nil {
		err = c.prepare()
	}
	if err == nil {
		c.result.Value, err = c.tool.run(c, ctx)
	}
	if err != nil {
		return state.ToolResult{}, err
	}
	return c.result, nil
}

func (c *call) permit() error {
	switch on, set := c.opts.Actions.Groups[c.tool.group]; {
	case set && !on:
		return fmt.Errorf("%s is switched off: the operator has set actions.%s to false", c.tool.name, c.tool.group)
	case c.tool.effect >= manages && !c.Owner:
		return fmt.Errorf("%s is only for the bot's owners, and no owner began this turn", c.tool.name)
	case c.tool.effect == guarded && !on:
		return fmt.Errorf("%s is off until the operator sets actions.%s to true", c.tool.name, c.tool.group)
	}
	return nil
}

func (c *call) prepare() (err error) {
	if len(c.Params) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(c.Params))
		if decoder.UseNumber(); decoder.Decode(&c.params) != nil {
			return errors.New("the parameters must be a JSON object")
		}
	}
	if err := c.params.check(c.tool); err != nil {
		return err
	}
	if c.Chat != (state.Address{}) {
		if c.home, err = c.placeOf(state.Target(c.Chat)); err != nil {
			return err
		}
	}
	return c.opts.Store.View(func(tx *state.Tx) { c.bot = tx.Meta().Bot })
}

// name is the same for a call that is made again, and for no other.
func (c *call) name() string {
	if c.Key == "" {
		c.Key = rand.Text()
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %s %s", c.Key, c.tool.name, c.Chat))
	return fmt.Sprintf("tool%x", sum[:12])
}

// ask makes a call that is safe to repeat.
func (c *call) ask(ctx context.Context, input proto.Message) (*pb.RpcResult, error) {
	return c.askWithin(ctx, patience, input)
}

func (c *call) askWithin(ctx context.Context, limit time.Duration, input proto.Message) (*pb.RpcResult, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	result, err := c.opts.Server.Call(ctx, input)
	if err != nil {
		return nil, explain(err, errOutage)
	}
	return result, nil
}

// change makes a call that is right only once, or only now.
func (c *call) change(ctx context.Context, input proto.Message) (*pb.RpcResult, error) {
	if up, _, _ := c.opts.Server.Link(); !up {
		return nil, errOutage
	}
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	result, err := c.opts.Server.CallOnce(ctx, input)
	if err != nil {
		return nil, explain(err, errUnanswered)
	}
	return result, nil
}

// changeOnce is change for what would be doubled, or hit something else, if OpenClaw made the same tool call again.
func (c *call) changeOnce(ctx context.Context, input proto.Message) (*pb.RpcResult, error) {
	if up, _, _ := c.opts.Server.Link(); !up {
		return nil, errOutage
	}
	key, first := "call/"+c.name(), false
	if err := c.opts.Store.Update(func(tx *state.Tx) { first = tx.Offer(key) }); err != nil {
		return nil, err
	}
	if !first {
		return nil, errors.New("this very call was made before and is not repeated; look whether it was done before you try again")
	}
	return c.change(ctx, input)
}

// explain words Inline's refusal, or gives unanswered if there was none.
func explain(err, unanswered error) error {
	refusal, refused := errors.AsType[*client.Error](err)
	switch {
	case !refused:
		return unanswered
	case client.NoAccess(err):
		return fmt.Errorf("there is no such chat or space in Inline, or the bot may not do that there (%w)", err)
	case strings.HasPrefix(refusal.Message, "Unsupported RPC method"):
		return errors.New("this Inline server does not have that feature, so nothing was done")
	case refusal.Code == pb.RpcError_INTERNAL_ERROR:
		return fmt.Errorf("that failed in Inline, which does not say why, nor whether part of it was done (%w)", err)
	}
	return fmt.Errorf("that was refused by Inline (%w)", err)
}
