// Package monitor decides, for each update, whether its sender may speak, whether it wakes the agent, and what the agent gets.
package monitor

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"inline-bridge/inline/client"
	"inline-bridge/internal/config"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

// Outbox takes the bridge's own notices.
type Outbox interface {
	Queue(tx *state.Tx, r state.Reply)
}

// Downloader fetches attachments, as a client.Client does.
type Downloader interface {
	Download(ctx context.Context, url string, limit int64) (io.ReadCloser, error)
}

// Options configures a Monitor.
type Options struct {
	Store        *state.Store
	Server       client.Caller
	Files        Downloader
	Outbox       Outbox
	Access       config.Access
	Conversation config.Conversation
	MaxAge       time.Duration
	// Gateway says that OpenClaw will be asked at dispatch, and may know owners and paired people whom the config does not.
	Gateway bool
	// Preview says that nothing will be run, so that deciding must neither wait nor change anything in Inline.
	Preview bool
	Log     *slog.Logger
}

// Monitor fills the inbox, and is asked again about each message as it leaves.
type Monitor struct {
	opts    Options
	rules   rules
	me      atomic.Pointer[pb.User]
	names   atomic.Pointer[regexp.Regexp] // nil if the agents have none
	report  func(*state.Tx) string        // nil where nothing is posted
	people  *directory
	history *history
	asides  chan aside
	told    *lru.Cache[string, struct{}] // what the log has said once already
	counted *lru.Cache[uint64, int]      // what countBot found, by record
}

// New returns a monitor that has looked over what waits in the inbox.
func New(opts Options) (*Monitor, error) {
	told, _ := lru.New[string, struct{}](1024) // fails only for a size below 1
	m := &Monitor{opts: opts, rules: rules{opts.Access}, people: newDirectory(opts.Server), asides: make(chan aside, maxAsides), told: told}
	m.counted, _ = lru.New[uint64, int](1024)
	m.history = newHistory(opts.Server, m.lineOf)
	return m, opts.Store.Update(func(tx *state.Tx) {
		m.rescreen(tx)
		m.compileNames(tx.NamePatterns())
	})
}

// SetMe says who the bot is.
func (m *Monitor) SetMe(me *pb.User) { m.me.Store(me) }

func (m *Monitor) bot() int64 { return m.me.Load().GetId() }

// Meet remembers users, which saves looking them up.
func (m *Monitor) Meet(users []*pb.User) { m.people.meet(users) }

// Apply takes one update of a chat's stream.
func (m *Monitor) Apply(tx *state.Tx, chat state.Chat, u *pb.Update, replayed bool) {
	m.history.apply(chat.ID, u)
	switch kind := u.GetUpdate().(type) {
	case *pb.Update_NewMessage:
		if message := kind.NewMessage.GetMessage(); message.GetFromId() == m.bot() {
			m.spoke(tx, chat, u, replayed)
		} else {
			m.take(tx, chat, message, u, replayed)
		}
	case *pb.Update_EditMessage:
		m.edit(tx, chat, u, replayed)
	case *pb.Update_DeleteMessages:
		for _, id := range kind.DeleteMessages.GetMessageIds() {
			m.delete(tx, chat, id, u)
		}
	case *pb.Update_UpdateReaction:
		r := kind.UpdateReaction.GetReaction()
		m.reaction(tx, chat, r.GetMessageId(), r.GetUserId(), "added", r.GetEmoji())
	case *pb.Update_DeleteReaction:
		r := kind.DeleteReaction
		m.reaction(tx, chat, r.GetMessageId(), r.GetUserId(), "removed", r.GetEmoji())
	}
}

// Skipped drops what is remembered of a chat's messages, which may have been edited or deleted unseen.
func (m *Monitor) Skipped(chat int64) { m.history.forget(chat) }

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

func (m *Monitor) logOnce(key string, level slog.Level, text string, attrs ...any) {
	if said, _ := m.told.ContainsOrAdd(key, struct{}{}); !said {
		m.opts.Log.Log(context.Background(), level, text, attrs...)
	}
}
