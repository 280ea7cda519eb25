package setup

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"inline-bridge/internal/config"
)

// senderLists gives the group sender lists that are set, by key.
func senderLists(a config.Access) map[string]config.People {
	lists := map[string]config.People{"groupAllowFrom": a.GroupAllowFrom}
	if a.AnyGroup != nil {
		lists["groups.*.allowFrom"] = a.AnyGroup.AllowFrom
	}
	for id, group := range a.Groups {
		lists[fmt.Sprintf("groups.%d.allowFrom", id)] = group.AllowFrom
	}
	maps.DeleteFunc(lists, func(_ string, list config.People) bool { return !list.Set })
	return lists
}

// keysWhere names the lists that match, or is empty.
func keysWhere(lists map[string]config.People, match func(config.People) bool) string {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(lists)), func(key string) bool { return !match(lists[key]) })
	return strings.Join(keys, ", ")
}

func everyone(list config.People) bool { return list.Everyone }

// hasGeneralList reports whether a sender list covers the groups that have none of their own.
func hasGeneralList(a config.Access) bool {
	return a.GroupAllowFrom.Set || a.AnyGroup != nil && a.AnyGroup.AllowFrom.Set
}

// stricter lists whom or what the official plugin let in under these settings, and the bridge does not.
func stricter(a config.Access, dmScopeSet bool) (found []string) {
	add := func(applies bool, text string) {
		if applies {
			found = append(found, text)
		}
	}
	lists, groups := senderLists(a), a.GroupPolicy != config.Disabled
	narrow := keysWhere(lists, func(list config.People) bool { return !list.Everyone })
	unlisted := a.AnyGroup != nil && !hasGeneralList(a)
	for _, group := range a.Groups {
		unlisted = unlisted || !group.AllowFrom.Set && !hasGeneralList(a)
	}
	add(a.GroupPolicy == config.Unset && !hasGeneralList(a),
		`groupPolicy is not set: in groups only owners and people in allowFrom are answered, where any member was. For that, set groupPolicy to "open".`)
	add(groups && a.GroupPolicy != config.Allowlist && narrow != "",
		"Sender lists now hold for every message, not only for commands: "+narrow+`. Add "*" to one to admit every member.`)
	add(a.GroupPolicy == config.Allowlist && len(a.Groups) == 0 && a.AnyGroup == nil && a.GroupAllowFrom.Set,
		`groupPolicy is "allowlist" and there are no groups, so no group is admitted, whatever groupAllowFrom says. For any group, add groups: {"*": {}}.`)
	add(a.GroupPolicy == config.Allowlist && unlisted,
		`Listing a group does not admit its members, only owners and people in allowFrom. For all of them, give the group allowFrom: ["*"].`)
	add(a.DMPolicy == config.Open || groups && (a.GroupPolicy == config.Open && !hasGeneralList(a) || keysWhere(lists, everyone) != ""),
		`People who get in through "*" or an open policy cannot use slash commands.`)
	add(a.AllowFrom.Everyone && a.DMPolicy != config.Open, `"*" in allowFrom admits nobody unless dmPolicy is "open".`)
	add(true, "Slash commands are for those in commands.ownerAllowFrom.")
	add(true, "Other bots are ignored unless allowBots is set.")
	add(!dmScopeSet && a.DMPolicy != config.Disabled,
		`Each person's DM has a session of its own, which starts empty, where all shared the agent's main one. For that, set session.dmScope to "main".`)
	return found
}

// noteAccess says where the operator's own settings go against "it answers me, and only me".
func (r *run) noteAccess() {
	a := r.account.Access
	lists := senderLists(a)
	switch a.DMPolicy {
	case config.Open:
		r.note(`dmPolicy stays "open": any Inline account can DM the agent, and use its tools.`)
	case config.Disabled:
		r.note(`dmPolicy stays "disabled": not even your own DMs are answered.`)
	}
	if a.GroupPolicy != config.Disabled {
		if open := keysWhere(lists, everyone); open != "" {
			r.note(`Every member of a group can use the agent's tools, through "*" in %s.`, open)
		} else if a.GroupPolicy == config.Open && !hasGeneralList(a) {
			r.note(`groupPolicy stays "open": anyone who adds the bot to a group can use the agent's tools.`)
		}
		shutOut := keysWhere(lists, func(list config.People) bool { return !list.Everyone && !slices.ContainsFunc(r.Owners, list.Names) })
		if shutOut != "" && len(r.Owners) > 0 {
			r.note("You are not in %s, and so get no answer in those groups.", shutOut)
		}
	}
	if others := slices.DeleteFunc(slices.Clone(a.AllowFrom.IDs), func(id int64) bool { return slices.Contains(r.Owners, id) }); len(others) > 0 {
		r.note("allowFrom also admits the users %v.", others)
	}
	if r.file.Value("session", "dmScope") == "main" {
		r.note(`session.dmScope stays "main": all who DM the agent share one conversation.`)
	}
	if r.file.Value("tools", "exec") == nil && r.file.Value("tools", "profile") == nil {
		r.note("Whoever you let in can have the agent run shell commands. To be asked first: `openclaw config set tools.exec.mode ask`.")
	}
}
