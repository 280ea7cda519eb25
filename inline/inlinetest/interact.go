package inlinetest

import (
	"fmt"
	"slices"
	"time"

	pb "inline-bridge/proto"
)

const (
	maxButtonRows   = 8
	maxButtonsInRow = 8
	maxButtonText   = 64
	maxButtonData   = 1024
	maxToast        = 256
)

func (s *Server) sendComposeAction(me *account, in *pb.SendComposeActionInput) (*pb.RpcResult_SendComposeAction, error) {
	c := s.find(me.ID, in.PeerId) // access is not checked
	if c == nil {
		return nil, errInternal
	}
	c.typing = append(c.typing, Typing{User: me.ID, Action: in.GetAction(), At: time.Now()})
	for to := range s.audience(c) {
		if to.user != me {
			action := &pb.UpdateComposeAction{UserId: me.ID, PeerId: c.peer(to.user.ID), Action: in.GetAction()}
			to.push(&pb.Update{Update: &pb.Update_UpdateComposeAction{UpdateComposeAction: action}})
		}
	}
	return &pb.RpcResult_SendComposeAction{SendComposeAction: &pb.SendComposeActionResult{}}, nil
}

func reactionOf(user int64, emoji string) func(*pb.Reaction) bool {
	return func(r *pb.Reaction) bool { return r.UserId == user && r.Emoji == emoji }
}

func (s *Server) addReaction(me *account, in *pb.AddReactionInput) (*pb.RpcResult_AddReaction, error) {
	m, err := s.findMessage(me, in.PeerId, in.MessageId)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(m.reactions, reactionOf(me.ID, in.Emoji)) {
		return nil, errInternal
	}
	reaction := &pb.Reaction{Emoji: in.Emoji, UserId: me.ID, MessageId: m.id, ChatId: m.chat.id, Date: s.date()}
	m.reactions = append(slices.Clip(m.reactions), reaction)
	update := &pb.Update{Update: &pb.Update_UpdateReaction{UpdateReaction: &pb.UpdateReaction{Reaction: reaction}}}
	own := s.echo(m.chat, me, in.PeerId, stamp{}, fixed(update))
	return &pb.RpcResult_AddReaction{AddReaction: &pb.AddReactionResult{Updates: own}}, nil
}

func (s *Server) deleteReaction(me *account, in *pb.DeleteReactionInput) (*pb.RpcResult_DeleteReaction, error) {
	c, err := s.enter(me, in.PeerId, errInternal)
	if err != nil {
		return nil, err
	}
	if m := byID(c.messages, in.MessageId); m != nil {
		m.reactions = slices.DeleteFunc(slices.Clone(m.reactions), reactionOf(me.ID, in.Emoji))
	}
	gone := &pb.UpdateDeleteReaction{Emoji: in.Emoji, ChatId: c.id, MessageId: in.MessageId, UserId: me.ID}
	own := s.echo(c, me, in.PeerId, stamp{}, fixed(&pb.Update{Update: &pb.Update_DeleteReaction{DeleteReaction: gone}}))
	return &pb.RpcResult_DeleteReaction{DeleteReaction: &pb.DeleteReactionResult{Updates: own}}, nil
}

func checkActions(me *account, actions *pb.MessageActions) error {
	if actions == nil {
		return nil
	}
	fits := func(text string) bool { return text != "" && utf16Len(text) <= maxButtonText }
	ok, ids := me.Bot && len(actions.Rows) <= maxButtonRows, map[string]bool{}
	for _, row := range actions.Rows {
		ok = ok && len(row.Actions) <= maxButtonsInRow
		for _, a := range row.Actions {
			ok = ok && fits(a.ActionId) && fits(a.Text) && !ids[a.ActionId] && a.Action != nil && len(a.GetCallback().GetData()) <= maxButtonData
			ids[a.ActionId] = true
		}
	}
	if !ok {
		return errBadRequest
	}
	return nil
}

// Press presses a button on a bot's message and returns the interaction's id, which is its seq in the bot's bucket.
func (s *Server) Press(chat, messageID int64, by User, actionID string) int64 {
	defer s.change()()
	c := s.mustChat(chat)
	must(c.admits(by.ID))
	m := c.mustMessage(messageID)
	for _, row := range m.actions.GetRows() {
		for _, a := range row.Actions {
			if a.ActionId == actionID && a.GetCallback() != nil {
				bot := s.users[m.from]
				press := &pb.UpdateMessageActionInvoked{
					InteractionId: int64(bot.bucket.head()) + 1, ChatId: chat, MessageId: m.id,
					ActorUserId: by.ID, ActionId: actionID, Data: a.GetCallback().Data,
				}
				s.tell(bot, &pb.Update{Update: &pb.Update_MessageActionInvoked{MessageActionInvoked: press}})
				return press.InteractionId
			}
		}
	}
	panic(fmt.Sprintf("inlinetest: message %d has no button %q", messageID, actionID))
}

func (s *Server) answerAction(me *account, in *pb.AnswerMessageActionInput) (*pb.RpcResult_AnswerMessageAction, error) {
	id, toast := in.InteractionId, in.Ui.GetToast().GetText()
	if id < 1 || id > int64(me.bucket.head()) || utf16Len(toast) > maxToast ||
		me.bucket.row(id).render(me.ID, nil).GetMessageActionInvoked() == nil {
		return nil, errBadRequest
	}
	me.toasts[id] = toast
	return &pb.RpcResult_AnswerMessageAction{AnswerMessageAction: &pb.AnswerMessageActionResult{}}, nil
}
