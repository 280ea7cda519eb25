package tools

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	defaultLimit = 20
	maxLimit     = 100
)

// params are a call's parameters. Models write ids as strings and as numbers alike.
type params map[string]any

// spellings are the names under which a parameter may come, best first. OpenClaw fills in a target that was left out,
// so what only the model can have written goes before it.
var spellings = map[string][]string{
	"target":     {"chatId", "channelId", "target", "to"},
	"messageId":  {"messageId", "message_id", "replyTo", "fileId"},
	"messageIds": {"messageIds", "messageId"},
	"message":    {"message", "text", "content"},
	"userId":     {"userId", "memberId", "participant"},
	"guildId":    {"guildId", "space", "spaceId"},
	"space":      {"guildId", "space", "spaceId"},
	"name":       {"name", "title", "threadName"},
	"threadName": {"threadName", "name", "title"},
}

func (p params) raw(name string) any {
	names := spellings[name]
	if names == nil {
		return p[name]
	}
	for _, name := range names {
		if _, isObject := p[name].(object); isObject || strings.TrimSpace(scalar(p[name])) != "" {
			return p[name]
		}
	}
	return nil
}

// scalar joins a list with commas.
func scalar(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case json.Number:
		return v.String()
	case bool:
		return strconv.FormatBool(v)
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = scalar(item)
		}
		return strings.Join(items, ",")
	}
	return ""
}

func (p params) text(name string) string { return strings.TrimSpace(scalar(p.raw(name))) }

func (p params) flag(name string) bool { return strings.EqualFold(p.text(name), "true") }

// list reads values that hold no comma, which may therefore separate them.
func (p params) list(name string) []string { return nonBlank(strings.Split(p.text(name), ",")) }

// items reads a list of texts.
func (p params) items(name string) []string {
	values, isList := p.raw(name).([]any)
	if !isList {
		return nonBlank(strings.Split(p.text(name), "\n"))
	}
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = scalar(v)
	}
	return nonBlank(texts)
}

func nonBlank(items []string) []string {
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return slices.DeleteFunc(items, func(item string) bool { return item == "" })
}

func (p params) limit(usual int) int {
	if n, err := strconv.Atoi(p.text("limit")); err == nil && n > 0 {
		return min(n, maxLimit)
	}
	return usual
}

// check keeps a parameter of the wrong shape from passing for one that was left out.
func (p params) check(t tool) error {
	schema := t.schema()
	for name, property := range schema.Properties {
		if _, isObject := p.raw(name).(object); isObject {
			return fmt.Errorf("%s must be of type %s", name, property.Type)
		}
	}
	for _, name := range schema.Required {
		if p.text(name) == "" {
			return fmt.Errorf("%s needs %s: %s", t.name, name, parameters[name].Description)
		}
	}
	return nil
}
