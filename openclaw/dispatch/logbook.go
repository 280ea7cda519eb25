package dispatch

import (
	"cmp"
	"regexp"

	"inline-bridge/state"
)

// Logbook keeps the conversations. Its methods run in the transaction that makes their news true.
type Logbook interface {
	Said(tx *state.Tx, said state.Said)
	// Reset says that OpenClaw has started a session afresh. The key is the same whenever this reset is reported.
	Reset(tx *state.Tx, session, key string)
}

var resetCommand = regexp.MustCompile(`(?is)^/(?:new|reset)\b\s*(.*)`)

// logsEarly reports that the request is a command, whose answer comes before any sign that it was taken. What follows a
// reset is instead the first message of the next session.
func logsEarly(in *state.Inbound) bool {
	return in.Command != "" && !resetCommand.MatchString(in.Command)
}

func (a *attachment) log(tx *state.Tx, r request, session string) {
	if a.opts.Logbook == nil {
		return
	}
	in := r.placed()
	said := state.Said{Key: r.Key, Session: session, Text: r.Body, To: in.Address(), Sender: r.Sender, MessageID: r.MessageID, Date: r.Date}
	if !in.InDirect {
		said.Group = in.Parent
	}
	if reset := resetCommand.FindStringSubmatch(r.Command); reset != nil {
		said.Text = reset[1]
	} else if r.Attachment != nil {
		said.Text = cmp.Or(said.Text, "["+r.Attachment.Kind+"]")
	}
	a.opts.Logbook.Said(tx, said)
}
