package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/xrash/smetrics"
)

// key is one setting of a T.
type key[T any] struct {
	name   string
	alias  string
	access bool // it decides who gets in, so a misspelling is an error
	read   func(r *reader, v value, into *T)
}

// skip is for a key that is read elsewhere, or that has no effect in the official plugin either.
func skip[T any](*reader, value, *T) {}

// accountKeys may stand under channels.inline and under each of its accounts.
var accountKeys = slices.Concat(coreKeys, conversationKeys, postingKeys, agentKeys)

var coreKeys = []key[Account]{
	{name: "accounts", access: true, read: skip[Account]},
	{name: "token", read: skip[Account]},
	{name: "tokenFile", read: skip[Account]},
	{name: "enabled", access: true, read: func(r *reader, v value, a *Account) { a.Enabled = r.boolean(v) }},
	{name: "baseUrl", access: true, read: func(r *reader, v value, a *Account) { a.BaseURL = r.baseURL(v) }},
	{name: "socket", read: func(r *reader, v value, a *Account) { a.Socket = r.socket(v) }},
	// One character can take two UTF-16 units.
	{name: "textChunkLimit", read: func(r *reader, v value, a *Account) { a.TextChunkLimit = max(2, r.wholeNumber(v, 1)) }},
	{name: "turnTimeout", read: func(r *reader, v value, a *Account) { a.TurnTimeout = r.duration(v) }},
	{name: "metrics", read: func(r *reader, v value, a *Account) { apply(r, metricsKeys, match(r, metricsKeys, v), a) }},
	{name: "catchUp", read: func(r *reader, v value, a *Account) { apply(r, catchUpKeys, match(r, catchUpKeys, v), &a.CatchUp) }},

	{name: "dmPolicy", access: true, read: func(r *reader, v value, a *Account) {
		a.Access.DMPolicy = r.policy(v, Pairing, Allowlist, Open, Disabled)
	}},
	{name: "groupPolicy", access: true, read: func(r *reader, v value, a *Account) {
		a.Access.GroupPolicy = r.policy(v, Allowlist, Open, Disabled)
	}},
	{name: "allowFrom", access: true, read: func(r *reader, v value, a *Account) { a.Access.AllowFrom = r.people(v) }},
	{name: "groupAllowFrom", access: true, read: func(r *reader, v value, a *Account) { a.Access.GroupAllowFrom = r.people(v) }},
	{name: "requireMention", access: true, read: func(r *reader, v value, a *Account) { a.Access.RequireMention = r.boolean(v) }},
	{name: "groups", alias: "chats", access: true, read: func(r *reader, v value, a *Account) { r.groups(v, &a.Access) }},
	{name: "tools", access: true, read: misplacedToolPolicy},
	{name: "toolsBySender", access: true, read: misplacedToolPolicy},

	{name: "name", read: skip[Account]},
	{name: "capabilities", read: skip[Account]},
	{name: "replyThreadAutoCreateMinMessages", read: skip[Account]},

	{name: "actions", access: true, read: readActions},
	{name: "gateway", access: true, read: readGateway},
	{name: "supaclaw", read: func(r *reader, v value, a *Account) { a.Supaclaw = r.supaclaw(v) }},
}

var catchUpKeys = []key[CatchUp]{
	{name: "maxAge", read: func(r *reader, v value, c *CatchUp) { c.MaxAge = r.duration(v) }},
	{name: "checkEvery", read: func(r *reader, v value, c *CatchUp) { c.CheckEvery = r.duration(v) }},
}

var metricsKeys = []key[Account]{
	{name: "listen", read: func(r *reader, v value, a *Account) {
		var err error
		if a.Metrics, err = ListenAddress(r.text(v)); err != nil {
			r.failf(v, "%v", err)
		}
	}},
}

