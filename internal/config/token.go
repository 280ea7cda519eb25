package config

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"inline-bridge/internal/config/json5"
)

var variableShorthand = regexp.MustCompile(`^\$([A-Z][A-Z0-9_]*)$`)

// CleanToken removes what gets pasted along with a token, and reports whether the rest can go into a header.
func CleanToken(text string) (token string, plain bool) {
	token = strings.TrimPrefix(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")), "Bearer ")
	return token, token != "" && !strings.ContainsFunc(token, func(c rune) bool { return c <= ' ' || c > unicode.MaxASCII })
}

// token takes the first source that is set, and never falls back from one that is set but broken: the next could be another bot's.
// A fault is handed back rather than kept, since only the commands that connect need a token.
func (r *reader) token(id string, levels ...map[string]value) (Secret, *Error) {
	if r.err != nil {
		return "", nil
	}
	defer func() { r.err = nil }()
	text, from := r.findToken(id, levels)
	text, plain := CleanToken(text)
	if r.err == nil && from != nil {
		if text == "" {
			from.Problem = "gives an empty token: put the bot's token there"
			r.err = from
		} else if !plain {
			from.Problem = "gives a token with spaces, line breaks or odd characters in it: paste the token alone"
			r.err = from
		}
	}
	if r.err != nil {
		return "", r.err
	}
	return Secret(text), nil
}

// findToken also gives the token's place, which is nil if no source is set.
func (r *reader) findToken(id string, levels []map[string]value) (string, *Error) {
	for _, level := range levels {
		if v := level["token"]; isSet(v) {
			return r.secret(v), v.errorf("")
		}
		if v := level["tokenFile"]; isSet(v) {
			return r.secretFile(v), v.errorf("")
		}
	}
	if dir := getenv("CREDENTIALS_DIRECTORY"); dir != "" {
		path := filepath.Join(dir, credentialName)
		text, err := readText(path, maxBytes)
		if !errors.Is(err, fs.ErrNotExist) {
			if err != nil {
				r.failWith(&Error{File: path, Problem: "cannot read this credential (" + err.Error() + "): check LoadCredential in the unit"})
			}
			return text, &Error{File: path}
		}
	}
	// These variables do not say which bot they are for.
	if id == DefaultAccount {
		for _, lookup := range []func(string) string{r.environment, func(name string) string { text, _ := r.variable(name); return text }} {
			for _, name := range []string{"INLINE_TOKEN", "INLINE_BOT_TOKEN"} {
				if text := lookup(name); strings.TrimSpace(text) != "" {
					return text, &Error{Key: name}
				}
			}
		}
	}
	return "", nil
}

func isSet(v value) bool {
	return v.present() && !v.is(json5.Null) && (!v.is(json5.String) || strings.TrimSpace(v.top().Text) != "")
}

// secret reads a string, a $VAR, or one of OpenClaw's secret references.
func (r *reader) secret(v value) string {
	if v.is(json5.Object) {
		return r.secretReference(v)
	}
	if !v.is(json5.String) {
		r.failf(v, "must be text in quotes, or a secret reference")
	}
	if match := variableShorthand.FindStringSubmatch(strings.TrimSpace(v.top().Text)); match != nil {
		return r.secretVariable(v, match[1])
	}
	return r.text(v)
}

func (r *reader) secretVariable(v value, name string) string {
	text, ok := r.variable(name)
	if !variableShorthand.MatchString("$" + name) {
		r.failf(v, "must name a variable in capitals, such as INLINE_TOKEN")
	} else if !ok {
		r.failf(v, "%s", unsetVariable(name))
	}
	return text
}

// secretFile never names the file in a message, since people paste the token itself in place of a path.
func (r *reader) secretFile(v value) string {
	path := r.filePath(v)
	text, err := readText(path, maxBytes)
	if err != nil {
		r.failf(v, "cannot read this file in %q (%v): correct the path or its permissions", filepath.Dir(path), err)
	}
	return text
}

func (r *reader) secretReference(ref value) string {
	kind, id := r.text(r.get(ref, "source")), r.text(r.get(ref, "id"))
	if id == "" || kind != "env" && kind != "file" && kind != "exec" {
		r.failf(ref, `must have an id and a source of "env", "file" or "exec" (only OpenClaw can read "store"): correct it, or use tokenFile`)
		return ""
	}
	usual := cmp.Or(r.text(r.get(r.root, "secrets", "defaults", kind)), "default")
	name := cmp.Or(r.text(r.get(ref, "provider")), usual)
	provider := r.get(r.root, "secrets", "providers", name)
	defined := r.text(r.get(provider, "source")) == kind
	switch {
	case r.err != nil:
		return ""
	case !defined && (kind != "env" || name != usual):
		r.failf(ref, "has no provider: define %s with source %q", provider.path, kind)
		return ""
	case kind == "file":
		return r.fromFileProvider(ref, provider, id)
	case kind == "exec":
		return r.fromExecProvider(provider, name, id)
	}
	if list := r.get(provider, "allowlist"); defined && list.present() && !r.lists(list, id) {
		r.failf(ref, "names a variable that is not in %s: add it there", list.path)
	}
	return r.secretVariable(ref, id)
}
