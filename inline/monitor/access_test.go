package monitor

import (
	"strings"
	"testing"

	"inline-bridge/internal/config"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const (
	known, stranger, owner = 1, 2, 3
	group, thread          = 10, 11
)

func list(ids ...int64) config.People { return config.People{IDs: ids, Set: true} }

var everyone = config.People{Everyone: true, Set: true}

func TestVerdicts(t *testing.T) {
	type access = config.Access
	dm := func(sender int64) state.Inbound {
		return state.Inbound{Chat: 99, Direct: true, Sender: state.Person{ID: sender}}
	}
	unmentioned := func(sender int64) state.Inbound { return state.Inbound{Chat: group, Sender: state.Person{ID: sender}} }
	mention := func(sender int64) state.Inbound {
		return state.Inbound{Chat: group, Mentioned: true, Sender: state.Person{ID: sender}}
	}
	inThread := func(in state.Inbound) state.Inbound {
		in.Chat, in.Parent, in.InDirect, in.Direct = thread, in.Chat, in.Direct, false
		return in
	}
	var (
		ignore, pair, refuse = state.Verdict{}, state.Verdict{Action: state.Pair}, state.Verdict{Action: state.RefuseCommand}
		run, trusted         = state.Verdict{Action: state.Run}, state.Verdict{Action: state.Run, Commands: true}

		gateway, paired = state.Standing{CanPair: true}, state.Standing{CanPair: true, Paired: true}
		command         = state.Standing{Command: true}
		ownedCommand    = state.Standing{Command: true, HasOwners: true, Owners: []int64{owner}}
	)
	groups := func(g config.Group) map[int64]config.Group { return map[int64]config.Group{group: g} }
	tests := []struct {
		name     string
		change   func(*access)
		in       state.Inbound
		standing state.Standing
		want     state.Verdict
		hint     string
	}{
		{"known DM", nil, dm(known), gateway, trusted, ""},
		{"stranger's DM", nil, dm(stranger), gateway, pair, "allowFrom"},
		{"stranger's DM with no pairing store", nil, dm(stranger), state.Standing{}, ignore, "allowFrom"},
		{"paired DM", nil, dm(stranger), paired, trusted, ""},
		{"owner in the config", func(a *access) { a.Owners = list(owner) }, dm(owner), gateway, trusted, ""},
		{"a wildcard in allowFrom opens nothing", func(a *access) { a.AllowFrom = everyone }, dm(stranger), gateway, pair, "allowFrom"},
		{"allowlist ignores pairing", func(a *access) { a.DMPolicy = config.Allowlist }, dm(stranger), paired, ignore, "allowFrom"},
		{"open DMs", func(a *access) { a.DMPolicy = config.Open }, dm(stranger), gateway, run, ""},
		{"disabled DMs", func(a *access) { a.DMPolicy = config.Disabled }, dm(known), gateway, ignore, "dmPolicy"},
		{"thread in a DM", nil, inThread(dm(stranger)), paired, trusted, ""},
		{"stranger's thread in a DM", func(a *access) { a.GroupPolicy = config.Open }, inThread(dm(stranger)), gateway, ignore, "allowFrom"},

		{"known mention", nil, mention(known), gateway, trusted, ""},
		{"no mention", nil, unmentioned(known), gateway, state.Verdict{Commands: true}, ""},
		{"paired mention", nil, mention(stranger), paired, ignore, "groups.10.allowFrom"},
		{"a listed group admits no members", func(a *access) { a.Groups = groups(config.Group{}) }, mention(stranger), gateway, ignore, "allowFrom"},
		{"open groups", func(a *access) { a.GroupPolicy = config.Open }, mention(stranger), gateway, run, ""},
		{"disabled groups", func(a *access) { a.GroupPolicy = config.Disabled }, mention(known), gateway, ignore, "groupPolicy"},
		{"unlisted group", func(a *access) { a.GroupPolicy = config.Allowlist }, mention(known), gateway, ignore, `add "10" to groups`},
		{"listed group's thread", func(a *access) { a.GroupPolicy, a.Groups = config.Allowlist, groups(config.Group{}) }, inThread(mention(known)), gateway, trusted, ""},
		{"any group listed", func(a *access) { a.GroupPolicy, a.AnyGroup = config.Allowlist, &config.Group{} }, mention(known), gateway, trusted, ""},
		{"sender list admits", func(a *access) { a.GroupAllowFrom = list(stranger) }, mention(stranger), gateway, trusted, ""},
		{"sender list binds known people", func(a *access) { a.GroupAllowFrom = list(stranger) }, mention(known), gateway, ignore, "groupAllowFrom"},
		{"sender list binds open groups", func(a *access) { a.GroupPolicy, a.GroupAllowFrom = config.Open, list(known) }, mention(stranger), gateway, ignore, "groupAllowFrom"},
		{"wildcard sender list", func(a *access) { a.GroupAllowFrom = everyone }, mention(stranger), gateway, run, ""},
		{"known under a wildcard", func(a *access) { a.GroupAllowFrom = everyone }, mention(known), gateway, trusted, ""},
		{"a group's list wins", func(a *access) { a.GroupAllowFrom, a.Groups = everyone, groups(config.Group{AllowFrom: list(known)}) }, inThread(mention(stranger)), gateway, ignore, "groups.10.allowFrom"},
		{"any group's list is next", func(a *access) { a.GroupAllowFrom, a.AnyGroup = everyone, &config.Group{AllowFrom: list(known)} }, mention(stranger), gateway, ignore, "groups.*.allowFrom"},
		{"no mention needed", func(a *access) { a.RequireMention = false }, unmentioned(known), gateway, trusted, ""},
		{"no mention needed here", func(a *access) {
			a.Groups, a.AnyGroup = groups(config.Group{RequireMention: new(false)}), &config.Group{RequireMention: new(true)}
		}, inThread(unmentioned(known)), gateway, trusted, ""},

		{"command", nil, dm(known), command, trusted, ""},
		{"command through a wildcard", func(a *access) { a.DMPolicy = config.Open }, dm(stranger), command, refuse, ""},
		{"command of a non-owner", nil, dm(known), ownedCommand, refuse, ""},
		{"owner's command needs no mention", nil, unmentioned(owner), ownedCommand, trusted, ""},
		{"unaddressed command draws no refusal", nil, unmentioned(known), ownedCommand, ignore, ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			r := rules{config.Defaults().Access}
			if r.AllowFrom = list(known); tt.change != nil {
				tt.change(&r.Access)
			}
			got, hint := r.verdict(&tt.in, tt.standing, false)
			if got != tt.want || !strings.Contains(hint, tt.hint) || (hint == "") != (tt.hint == "") {
				t.Errorf("got %+v with hint %q, want %+v with %q", got, hint, tt.want, tt.hint)
			}
		})
	}
}

