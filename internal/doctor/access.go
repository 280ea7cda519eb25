package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"inline-bridge/internal/config"
)

func checkAccess(s *subject) []Finding {
	file, err := s.openClawFile()
	if err != nil {
		return warned("access-unknown", "OpenClaw's file cannot be read, so its tool policy is unknown", err.Error())
	}
	return orElse(judgeAccess(s.account(), file), passed("access-ok", "no risky combination of settings"))
}

func judgeAccess(account *config.Account, file *config.Written) (found []Finding) {
	access, agents := account.Access, agentsOf(file)
	const restrict = "name the people in allowFrom instead, or run `openclaw config set tools.exec.mode ask`"
	if slices.ContainsFunc(agents, agent.hasShell) {
		if access.DMPolicy == config.Open {
			found = failed("open-dm-shell", `dmPolicy is "open", so any Inline account can have the agent run shell commands`, restrict)
		}
		groups := file.Value("channels", "inline", "accounts", account.ID, "groups")
		if groups == nil {
			groups = file.Value("channels", "inline", "groups")
		}
		if open := openGroupsWithShell(access, object(groups)); len(open) > 0 {
			found = append(found, warned("open-group-shell", "every member of "+strings.Join(open, ", ")+" can have the agent run shell commands",
				restrict+`, or set tools: { deny: ["group:runtime", "group:fs"] } on the group`)...)
		}
	}

	// Pairing can add people at any time, so only a closed list can be known to hold one person.
	people := slices.Compact(slices.Sorted(slices.Values(slices.Concat(access.AllowFrom.IDs, access.Owners.IDs))))
	several := access.DMPolicy != config.Disabled && (access.DMPolicy != config.Allowlist || len(people) > 1)
	if several && file.Value("session", "dmScope") == "main" {
		found = append(found, warned("shared-dm-session", `session.dmScope is "main", so the agent carries one person's DMs into another's`,
			"run `openclaw config set session.dmScope per-channel-peer`")...)
	}
	if admitsNonOwners(access) && slices.ContainsFunc(agents, agent.sendsAnywhere) {
		found = append(found, warned("cross-context", "people other than owners can have the agent post to any chat that the bot is in",
			"run `openclaw config set tools.message.crossContext.allowWithinProvider false`")...)
	}
	return found
}

func senders(access config.Access, id int64) config.People {
	list, _ := access.SenderList(id)
	return list
}

// admittedGroups lists those that the bot serves, with 0 for all that are not listed.
func admittedGroups(access config.Access) []int64 {
	ids := slices.Sorted(maps.Keys(access.Groups))
	switch {
	case access.GroupPolicy == config.Disabled:
		return nil
	case access.GroupPolicy != config.Allowlist || access.AnyGroup != nil:
		return append(ids, 0)
	}
	return ids
}

func admitsEveryMember(access config.Access, id int64) bool {
	who := senders(access, id)
	return who.Everyone || !who.Set && access.GroupPolicy == config.Open
}

func openGroupsWithShell(access config.Access, written map[string]any) (names []string) {
	byID := map[string]any{}
	for key, group := range written {
		byID[key[strings.LastIndex(key, ":")+1:]] = group
	}
	for _, id := range admittedGroups(access) {
		// The first of these that is set is the group's policy for a sender whom it does not name.
		own, usual := byID[strconv.FormatInt(id, 10)], byID["*"]
		policies := []any{at(own, "toolsBySender", "*"), at(own, "tools"), at(usual, "toolsBySender", "*"), at(usual, "tools")}
		switch {
		case !admitsEveryMember(access, id) || !permits(cmp.Or[any](policies...), shellTool):
		case id == 0:
			names = append(names, "any group that the bot is added to")
		default:
			names = append(names, fmt.Sprint("chat:", id))
		}
	}
	return names
}

func admitsNonOwners(access config.Access) bool {
	named := slices.Clone(access.AllowFrom.IDs)
	for _, id := range admittedGroups(access) {
		if admitsEveryMember(access, id) {
			return true
		}
		named = append(named, senders(access, id).IDs...)
	}
	return access.DMPolicy == config.Open || slices.ContainsFunc(named, func(id int64) bool { return !access.Owners.Names(id) })
}

// agent is the settings of one of OpenClaw's agents, and those that it falls back on.
type agent struct{ own, tools, defaults any }

// agentsOf gives all of them, since any may be bound to this channel.
func agentsOf(file *config.Written) (agents []agent) {
	tools, defaults := file.Value("tools"), file.Value("agents", "defaults")
	for _, own := range object(file.Value("agents", "entries")) {
		agents = append(agents, agent{own, tools, defaults})
	}
	if len(agents) == 0 {
		agents = []agent{{nil, tools, defaults}}
	}
	return agents
}

func (a agent) setting(keys ...string) any {
	return cmp.Or[any](at(at(a.own, "tools"), keys...), at(a.tools, keys...))
}

// tool is a tool's names in a policy, and the profiles that lack it.
type tool struct {
	names   []string
	lacking []any
}

var (
	shellTool   = tool{[]string{"exec", "bash", "group:runtime"}, []any{"minimal", "messaging"}}
	messageTool = tool{[]string{"message", "group:messaging"}, []any{"minimal", "coding"}}
)

func (a agent) offers(t tool) bool {
	inProfile := !slices.Contains(t.lacking, any(fmt.Sprint(a.setting("profile")))) || t.in(a.setting("alsoAllow"))
	return inProfile && permits(a.tools, t) && permits(at(a.own, "tools"), t) && permits(a.setting("toolsBySender", "*"), t)
}

// hasShell reports that a stranger's turn can run any command on the host, with nobody asked.
func (a agent) hasShell() bool {
	unasked := cmp.Or[any](a.setting("exec", "mode"), a.setting("exec", "security"), "full") == "full" && a.setting("exec", "ask") != "always"
	sandboxed := cmp.Or[any](at(a.own, "sandbox", "mode"), at(a.defaults, "sandbox", "mode"), "off") != "off" &&
		a.setting("exec", "host") != "gateway" && a.setting("exec", "host") != "node"
	return a.offers(shellTool) && unasked && !sandboxed
}

func (a agent) sendsAnywhere() bool {
	return a.offers(messageTool) && a.setting("message", "crossContext", "allowWithinProvider") != false
}

func permits(policy any, t tool) bool {
	allowed := at(policy, "allow")
	return !t.in(at(policy, "deny")) && (len(list(allowed)) == 0 || t.in(allowed) || t.in(at(policy, "alsoAllow")))
}

func (t tool) in(patterns any) bool {
	for _, pattern := range list(patterns) {
		for _, name := range t.names {
			if matches, _ := path.Match(strings.ToLower(strings.TrimSpace(fmt.Sprint(pattern))), name); matches {
				return true
			}
		}
	}
	return false
}
