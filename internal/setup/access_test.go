package setup

import (
	"strings"
	"testing"

	"inline-bridge/internal/config"
)

func TestStricterNamesWhatAppliesAndNoMore(t *testing.T) {
	seven, all := config.People{IDs: []int64{7}, Set: true}, config.People{Everyone: true, Set: true}
	const unset, lists, noGroups, members, wildcard = "groupPolicy is not set", "Sender lists", "no group is admitted", "Listing a group", "cannot use slash"
	for want, access := range map[string]config.Access{
		unset:    {},
		lists:    {GroupPolicy: config.Open, Groups: map[int64]config.Group{1: {AllowFrom: seven}}, GroupAllowFrom: seven},
		noGroups: {GroupPolicy: config.Allowlist, GroupAllowFrom: seven},
		members:  {GroupPolicy: config.Allowlist, Groups: map[int64]config.Group{1: {}}},
		wildcard: {GroupAllowFrom: all},
		"":       {GroupPolicy: config.Disabled, GroupAllowFrom: seven},
	} {
		found := strings.Join(stricter(access, false), "\n")
		for _, rule := range []string{unset, lists, noGroups, members, wildcard} {
			if strings.Contains(found, rule) != (rule == want) {
				t.Errorf("want %q alone, but %q is wrong in:\n%s", want, rule, found)
			}
		}
	}
	if strings.Contains(strings.Join(stricter(config.Access{}, true), "\n"), "dmScope") {
		t.Error("sessions are said to change though dmScope is set")
	}
}
