package config

import (
	"encoding/json"
	"strings"

	"inline-bridge/internal/config/json5"
)

// Written is a file's values as they stand in it: includes are followed, but variables and defaults are not filled in.
// It is for whoever means to change the file.
type Written struct {
	Path      string // where the file is, or would be
	OpenClaws bool   // it is OpenClaw's own
	r         *reader
}

// ReadWritten reads a file as Load finds it.
func ReadWritten(path string) (*Written, error) {
	r := &reader{expanded: map[*json5.Node][]layer{}}
	if r.open(path); r.err != nil {
		return nil, r.err
	}
	if r.path == "" {
		return &Written{Path: OpenClawFile(), OpenClaws: true, r: r}, nil
	}
	return &Written{Path: r.path, OpenClaws: r.openClaws, r: r}, nil
}

// Spell gives a path's keys as the file has them, where they differ in letter case or, for an account, in spelling.
func (w *Written) Spell(keys ...string) []string {
	spelt, _ := w.walk(keys)
	return spelt
}

// Value gives what stands at a path as encoding/json would decode it, with numbers as json.Number. It is nil if nothing does.
func (w *Written) Value(keys ...string) any {
	_, v := w.walk(keys)
	return w.plain(v)
}

// FileOf names the file that holds a key, or would hold it: the main one, or one that it includes.
func (w *Written) FileOf(keys ...string) string {
	for ; len(keys) > 0; keys = keys[:len(keys)-1] {
		if _, v := w.walk(keys); v.present() {
			return v.top().from.path
		}
	}
	return w.Path
}

func (w *Written) walk(keys []string) (spelt []string, v value) {
	v = w.r.root
	for i, key := range keys {
		spell := strings.ToLower
		if i > 0 && keys[i-1] == "accounts" {
			spell = NormalizeAccount
		}
		if v = w.r.find(v, spell(key), spell); v.present() {
			key = v.name
		}
		spelt = append(spelt, key)
	}
	return spelt, v
}

func (w *Written) plain(v value) any {
	switch {
	case v.is(json5.Object):
		object := map[string]any{}
		for _, key := range w.r.keys(v) {
			object[key] = w.plain(w.r.get(v, key))
		}
		return object
	case v.is(json5.List):
		list := []any{}
		for _, item := range w.r.items(v) {
			list = append(list, w.plain(item))
		}
		return list
	case v.is(json5.String):
		return v.top().Text
	case v.is(json5.Number):
		return json.Number(plainNumber(v.top().Text))
	case v.is(json5.Bool):
		return v.top().Text == "true"
	}
	return nil
}

// ParseUser reads a user's id in any spelling that a sender list takes.
func ParseUser(text string) (int64, bool) { return parseID(text, "user") }

// ParseBaseURL checks a server's address as the key baseUrl does.
func ParseBaseURL(text string) (string, error) {
	r := &reader{}
	url := r.baseURL(value{path: "--base-url", layers: []layer{{&json5.Node{Kind: json5.String, Text: text}, &source{}}}})
	if r.err != nil {
		return "", r.err
	}
	return url, nil
}

// RefersToVariable reports whether a token, as it is written, only names a variable.
func RefersToVariable(text string) bool {
	return reference.MatchString(text) || variableShorthand.MatchString(strings.TrimSpace(text))
}
