package state

// Habits is how the bot has come to behave in one chat.
type Habits struct {
	Follow      *bool  `json:"follow,omitempty"`      // set by /follow and /unfollow
	FollowAsked bool   `json:"followAsked,omitempty"` // a /follow waits in the inbox
	ThreadMode  string `json:"threadMode,omitempty"`  // set by /threadreply
	Spoke       int64  `json:"spoke,omitempty"`       // in a thread, about when the bot last posted

	BotTurns int    `json:"botTurns,omitempty"` // requests from other bots since a person last wrote
	LastBot  uint64 `json:"lastBot,omitempty"`  // the record that was counted last
}

// Habits reads a chat's habits, which are zero at first.
func (tx *Tx) Habits(chat int64) Habits {
	habits, _ := get[Habits](tx, habitsBucket, key(chat))
	return habits
}

// MayHaveHabits needs no transaction. It errs on the side of yes, also for a change that is not committed yet.
func (s *Store) MayHaveHabits(chat int64) bool {
	_, found := s.habitual.Load(chat)
	return found
}

// ChangeHabits writes only if change makes a difference.
func (tx *Tx) ChangeHabits(chat int64, change func(*Habits)) {
	before := tx.Habits(chat)
	after := before
	if change(&after); after != before {
		tx.store.habitual.Store(chat, true)
		tx.put(habitsBucket, key(chat), after)
	}
}

var namesKey = []byte("names")

// NamePatterns are the regular expressions that call any of the agents by name, as OpenClaw last told them.
func (tx *Tx) NamePatterns() []string {
	patterns, _ := get[[]string](tx, metaBucket, namesKey)
	return patterns
}

// PutNamePatterns keeps them for the times when OpenClaw is away.
func (tx *Tx) PutNamePatterns(patterns []string) { tx.put(metaBucket, namesKey, patterns) }
