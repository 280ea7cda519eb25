package state

import (
	"cmp"
	"fmt"
	"time"
)

var (
	versionKey = []byte("version")
	accountKey = []byte("account")
)

// Meta is what the file knows of the account as a whole.
type Meta struct {
	Bot        int64  `json:"bot,omitempty"`
	Server     string `json:"server,omitempty"`
	FirstStart int64  `json:"firstStart,omitempty"` // nothing older is answered; zero until the first look for chats is stored
	LastLook   int64  `json:"lastLook,omitempty"`   // when the last complete look for chats began
	UserSeq    int64  `json:"userSeq,omitempty"`    // the user bucket's cursor
	Rules      uint64 `json:"rules,omitempty"`      // a fingerprint of the access rules that the inbox was last screened under
	// Imported is a date up to which something else may have answered for this bot: another program, or this one after a backup.
	Imported    int64         `json:"imported,omitempty"`
	ClockOffset time.Duration `json:"clockOffset,omitempty"`
}

// Meta reads the account's record.
func (tx *Tx) Meta() Meta {
	meta, ok := get[Meta](tx, metaBucket, accountKey)
	if !ok {
		tx.fail(fmt.Errorf("%w: its account record is missing", ErrDamaged))
	}
	return meta
}

// PutMeta replaces the account's record.
func (tx *Tx) PutMeta(meta Meta) { tx.put(metaBucket, accountKey, meta) }

// Claim ties a new file to a bot and server, and refuses a file that is tied to others.
func (s *Store) Claim(bot int64, server string) error {
	err := s.Update(func(tx *Tx) {
		if meta := tx.Meta(); meta.Bot == 0 {
			meta.Bot, meta.Server = bot, server
			tx.PutMeta(meta)
		}
	})
	if err != nil {
		return err
	}
	return s.CheckOwner(bot, server)
}

// CheckOwner refuses a file that is tied to another bot or server. A bot of 0 is one that is not known yet.
func (s *Store) CheckOwner(bot int64, server string) error {
	var meta Meta
	err := s.View(func(tx *Tx) { meta = tx.Meta() })
	bot = cmp.Or(bot, meta.Bot)
	if err == nil && meta.Bot != 0 && (meta.Bot != bot || meta.Server != server) {
		err = explain(s.path, fmt.Errorf("%w: bot %d on %s, not bot %d on %s; put the old token and baseUrl back, or use another --account or --state-dir",
			ErrForeign, meta.Bot, meta.Server, bot, server))
	}
	return err
}
