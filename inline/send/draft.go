package send

import "inline-bridge/state"

type stream struct {
	replyTo  int64
	markdown string
}

// Draft shows the whole of an answer's text so far. It never blocks, and a newer text replaces one not yet shown.
func (s *Sender) Draft(to state.Address, replyTo int64, markdown string) {
	s.drafts.Store(to, &stream{replyTo, markdown})
}

// OpenDrafts lists the conversations with a draft that no answer has finished.
func (s *Sender) OpenDrafts() (open []state.Address) {
	_ = s.opts.Store.View(func(tx *state.Tx) { open = tx.DraftAddresses() }) // the store reports its own failure
	return open
}
