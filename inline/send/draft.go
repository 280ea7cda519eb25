package send

import (
	"context"
	"crypto/rand"
	"reflect"
	"strings"
	"sync"
	"time"

	"inline-bridge/inline/client"
	"inline-bridge/inline/richtext"
	"inline-bridge/state"
)

const (
	draftEvery    = time.Second
	draftFailures = 5 // in a row; after that only the finished answer is sent
)

// stream is an answer that is being written.
type stream struct {
	mu       sync.Mutex
	replyTo  int64
	markdown string

	// These belong to the chat's lane.
	seen     string // the Markdown that was last dealt with
	shown    richtext.Text
	due      time.Time
	failures int
}

func (st *stream) latest() (replyTo int64, markdown string) {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.replyTo, st.markdown
}

// Draft shows the whole of an answer's text so far. It never blocks, and a newer text replaces one not yet shown.
func (s *Sender) Draft(to state.Address, replyTo int64, markdown string) {
	entry, _ := s.streams.LoadOrStore(to, &stream{})
	st := entry.(*stream)
	st.mu.Lock()
	st.replyTo, st.markdown = replyTo, markdown
	st.mu.Unlock()
	s.Wake(to)
}

// OpenDrafts lists the conversations with a draft that no answer has finished.
func (s *Sender) OpenDrafts() (open []state.Address) {
	_ = s.opts.Store.View(func(tx *state.Tx) { open = tx.DraftAddresses() }) // the store reports its own failure
	return open
}

// endStream stops a conversation's draft from changing, and returns it if it may have been sent.
func (s *Sender) endStream(tx *state.Tx, to state.Address) *state.Draft {
	s.streams.Delete(to)
	if chat, ok := tx.DirectChat(to.User); ok {
		s.streams.Delete(state.Address{Chat: chat})
	}
	return tx.ClaimDraft(to)
}

// showDraft brings the draft up to date if that is due, and returns how long to wait before the next look.
func (s *Sender) showDraft(ctx context.Context, to state.Address) time.Duration {
	entry, streaming := s.streams.Load(to)
	if !streaming {
		return 0
	}
	st := entry.(*stream)
	replyTo, markdown := st.latest()
	if markdown == st.seen || st.failures >= draftFailures {
		return 0
	} else if wait := time.Until(st.due); wait > 0 {
		return wait
	}
	texts := s.layOut(richtext.Visible(markdown, true), s.opts.PlainText, false)
	if len(texts) == 0 || reflect.DeepEqual(texts[0], st.shown) {
		st.seen = markdown
		if len(texts) > 0 { // a long answer is not worth converting for each new word
			st.due = time.Now().Add(draftEvery)
		}
		return 0
	}
	out := state.Outbound{To: to, ReplyTo: replyTo}
	setText(&out, texts[0])
	// Queue runs in a transaction too, so an answer either finds this draft or has already stopped it.
	if s.opts.Store.Update(func(tx *state.Tx) { s.openDraft(tx, st, &out) }) != nil || out.Draft == nil {
		return 0
	}
	id, err := s.rewrite(ctx, s.server.CallOnce, &out)
	if id != 0 && id != out.Draft.MessageID {
		_ = s.opts.Store.Update(func(tx *state.Tx) {
			if d, ok := tx.Draft(to); ok && d.RandomID == out.Draft.RandomID {
				d.MessageID = id
				tx.PutDraft(to, d)
			}
		})
	}
	switch {
	case err == nil:
		st.seen, st.shown, st.failures = markdown, texts[0], 0
	case !client.Interrupted(err):
		st.failures++
	}
	pause := draftEvery << st.failures
	st.due = time.Now().Add(pause)
	if err != nil {
		s.opts.Log.Debug("skipped a draft", "to", to, "error", err)
		return pause
	}
	return 0
}

// openDraft sets out.Draft to the stored draft, unless it must not be shown now.
func (s *Sender) openDraft(tx *state.Tx, st *stream, out *state.Outbound) {
	if current, _ := s.streams.Load(out.To); current != st {
		return
	}
	if to, err := tx.Resolve(state.Target(out.To)); err == nil && to != out.To { // a DM, named by its chat
		s.streams.Delete(out.To)
		replyTo, markdown := st.latest()
		s.Draft(to, replyTo, markdown)
		return
	}
	for range tx.Unsent(out.To) {
		return // that goes first, and has woken the lane
	}
	d, found := tx.Draft(out.To)
	if !found {
		d.RandomID = randomID(rand.Text(), 0)
	}
	// The server makes a mention of any @name.
	if styled := d.Styled || len(out.Entities) > 0 || strings.Contains(out.Text, "@"); !found || styled != d.Styled {
		d.Styled = styled
		tx.PutDraft(out.To, d)
	}
	out.Draft = &d
}
