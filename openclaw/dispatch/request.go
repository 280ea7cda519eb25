package dispatch

import (
	"fmt"
	"strconv"

	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

// historyChars is one more than OpenClaw shows of a line, so that it marks the cut. It keeps a long history within a frame.
const historyChars = 2001

// request is a record of the inbox, and where its turn takes place. The plugin keeps it for the next daemon.
type request struct {
	state.Inbound
	Thread int64 `json:"thread,omitempty"` // the reply thread that was opened on it
}

// placed gives the request as a message of the chat in which it is answered.
func (r *request) placed() *state.Inbound {
	in := r.Inbound
	if r.Thread != 0 {
		// A thread numbers its messages itself, so the parent's ids would name the wrong ones there.
		in.Chat, in.Parent, in.Key, in.MessageID, in.ReplyTo = r.Thread, r.Chat, "anchor-"+r.Key, 0, 0
	}
	return &in
}

func messageOf(in *state.Inbound) protocol.Message {
	id := in.Key
	if in.Released {
		id += "-r" + strconv.FormatUint(in.ID, 10) // OpenClaw drops an id that it has seen
	}
	return protocol.Message{
		MessageID: id, Chat: in.Chat, Parent: in.Parent, Direct: in.Direct, InDirect: in.InDirect, Title: in.Title,
		Sender: senderOf(in.Sender), Body: in.Body, Command: in.Command, ReplyTo: in.ReplyTo, Date: in.Date, Mentioned: in.Mentioned,
	}
}

func senderOf(p state.Person) protocol.Sender {
	return protocol.Sender{ID: p.ID, Name: p.Name, Username: p.Username, Bot: p.Bot}
}

func contextOf(c *state.Context) *protocol.Context {
	if c == nil {
		return nil
	}
	return &protocol.Context{
		SystemPrompt: c.SystemPrompt, History: historyOf(c.History), Quote: saidOf(c.Quote),
		Anchor: saidOf(c.Anchor), ParentHistory: historyOf(c.ParentHistory), Memories: c.Memories,
	}
}

func historyOf(lines []state.Line) (history []protocol.Said) {
	for _, line := range lines {
		line.Body = fmt.Sprintf("%.*s", historyChars, line.Body)
		history = append(history, *saidOf(&line))
	}
	return history
}

func saidOf(line *state.Line) *protocol.Said {
	if line == nil {
		return nil
	}
	return &protocol.Said{MessageID: line.MessageID, Sender: senderOf(line.Sender), Own: line.Own, Date: line.Date, Body: line.Body}
}
