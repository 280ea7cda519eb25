package send

import (
	"fmt"

	"inline-bridge/inline/client"
	"inline-bridge/state"
)

const (
	textRefused = "Inline would not let me post %s. It is kept, and whoever runs this bot can send it again."
	textUnknown = "I can't tell whether a message that I forwarded here has arrived. If not, whoever runs this bot can send it again."
)

// park sets aside what is left of a refused reply, or only its file, so that the chat moves on.
func (s *Sender) park(tx *state.Tx, refused *state.Outbound, refusal error) {
	if refused.Notice { // what it was about is in the list already
		s.opts.Log.Warn("dropped a notice, or the removal of a draft, that Inline refused", "to", refused.To, "error", refusal)
		tx.RemoveOutbound(refused)
		tx.DiscardFile(refused.File)
		return
	}
	var rest []state.Outbound
	for out := range tx.Unsent(refused.To) {
		if out.Key != refused.Key {
			break
		}
		if out.Forward != nil { // other messages come next, and must not pass for its copy
			out.Forward.Tried = false
		}
		rest = append(rest, out)
	}
	if len(rest) == 0 || rest[0].ID != refused.ID {
		return
	}
	s.opts.Log.Warn("parked a message that Inline refused", "to", refused.To, "error", refusal)
	s.parked.Add(1)
	reason, notice := "Inline refused it: ", fmt.Sprintf(textRefused, "an answer")
	if _, known := tx.Chat(refused.To.Chat); !known && refused.To.Chat != 0 {
		reason = "the bot knows no such chat, so check the id and use `queue retry --to` or `queue drop`; " + reason
	}
	switch {
	case refused.Forward != nil && refused.Forward.Tried:
		rest, reason, notice = rest[:1], "it may have been posted, so look before you retry it: ", textUnknown
	case refused.Forward != nil: // the other copies stand on their own
		rest, notice = rest[:1], fmt.Sprintf(textRefused, "a forwarded message")
	case refused.Part > 0:
		notice = fmt.Sprintf(textRefused, "the rest of that answer")
	}
	if refused.File != nil && !client.NoAccess(refusal) {
		notice = fmt.Sprintf(textRefused, "a file")
		s.parkFile(tx, refused, "the file was not posted: "+refusal.Error())
	} else {
		tx.Park(state.Parked{Reason: reason + refusal.Error(), Outbound: rest})
	}
	if !client.NoAccess(refusal) {
		s.Queue(tx, state.Reply{
			Key: fmt.Sprintf("refused:%d:%s", refused.ID, refused.Key), To: refused.To.String(), ReplyTo: refused.ReplyTo, Notice: true, Text: notice,
		})
	}
}

// parkFile sets a message's file aside, and lets its text go on without it.
func (s *Sender) parkFile(tx *state.Tx, out *state.Outbound, reason string) {
	file := *out.File
	file.Kind, file.ID = "", 0
	tx.Park(state.Parked{Reason: reason, Outbound: []state.Outbound{{
		Key: out.Key, Parts: 1, To: out.To, File: &file, RandomID: randomID(out.Key, -1), ReplyTo: out.ReplyTo, Silent: out.Silent, Queued: out.Queued,
	}}})
	if out.File = nil; out.Empty() && len(out.Buttons) > 0 {
		out.Text = choose
	}
	if out.Empty() {
		tx.RemoveOutbound(out)
	} else {
		tx.PutOutbound(out)
	}
}
