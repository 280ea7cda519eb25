package inlinetest

import (
	"context"
	"strings"
	"testing"
	"time"

	pb "inline-bridge/proto"
)

func TestRandomID(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		dm := l.DM(l.alice, l.claw)
		l.bot.send(l.group, "first", -5)
		l.equal("reuse in another chat", len(l.bot.send(dm, "other", -5)), 1)
		l.equal("sent", l.Count(dm, l.claw), 0)
		l.Delete(l.group, 1)
		l.equal("resend after a delete", len(l.bot.send(l.group, "first", -5)), 2)
		l.bot.send(dm, "zero", 0)
		l.equal("zero again", l.bot.fail(pb.Method_SEND_MESSAGE, sending(dm, "zero", 0)), pb.RpcError_INTERNAL_ERROR)
	})
}

func TestSendLimits(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		const send = pb.Method_SEND_MESSAGE
		l.bot.send(l.group, strings.Repeat("é", 10000), 1)
		l.equal("bytes", l.bot.fail(send, sending(l.group, strings.Repeat("é", 10001), 2)), pb.RpcError_INTERNAL_ERROR)
		spans := sending(l.group, strings.Repeat("**a** ", 3000), 3)
		spans.ParseMarkdown = new(true)
		l.equal("entities", l.bot.fail(send, spans), pb.RpcError_INTERNAL_ERROR)
		buttons := sending(l.group, "choose", 4)
		buttons.Actions = &pb.MessageActions{Rows: []*pb.MessageActionRow{{}, {}, {}, {}, {}, {}, {}, {}, {}}}
		l.equal("nine rows", l.bot.fail(send, buttons), pb.RpcError_BAD_REQUEST)
		l.equal("head", l.Head(l.group), int64(2))

		toBob := &pb.SendMessageInput{PeerId: &pb.InputPeer{Type: &pb.InputPeer_User{User: &pb.InputPeerUser{UserId: l.bob.ID}}}}
		l.equal("no DM yet", l.bot.fail(send, toBob), pb.RpcError_INTERNAL_ERROR)
		dm := l.bot.call(pb.Method_GET_CHAT, &pb.GetChatInput{PeerId: toBob.PeerId}).GetGetChat().Chat.Id
		l.bot.call(send, toBob)
		l.equal("an empty message", l.Texts(dm, l.claw), []string{""})

		l.ReplyThread(l.group, 1, l.alice)
		anchor := &pb.DeleteMessagesInput{PeerId: inputChat(l.group), MessageIds: []int64{1}}
		l.equal("deleting an anchor", l.bot.fail(pb.Method_DELETE_MESSAGES, anchor), pb.RpcError_INTERNAL_ERROR)
	})
}

func TestMentions(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		for text, want := range map[string]bool{
			"hi @ClawBot!": true, "/help@clawbot": false, "`@clawbot`": false, "**@clawbot**": false, "@clawbots": false, "@bob": false,
		} {
			l.Say(l.group, l.alice, text, Markdown())
			l.equal(text, l.bot.pushes()[0].GetNewMessage().Message.GetMentioned(), want)
		}
		id := l.Say(l.group, l.alice, "nobody")
		l.Edit(l.group, id, "@clawbot")
		l.Edit(l.group, id, "nobody again")
		for _, u := range l.bot.pushes()[1:] {
			l.equal("mentioned after an edit", u.GetEditMessage().Message.GetMentioned(), true)
		}
	})
}

func TestHistory(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		l.chatter(l.group, 70)
		l.Delete(l.group, 4)
		ids := func(messages []*pb.Message) (out []int64) {
			for _, m := range messages {
				out = append(out, m.Id)
			}
			return out
		}
		history := func(in *pb.GetChatHistoryInput) []int64 {
			in.PeerId = inputChat(l.group)
			return ids(l.bot.call(pb.Method_GET_CHAT_HISTORY, in).GetGetChatHistory().Messages)
		}
		latest := history(&pb.GetChatHistoryInput{})
		l.equal("latest", []int64{latest[0], int64(len(latest))}, []int64{70, 60})
		l.equal("older", history(&pb.GetChatHistoryInput{OffsetId: new(int64(6)), Limit: new(int32(3))}), []int64{5, 3, 2})
		newer := &pb.GetChatHistoryInput{Mode: pb.GetChatHistoryMode_HISTORY_MODE_NEWER.Enum(), AfterId: new(int64(2)), Limit: new(int32(3))}
		l.equal("newer", history(newer), []int64{6, 5, 3})
		asked := &pb.GetMessagesInput{PeerId: inputChat(l.group), MessageIds: []int64{9, 4, 2, 99}}
		l.equal("by id", ids(l.bot.call(pb.Method_GET_MESSAGES, asked).GetGetMessages().Messages), []int64{9, 2})
	})
}

func TestWatchAndWait(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		l.Say(l.group, l.alice, "before")
		ctx, cancel := context.WithTimeout(l.t.Context(), time.Minute)
		defer cancel()
		watch := l.Watch(ctx)
		l.Say(l.group, l.alice, "at once")
		time.AfterFunc(time.Second, func() { l.Say(l.group, l.bob, "later") })
		var texts []string
		for m := range watch {
			texts = append(texts, m.Text)
		}
		l.equal("watched", texts, []string{"at once", "later"})
		_, err := l.WaitMessages(ctx, l.group, l.bob, 2)
		l.equal("error", err.Error(), "chat 1 has 1 of 2 messages from Bob: context deadline exceeded")
	})
}
