package dispatch

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

const textTellOperator = "The person who runs this bot needs to check it."

var failureTexts = map[string]string{
	protocol.CauseContext: "This conversation has grown too long for the model. Shorten it with /compact, or start afresh with /new.",
	protocol.CauseBusy:    "The model's provider is busy, or this bot has reached its rate limit. Try again in a few minutes.",
	protocol.CauseBilling: "The model's provider reports a billing problem with this bot's account. " + textTellOperator,
	protocol.CauseAuth:    "The model's provider didn't accept this bot's login. " + textTellOperator,
	protocol.CauseRefused: "The model declined that request. Put it another way, or start afresh with /new.",
	protocol.CauseTimeout: "The model took too long to answer. Try again.",
}

var omissionTexts = map[string]string{
	protocol.FileTooLarge:   "I couldn't attach a file: it is over this bot's size limit (mediaMaxMb).",
	protocol.FileMissing:    "I couldn't attach a file: it doesn't exist.",
	protocol.FileRefused:    "I couldn't attach a file: OpenClaw doesn't allow sending it from where it is.",
	protocol.FileUnreadable: "I couldn't attach a file: it could not be loaded.",
}

// caller is a link that speaks the plugin's protocol, as the echo agent does not.
type caller interface {
	call(ctx context.Context, method string, params, result any) error
}

func (a *attachment) onDelivery(d protocol.Delivery) {
	switch {
	case d.Draft:
		a.onDraft(d)
	case d.Name == "" || d.Key == "":
		a.onUnreadable(d)
	case d.File != nil:
		a.onFile(d)
	default:
		a.noteDelivery(d, nil, entry{delivery: d.Name})
	}
}

func (a *attachment) onUnreadable(d protocol.Delivery) {
	a.opts.Log.Error("a message from the agent is unreadable, and stays in the plugin's spool", "file", d.Name)
}

func (a *attachment) noteDelivery(d protocol.Delivery, file *state.Upload, e entry) {
	replies := repliesOf(d, file)
	for i := range replies {
		replies[i] = a.opts.Outbox.Split(replies[i])
	}
	a.awaitRoom()
	a.mu.Lock()
	defer a.mu.Unlock()
	e.size, e.postsTo = len(d.Text), d.To
	e.write = func(tx *state.Tx) {
		if d.Reset != "" && a.opts.Logbook != nil {
			a.opts.Logbook.Reset(tx, d.Reset, d.Key)
		}
		for _, reply := range replies {
			a.opts.Outbox.Queue(tx, reply)
		}
	}
	a.note(e)
}

func repliesOf(d protocol.Delivery, file *state.Upload) (replies []state.Reply) {
	notice := state.Reply{Key: state.AgentKey + d.Key, To: d.To, ReplyTo: quotedID(d), Silent: d.Silent, Notice: true}
	if notice.ReplyTo == 0 && d.ReplyTo != "" { // it may be the name that a send gave the agent
		notice.Quotes = state.AgentKey + d.ReplyTo
	}
	if d.Failure {
		notice.Text = cmp.Or(failureTexts[d.Cause], textTurnFailed)
		return []state.Reply{notice}
	}
	if file != nil || strings.TrimSpace(d.Text) != "" {
		reply := notice
		reply.Text, reply.File, reply.Buttons, reply.Agent, reply.Notice = d.Text, file, buttonsOf(d), true, false
		replies = append(replies, reply)
	}
	if d.Omitted != "" {
		notice.Key += "/omitted"
		notice.Text = cmp.Or(omissionTexts[d.Omitted], omissionTexts[protocol.FileUnreadable])
		replies = append(replies, notice)
	}
	return replies
}

func buttonsOf(d protocol.Delivery) (rows [][]state.Button) {
	for _, given := range d.Buttons {
		var row []state.Button
		for _, b := range given {
			row = append(row, state.Button{Label: b.Label, Value: b.Value, URL: b.URL})
		}
		rows = append(rows, row)
	}
	return rows
}

func quotedID(d protocol.Delivery) int64 {
	if strings.Contains(d.ReplyTo, "/") { // a delivery's key, whose UUID can begin like an id
		return 0
	}
	id, _, _ := strings.Cut(d.ReplyTo, "-")
	if n, err := strconv.ParseInt(id, 10, 64); err == nil {
		return n
	}
	return 0
}
