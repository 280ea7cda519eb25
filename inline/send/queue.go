package send

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"inline-bridge/inline/richtext"
	"inline-bridge/state"
)

// Queue puts a reply in the outbox, in as many parts as it needs. A key that was queued before is ignored.
func (s *Sender) Queue(tx *state.Tx, r state.Reply) {
	texts := richtext.Split(strings.ToValidUTF8(r.Text, "\uFFFD"), s.opts.ChunkLimit)
	texts = slices.DeleteFunc(texts, func(text string) bool { return strings.TrimSpace(text) == "" })
	if len(texts) == 0 || !tx.Offer(r.Key) {
		return
	}
	target, err := state.ParseTarget(r.To)
	var to state.Address
	if err == nil {
		to, err = tx.Resolve(target)
	}

	parts := make([]state.Outbound, len(texts))
	for i, text := range texts {
		parts[i] = state.Outbound{
			Key: r.Key, Part: i, Parts: len(texts), To: to, Text: text, RandomID: randomID(r.Key, i),
			Silent: r.Silent, Notice: r.Notice, Queued: time.Now(),
		}
	}
	parts[0].ReplyTo = r.ReplyTo
	if err != nil {
		s.opts.Log.Warn("parked a message that has no clear target", "error", err)
		s.parked.Add(1)
		tx.Park(state.Parked{Reason: err.Error(), Outbound: parts})
		return
	}
	for i := range parts {
		tx.AddOutbound(&parts[i])
	}
}

// randomID is derived, so that Inline refuses a repeat even if the state file has forgotten the key. It is never zero,
// which the server takes only once.
func randomID(key string, part int) int64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s", part, key))
	return max(int64(binary.BigEndian.Uint64(sum[:])>>1), 1)
}
