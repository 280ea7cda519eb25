package tools

import (
	"context"
	"strings"
)

//go:generate go run ../../internal/gentools ../../openclaw/plugin/js/tools.json

// messageTool is OpenClaw's own tool, to which a channel adds actions.
const messageTool = "message"

// effect is what a tool does to Inline.
type effect int

const (
	reads effect = iota
	writes
	manages // it reaches beyond any one chat, so it is for owners
	guarded // it destroys something or changes who belongs: for owners, and off until its group is set to true
)

// tool is an action of the message tool, or a tool of our own if its name starts with "inline_".
type tool struct {
	name, group string
	effect      effect
	about       string // for the model; OpenClaw describes its own tool's actions
	takes       string // its parameters; a required one ends in "!"
	unlisted    bool   // for the plugin and the command line, not for the model
	run         func(*call, context.Context) (any, error)
}

// An action takes only parameters that the message tool already has.
var table = []tool{
	{name: "send", group: "send", effect: writes, takes: "target threadId replyTo", run: (*call).destination},
	{name: "upload-file", group: "send", effect: writes, takes: "target threadId replyTo message", run: (*call).destination},
	{name: "reply", group: "reply", effect: writes, takes: "target messageId! message! silent", run: (*call).reply},
	{name: "thread-reply", group: "reply", effect: writes, takes: "target threadId messageId message! silent", run: (*call).replyInThread},
	{name: "thread-create", group: "reply", effect: writes, takes: "target messageId threadName message", run: (*call).createThread},
	{name: "thread-list", group: "channels", takes: "target limit", run: (*call).listThreads},
	{name: "react", group: "reactions", effect: writes, takes: "target messageId! emoji remove", run: (*call).react},
	{name: "reactions", group: "reactions", takes: "target messageId!", run: (*call).reactions},
	{name: "read", group: "read", takes: "target threadId messageId before after around limit", run: (*call).read},
	{name: "download-file", group: "read", takes: "target messageId!", run: (*call).download},
	{name: "search", group: "search", takes: "target query! before limit", run: (*call).search},
	{name: "edit", group: "edit", effect: writes, takes: "target messageId! message!", run: (*call).edit},
	{name: "delete", group: "delete", effect: guarded, takes: "target messageId!", run: (*call).deleteMessage},
	{name: "pin", group: "pins", effect: writes, takes: "target messageId!", run: (*call).pin},
	{name: "unpin", group: "pins", effect: writes, takes: "target messageId!", run: (*call).pin},
	{name: "list-pins", group: "pins", takes: "target", run: (*call).listPins},
	{name: "channel-list", group: "channels", takes: "query limit", run: (*call).listChats},
	{name: "channel-info", group: "channels", takes: "target", run: (*call).chatInfo},
	{name: "member-info", group: "read", takes: "target userId!", run: (*call).memberInfo},
	{name: "channel-create", group: "channels", effect: manages, takes: "name! guildId topic participant", run: (*call).createChat},
	{name: "channel-edit", group: "channels", effect: writes, takes: "target name emoji", run: (*call).renameChat},
	{name: "channel-move", group: "channels", effect: guarded, takes: "target guildId clearParent", run: (*call).moveChat},
	{name: "channel-delete", group: "channels", effect: guarded, takes: "target!", run: (*call).deleteChat},
	{name: "addParticipant", group: "participants", effect: guarded, takes: "target userId!", run: (*call).addParticipant},
	{name: "removeParticipant", group: "participants", effect: guarded, takes: "target userId!", run: (*call).removeParticipant},
	{name: "kick", group: "participants", effect: guarded, takes: "guildId userId!", run: (*call).kick},

	{name: "resolve", unlisted: true, takes: "target!", run: (*call).resolve},
	{name: "where", unlisted: true, takes: "tool!", run: (*call).where},
	{name: "directory", unlisted: true, takes: "query kind limit", run: (*call).directory},

	// OpenClaw keeps the message tool's read to the turn's own chat, even for an owner.
	{name: "inline_read", group: "read", takes: "target! messageId before after around limit", run: (*call).read,
		about: "Read the messages of an Inline chat other than this one, oldest first. Only an owner's turn reaches beyond this chat's threads."},
	{name: "inline_parent_context", group: "read", takes: "target before limit", run: (*call).parentContext,
		about: "In an Inline thread, read the message that it was opened on and what was said before that in the parent chat."},
	{name: "inline_members", group: "read", takes: "target space query limit", run: (*call).members,
		about: "List the people of an Inline chat (by default this one) or of a space, with their ids and usernames, and their roles in a space."},
	{name: "inline_nudge", group: "send", effect: writes, takes: "target message", run: (*call).nudge,
		about: "Send a nudge in Inline: a message that asks for attention at once. Use it only when asked to, or when it is urgent."},
	{name: "inline_forward", group: "send", effect: writes, takes: "target! source messageIds!", run: (*call).forward,
		about: "Forward Inline messages, with their files and their authors' names, to another chat or person."},
	{name: "inline_invite", group: "participants", effect: guarded, takes: "space userId email", run: (*call).invite,
		about: "Invite a person to an Inline space as a member, by user id or e-mail address. The bot must be allowed to invite there."},
	{name: "inline_set_role", group: "permissions", effect: guarded, takes: "space userId! role!", run: (*call).setRole,
		about: "Change what a person may do in an Inline space. The bot must be an admin there."},
	{name: "inline_translate", group: "translate", takes: "target messageIds! language!", run: (*call).translate,
		about: "Get Inline's own translation of messages, the one that its apps show."},
	{name: "inline_typing", group: "presence", effect: writes, takes: "target activity!", run: (*call).typing,
		about: "Show in an Inline chat, for a few seconds, what the bot is doing. Typing during your turn is shown without this."},
	{name: "inline_bot_presence", group: "presence", effect: writes, takes: "target mood! message", run: (*call).presence,
		about: "Set the pose of the bot's animated character in an Inline chat, with a message of up to 30 characters as its thought bubble."},
	{name: "inline_update_profile", group: "profile", effect: guarded, takes: "name target messageId", run: (*call).updateProfile,
		about: "Change the bot's name in Inline, or make the picture of a message its profile photo."},
	{name: "inline_bot_avatar", group: "profile", effect: guarded, takes: "name topic target messageId remove", run: (*call).avatar,
		about: "Give the bot an animated character in Inline, from the Codex sprite sheet that a message holds as a file, or remove it."},
	{name: "inline_bot_commands", group: "profile", effect: guarded, takes: "target commands remove", run: (*call).commands,
		about: "Replace or empty the bot's command menu in Inline until the bridge next publishes OpenClaw's. Otherwise, list the menus of a group's bots."},
}

