package monitor

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	pb "inline-bridge/proto"
	"inline-bridge/state"
)

// translate makes the record that the agent gets. Its Body is empty if there is nothing in the message for this bot.
func (m *Monitor) translate(chat state.Chat, message *pb.Message, seq, date int64) state.Inbound {
	in := state.Inbound{
		Chat: chat.ID, Parent: chat.Parent, Direct: chat.User != 0, InDirect: chat.InDirect, Title: chat.Title,
		Seq: seq, MessageID: message.GetId(), ReplyTo: message.GetReplyToMsgId(), Date: date,
		Sender: m.people.known(message.GetFromId()), Body: body(message), Mentioned: message.GetMentioned(),
	}
	me := m.me.Load()
	command, addressee := parseCommand(message, me.GetId())
	switch {
	case addressee == "":
		in.Command = command
	case strings.EqualFold(addressee, me.GetUsername()):
		in.Command, in.Mentioned = command, true
	case !in.Direct && !in.Mentioned:
		in.Body = ""
	}
	return in
}

// body says so when there is an attachment, since the agent gets only text.
func body(message *pb.Message) string {
	text := message.GetMessage()
	if strings.TrimSpace(text) == "" {
		text = ""
	}
	var attached string
	switch media := message.GetMedia(); {
	case media.GetPhoto() != nil:
		attached = "a photo"
	case media.GetVideo() != nil:
		attached = "a video"
	case media.GetDocument() != nil:
		attached = "a file"
	case media.GetVoice() != nil:
		attached = "a voice message"
	default:
		return text
	}
	return strings.TrimSpace(text + "\n[attached, but not available to you: " + attached + "]")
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
