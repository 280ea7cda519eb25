// Package cursorfile reads the files in which other Inline clients keep their place.
package cursorfile

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"

	"inline-bridge/internal/config/json5"
	"inline-bridge/state"
)

const (
	maxBytes = 16 << 20 // about half a million chats
	// earliestMillis is 1973 in milliseconds, and the year 5138 in seconds.
	earliestMillis = 1e11
)

// reader keeps the first fault.
type reader struct{ fault error }

func (r *reader) failf(at *json5.Node, format string, args ...any) {
	if r.fault == nil {
		r.fault = fmt.Errorf("line %d: %s", at.Line, fmt.Sprintf(format, args...))
	}
}

// number reads one that may be in a string, or absent.
func (r *reader) number(name string, n *json5.Node, most int64) int64 {
	if n == nil {
		return 0
	}
	value, err := strconv.ParseFloat(n.Text, 64)
	if err != nil || value != math.Trunc(value) || value < 0 || value > float64(most) {
		r.failf(n, "%s is %.30s, and must be a whole number from 0 to %d", name, shown(n), most)
		return 0
	}
	return int64(value)
}

func shown(n *json5.Node) string {
	if n.Text == "" {
		return "no number"
	}
	return n.Text
}

func (r *reader) members(name string, n *json5.Node) map[string]*json5.Node {
	if n == nil || n.Kind == json5.Null {
		return nil
	}
	if n.Kind != json5.Object {
		r.failf(n, "it is not a cursor file: %s must be an object", name)
	}
	return n.Members
}

// Parse reads the official plugin's file, or one with a "chats" object, given as UTF-8 without a byte order mark.
func Parse(text []byte) (state.Cursors, error) {
	if len(text) > maxBytes {
		return state.Cursors{}, fmt.Errorf("it is not a whole export, and a cursor file may have at most %d MiB", maxBytes>>20)
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return state.Cursors{}, errors.New("it is empty")
	}
	root, syntax := json5.Parse(string(text))
	if syntax != nil {
		return state.Cursors{}, syntax
	}
	var r reader
	file := root.Members
	if r.number("version", file["version"], 1) != 1 {
		return state.Cursors{}, errors.New(`it is not a cursor file of a kind that is known: those have "version": 1`)
	}
	for name, n := range file {
		if n.Kind == json5.Null {
			delete(file, name)
		}
	}
	cursors := state.Cursors{
		Date: r.number("dateCursor", file["dateCursor"], 1<<53), UserSeq: r.number("lastUserSeq", file["lastUserSeq"], math.MaxInt32), Chats: map[int64]int64{},
	}
	if cursors.Date >= earliestMillis {
		cursors.Date /= 1000
	}
	add := func(chat string, entry, seq *json5.Node) {
		target, err := state.ParseTarget(chat)
		if err != nil || target.Chat == 0 {
			r.failf(entry, "%.30q is not a chat's id", chat)
		} else if seq == nil {
			r.failf(entry, "chat %d has no lastSeq", target.Chat)
		}
		cursors.Chats[target.Chat] = max(cursors.Chats[target.Chat], r.number(fmt.Sprintf("the seq of chat %d", target.Chat), seq, math.MaxInt32))
	}
	for chat, seq := range r.members("lastSeqByChatId", file["lastSeqByChatId"]) {
		add(chat, seq, seq)
	}
	for chat, entry := range r.members("chats", file["chats"]) {
		add(chat, entry, entry.Members["lastSeq"])
	}
	return cursors, r.fault
}
