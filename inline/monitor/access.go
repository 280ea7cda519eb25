package monitor

import (
	"cmp"
	"fmt"
	"slices"

	"inline-bridge/internal/config"
	"inline-bridge/state"
)

// entry is how a sender gets in.
type entry int

const (
	refused    entry = iota
	byWildcard       // "*" or an open policy
	byName           // their own id, or pairing
)

// rules are pure: the same settings, message and standing always give the same answer.
type rules struct{ config.Access }

func private(in *state.Inbound) bool { return in.Direct || in.InDirect }

// ruledBy is the group whose settings apply.
func ruledBy(in *state.Inbound) int64 { return cmp.Or(in.Parent, in.Chat) }

// admit also names, for a refusal, the setting that would let the sender in.
func (r rules) admit(in *state.Inbound, s state.Standing) (entry, string) {
	known := r.AllowFrom.Names(in.Sender.ID) || r.owner(in.Sender.ID, s)
	if private(in) {
		return r.admitDirect(known, s.Paired)
	}
	return r.admitGroup(ruledBy(in), in.Sender.ID, known)
}

// Admits reports whether the settings alone let someone speak in a chat.
func (m *Monitor) Admits(chat state.Chat, user int64) bool {
	in := m.envelope(chat, user, 0, 0)
	entry, _ := m.rules.admit(&in, state.Standing{})
	return entry != refused
}

func (r rules) owner(sender int64, s state.Standing) bool {
	return r.Owners.Names(sender) || slices.Contains(s.Owners, sender)
}

func (r rules) admitDirect(known, paired bool) (entry, string) {
	switch {
	case r.DMPolicy == config.Disabled:
		return refused, `dmPolicy is "disabled"`
	case known, paired && r.DMPolicy != config.Allowlist:
		return byName, ""
	case r.DMPolicy == config.Open:
		return byWildcard, ""
	}
	return refused, "add the sender's id to allowFrom"
}

func (r rules) admitGroup(chat, sender int64, known bool) (entry, string) {
	_, listed := r.Groups[chat]
	senders, key := r.SenderList(chat)
	switch {
	case r.GroupPolicy == config.Disabled:
		return refused, `groupPolicy is "disabled"`
	case r.GroupPolicy == config.Allowlist && !listed && r.AnyGroup == nil:
		return refused, fmt.Sprintf(`groupPolicy is "allowlist": add "%d" to groups`, chat)
	case senders.Names(sender), known && (!senders.Set || senders.Everyone):
		return byName, ""
	case senders.Everyone, !senders.Set && r.GroupPolicy == config.Open:
		return byWildcard, ""
	case senders.Set:
		return refused, "add the sender's id to " + key
	}
	return refused, fmt.Sprintf("add the sender's id to allowFrom, or list all who may speak here in groups.%d.allowFrom", chat)
}

// groupValue is a setting of the message's group, or else of groups["*"], or else zero.
func groupValue[T comparable](r rules, in *state.Inbound, pick func(config.Group) T) T {
	own := pick(r.Groups[ruledBy(in)])
	if r.AnyGroup == nil {
		return own
	}
	return cmp.Or(own, pick(*r.AnyGroup))
}

func (r rules) needsMention(in *state.Inbound) bool {
	return !private(in) && *cmp.Or(groupValue(r, in, func(g config.Group) *bool { return g.RequireMention }), &r.RequireMention)
}

func (r rules) wakes(in *state.Inbound) bool { return in.Mentioned || !r.needsMention(in) }

func (r rules) hearsBot(in *state.Inbound) bool {
	return r.AllowBots == config.AnyBotMessage || r.AllowBots == config.BotMentions && (in.Mentioned || private(in))
}

// verdict is the whole decision, apart from whether the sender is a bot. Woken is a wake that only the chat's past shows.
func (r rules) verdict(in *state.Inbound, s state.Standing, woken bool) (v state.Verdict, hint string) {
	entry, hint := r.admit(in, s)
	v.Commands = entry == byName && (!s.HasOwners && !r.Owners.Set || r.owner(in.Sender.ID, s))
	if name, _ := splitCommand(in.Command); name == "approve" && r.Approvers.Set {
		v.Commands = entry != refused && r.Approvers.Names(in.Sender.ID)
	}
	switch {
	case entry == refused && in.Direct && r.DMPolicy == config.Pairing && s.CanPair && !in.Note && in.Press == 0:
		v.Action = state.Pair
	case entry == refused:
	case in.Note:
		v.Action = state.Note
	case s.Command && v.Commands:
		v.Action = state.Run
	case !r.wakes(in) && !woken:
	case s.Command:
		v.Action = state.RefuseCommand
	default:
		v.Action = state.Run
	}
	return v, hint
}
