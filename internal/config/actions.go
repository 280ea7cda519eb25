package config

// Actions says what the agent's tools may do. The zero value is the default.
type Actions struct {
	// Groups holds the switches that are set. False turns a group off; true also turns on its destructive and membership tools.
	Groups     map[string]bool
	OtherChats bool // the turns of people who are not owners reach every chat of the bot's
}

var actionKeys = func() []key[Actions] {
	keys := []key[Actions]{{name: "otherChats", access: true, read: func(r *reader, v value, a *Actions) { a.OtherChats = r.boolean(v) }}}
	for _, group := range []string{
		"send", "reply", "reactions", "read", "search", "translate", "edit", "channels", "participants", "delete", "pins",
		"permissions", "presence", "profile",
	} {
		keys = append(keys, key[Actions]{name: group, access: true, read: func(r *reader, v value, a *Actions) {
			if a.Groups == nil {
				a.Groups = map[string]bool{}
			}
			a.Groups[group] = r.boolean(v)
		}})
	}
	return keys
}()

func readActions(r *reader, v value, a *Account) {
	a.Actions = Actions{}
	apply(r, actionKeys, match(r, actionKeys, v), &a.Actions)
}
