package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"inline-bridge/internal/config/json5"
)

// maxSenders bounds all lists together, since many of them can name one large access group.
const maxSenders = 200_000

// parseID reads "7" or "<kind>:7", with or without "inline:" in front.
func parseID(text, kind string) (int64, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	for _, prefix := range []string{"inline:", kind + ":"} {
		text = strings.TrimSpace(strings.TrimPrefix(text, prefix))
	}
	id, err := strconv.ParseUint(text, 10, 63)
	return int64(id), err == nil && id > 0
}

// people reads a sender list. An entry that cannot match still makes the list count as set, so that it never widens access.
func (r *reader) people(list value) People {
	var p People
	for _, entry := range r.items(list) {
		p.Set = true
		text, unset := r.scalar(entry)
		text = strings.TrimSpace(text)
		prefix, name, _ := strings.Cut(text, ":")
		switch id, ok := parseID(text, "user"); {
		case ok:
			p.IDs = append(p.IDs, id)
		case text == "*":
			p.Everyone = true
		case unset != "":
			r.warnf(entry, "admits nobody: %s", unsetVariable(unset))
		case strings.EqualFold(prefix, "accessGroup"):
			r.addAccessGroup(&p, entry, strings.TrimSpace(name))
		default:
			r.warnf(entry, `admits nobody: write one user's id, such as "123" or "user:123", not a username or a chat`)
		}
	}
	p.IDs = sortedSet(p.IDs)
	return p
}

func (r *reader) addAccessGroup(p *People, entry value, name string) {
	if r.err != nil {
		return
	}
	group := r.get(r.root, "accessGroups", name)
	if r.text(r.get(group, "type")) != "message.senders" {
		r.warnf(entry, `admits nobody: define %s with type "message.senders"`, group.path)
		return
	}
	members := slices.Concat(r.items(r.get(group, "members", "*")), r.items(r.get(group, "members", "inline")))
	if r.senders += len(members); r.senders > maxSenders {
		r.failf(entry, "access groups add more than %d senders to the lists: name them once, in groupAllowFrom", maxSenders)
	}
	for _, member := range members {
		text, _ := r.scalar(member)
		if id, ok := parseID(text, "user"); ok {
			p.IDs = append(p.IDs, id)
		} else if strings.TrimSpace(text) == "*" {
			r.warnf(member, `admits nobody: put "*" in the sender list itself`)
		}
	}
}

// owners gives those whom OpenClaw takes for owners on this channel: entries with our prefix or with none.
func (r *reader) owners() People {
	var ids []int64
	for _, entry := range r.items(r.get(r.root, "commands", "ownerAllowFrom")) {
		text, _ := r.scalar(entry)
		if id, ok := parseID(text, "user"); ok {
			ids = append(ids, id)
		}
	}
	return People{IDs: sortedSet(ids), Set: len(ids) > 0}
}

func sortedSet(ids []int64) []int64 {
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (r *reader) groups(groups value, into *Access) {
	if groups.is(json5.List) {
		r.failf(groups, `must be an object with a key for each chat: write { "123": {} }`)
	}
	seen := map[string]value{}
	for _, written := range r.keys(groups) {
		entry := r.get(groups, written)
		id, isID := parseID(written, "chat")
		name := strings.TrimSpace(written)
		if isID {
			name = strconv.FormatInt(id, 10)
		} else if name != "*" {
			r.failf(entry, `is not a chat: write its id, such as "123" or "chat:123", or "*" for every group`)
		}
		// The plugin looks a group's tool policy up under these spellings.
		spellings := []string{name, "chat:" + name, "inline:" + name, "inline:chat:" + name}
		entry.respelt = entry.respelt || !slices.Contains(spellings, strings.ToLower(written))
		seen[name] = r.only(seen[name], entry)

		var group Group
		apply(r, groupKeys, match(r, groupKeys, entry), &group)
		if !isID {
			into.AnyGroup = &group
			continue
		}
		if into.Groups == nil {
			into.Groups = map[int64]Group{}
		}
		into.Groups[id] = group
	}
}

// toolPolicy refuses a policy that OpenClaw, which enforces it, would not find.
func toolPolicy(r *reader, v value, _ *Group) {
	switch {
	case !r.openClaws:
		r.failf(v, "OpenClaw reads tool policy only from its own file, so this would restrict nothing: move it to channels.inline.groups in %s", OpenClawFile())
	case v.respelt:
		r.failf(v, `OpenClaw would not find this tool policy: put it under groups (not chats), mind the keys' letter case, and write the account's and the chat's id plainly ("my-bot", "123")`)
	default:
		r.object(v)
	}
}

func misplacedToolPolicy(r *reader, v value, _ *Account) {
	r.failf(v, `OpenClaw does not read tool policy here: move it under groups."*" or groups."<chat id>" in OpenClaw's own file`)
}

func accountOnly(r *reader, v value, _ *Group) {
	r.failf(v, "has no effect on a single group: move it up to the account, or restrict this group with allowFrom")
}

// SenderList is the most specific list of who may speak in a group, and its key. Id 0 stands for the groups that are not listed.
func (a Access) SenderList(chat int64) (People, string) {
	if own := a.Groups[chat].AllowFrom; own.Set {
		return own, fmt.Sprintf("groups.%d.allowFrom", chat)
	}
	if a.AnyGroup != nil && a.AnyGroup.AllowFrom.Set {
		return a.AnyGroup.AllowFrom, "groups.*.allowFrom"
	}
	return a.GroupAllowFrom, "groupAllowFrom"
}
