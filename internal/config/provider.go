package config

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"inline-bridge/internal/config/json5"
)

// OpenClaw's defaults for a provider that is a program.
const (
	providerTimeout   = 5 * time.Second
	maxProviderOutput = 1 << 20
)

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func (r *reader) texts(list value) []string {
	var texts []string
	for _, item := range r.items(list) {
		texts = append(texts, r.text(item))
	}
	return texts
}

func (r *reader) lists(list value, text string) bool { return slices.Contains(r.texts(list), text) }

func (r *reader) fromFileProvider(ref, provider value, pointer string) string {
	path := r.get(provider, "path")
	if !path.present() {
		r.failf(provider, "needs a path")
		return ""
	}
	text := r.secretFile(path)
	if r.text(r.get(provider, "mode")) == "singleValue" {
		return text
	}
	node, fault := json5.Parse(text)
	if fault != nil {
		r.failf(path, `names a file that is not JSON (%v): correct it, or set mode to "singleValue"`, fault)
		return ""
	}
	steps := strings.Split(pointer, "/")
	for _, step := range steps[1:] {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(node.Items) {
			node = node.Items[i]
		} else if node = node.Members[pointerEscapes.Replace(step)]; node == nil {
			break
		}
	}
	if steps[0] != "" || node == nil || node.Kind != json5.String {
		r.failf(ref, `finds no text in the file of %s: id must be a JSON pointer such as "/inline/token"`, provider.path)
		return ""
	}
	return node.Text
}

// fromExecProvider speaks version 1 of OpenClaw's protocol. What the program prints never reaches a message.
func (r *reader) fromExecProvider(provider value, name, id string) string {
	timeout := providerTimeout
	if v := r.get(provider, "timeoutMs"); v.present() {
		timeout = time.Duration(r.wholeNumber(v, 1)) * time.Millisecond
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	command := r.providerCommand(ctx, provider)
	if r.err != nil {
		return ""
	}
	request, _ := json.Marshal(map[string]any{"protocolVersion": 1, "provider": name, "ids": []string{id}}) // strings always encode
	output := &cappedBuffer{}
	command.Stdin, command.Stdout = bytes.NewReader(request), output
	if err := command.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		if ctx.Err() != nil {
			r.failf(provider, "its command took more than %v: raise timeoutMs, or use tokenFile", timeout)
		}
		r.failf(provider, "its command failed (%v): run it by hand to see why", err)
		return ""
	}

	var response struct {
		ProtocolVersion int
		Values          map[string]string
	}
	if json.Unmarshal(output.data, &response) == nil && response.ProtocolVersion == 1 && response.Values[id] != "" {
		return response.Values[id]
	}
	if v := r.get(provider, "jsonOnly"); v.present() && !r.boolean(v) && !json.Valid(output.data) {
		return string(output.data)
	}
	r.failf(provider, `its command gave no value for this id: it must print {"protocolVersion":1,"values":{...}}, unless jsonOnly is false`)
	return ""
}

func (r *reader) providerCommand(ctx context.Context, provider value) *exec.Cmd {
	v := r.get(provider, "command")
	if !v.present() {
		r.failf(provider, "has no command, and only OpenClaw can run a pluginIntegration: give it one, or use tokenFile")
		return nil
	}
	path := r.filePath(v)
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o022 != 0 || !ownedByUsOrRoot(info) {
		r.failf(v, "must be a program, not a link, that belongs to this user or root and that nobody else can write")
	}
	if trusted := r.items(r.get(provider, "trustedDirs")); len(trusted) > 0 &&
		!slices.ContainsFunc(trusted, func(dir value) bool { return within(r.filePath(dir), path) }) {
		r.failf(v, "is outside trustedDirs: move it, or add its folder")
	}

	command := exec.CommandContext(ctx, path, r.texts(r.get(provider, "args"))...)
	command.Dir = filepath.Dir(path)
	command.WaitDelay = time.Second // a child of the program may keep the pipe open
	command.Env = []string{}
	for _, name := range r.texts(r.get(provider, "passEnv")) {
		if content, ok := r.variable(name); ok {
			command.Env = append(command.Env, name+"="+content)
		}
	}
	env := r.get(provider, "env")
	for _, name := range r.keys(env) {
		command.Env = append(command.Env, name+"="+r.text(r.get(env, name)))
	}
	return command
}

func ownedByUsOrRoot(info os.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && (stat.Uid == 0 || int(stat.Uid) == os.Getuid())
}

type cappedBuffer struct{ data []byte }

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > maxProviderOutput {
		return 0, io.ErrShortBuffer
	}
	b.data = append(b.data, p...)
	return len(p), nil
}
