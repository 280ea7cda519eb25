package tools

import (
	"context"
	"errors"

	"inline-bridge/internal/config"
	pb "inline-bridge/proto"
)

const whyHidden = "the operator's contextVisibility hides what is written by people who may not talk to the bot"

// sight gives the test of whether the agent may see a message of p. Those in near may quote it.
func (c *call) sight(ctx context.Context, p place, near []*pb.Message) (func(*pb.Message) bool, error) {
	if c.opts.Visibility == config.SeeAll {
		return func(*pb.Message) bool { return true }, nil
	}
	if !p.chat.Described { // whose rules apply is yet to be stored
		line, err := c.lineage(ctx, p)
		if err != nil {
			return nil, err
		}
		if outermost := line[len(line)-1]; len(line) > 1 {
			p.chat.Parent, p.chat.InDirect = outermost.GetId(), outermost.GetPeerId().GetUser() != nil
		} else {
			p.chat.Parent, p.chat.User = outermost.GetParentChatId(), outermost.GetPeerId().GetUser().GetUserId()
		}
	}
	admitted := func(m *pb.Message) bool { return m.GetFromId() == c.Sender || c.opts.Admits(p.chat, m.GetFromId()) }
	quoted := map[int64]bool{}
	for _, m := range near {
		// The model can make the bot quote anything.
		if c.opts.Visibility == config.SeeQuoted && m.GetFromId() != c.bot && admitted(m) {
			quoted[m.GetReplyToMsgId()] = true
		}
	}
	return func(m *pb.Message) bool { return m.GetFromId() == c.bot || admitted(m) || quoted[m.GetId()] }, nil
}

func (c *call) mustSee(ctx context.Context, m message) error {
	if m.ours && c.opts.Visibility == config.SeeQuoted {
		return nil
	}
	sees, err := c.sight(ctx, m.in, nil)
	if err != nil || sees(m.Message) {
		return err
	}
	latest, err := c.history(ctx, m.in, 0, maxLimit)
	if err != nil {
		return err
	}
	if sees, err = c.sight(ctx, m.in, latest); err != nil || sees(m.Message) {
		return err
	}
	return errors.New("that message is hidden: " + whyHidden)
}

func (c *call) visibleMessage(ctx context.Context) (message, error) {
	m, err := c.message(ctx)
	if err != nil {
		return m, err
	}
	return m, c.mustSee(ctx, m)
}
