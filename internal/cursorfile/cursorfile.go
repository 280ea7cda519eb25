// Package cursorfile reads the files in which other Inline clients keep their place.
package cursorfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	"inline-bridge/state"
)

// file covers both forms: the official plugin's, and the one with a "chats" object. Any number may be in a string.
type file struct {
	Version         json.Number            `json:"version"`
	DateCursor      json.Number            `json:"dateCursor"`
	LastUserSeq     json.Number            `json:"lastUserSeq"`
	LastSeqByChatID map[string]json.Number `json:"lastSeqByChatId"`
	Chats           map[string]struct {
		LastSeq json.Number `json:"lastSeq"`
	} `json:"chats"`
}

// earliestMillis is 1973 in milliseconds, and the year 5138 in seconds.
const earliestMillis = 1e11

// Parse reads a cursor file, given as UTF-8 without a byte order mark.
func Parse(text []byte) (state.Cursors, error) {
	var f file
	if err := json.Unmarshal(text, &f); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return state.Cursors{}, fmt.Errorf("line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
		}
		return state.Cursors{}, fmt.Errorf("it is not a cursor file: %w", err)
	}
	if f.Version != "1" {
		return state.Cursors{}, errors.New(`it is not a cursor file of a kind that is known: those have "version": 1`)
	}

	var faults error
	number := func(name string, n json.Number, most int64) int64 {
		value, err := strconv.ParseInt(n.String(), 10, 64)
		if n != "" && faults == nil && (err != nil || value < 0 || value > most) {
			faults = fmt.Errorf("%s is %.30s, and must be a whole number from 0 to %d", name, n, most)
		}
		return value
	}
	cursors := state.Cursors{
		Date: number("dateCursor", f.DateCursor, math.MaxInt64), UserSeq: number("lastUserSeq", f.LastUserSeq, math.MaxInt32), Chats: map[int64]int64{},
	}
	if cursors.Date >= earliestMillis {
		cursors.Date /= 1000
	}
	add := func(chat string, seq json.Number) {
		target, err := state.ParseTarget(chat)
		if faults == nil && (err != nil || target.Chat == 0) {
			faults = fmt.Errorf("%.30q is not a chat's id", chat)
		}
		cursors.Chats[target.Chat] = max(cursors.Chats[target.Chat], number(fmt.Sprintf("the seq of chat %d", target.Chat), seq, math.MaxInt32))
	}
	for chat, seq := range f.LastSeqByChatID {
		add(chat, seq)
	}
	for chat, entry := range f.Chats {
		add(chat, entry.LastSeq)
	}
	return cursors, faults
}
