package setup

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"inline-bridge/internal/config"
	"inline-bridge/openclaw/plugin"
)

var channelPath = []string{"channels", "inline"}

func accountPath(id string) []string { return at(channelPath, "accounts", id) }

func at(level []string, keys ...string) []string { return slices.Concat(level, keys) }

// edit is a change to one value in OpenClaw's file.
type edit struct {
	path       []string
	value, was any // a nil value removes the key
	why        string
}

func (e edit) String() string {
	key := strings.Join(e.path, ".")
	switch {
	case e.value == nil:
		return fmt.Sprintf("%s is removed: %s", key, e.why)
	case e.was != nil && !strings.HasSuffix(strings.ToLower(key), "tokenfile"): // people paste tokens there
		return fmt.Sprintf("%s = %s (was %s): %s", key, asJSON(e.value), asJSON(e.was), e.why)
	}
	return fmt.Sprintf("%s = %s: %s", key, asJSON(e.value), e.why)
}

func asJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON
	return strings.TrimSpace(text.String())
}

// safeSettings are set only where the operator has not chosen a value.
var safeSettings = []struct {
	key   string
	value any
	why   string
}{
	{"tools.message.crossContext.allowWithinProvider", false, "a turn cannot post into another chat (on every channel)"},
	{"tools.message.crossContext.allowAcrossProviders", false, "a turn cannot post to another channel (from any)"},
	{"approvals.exec.enabled", true, "a command that needs approval asks for it (on every channel)"},
	{"approvals.exec.mode", "session", "it asks in the chat that it came from"},
	{"surfaces.inline.silentReply.group", "allow", "the agent may stay silent in a group when it is not mentioned"},
}

// level is where this account's own keys go.
func (r *run) level() []string {
	listed, _ := r.file.Value(at(channelPath, "accounts")...).(map[string]any)
	own := accountPath(r.Account)
	if r.Account == config.DefaultAccount && len(listed) == 0 {
		return channelPath
	}
	return own
}

func (r *run) set(path []string, value any, why string) {
	path = r.file.Spell(path...)
	planned := slices.ContainsFunc(r.edits, func(e edit) bool { return slices.Equal(e.path, path) })
	if was := r.file.Value(path...); !planned && !reflect.DeepEqual(was, value) {
		r.edits = append(r.edits, edit{path, value, was, why})
	}
}

func (r *run) planSettings() {
	if r.account.BaseURL != r.before.BaseURL {
		r.set(at(r.level(), "baseUrl"), r.account.BaseURL, "Inline's server")
	}
	for _, level := range [][]string{channelPath, r.level()} {
		if path := at(level, "enabled"); !r.before.Enabled && r.isSet(path) {
			r.set(path, true, "or the bot would stay off")
		}
	}
	// Beside named accounts, the default one exists only with an entry or a token at the top.
	hasDefault := slices.ContainsFunc(r.otherAccounts(), func(a *config.Account) bool { return a.ID == config.DefaultAccount })
	if hasDefault && !r.hasToken(channelPath) && !r.isSet(at(channelPath, "accounts")) {
		r.set(at(accountPath(config.DefaultAccount), "enabled"), true, "the default account stays, beside the new one")
	}
	if len(r.level()) > len(channelPath) && !r.isSet(r.level()) && !r.hasToken(channelPath) && !r.plans("token") {
		r.set(at(r.level(), "enabled"), true, "the plugin serves the accounts that are listed")
	}
	for _, safe := range safeSettings {
		path := strings.Split(safe.key, ".")
		if chosen := r.file.Value(path...); chosen == nil {
			r.set(path, safe.value, safe.why)
		} else if chosen != safe.value && chosen != "both" { // "both" includes the session
			r.note("%s stays %s, as you set it. With %s, %s.", safe.key, asJSON(chosen), asJSON(safe.value), safe.why)
		}
	}
	if len(r.edits) == 0 {
		return
	}
	var details []string
	for _, e := range r.edits {
		details = append(details, e.String())
	}
	r.add("settings", "Change "+r.file.Path+" with `openclaw config patch`, which drops comments and keeps a backup", r.applySettings, details...)
}

func (r *run) plans(kind string) bool {
	return slices.ContainsFunc(r.Changes, func(c Change) bool { return c.Kind == kind })
}

// applySettings makes one write for each file, since OpenClaw refuses one that spans includes.
func (r *run) applySettings(ctx context.Context) error {
	for left := r.edits; len(left) > 0; {
		var now, later []edit
		for _, e := range left {
			if r.file.FileOf(e.path...) == r.file.FileOf(left[0].path...) {
				now = append(now, e)
			} else {
				later = append(later, e)
			}
		}
		if err := r.patch(ctx, now); err != nil {
			r.say("If OpenClaw cannot write these, set them by hand:")
			for _, e := range left {
				r.say("  %s", e)
			}
			return err
		}
		left = later
	}
	return nil
}

func (r *run) patch(ctx context.Context, edits []edit) error {
	patch := map[string]any{}
	for _, e := range edits {
		object, last := patch, len(e.path)-1
		for _, key := range e.path[:last] {
			if object[key] == nil {
				object[key] = map[string]any{}
			}
			object = object[key].(map[string]any)
		}
		object[e.path[last]] = e.value
	}
	return r.openclaw(func(opts plugin.Options) error {
		opts.Stdin = strings.NewReader(asJSON(patch))
		return plugin.Run(ctx, opts, "config", "patch", "--stdin")
	})
}

// openclaw shows what OpenClaw prints only if it fails, and then without the token.
func (r *run) openclaw(call func(plugin.Options) error) error {
	var output bytes.Buffer
	err := call(plugin.Options{Config: r.Config, Stdout: &output, Stderr: &output})
	if err == nil {
		return nil
	}
	said := strings.TrimSpace(output.String())
	for _, token := range []config.Secret{r.account.Token, r.before.Token} {
		if token != "" {
			said = strings.ReplaceAll(said, string(token), fmt.Sprint(token))
		}
	}
	return fmt.Errorf("%w\n%s", err, said)
}
