package config

import (
	"regexp"
	"strconv"
	"strings"
)

// Error is a fault that the operator must fix. It never quotes a token.
type Error struct {
	File    string // empty if there is no file
	Line    int    // 0 if the fault is on no line
	Key     string // such as channels.inline.allowFrom[2]
	Problem string // the cause and the way out
}

func (e *Error) Error() string {
	var parts []string
	if e.Line > 0 {
		parts = append(parts, e.File+":"+strconv.Itoa(e.Line))
	} else if e.File != "" {
		parts = append(parts, e.File)
	}
	if e.Key != "" {
		parts = append(parts, e.Key)
	}
	return tokenShape.ReplaceAllString(strings.Join(append(parts, e.Problem), ": "), redacted)
}

// tokenShape catches a token that was pasted where a key, a path or an account's id belongs.
var tokenShape = regexp.MustCompile(`(?i)\d+[:-]IN[a-z0-9]{16,}`)
