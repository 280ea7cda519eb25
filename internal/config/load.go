package config

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"inline-bridge/internal/config/json5"
)

// Options says what to load.
type Options struct {
	Path    string // empty for OpenClaw's own file, which may be missing
	Account string // empty for the default account
	// Unlisted lets the account be one that the file does not have yet.
	Unlisted bool
	// AsService takes no variable or token from this process's environment, which a service would not have.
	AsService bool
}

// Load reads one account. Every error is an *Error. A fault in the token is left for RequireToken.
func Load(o Options) (*Account, error) {
	r := &reader{expanded: map[*json5.Node][]layer{}, opts: o}
	r.open(o.Path)
	account := r.account(NormalizeAccount(o.Account))
	if r.err != nil {
		return nil, r.err
	}
	account.Warnings = r.warnings
	return account, nil
}

// openClawSections mark a file as OpenClaw's own, wherever it is. Installing the plugin adds one of them.
var openClawSections = []string{"agents", "auth", "gateway", "meta", "models", "plugins", "wizard"}

// sharedNames are keys of an account and also sections of OpenClaw's file.
var sharedNames = []string{"gateway", "tools"}

func (r *reader) open(named string) {
	r.path = resolvePath(cmp.Or(named, OpenClawFile()), "", home())
	root, err := r.parse(&source{path: r.path})
	switch {
	case named == "" && errors.Is(err, fs.ErrNotExist):
		r.path = ""
	case err != nil:
		r.failWith(&Error{File: r.path, Problem: "cannot read the configuration (" + err.Error() + "): correct the file, or name another with --config"})
	default:
		r.root = value{layers: r.resolve("", []layer{root})}
		r.openClaws = realPath(r.path) == realPath(OpenClawFile()) ||
			slices.ContainsFunc(r.keys(r.root), func(key string) bool { return slices.Contains(openClawSections, key) })
	}
}

// channel gives channels.inline. Where that is absent, settings that were meant for it must not be passed over.
func (r *reader) channel() value {
	channels := r.find(r.root, "channels", strings.ToLower)
	channel := r.find(channels, "inline", strings.ToLower)
	if channel.present() {
		return channel
	}
	for _, parent := range []value{r.root, channels} {
		for _, written := range r.keys(parent) {
			nearMiss := slips(written, "inline") <= 1 || slips(written, "inlinebridge") == 0 ||
				!channels.present() && slips(written, "channels") <= maxSlips
			ours := slices.ContainsFunc(accountKeys, func(k key[Account]) bool {
				return (k.access || k.name == "token" || k.name == "tokenFile") && !slices.Contains(sharedNames, k.name) && strings.EqualFold(written, k.name)
			})
			if nearMiss || ours || written == "channels.inline" {
				r.failf(r.get(parent, written), "is not read here: settings go inside { channels: { inline: { ... } } }")
			}
		}
	}
	return channel
}

func (r *reader) account(id string) *Account {
	a := defaultsFor(id)
	a.Path = r.path
	top := match(r, accountKeys, r.channel())
	if !r.opts.Unlisted {
		r.requireAccount(id, top)
	}
	entry := r.find(top["accounts"], id, NormalizeAccount)
	entry.respelt = top["accounts"].respelt // the plugin finds an account under any spelling of its id
	own := match(r, accountKeys, entry)
	if groups := own["groups"]; groups.present() && !strings.EqualFold(entry.name, id) {
		groups.respelt = true // OpenClaw's search for tool policy forgives letter case only
		own["groups"] = groups
	}
	if nested := own["accounts"]; nested.present() {
		r.failf(nested, "cannot be inside an account: move it up to channels.inline")
	}

	values := maps.Clone(top)
	maps.Copy(values, own)
	r.inheritFromOpenClaw(&a.Conversation)
	apply(r, accountKeys, values, a)
	a.Access.Owners = r.owners()
	if entry.present() {
		r.compareWithOfficial(a, top, own)
	}

	// Turning the channel off turns off all its accounts.
	for _, v := range []value{own["enabled"], top["enabled"]} {
		if v.present() && !r.boolean(v) {
			a.Enabled, a.unusable = false, v.errorf(disabled)
		}
	}
	token, fault := r.token(id, own, top)
	a.Token, a.unusable = token, cmp.Or(a.unusable, fault)
	return a
}

// requireAccount counts accounts as the plugin does: the default one needs no entry if it is alone or has a token at the top.
func (r *reader) requireAccount(id string, top map[string]value) {
	accounts := top["accounts"]
	var names []string
	for _, name := range r.keys(accounts) {
		names = append(names, NormalizeAccount(name))
	}
	if !slices.Contains(names, DefaultAccount) && (len(names) == 0 || isSet(top["token"]) || isSet(top["tokenFile"])) {
		names = append(names, DefaultAccount)
	}
	if slices.Contains(names, id) {
		return
	}
	e := accounts.errorf("there is no account %q: add it, or pass --account with one of: %s", id, strings.Join(names, ", "))
	e.File, e.Key = cmp.Or(e.File, r.path, OpenClawFile()), "channels.inline.accounts"
	r.failWith(e)
}

// compareWithOfficial warns of the two keys that the official plugin does not let an account inherit.
func (r *reader) compareWithOfficial(a *Account, top, own map[string]value) {
	for _, policy := range []struct {
		key            string
		ours, official Policy
	}{{"dmPolicy", a.Access.DMPolicy, Pairing}, {"groupPolicy", a.Access.GroupPolicy, Open}} {
		if v := top[policy.key]; v.present() && !own[policy.key].present() && policy.ours != policy.official {
			r.warnf(v, "account %s inherits %q, where the official plugin would use %q: set %s in the account to say which you mean",
				a.ID, policy.ours, policy.official, policy.key)
		}
	}
}