const bot = 7

func mentioning(text string, offset, length int64) *pb.Message {
	return &pb.Message{Message: &text, Entities: &pb.MessageEntities{Entities: []*pb.MessageEntity{{
		Offset: offset, Length: length, Entity: &pb.MessageEntity_Mention{Mention: &pb.MessageEntity_MessageEntityMention{UserId: bot}},
	}}}}
}

func TestParseCommand(t *testing.T) {
	tests := []struct {
		text               string
		offset, length     int64
		command, addressee string
	}{
		{"/new", 0, 0, "/new", ""},
		{" /model  a@b\n", 0, 0, "/model  a@b", ""},
		{"@Claw Bot /think high", 0, 9, "/think high", ""},
		{"/say 😀 @claw", 8, 5, "/say 😀", ""},
		{"/status@claw now", 0, 0, "/status now", "claw"},
		{"/usr/lib/@types is odd", 0, 0, "/usr/lib/@types is odd", ""},
		{"@claw and/or", 0, 5, "", ""},
		{"/stale", 4, 40, "/stale", ""},
	}
	for _, tt := range tests {
		if command, addressee := parseCommand(mentioning(tt.text, tt.offset, tt.length), bot); command != tt.command || addressee != tt.addressee {
			t.Errorf("%q gave %q for %q, want %q for %q", tt.text, command, addressee, tt.command, tt.addressee)
		}
	}
}

func FuzzParseCommand(f *testing.F) {
	f.Add("@claw /new@claw x", int64(0), int64(5))
	f.Add("/@", int64(-1), int64(1<<62))
	f.Fuzz(func(t *testing.T, text string, offset, length int64) {
		if command, _ := parseCommand(mentioning(text, offset, length), bot); command != "" && command[0] != '/' {
			t.Errorf("%q gave the command %q", text, command)
		}
	})
}
