package config

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"inline-bridge/internal/config/json5"
)

const maxWarnings = 50

// reader walks a file and what it includes. It keeps the first fault and
// gives zero values after one, so that a key's reader need not check.
type reader struct {
	opts      Options
	path      string
	root      value
	openClaws bool // OpenClaw reads this file too

	bytesRead int
	includes  int
	expanded  map[*json5.Node][]layer
	dotEnv    map[string]string
	fileEnv   map[string]string
	senders   int

	err      *Error
	warnings []string
}

// value is what the files hold at one key. Without layers, the key is absent.
type value struct {
	path    string
	name    string // the last key, as it was written
	layers  []layer
	respelt bool // a key on the way is not spelt as OpenClaw looks it up
}

func (v value) present() bool           { return len(v.layers) > 0 }
func (v value) top() layer              { return v.layers[len(v.layers)-1] }
func (v value) is(kind json5.Kind) bool { return v.present() && v.top().Kind == kind }

func (v value) errorf(format string, args ...any) *Error {
	e := &Error{Key: v.path, Problem: fmt.Sprintf(format, args...)}
	if v.present() {
		e.File, e.Line = v.top().from.path, v.top().Line
	}
	return e
}

func (r *reader) failWith(e *Error) { r.err = cmp.Or(r.err, e) }

func (r *reader) failf(v value, format string, args ...any) { r.failWith(v.errorf(format, args...)) }

func (r *reader) warnf(v value, format string, args ...any) {
	switch {
	case len(r.warnings) < maxWarnings:
		r.warnings = append(r.warnings, v.errorf(format, args...).Error())
	case len(r.warnings) == maxWarnings:
		r.warnings = append(r.warnings, r.path+": further warnings are left out")
	}
}

var plainKey = regexp.MustCompile(`^[\w$*:-]{1,64}$`)

// childPath quotes odd keys, so that a message cannot carry escape codes to a terminal.
func childPath(path, key string) string {
	if !plainKey.MatchString(key) {
		key = fmt.Sprintf("%.64q", key)
	}
	if path == "" {
		return key
	}
	return path + "." + key
}

// object reports whether v is an object, and fails if it is something else.
func (r *reader) object(v value) bool {
	if v.present() && !v.is(json5.Object) {
		r.failf(v, "must be an object: write { key: value }")
	}
	return v.is(json5.Object)
}

// get follows keys that are spelt exactly so.
func (r *reader) get(v value, keys ...string) value {
	for _, key := range keys {
		child := value{path: childPath(v.path, key), name: key, respelt: v.respelt}
		if r.object(v) {
			for _, l := range v.layers {
				if node := l.Members[key]; node != nil {
					child.layers = append(child.layers, layer{node, l.from})
					r.refuseRepeat(child)
				}
			}
			child.layers = r.resolve(child.path, child.layers)
		}
		v = child
	}
	return v
}

func (r *reader) refuseRepeat(v value) {
	if line := v.top().Repeats; line > 0 {
		r.failf(v, "is also set on line %d: keep one", line)
	}
}

// keys lists an object's keys in the order of their lines.
func (r *reader) keys(v value) []string {
	if !r.object(v) {
		return nil
	}
	lines := map[string]int{}
	for _, l := range v.layers {
		for key, node := range l.Members {
			lines[key] = node.Line
		}
	}
	return slices.SortedFunc(maps.Keys(lines), func(a, b string) int {
		return cmp.Or(cmp.Compare(lines[a], lines[b]), strings.Compare(a, b))
	})
}

// find gets the one key that spell turns into name.
func (r *reader) find(v value, name string, spell func(string) string) value {
	found := value{path: childPath(v.path, name)}
	for _, key := range r.keys(v) {
		if spell(key) == name {
			found = r.only(found, r.get(v, key))
			found.respelt = found.respelt || key != name
		}
	}
	return found
}

// only gives later, and fails if the same thing was already set under another spelling.
func (r *reader) only(earlier, later value) value {
	if earlier.present() {
		r.failf(later, "means the same as %s on line %d: keep one", childPath("", earlier.name), earlier.top().Line)
	}
	return later
}

// items lists a list. Anything else that is present counts as a list of one.
func (r *reader) items(v value) []value {
	if !v.present() {
		return nil
	}
	if !v.is(json5.List) {
		return []value{v}
	}
	var items []value
	for _, l := range v.layers {
		for _, node := range l.Items {
			path := v.path + "[" + strconv.Itoa(len(items)) + "]"
			items = append(items, value{path: path, layers: r.resolve(path, []layer{{node, l.from}})})
		}
	}
	return items
}
