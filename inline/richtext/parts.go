package richtext

import (
	"slices"
	"sort"
	"strings"

	"google.golang.org/protobuf/proto"
)

// mentionCost is the most bytes that a mention takes when the server adds one for an @username.
const mentionCost = 26

// Split cuts t by the rules of Cuts, and so that each part's encoded entities fit MaxBytes too.
// Links, mentions and code stay whole where they fit a part. With atParagraphs, a part ends after its last
// whole paragraph even if that leaves it short.
func (t Text) Split(limit int, atParagraphs bool) []Text {
	spans := t.locate()
	s := newSplitter(t.Text, limit)
	s.atParagraphs, s.load.ahead = atParagraphs, spans
	covered := 0
	for _, e := range spans {
		if !e.isEmphasis() && e.start >= covered && e.Length <= s.limit && e.stop-e.start <= MaxBytes {
			s.whole, covered = append(s.whole, e), e.stop
		}
	}

	var parts []Text
	load := entityLoad{ahead: spans}
	start := 0
	for _, end := range s.cuts() {
		part := Text{Text: t.Text[start:end]}
		load.advance(start, end)
		at, offset := start, 0
		size := Units(part.Text)
		for _, e := range load.open {
			from := max(e.start, start)
			at, offset = from, offset+Units(t.Text[at:from])
			if e.start < start || e.stop > end {
				e.Length = Units(t.Text[from:min(e.stop, end)])
			}
			e.Offset, e.Length = offset, min(e.Length, size-offset)
			part.Entities = append(part.Entities, e.Entity)
		}
		parts, start = append(parts, part), end
	}
	return parts
}

func (s *splitter) withinWhole(at int) bool {
	i := sort.Search(len(s.whole), func(i int) bool { return s.whole[i].stop > at })
	return i < len(s.whole) && s.whole[i].start < at
}

// entityLoad follows the entities along a text.
type entityLoad struct{ open, ahead []span }

// advance opens the entities that start before end, and drops those that are over at start.
func (l *entityLoad) advance(start, end int) {
	for len(l.ahead) > 0 && l.ahead[0].start < end {
		l.open, l.ahead = append(l.open, l.ahead[0]), l.ahead[1:]
	}
	l.open = slices.DeleteFunc(l.open, func(e span) bool { return e.stop <= start })
}

// reach draws end back until the entities from start, with those that the server may add, fit a message.
func (l *entityLoad) reach(text string, start, end int) int {
	l.advance(start, start+1)
	room := MaxBytes
	for _, e := range l.open {
		room -= e.cost()
	}
	ahead := l.ahead
	if len(ahead) == 0 && strings.Count(text[start:end], "@")*mentionCost <= room {
		return end
	}
	for i, r := range text[start:end] {
		for ; len(ahead) > 0 && ahead[0].start <= start+i; ahead = ahead[1:] {
			room -= ahead[0].cost()
		}
		if r == '@' {
			room -= mentionCost
		}
		if room < 0 && i > 0 {
			return start + i
		}
	}
	return end
}

// cost is the most bytes that e takes on the wire, wherever in a part it lies.
func (e Entity) cost() int {
	e.Offset = MaxBytes
	return proto.Size(Wire([]Entity{e}))
}
