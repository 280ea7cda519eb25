package monitor

import (
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"inline-bridge/inline/richtext"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

// envelope is the part of a record that says who did something, and where.
func (m *Monitor) envelope(chat state.Chat, sender, message, date int64) state.Inbound {
	return state.Inbound{
		Chat: chat.ID, Parent: chat.Parent, Direct: chat.User != 0, InDirect: chat.InDirect, Title: chat.Title,
		MessageID: message, Date: date, Sender: m.people.known(sender), Arrived: time.Now(),
	}
}

// address fills in whom a message is for, which is all that most messages are read for.
func (m *Monitor) address(in *state.Inbound, message *pb.Message) {
	in.ReplyTo, in.Mentioned = message.GetReplyToMsgId(), message.GetMentioned()
	indent := int64(len(message.GetMessage()) - len(strings.TrimLeft(message.GetMessage(), " \n")))
	in.ForOther = slices.ContainsFunc(message.GetEntities().GetEntities(), func(e *pb.MessageEntity) bool {
		return e.GetMention() != nil && e.GetMention().GetUserId() != m.bot() && e.GetOffset() == indent
	})
	command, addressee := parseCommand(message, m.bot())
	if addressee == "" || strings.EqualFold(addressee, m.me.Load().GetUsername()) {
		in.Command, in.Mentioned = command, in.Mentioned || addressee != ""
	}
}

// fill adds what the agent gets, which is nothing if the message is a command for another bot.
func (m *Monitor) fill(in *state.Inbound, message *pb.Message) {
	if _, addressee := parseCommand(message, m.bot()); addressee == "" || in.Direct || in.Mentioned {
		in.Body, in.Attachment = m.markdown(message), Attachment(message)
	}
}

func empty(in *state.Inbound) bool { return in.Body == "" && in.Attachment == nil }

// markdown leaves mentions of the bot itself as they were typed: the agent is told of those apart.
func (m *Monitor) markdown(message *pb.Message) string {
	if strings.TrimSpace(message.GetMessage()) == "" {
		return ""
	}
	return richtext.ToMarkdown(message.GetMessage(), slices.DeleteFunc(slices.Clone(message.GetEntities().GetEntities()), func(e *pb.MessageEntity) bool {
		return e.GetMention() != nil && e.GetMention().GetUserId() == m.bot()
	}))
}

func (m *Monitor) lineOf(message *pb.Message) state.Line {
	line := state.Line{
		MessageID: message.GetId(), Sender: state.Person{ID: message.GetFromId()}, Own: message.GetFromId() == m.bot(),
		Date: message.GetDate(), Body: m.markdown(message),
	}
	if a := Attachment(message); a != nil {
		line.Body = strings.TrimSpace("[" + a.Kind + "] " + line.Body)
	}
	return line
}

// parseCommand reads "/name args", "@bot /name args" and "/name@bot args". The command is empty for any other text.
func parseCommand(message *pb.Message, bot int64) (command, addressee string) {
	if !strings.Contains(message.GetMessage(), "/") {
		return "", ""
	}
	command = strings.TrimSpace(message.GetMessage())
	if !strings.HasPrefix(command, "/") || !strings.Contains(firstWord(command), "@") {
		command = strings.TrimSpace(withoutMentions(message, bot))
	}
	if !strings.HasPrefix(command, "/") {
		return "", ""
	}
	word := firstWord(command)
	name, addressee, _ := strings.Cut(word, "@")
	if strings.Contains(name[1:], "/") { // a path, such as /usr/lib/node_modules/@types
		return command, ""
	}
	return name + command[len(word):], addressee
}

func firstWord(text string) string {
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end]
	}
	return text
}

func withoutMentions(message *pb.Message, bot int64) string {
	units := utf16.Encode([]rune(message.GetMessage()))
	for _, e := range message.GetEntities().GetEntities() {
		// An edit can leave entities that lie past the end of the text.
		if start, n := e.GetOffset(), e.GetLength(); e.GetMention() != nil && e.GetMention().GetUserId() == bot &&
			start >= 0 && n > 0 && start <= int64(len(units))-n {
			clear(units[start : start+n])
		}
	}
	return string(utf16.Decode(slices.DeleteFunc(units, func(unit uint16) bool { return unit == 0 })))
}
