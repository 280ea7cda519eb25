package config

import (
	"strconv"

	"inline-bridge/internal/config/json5"
	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

// Agent says what OpenClaw is asked for, beside answers.
type Agent = protocol.Settings

// AgentSettings completes Agent with what the plugin shares with the daemon's other parts.
func (a *Account) AgentSettings() Agent {
	settings := a.Agent
	settings.MediaMax, settings.Actions = a.Conversation.MediaMax, a.Actions.Groups
	if approvers := a.Access.Approvers; approvers.Set {
		// No user has id 0. It keeps a list whose entries match nobody from counting as no list.
		settings.Approvals.Approvers = []string{"0"}
		if len(approvers.IDs) > 0 {
			settings.Approvals.Approvers = nil
		}
		for _, id := range approvers.IDs {
			settings.Approvals.Approvers = append(settings.Approvals.Approvers, strconv.FormatInt(id, 10))
		}
	}
	return settings
}

// A later key overrides an earlier one, so the flat spellings come before streaming.
var agentKeys = []key[Account]{
	{name: "streamViaEditMessage", read: readDrafts},
	{name: "streamMode", read: readDrafts},
	{name: "blockStreaming", read: readBlocks},
	{name: "blockStreamingCoalesce", read: readCoalesce},
	{name: "draftChunk", read: readDraftChunk},
	{name: "streaming", read: func(r *reader, v value, a *Account) {
		if v.is(json5.Object) {
			section(streamingKeys...)(r, v, a)
		} else {
			readDrafts(r, v, a)
		}
	}},
	{name: "commands", read: section(
		key[Account]{name: "native", read: func(r *reader, v value, a *Account) { a.Agent.NativeCommands = new(r.onUnlessFalse(v)) }},
		key[Account]{name: "nativeSkills", read: func(r *reader, v value, a *Account) { a.Agent.NativeSkills = new(r.onUnlessFalse(v)) }},
	)},
	{name: "defaultTo", read: func(r *reader, v value, a *Account) {
		a.Agent.DefaultTo = r.text(v)
		if _, err := state.ParseTarget(a.Agent.DefaultTo); err != nil {
			r.failf(v, "must be chat:ID or user:ID")
		}
	}},
	{name: "execApprovals", access: true, read: section(approvalKeys...)},
}

var streamingKeys = []key[Account]{
	{name: "mode", read: readDrafts},
	{name: "chunkMode", read: ignored},
	{name: "block", read: section(key[Account]{name: "enabled", read: readBlocks}, key[Account]{name: "coalesce", read: readCoalesce})},
	{name: "preview", read: section(
		key[Account]{name: "chunk", read: readDraftChunk},
		key[Account]{name: "toolProgress", read: ignored}, key[Account]{name: "commandText", read: ignored},
	)},
	{name: "progress", read: section(progressKeys...)},
}

var progressKeys = []key[Account]{
	{name: "label", read: func(r *reader, v value, a *Account) {
		if label := r.text(v); label != "auto" && label != "false" {
			a.Agent.ProgressLabel = label
		}
	}},
	{name: "labels", read: ignored},
	{name: "maxLines", read: ignored},
	{name: "maxLineChars", read: ignored},
	{name: "render", read: ignored},
	{name: "toolProgress", read: ignored},
	{name: "commandText", read: ignored},
}

var approvalKeys = []key[Account]{
	{name: "enabled", access: true, read: func(r *reader, v value, a *Account) { a.Agent.Approvals.Off = !r.onUnlessFalse(v) }},
	{name: "approvers", access: true, read: func(r *reader, v value, a *Account) {
		if a.Access.Approvers = r.people(v); a.Access.Approvers.Everyone {
			r.failf(v, `must name people by id, not with "*"`)
		}
	}},
	{name: "agentFilter", read: func(r *reader, v value, a *Account) { a.Agent.Approvals.AgentFilter = r.texts(v) }},
	{name: "sessionFilter", read: func(r *reader, v value, a *Account) { a.Agent.Approvals.SessionFilter = r.texts(v) }},
	{name: "target", read: func(r *reader, v value, a *Account) { a.Agent.Approvals.Target = oneOf(r, v, "dm", "channel", "both") }},
}

var chunkingKeys = []key[protocol.Chunking]{
	{name: "minChars", read: func(r *reader, v value, c *protocol.Chunking) { c.MinChars = r.wholeNumber(v, 1) }},
	{name: "maxChars", read: func(r *reader, v value, c *protocol.Chunking) { c.MaxChars = r.wholeNumber(v, 1) }},
	{name: "idleMs", read: func(r *reader, v value, c *protocol.Chunking) { c.IdleMs = new(r.wholeNumber(v, 0)) }},
	{name: "breakPreference", read: func(r *reader, v value, c *protocol.Chunking) {
		c.BreakPreference = oneOf(r, v, "paragraph", "newline", "sentence")
	}},
}

// section reads an object that has these keys.
func section[T any](table ...key[T]) func(*reader, value, *T) {
	return func(r *reader, v value, into *T) { apply(r, table, match(r, table, v), into) }
}

func ignored(r *reader, v value, _ *Account) { r.warnf(v, "unsupported, and so ignored") }

func readBlocks(r *reader, v value, a *Account)   { a.Agent.Blocks = new(r.boolean(v)) }
func readCoalesce(r *reader, v value, a *Account) { section(chunkingKeys...)(r, v, &a.Agent.Coalesce) }

func readDraftChunk(r *reader, v value, a *Account) {
	section(chunkingKeys...)(r, v, &a.Agent.DraftChunk)
}

func readDrafts(r *reader, v value, a *Account) {
	switch a.Agent.Drafts = oneOf(r, v, "off", "partial", "block", "progress", "true", "false"); a.Agent.Drafts {
	case "true":
		a.Agent.Drafts = "partial"
	case "false":
		a.Agent.Drafts = "off"
	}
}

func (r *reader) onUnlessFalse(v value) bool { return oneOf(r, v, "true", "false", "auto") != "false" }