// groupKeys may stand under each entry of groups.
var groupKeys = []key[Group]{
	{name: "requireMention", access: true, read: func(r *reader, v value, g *Group) { g.RequireMention = new(r.boolean(v)) }},
	{name: "allowFrom", access: true, read: func(r *reader, v value, g *Group) { g.AllowFrom = r.people(v) }},
	{name: "tools", access: true, read: toolPolicy},
	{name: "toolsBySender", access: true, read: toolPolicy},
	{name: "enabled", access: true, read: accountOnly},
	{name: "dmPolicy", access: true, read: accountOnly},
	{name: "groupPolicy", access: true, read: accountOnly},
	{name: "groupAllowFrom", access: true, read: accountOnly},

	{name: "replyThreadAutoCreateMinMessages", read: skip[Group]},

	{name: "replyThreadMode", read: func(r *reader, v value, g *Group) { g.ThreadMode = r.threadMode(v) }},
	{name: "replyThreadParentHistoryLimit", read: func(r *reader, v value, g *Group) { g.ParentHistory = new(r.historyLimit(v)) }},
	{name: "replyThreadRequireExplicitMention", read: func(r *reader, v value, g *Group) { g.ThreadNeedsMention = new(r.boolean(v)) }},
	{name: "systemPrompt", read: func(r *reader, v value, g *Group) { g.SystemPrompt = r.text(v) }},
}

// match gives an object's values by their names in table, and deals with the keys that are not there.
func match[T any](r *reader, table []key[T], object value) map[string]value {
	values := map[string]value{}
	for _, written := range r.keys(object) {
		v := r.get(object, written)
		i := slices.IndexFunc(table, func(k key[T]) bool {
			return strings.EqualFold(written, k.name) || k.alias != "" && strings.EqualFold(written, k.alias)
		})
		if i < 0 {
			unknown(r, table, v)
			continue
		}
		name := table[i].name
		v.respelt = v.respelt || written != name
		values[name] = r.only(values[name], v)
	}
	return values
}

func apply[T any](r *reader, table []key[T], values map[string]value, into *T) {
	for _, k := range table {
		if v := values[k.name]; v.present() {
			k.read(r, v, into)
		}
	}
}

func unknown[T any](r *reader, table []key[T], v value) {
	// The closest name decides, so that a slip in a harmless key is not taken for one in an access key.
	best, access, least := "", false, maxSlips+1
	for _, k := range table {
		for _, name := range []string{k.name, cmp.Or(k.alias, k.name)} {
			if n := slips(v.name, name); n < least {
				best, access, least = name, k.access, n
			}
		}
	}
	switch {
	case access:
		r.failf(v, "unknown key: did you mean %s?", best)
	case best != "":
		r.warnf(v, "unknown key, ignored: did you mean %s?", best)
	case slices.ContainsFunc(senderListWords, func(word string) bool { return strings.HasPrefix(strings.ToLower(v.name), word) }):
		r.failf(v, "unknown key: did you mean allowFrom? It lists who gets in, and there is no list of who does not")
	default:
		r.warnf(v, "unknown key, ignored")
	}
}

// senderListWords begin the names that other programs give their sender lists.
var senderListWords = []string{"allow", "deny", "whitelist", "blacklist", "blocklist", "blockfrom", "groupallow", "dmallow", "users"}

const maxSlips = 2

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// slips counts the typing mistakes between two keys. More than maxSlips means that they are different words.
func slips(written, name string) int {
	written, name = separators.Replace(strings.ToLower(written)), strings.ToLower(name)
	if len(written) > len(name)+maxSlips {
		return maxSlips + 1
	}
	n := smetrics.WagnerFischer(written, name, 1, 1, 1)
	// Two changes turn one short word into another, unless they only swap letters.
	if n > 1 && len(name) < 6 && !slices.Equal(slices.Sorted(slices.Values([]byte(written))), slices.Sorted(slices.Values([]byte(name)))) {
		return maxSlips + 1
	}
	return n
}
