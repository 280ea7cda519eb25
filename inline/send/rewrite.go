package send

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cenkalti/backoff/v4"
	"google.golang.org/protobuf/proto"

	"inline-bridge/inline/client"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

type call func(context.Context, proto.Message) (*pb.RpcResult, error)

var errNoID = errors.New("the server did not say which message it is")

// locate finds a draft by sending it again. Inline gives a deleted message's id to the next one, so a stored id proves
// nothing; but a repeated random_id returns the id of the very message, or posts it anew if it is gone.
// An edit or deletion follows at once, and is never repeated without another look.
func locate(ctx context.Context, call call, out *state.Outbound) (id int64, posted bool, err error) {
	input := sendInput(out)
	input.RandomId = &out.Draft.RandomID
	result, err := call(ctx, input)
	id = postedID(result)
	posted = slices.ContainsFunc(result.Effects(), func(u *pb.Update) bool { return u.GetNewMessage() != nil })
	if err == nil && id == 0 {
		err = errNoID
	}
	return id, posted, err
}

func postedID(result *pb.RpcResult) (id int64) {
	for _, u := range result.Effects() {
		id = cmp.Or(id, u.GetUpdateMessageId().GetMessageId())
	}
	return id
}

// rewrite makes out.Draft read as out.
func (s *Sender) rewrite(ctx context.Context, call call, out *state.Outbound) (id int64, err error) {
	id, posted, err := locate(ctx, call, out)
	if err != nil || posted {
		return id, err
	}
	_, err = s.server.CallOnce(ctx, editInput(out, id, out.Draft.Styled))
	return id, err
}

func editInput(out *state.Outbound, id int64, wasStyled bool) *pb.EditMessageInput {
	input := sendInput(out)
	edit := &pb.EditMessageInput{PeerId: input.GetPeerId(), MessageId: id, Text: out.Text, Entities: input.GetEntities(), Actions: input.GetActions()}
	if edit.Entities == nil && wasStyled { // with none, or an empty list, the old ones would stay
		edit.Entities = &pb.MessageEntities{Entities: []*pb.MessageEntity{{}}}
	}
	return edit
}

// Edit gives the call that makes a message read as text, or nil unless that is laid out as exactly one message.
func (s *Sender) Edit(to state.Address, old *pb.Message, text string) *pb.EditMessageInput {
	parts := s.compose(state.Reply{Text: text})
	if len(parts) != 1 {
		return nil
	}
	parts[0].To = to
	return editInput(&parts[0], old.GetId(), len(old.GetEntities().GetEntities()) > 0)
}

// finish turns the draft into its answer. If Inline will not have that, it posts the answer and removes the draft.
func (s *Sender) finish(ctx context.Context, out *state.Outbound) error {
	if !out.Draft.Spoiled {
		err := persist(ctx, noticeTries, func() error {
			return untilHeard(ctx, func() (err error) { out.Posted, err = s.rewrite(ctx, s.server.Call, out); return err })
		})
		if err == nil || ctx.Err() != nil {
			return err
		}
		out.Draft.Spoiled = true
		if err := s.opts.Store.Update(func(tx *state.Tx) { tx.PutOutbound(out) }); err != nil {
			return err
		}
	}
	return s.post(ctx, out)
}

// erase deletes a draft that no answer has finished.
func (s *Sender) erase(ctx context.Context, out *state.Outbound) error {
	to, id := Peer(out.To), out.Draft.MessageID
	if id != 0 { // the id may change below, and a restart must not trust the old one
		out.Draft.MessageID = 0
		if err := s.opts.Store.Update(func(tx *state.Tx) { tx.PutOutbound(out) }); err != nil {
			return err
		}
	}
	return persist(ctx, noticeTries, func() error {
		return untilHeard(ctx, func() error {
			if id != 0 { // spare the chat a message that comes only to be deleted
				result, err := s.server.Call(ctx, &pb.GetMessagesInput{PeerId: to, MessageIds: []int64{id}})
				if err != nil || !slices.ContainsFunc(result.GetGetMessages().GetMessages(), (*pb.Message).GetOut) {
					return err
				}
			}
			var err error
			if id, _, err = locate(ctx, s.server.Call, &state.Outbound{To: out.To, Text: "…", Silent: true, Draft: out.Draft}); err != nil {
				return err
			}
			_, err = s.server.CallOnce(ctx, &pb.DeleteMessagesInput{PeerId: to, MessageIds: []int64{id}})
			return err
		})
	})
}

// untilHeard starts a series of calls afresh after an outage or a rate limit.
func untilHeard(ctx context.Context, calls func() error) error {
	return backoff.Retry(func() error {
		err := calls()
		if client.Interrupted(err) {
			return err
		}
		return backoff.Permanent(err)
	}, client.RatePause(ctx))
}
