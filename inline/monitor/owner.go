package monitor

import (
	"fmt"
	"slices"

	"inline-bridge/state"
)

const (
	bridgeCommand  = "bridge"
	textOwnersOnly = "/%s is only for this bot's owners. The person who runs it can make you one by adding inline:%d to OpenClaw's commands.ownerAllowFrom."
)

// forOwners are the commands that nobody else may use. The plugin serves all but /bridge.
var forOwners = []string{"stats", "crons", bridgeCommand}

// SetReport says what /bridge answers. It is called before the first update, and report must not open a transaction of its own.
func (m *Monitor) SetReport(report func(*state.Tx) string) { m.report = report }

func (m *Monitor) overdue(in *state.Inbound) bool {
	return !m.opts.Preview && m.opts.Store.Overdue(in, m.opts.MaxAge)
}

// answerAtOnce deals with a known owner's /bridge as it comes in, since nothing leaves the inbox while OpenClaw is away.
func (m *Monitor) answerAtOnce(tx *state.Tx, in *state.Inbound) bool {
	if name, _ := splitCommand(in.Command); name != bridgeCommand || m.report == nil || in.Sender.Bot || in.Date <= tx.Meta().Imported {
		return false
	}
	var s state.Standing
	if m.opts.Gateway {
		s.Owners = tx.Owners()
	}
	if entry, _ := m.rules.admit(in, s); entry != byName || !m.rules.owner(in.Sender.ID, s) {
		return false
	}
	if !m.overdue(in) {
		reply := state.Reply{Key: fmt.Sprintf("bridge:%d:%s", in.Chat, in.Key), To: in.Address().String(), Text: m.report(tx), Notice: true}
		if !private(in) {
			reply.ReplyTo = in.MessageID
		}
		m.opts.Outbox.Queue(tx, reply)
	}
	return true
}

// reserve narrows the verdict on one of the owners' commands, and answers a /bridge whose sender was not known as one before.
func (m *Monitor) reserve(in *state.Inbound, name string, s state.Standing, v state.Verdict) (_ state.Verdict, err error) {
	allowed := v.Action == state.Run && m.rules.owner(in.Sender.ID, s)
	switch {
	case v.Action != state.Run && v.Action != state.RefuseCommand, allowed && name != bridgeCommand:
		return v, nil
	case m.overdue(in):
		return state.Verdict{}, nil
	case !allowed:
		return state.Verdict{Notice: fmt.Sprintf(textOwnersOnly, name, in.Sender.ID)}, nil
	}
	v = state.Verdict{Action: state.Handled}
	if m.report != nil {
		err = m.opts.Store.View(func(tx *state.Tx) { v.Notice = m.report(tx) })
	}
	return v, err
}

// rememberOwners keeps whom OpenClaw names, for answerAtOnce.
func (m *Monitor) rememberOwners(s state.Standing) error {
	var same bool
	err := m.opts.Store.View(func(tx *state.Tx) { same = slices.Equal(tx.Owners(), s.Owners) })
	if err != nil || same || !m.opts.Gateway || m.opts.Preview {
		return err
	}
	return m.opts.Store.Update(func(tx *state.Tx) { tx.PutOwners(s.Owners) })
}
