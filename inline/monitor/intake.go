package monitor

import (
	"cmp"
	"fmt"
	"log/slog"
	"strings"

	pb "inline-bridge/proto"
	"inline-bridge/state"
)

// Bounds on messages that are stored before anything is known that admits their sender.
const (
	maxUndecidedEach = 50
	maxUndecided     = 2000
)

// take puts a message in the inbox if it might come to be run. The update is the one that posted it, or that added a mention.
func (m *Monitor) take(tx *state.Tx, chat state.Chat, message *pb.Message, u *pb.Update, replayed bool) {
	date := cmp.Or(u.GetDate(), message.GetDate()) // a sender can set only the second
	if message.GetFromId() <= 0 || message.GetFromId() == m.bot() || message.GetOut() || message.GetServiceMessage() != nil || date < chat.Floor {
		return
	}
	in := m.envelope(chat, message.GetFromId(), message.GetId(), date)
	m.address(&in, message)
	m.personWrote(tx, &in)
	if !m.mayWake(&in, message, tx.Habits) {
		return
	}
	if m.fill(&in, message); empty(&in) || !m.screen(tx, &in) {
		return
	}
	in.Seq = int64(u.GetSeq())
	marker := state.Taken{Sender: message.GetFromId(), Date: message.GetDate(), Seq: in.Seq, Text: textHash(message), Replay: replayed, Unheard: !m.rules.wakes(&in)}
	if old, ok := tx.Taken(chat.ID, in.MessageID); ok && (sameMessage(old, marker) || !replayed && overtaken(old, date)) {
		return
	}
	if in.Key = messageKey(chat.ID, in.MessageID, marker); m.answerAtOnce(tx, &in) {
		marker.Unheard = false
	} else if !m.add(tx, &in) {
		return
	}
	marker.Record = in.ID
	tx.PutTaken(chat.ID, in.MessageID, marker)
	if name, _ := splitCommand(in.Command); name == followCommand {
		tx.ChangeHabits(chat.ID, func(h *state.Habits) { h.FollowAsked = true })
	}
}

// Press takes a button press in as a message from whoever pressed, which says the button's value.
func (m *Monitor) Press(tx *state.Tx, chat state.Chat, u *pb.Update) {
	press := u.GetMessageActionInvoked()
	if u.GetDate() < chat.Floor || u.GetDate() <= tx.Meta().Imported {
		return
	}
	in := m.envelope(chat, press.GetActorUserId(), press.GetMessageId(), u.GetDate())
	in.Key = fmt.Sprintf("%d-p%d.%d", in.MessageID, press.GetInteractionId(), u.GetDate())
	in.Press, in.ReplyTo, in.Mentioned = press.GetInteractionId(), in.MessageID, true
	in.Body = cmp.Or(strings.TrimSpace(strings.ToValidUTF8(string(press.GetData()), "\uFFFD")), press.GetActionId())
	if strings.HasPrefix(in.Body, "/") {
		in.Command = in.Body
	}
	if !m.screen(tx, &in) || !m.add(tx, &in) {
		m.toast(in.Press, textNotYours)
	}
}

// screen reports whether the sender might be admitted, and marks the message undecided if only OpenClaw can tell.
func (m *Monitor) screen(tx *state.Tx, in *state.Inbound) bool {
	if in.Sender.Bot && !m.rules.hearsBot(in) {
		return false
	}
	entry, hint := m.rules.admit(in, state.Standing{})
	if entry != refused {
		return true
	}
	if atBest, _ := m.rules.admit(in, state.Standing{Owners: []int64{in.Sender.ID}}); atBest == refused || !m.opts.Gateway {
		m.logRefusal(in, hint)
		return false
	}
	in.Undecided = !tx.Vouched(in.Sender.ID)
	// Only a plain request is worth keeping on the mere chance that its sender is an owner.
	return !in.Undecided || !in.Note && (private(in) || in.Mentioned || in.Command != "" || !m.rules.needsMention(in))
}

// add stores the message, unless too many undecided ones wait.
func (m *Monitor) add(tx *state.Tx, in *state.Inbound) bool {
	if !in.Undecided {
		tx.AddInbound(in)
		return true
	}
	if own, all := tx.Undecided(in.Sender.ID); own < maxUndecidedEach && all < maxUndecided {
		tx.AddInbound(in)
		return true
	}
	m.logOnce(fmt.Sprint("full", in.Sender.ID), slog.LevelWarn, "too many messages wait for a decision on their sender; dropping this sender's next ones",
		"sender", in.Sender.ID, "fix", "if the sender is welcome, add their id to allowFrom")
	if in.Direct {
		const hour = 60 * 60
		m.opts.Outbox.Queue(tx, state.Reply{
			Key: fmt.Sprintf("full:%d:%d", in.Chat, in.Date/hour), To: in.Address().String(), ReplyTo: in.MessageID, Notice: true,
			Text: "Too many messages are waiting, so I did not keep this one or those right after it. Please send them again later.",
		})
	}
	return false
}

func (m *Monitor) logRefusal(in *state.Inbound, hint string) {
	if !in.Note && (private(in) || in.Mentioned) {
		m.logOnce(fmt.Sprint(in.Chat, in.Sender.ID, hint), slog.LevelInfo, "refused a message", "chat", in.Chat, "sender", in.Sender.ID, "fix", hint)
	}
}

// Pass takes a live message that leaves nothing to store, and reports whether this is one.
func (m *Monitor) Pass(chat state.Chat, u *pb.Update) bool {
	message := u.GetNewMessage().GetMessage()
	quiet := chat.Parent == 0 && message.GetFromId() == m.bot()
	if message.GetFromId() != m.bot() && m.rules.AllowBots == "" && !m.opts.Store.MayHaveHabits(chat.ID) {
		in := m.envelope(chat, message.GetFromId(), message.GetId(), u.GetDate())
		m.address(&in, message)
		quiet = !m.mayWake(&in, message, func(int64) state.Habits { return state.Habits{} })
	}
	if quiet {
		m.history.apply(chat.ID, u)
	}
	return quiet
}
