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
	senders, key := r.senderList(chat)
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

// senderList is the most specific list that is set, and its key.
func (r rules) senderList(chat int64) (config.People, string) {
	if own := r.Groups[chat].AllowFrom; own.Set {
		return own, fmt.Sprintf("groups.%d.allowFrom", chat)
	}
	if r.AnyGroup != nil && r.AnyGroup.AllowFrom.Set {
		return r.AnyGroup.AllowFrom, "groups.*.allowFrom"
	}
	return r.GroupAllowFrom, "groupAllowFrom"
}

func (r rules) wakes(in *state.Inbound) bool {
	if private(in) || in.Mentioned {
		return true
	}
	required := r.Groups[ruledBy(in)].RequireMention
	if required == nil && r.AnyGroup != nil {
		required = r.AnyGroup.RequireMention
	}
	return !*cmp.Or(required, &r.RequireMention)
}

// verdict is the whole decision, apart from whether the sender is a bot.
func (r rules) verdict(in *state.Inbound, s state.Standing) (v state.Verdict, hint string) {
	entry, hint := r.admit(in, s)
	v.Commands = entry == byName && (!s.HasOwners && !r.Owners.Set || r.owner(in.Sender.ID, s))
	switch {
	case entry == refused && in.Direct && r.DMPolicy == config.Pairing && s.CanPair:
		v.Action = state.Pair
	case entry == refused:
	case s.Command && v.Commands:
		v.Action = state.Run
	case !r.wakes(in):
	case s.Command:
		v.Action = state.RefuseCommand
	default:
		v.Action = state.Run
	}
	return v, hint
}
