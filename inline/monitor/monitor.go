// Package monitor decides, for each update, whether its sender may speak, whether it wakes the agent, and what the agent gets.
package monitor

import (
	"cmp"
	"fmt"
	"log/slog"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"inline-bridge/inline/client"
	"inline-bridge/internal/config"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

// Bounds on messages that are stored before anything is known that admits their sender.
const (
	maxUndecidedEach = 50
	maxUndecided     = 2000
)

// Outbox takes the bridge's own notices.
type Outbox interface {
	Queue(tx *state.Tx, r state.Reply)
}

// Options configures a Monitor.
type Options struct {
	Store  *state.Store
	Server client.Caller
	Outbox Outbox
	Access config.Access
	// Gateway says that OpenClaw will be asked at dispatch, and may know owners and paired people whom the config does not.
	Gateway bool
	Log     *slog.Logger
}

// Monitor fills the inbox, and is asked again about each message as it leaves.
type Monitor struct {
	opts   Options
	rules  rules
	me     atomic.Pointer[pb.User]
	people *directory
	told   *lru.Cache[string, struct{}] // what the log has said once already
}

// New returns a monitor.
func New(opts Options) *Monitor {
	told, _ := lru.New[string, struct{}](1024) // fails only for a size below 1
	return &Monitor{opts: opts, rules: rules{opts.Access}, people: newDirectory(opts.Server), told: told}
}

// SetMe says who the bot is.
func (m *Monitor) SetMe(me *pb.User) { m.me.Store(me) }

// Meet remembers users, which saves looking them up.
func (m *Monitor) Meet(users []*pb.User) { m.people.meet(users) }

// Apply takes one update of a chat's stream.
func (m *Monitor) Apply(tx *state.Tx, chat state.Chat, u *pb.Update, replayed bool) {
	switch kind := u.GetUpdate().(type) {
	case *pb.Update_NewMessage:
		if replayed {
			m.parkAnswered(tx, chat.ID, u)
		}
		m.take(tx, chat, u, replayed)
	case *pb.Update_EditMessage:
		m.edit(tx, chat, kind.EditMessage.GetMessage())
	case *pb.Update_DeleteMessages:
		for _, id := range kind.DeleteMessages.GetMessageIds() {
			withdraw(tx, chat.ID, id)
		}
	}
}

func (m *Monitor) take(tx *state.Tx, chat state.Chat, u *pb.Update, replayed bool) {
	message := u.GetNewMessage().GetMessage()
	date := cmp.Or(u.GetDate(), message.GetDate()) // a sender can set only the second
	if !m.fromSomeoneElse(message) || date < chat.Floor {
		return
	}
	in := m.translate(chat, message, int64(u.GetSeq()), date)
	if !m.screen(tx, &in) {
		return
	}
	marker := state.Taken{Sender: message.GetFromId(), Date: message.GetDate(), Seq: in.Seq, Text: textHash(message), Replay: replayed}
	if old, ok := tx.Taken(chat.ID, in.MessageID); ok && sameMessage(old, marker) {
		return
	}
	if in.Undecided && !m.roomForUndecided(tx, &in) {
		return
	}
	in.Key = messageKey(chat.ID, in.MessageID, marker)
	tx.AddInbound(&in)
	marker.Record = in.ID
	tx.PutTaken(chat.ID, in.MessageID, marker)
}

func (m *Monitor) fromSomeoneElse(message *pb.Message) bool {
	return message.GetFromId() > 0 && message.GetFromId() != m.me.Load().GetId() && !message.GetOut() && message.GetServiceMessage() == nil
}

// screen reports whether the message might come to be run, and marks it undecided if only OpenClaw can tell.
func (m *Monitor) screen(tx *state.Tx, in *state.Inbound) bool {
	maybeCommand := m.opts.Gateway && in.Command != ""
	if in.Body == "" || in.Sender.Bot || !m.rules.wakes(in) && !maybeCommand {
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
	return true
}

func (m *Monitor) roomForUndecided(tx *state.Tx, in *state.Inbound) bool {
	own, all := tx.Undecided(in.Sender.ID)
	if own < maxUndecidedEach && all < maxUndecided {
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

// Gap lists seqs that could not be recovered, and tells a chat that uses the bot if messages went with them.
func (m *Monitor) Gap(tx *state.Tx, chat state.Chat, gap state.Gap, messagesMissing bool) {
	m.opts.Log.Warn("Inline no longer has some updates of a chat", "chat", chat.ID, "from", gap.From, "to", gap.To, "messagesMissing", messagesMissing)
	used := tx.AnyTaken(chat.ID)
	if used || gap.Pruned || gap.From > 1 {
		tx.Park(state.Parked{Reason: "Inline no longer has these updates, and its history does not account for all of them", Gap: &gap})
	}
	if messagesMissing && used {
		m.opts.Outbox.Queue(tx, state.Reply{
			Key: fmt.Sprintf("gap:%d:%d:%d", chat.ID, gap.From, gap.After), To: chat.Address().String(), Notice: true, Silent: true,
			Text: "Inline no longer has some messages that were sent here while I was away. If one was for me, please send it again.",
		})
	}
}
