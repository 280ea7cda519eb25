package inlinetest

import (
	"testing"
	"time"

	pb "inline-bridge/proto"
)

func TestPages(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		const empty, slice, tooLong = 1, 2, 3
		l.chatter(l.group, 1200)
		holes := l.DM(l.alice, l.claw)
		for range 51 {
			l.SkipSeq(holes)
		}
		for _, c := range []struct {
			chat, start, end int64
			kind, n, seq     int
			final            bool
		}{
			{l.group, 0, 0, tooLong, 0, 1201, false},
			{l.group, 0, 1001, tooLong, 0, 1001, false},
			{l.group, 0, 1000, slice, 50, 50, false},
			{l.group, 201, 0, slice, 50, 251, false},
			{l.group, 990, 1000, slice, 10, 1000, true},
			{l.group, 5000, 0, empty, 0, 5000, true},
			{holes, 0, 0, empty, 0, 50, false},
			{l.DM(l.bob, l.claw), 0, 0, empty, 0, 0, true},
		} {
			in := window(c.chat, c.start, c.end)
			in.Limit, in.TotalLimit = 200, 5000
			got := l.bot.page(in)
			l.equal(in.String(), []any{int(got.ResultType), len(got.Updates), int(got.Seq), got.GetFinal()}, []any{c.kind, c.n, c.seq, c.final})
		}
		l.equal("negative start", l.bot.fail(pb.Method_GET_UPDATES, window(l.group, -1, 0)), pb.RpcError_BAD_REQUEST)
		l.equal("end before start", l.bot.fail(pb.Method_GET_UPDATES, window(l.group, 5, 4)), pb.RpcError_BAD_REQUEST)
	})
}

func TestWhatRevealsAChat(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		home := l.Thread("No space", l.alice, l.claw)
		quiet := l.ReplyThread(l.group, l.Say(l.group, l.claw, "anchor"), l.alice)
		sub := l.Subthread(l.group, "Aside", l.alice)
		dm, emptyDM := l.DM(l.alice, l.claw), l.DM(l.bob, l.claw)
		for _, chat := range []int64{home, quiet, sub, dm} {
			l.chatter(chat, 1)
		}
		listed := func() (ids []int64) {
			for _, c := range l.bot.call(pb.Method_GET_CHATS, &pb.GetChatsInput{}).GetGetChats().Chats {
				ids = append(ids, c.Id)
			}
			return ids
		}
		l.equal("hinted", l.bot.hinted(1), []int64{l.group, dm})
		l.equal("listed", listed(), []int64{l.group, home, dm, emptyDM})

		l.bot.call(pb.Method_GET_CHAT, &pb.GetChatInput{PeerId: inputChat(quiet)})
		l.Say(sub, l.alice, "a reply to the bot", ReplyTo(l.Say(sub, l.claw, "mine")))
		l.equal("hinted", l.bot.hinted(1), []int64{l.group, quiet, sub, dm})
		l.equal("listed", listed(), []int64{l.group, home, sub, dm, emptyDM})
		l.equal("chat_open", l.bot.page(ownBucket()).Updates[0].GetChatOpen().GetChat().GetId(), sub)

		l.RemoveParticipant(l.group, l.claw)
		l.equal("hinted without access", l.bot.hinted(1), []int64{quiet, sub, dm})
		l.equal("page", l.bot.fail(pb.Method_GET_UPDATES, window(sub, 0, 0)), pb.RpcError_PEER_ID_INVALID)
	})
}

func TestDates(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		time.Sleep(5550 * time.Millisecond)
		date := l.bot.call(pb.Method_GET_UPDATES_STATE, &pb.GetUpdatesStateInput{}).GetGetUpdatesState().Date
		l.equal("rounded up", date, time.Now().Unix()+1)
		l.Say(l.group, l.alice, "just after", Dated(time.Unix(1000, 0)))
		l.equal("hinted at that date", l.bot.hinted(date), []int64{})
		l.equal("hinted a second before", l.bot.hinted(date-1), []int64{l.group})
		l.equal("milliseconds", l.bot.fail(pb.Method_GET_UPDATES_STATE, &pb.GetUpdatesStateInput{Date: date * 1000}), pb.RpcError_INTERNAL_ERROR)

		l.Ago(time.Hour, func() { l.chatter(l.group, 1) })
		got := l.bot.page(window(l.group, 1, 0)).Updates
		l.equal("dates", []int64{got[0].GetNewMessage().Message.Date, got[0].GetDate(), got[1].GetDate()}, []int64{1000, date, date - 3600})
	})
}

