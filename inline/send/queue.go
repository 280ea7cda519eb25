package send

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"inline-bridge/inline/richtext"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

// What stands above buttons that came with no text, or that did not fit under it.
const (
	choose     = "Choose:"
	chooseMore = "More choices:"
)

// Split converts a reply and cuts it into messages. Queue does so itself if need be, but all chats wait for a transaction.
func (s *Sender) Split(r state.Reply) state.Reply {
	if r.Parts != nil {
		return r
	}
	if r.Agent {
		r.Text = richtext.Visible(r.Text, false)
	}
	if r.Parts = s.compose(r); len(r.Parts) > 0 && !r.Notice && s.opts.Logbook != nil {
		r.Parts[len(r.Parts)-1].Whole = r.Text
	}
	return r
}

// Queue puts a reply in the outbox, in as many parts as it needs. A key that was queued before is ignored.
func (s *Sender) Queue(tx *state.Tx, r state.Reply) {
	parts := s.Split(r).Parts
	if len(parts) > 0 && !tx.Offer(r.Key) {
		tx.DeclineFile(r.File)
		return
	}
	target, err := state.ParseTarget(r.To)
	var to state.Address
	if err == nil {
		to, err = tx.Resolve(target)
	}
	for i := range parts {
		out := &parts[i]
		out.Key, out.Part, out.Parts, out.To, out.RandomID = r.Key, i, len(parts), to, randomID(r.Key, i)
		out.Silent, out.Notice, out.Queued = r.Silent, r.Notice, time.Now()
	}
	if err != nil {
		if len(parts) > 0 {
			s.opts.Log.Warn("parked a message that has no clear target", "error", err)
			s.parked.Add(1)
			tx.Park(state.Parked{Reason: err.Error(), Outbound: parts})
		}
		return
	}
	if r.Agent || r.EndsDraft {
		// An edit cannot add a file.
		if draft := s.endStream(tx, to); r.Agent && len(parts) > 0 && r.File == nil {
			parts[0].Draft = draft
		} else {
			tx.RetireDraft(to, draft)
		}
	}
	for i := range parts {
		tx.AddOutbound(&parts[i])
	}
}

// compose makes the messages of a reply: a file goes with the first, and buttons under the last.
func (s *Sender) compose(r state.Reply) (parts []state.Outbound) {
	plain := r.Notice || s.opts.PlainText
	rows, lines := fitButtons(r.Buttons, plain)
	for _, text := range s.layOut(r.Text, plain, s.opts.AtParagraphs && !r.Notice, lines...) {
		parts = append(parts, state.Outbound{})
		setText(&parts[len(parts)-1], text)
	}
	for _, forward := range r.Forwards {
		parts = append(parts, state.Outbound{Forward: &forward})
	}
	switch {
	case len(parts) > 0:
	case r.File != nil, r.Nudge:
		parts = []state.Outbound{{}}
	case len(rows) > 0:
		parts = []state.Outbound{{Text: choose}}
	default:
		return nil
	}
	parts[0].File, parts[0].ReplyTo, parts[0].Quotes, parts[0].Nudge = r.File, r.ReplyTo, r.Quotes, r.Nudge
	for page := range slices.Chunk(rows, maxRows) {
		if parts[len(parts)-1].Buttons != nil {
			parts = append(parts, state.Outbound{Text: chooseMore})
		}
		parts[len(parts)-1].Buttons = page
	}
	return parts
}

// layOut converts and splits a text. The lines below it are converted apart, out of reach of a fence that it leaves open.
func (s *Sender) layOut(source string, plain, atParagraphs bool, below ...string) []richtext.Text {
	convert := func(source string) richtext.Text {
		if source = strings.ToValidUTF8(source, "\uFFFD"); plain {
			return richtext.Text{Text: source}
		}
		return richtext.FromMarkdown(source)
	}
	text := convert(source)
	if len(below) > 0 {
		if text.Text = strings.TrimRight(text.Text, "\n"); text.Text != "" {
			text.Text += "\n\n"
		}
		more, shift := convert(strings.Join(below, "\n")), richtext.Units(text.Text)
		for _, e := range more.Entities {
			e.Offset += shift
			text.Entities = append(text.Entities, e)
		}
		text.Text += more.Text
	}
	return slices.DeleteFunc(text.Split(s.opts.ChunkLimit, atParagraphs), func(t richtext.Text) bool { return strings.TrimSpace(t.Text) == "" })
}

func setText(out *state.Outbound, text richtext.Text) {
	if out.Text = text.Text; len(text.Entities) > 0 {
		out.Entities, _ = json.Marshal(text.Entities) // strings and numbers
	}
}

func sendInput(out *state.Outbound) *pb.SendMessageInput {
	input := &pb.SendMessageInput{PeerId: Peer(out.To), RandomId: &out.RandomID, Media: media(out.File), Actions: actions(out.Buttons)}
	if out.Text != "" {
		input.Message = &out.Text
	}
	if out.Nudge {
		input.Media = &pb.InputMedia{Media: &pb.InputMedia_Nudge{Nudge: &pb.InputMediaNudge{}}}
	}
	var entities []richtext.Entity
	if json.Unmarshal(out.Entities, &entities) == nil {
		input.Entities = richtext.Wire(entities)
	}
	if out.ReplyTo != 0 {
		input.ReplyToMsgId = &out.ReplyTo
	}
	if out.Silent {
		input.SendMode = pb.MessageSendMode_MODE_SILENT.Enum()
	}
	return input
}

// randomID is derived, so that Inline refuses a repeat even if the state file has forgotten the key. It is never zero,
// which the server takes only once.
func randomID(key string, part int) int64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s", part, key))
	return max(int64(binary.BigEndian.Uint64(sum[:])>>1), 1)
}