// Schema is as much of JSON Schema as the parameters need.
type Schema struct {
	Type        string            `json:"type"`
	Description string            `json:"description,omitempty"`
	Items       *Schema           `json:"items,omitempty"`
	Properties  map[string]Schema `json:"properties,omitempty"`
	Required    []string          `json:"required,omitempty"`
}

func text(about string) Schema { return Schema{Type: "string", Description: about} }

var parameters = map[string]Schema{
	"target":      text("A chat or person: chat:ID, user:ID, a chat's title, @username or a name. Unless required, it defaults to this chat."),
	"source":      text("The chat that the messages are in, written like target. By default this chat."),
	"threadId":    text("A thread's chat id."),
	"messageId":   text("A message's id."),
	"messageIds":  {Type: "array", Items: &Schema{Type: "string"}, Description: "The messages' ids, at most 20."},
	"replyTo":     text("The id of the message to quote."),
	"message":     text("The text, in Markdown."),
	"before":      text("Only messages older than the one with this id."),
	"after":       text("Only messages newer than the one with this id."),
	"around":      text("The messages on both sides of the one with this id."),
	"query":       text("Only those that match this text."),
	"limit":       {Type: "integer", Description: "How many at most, up to 100."},
	"emoji":       text("One emoji."),
	"userId":      text("A person: an id, @username or a name."),
	"participant": text("More people, separated by commas."),
	"email":       text("An e-mail address."),
	"space":       text("A space's id or name."),
	"guildId":     text("A space's id or name. By default this chat's space."),
	"name":        text("The new name."),
	"role":        text("One of admin, member, and guest: a member who cannot enter public chats."),
	"language":    text("A language's code, such as en or de."),
	"activity":    text("One of typing, uploading_photo, uploading_document, uploading_video, recording_voice and none."),
	"mood":        text("One of idle, happy, waving, jumping, waiting, running, review, failed and hidden."),
	"commands":    {Type: "array", Items: &Schema{Type: "string"}, Description: `The menu's entries, each like "/name what it does".`},
	"threadName":  text("The thread's title."),
	"topic":       text("A short description."),
	"tool":        text("The name of an action or a tool."),
	"kind":        text("user or group."),
	"silent":      {Type: "boolean", Description: "Notify nobody."},
	"remove":      {Type: "boolean", Description: "Remove it instead."},
	"clearParent": {Type: "boolean", Description: "Move it out of its space."},
}

// Declaration is what OpenClaw is told of an action or a tool. It describes the message tool's actions itself.
type Declaration struct {
	Name        string  `json:"name"`
	Group       string  `json:"group"`
	Description string  `json:"description,omitempty"`
	Parameters  *Schema `json:"parameters,omitempty"`
	Optional    bool    `json:"optional"`         // for owners, and off until actions.<group> is true
	Speaks      bool    `json:"speaks,omitempty"` // people get to see its message parameter
}

// Catalog is all that the plugin declares.
type Catalog struct {
	Actions []Declaration `json:"actions"`
	Tools   []Declaration `json:"tools"`
}

// Declarations lists the message tool's actions and the tools of our own.
func Declarations() (c Catalog) {
	for _, t := range table {
		d := Declaration{Name: t.name, Group: t.group, Optional: t.effect == guarded}
		_, d.Speaks = t.schema().Properties["message"]
		switch {
		case t.unlisted:
		case t.standsAlone():
			d.Description, d.Parameters = t.about, t.schema()
			c.Tools = append(c.Tools, d)
		default:
			c.Actions = append(c.Actions, d)
		}
	}
	return c
}

func (t tool) standsAlone() bool { return strings.HasPrefix(t.name, "inline_") }

func (t tool) schema() *Schema {
	s := &Schema{Type: "object", Properties: map[string]Schema{}}
	for written := range strings.FieldsSeq(t.takes) {
		name, required := strings.CutSuffix(written, "!")
		if s.Properties[name] = parameters[name]; required {
			s.Required = append(s.Required, name)
		}
	}
	return s
}