func TestUpdatesWithoutSeq(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		l.Rename(l.group, "New")
		l.Say(l.group, l.alice, "old route", OldHTTP())
		l.MakePublic(l.group)
		l.equal("live", seqs(l.bot.pushes()), []int{0, 0, 0, 3})
		replay := l.bot.page(window(l.group, 1, 0)).Updates
		l.equal("replay", []any{len(replay), replay[0].GetChatInfo().GetTitle()}, []any{2, "New"})
		l.equal("history", l.Texts(l.group, l.alice), []string{"old route"})
	})
}

func TestLostAccess(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		public := l.PublicGroup(l.space, "Main", l.alice)
		l.DeleteChat(l.group)
		l.RemoveMember(l.space, l.claw)
		l.equal("deleted", l.bot.fail(pb.Method_GET_UPDATES, window(l.group, 0, 0)), pb.RpcError_PEER_ID_INVALID)
		l.equal("send", l.bot.fail(pb.Method_SEND_MESSAGE, sending(l.group, "x", 1)), pb.RpcError_INTERNAL_ERROR)
		l.equal("get", l.bot.fail(pb.Method_GET_CHAT, &pb.GetChatInput{PeerId: inputChat(l.group)}), pb.RpcError_CHAT_ID_INVALID)
		l.equal("left the space", l.bot.fail(pb.Method_GET_UPDATES, window(public, 0, 0)), pb.RpcError_SPACE_ID_INVALID)
		l.AddMember(l.space, l.claw)
		own := l.bot.page(ownBucket()).Updates
		l.equal("own bucket",
			[]int64{own[0].GetParticipantDelete().GetChatId(), own[1].GetSpaceMemberDelete().GetSpaceId(), own[2].GetJoinSpace().GetSpace().GetId()},
			[]int64{l.group, l.space, l.space})
	})
}

func TestAugust(t *testing.T) {
	inLab(t, Options{August: true}, func(l *lab) {
		chat := l.Group(l.space, "Later", l.alice)
		l.AddParticipant(chat, l.claw)
		l.Pin(chat, l.Say(chat, l.alice, "pin me"), l.alice)
		l.PublishUnknown(chat)
		l.PushUnknown(l.claw)
		page := l.bot.page(window(chat, 0, 0))
		l.equal("seqs", seqs(page.Updates), []int{1, 2, 3, 4, 5, 6})
		l.equal("stored join", page.Updates[1].GetParticipantAdd().GetChatId(), chat)
		l.equal("service message", page.Updates[4].GetNewMessage().GetMessage().GetServiceMessage() != nil, true)
		l.equal("unknown kind", page.Updates[5].Update == nil && len(page.Updates[5].ProtoReflect().GetUnknown()) > 0, true)
		l.equal("sidecar", page.Sidecars.Users[0].GetFirstName(), "Alice")
		l.equal("own bucket", l.UserHead(l.claw), int64(1))
		l.equal("found", l.bot.call(pb.Method_GET_UPDATES_STATE, &pb.GetUpdatesStateInput{Date: 1}).GetGetUpdatesState().GetUpdatesFound(), true)
	})
}

func BenchmarkMillionMessagesIn5000Chats(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		s := New(Options{})
		alice, claw := s.AddUser("Alice"), s.AddBot("clawbot")
		space := s.AddSpace("Lab", alice, claw)
		for range 5000 {
			chat := s.Group(space, "Group", alice, claw)
			for range 200 {
				s.Say(chat, alice, "@clawbot what is new?")
			}
		}
		s.Close()
	}
}
