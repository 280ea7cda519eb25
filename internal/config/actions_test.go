package config

import (
	"maps"
	"testing"
)

func TestActions(t *testing.T) {
	a := load(t, inline(`actions: {Search: false, participants: true, otherChats: true}`), "")
	if want := map[string]bool{"search": false, "participants": true}; !maps.Equal(a.Actions.Groups, want) || !a.Actions.OtherChats {
		t.Errorf("actions = %+v", a.Actions)
	}
	wantWarnings(t, a)
}
