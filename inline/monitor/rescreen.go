package monitor

import (
	"encoding/json"
	"hash/fnv"
	"slices"

	pb "inline-bridge/proto"
	"inline-bridge/state"
)

// rescreen has waiting messages decided again if the rules have changed and no longer admit their sender outright. The
// change to the record is what makes the dispatcher take back one that already waits inside OpenClaw.
func (m *Monitor) rescreen(tx *state.Tx) {
	h := fnv.New64a()
	_ = json.NewEncoder(h).Encode(m.rules) // plain data, into a hash
	meta := tx.Meta()
	if meta.Rules == h.Sum64() {
		return
	}
	meta.Rules = h.Sum64()
	tx.PutMeta(meta)
	for _, in := range slices.Collect(tx.Inbox()) {
		if entry, _ := m.rules.admit(&in, state.Standing{}); entry != byName {
			in.Rules = meta.Rules
			tx.PutInbound(&in)
		}
	}
}

// parkAnswered sets aside the requests ahead of a post that whatever ran this bot before an import made. Old cursors
// would otherwise run them a second time.
func (m *Monitor) parkAnswered(tx *state.Tx, chat int64, u *pb.Update) {
	if u.GetDate() > tx.Meta().Imported {
		return
	}
	for _, in := range slices.Collect(tx.Waiting(chat)) {
		switch {
		case in.Released:
		case in.Undecided, in.Note:
			tx.WithdrawInbound(&in)
		default:
			tx.Park(state.Parked{Inbound: &in, Reason: "the bot posted here afterwards, before the import, so it was probably answered"})
		}
	}
}
