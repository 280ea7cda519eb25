package dispatch

import (
	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

// onDraft shows an answer so far. A draft may be skipped, but never overtakes a message nor outlives its turn.
func (a *attachment) onDraft(d protocol.Delivery) {
	target, err := state.ParseTarget(d.To)
	to := state.Address(target)
	a.mu.Lock()
	shown := err == nil && a.typing[to] > 0 && a.journal.posting[d.To] == 0
	if shown {
		a.drafted[to] = true
	}
	a.mu.Unlock()
	if shown {
		a.opts.Outbox.Draft(to, quotedID(d), d.Text)
	}
}

// inheritDrafts takes over the drafts of earlier attachments, once the plugin has said which turns still run.
func (a *attachment) inheritDrafts() {
	open := a.opts.Outbox.OpenDrafts()
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, to := range open {
		a.drafted[to] = true
	}
	a.endDrafts()
}

// endDrafts has the drafts removed that no answer can finish any more. The caller holds a.mu.
func (a *attachment) endDrafts() {
	if a.fetching > 0 { // their answers may wait behind the file
		return
	}
	for to := range a.drafted {
		if a.typing[to] == 0 {
			delete(a.drafted, to)
			end := state.Reply{To: to.String(), EndsDraft: true}
			a.note(entry{postsTo: end.To, write: func(tx *state.Tx) { a.opts.Outbox.Queue(tx, end) }})
		}
	}
}
