package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"inline-bridge/internal/config/json5"
)

var (
	reference = regexp.MustCompile(`\$?\$\{[A-Z_][A-Z0-9_]*\}`)
	// OpenClaw skips the lines of .env that it cannot read and expands nothing in them. The Go libraries do neither.
	assignment = regexp.MustCompile("(?m)^[ \t]*(?:export[ \t]+)?([\\w.-]+)[ \t]*=[ \t]*(?:\"([^\"]*)\"|'([^']*)'|`([^`]*)`|([^#\r\n]*))")
)

// substitute replaces ${VAR}, and $${VAR} with the text ${VAR}. A variable without a value stays as it is written.
func (r *reader) substitute(v value) (text, unset string) {
	size := 0
	text = reference.ReplaceAllStringFunc(v.top().Text, func(match string) string {
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		name := match[2 : len(match)-1]
		content, ok := r.variable(name)
		if !ok {
			unset = cmp.Or(unset, name)
			return match
		}
		if size += len(content); r.bytesRead+size > maxBytes {
			return ""
		}
		return content
	})
	if r.bytesRead += size; r.bytesRead > maxBytes {
		r.failf(v, "with its variables filled in, the file is %v: shorten them", errTooLarge)
	}
	return text, unset
}

func unsetVariable(name string) string {
	return "the variable " + name + " is empty or not set: set it for this process, or in " + dotEnvPath()
}

func dotEnvPath() string { return filepath.Join(OpenClawStateDir(), ".env") }

// variable looks in the process's environment, OpenClaw's .env, and the file's env section, in that order.
func (r *reader) variable(name string) (content string, ok bool) {
	if content = r.environment(name); content == "" {
		content = cmp.Or(r.readDotEnv()[name], r.readEnvSection()[name])
	}
	return content, content != ""
}

func (r *reader) environment(name string) string {
	if r.opts.AsService {
		return ""
	}
	return os.Getenv(name)
}

func (r *reader) readDotEnv() map[string]string {
	if r.dotEnv != nil {
		return r.dotEnv
	}
	r.dotEnv = map[string]string{}
	text, err := readText(dotEnvPath(), maxBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.warnf(value{}, "cannot read %s (%v), so its variables count as not set", dotEnvPath(), err)
	}
	for _, match := range assignment.FindAllStringSubmatch(text, -1) {
		r.dotEnv[match[1]] = cmp.Or(match[2], match[3], match[4], strings.TrimSpace(match[5]))
	}
	return r.dotEnv
}

func (r *reader) readEnvSection() map[string]string {
	if r.fileEnv != nil || !r.root.present() {
		return r.fileEnv
	}
	r.fileEnv = map[string]string{}
	env := r.get(r.root, "env")
	for _, section := range []value{env, r.get(env, "vars")} {
		for _, name := range r.keys(section) {
			if v := r.get(section, name); v.is(json5.String) && !reference.MatchString(v.top().Text) {
				r.fileEnv[name] = v.top().Text
			}
		}
	}
	return r.fileEnv
}
