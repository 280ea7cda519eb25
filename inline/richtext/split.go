// Package richtext prepares text for Inline. It holds pure functions only.
package richtext

import (
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
)

// MaxBytes is the most UTF-8 that the server takes in one message.
const MaxBytes = 20_000

// Cuts gives the byte offset at which each part of text ends; the last is len(text).
//
// A part holds at most limit UTF-16 units and MaxBytes bytes. A limit below 1 leaves only MaxBytes.
// It ends after a paragraph, else a line, a sentence, a word or a grapheme. Only a grapheme that
// is larger than a part is cut, between runes, and a rune is never cut.
// A part is blank only when the text is, or has a run of white space about as long as a part.
func Cuts(text string, limit int) []int {
	return newSplitter(text, limit).cuts()
}

func newSplitter(text string, limit int) *splitter {
	if limit < 1 || limit > MaxBytes {
		limit = MaxBytes
	}
	return &splitter{text: text, limit: limit, contentEnd: len(strings.TrimRightFunc(text, unicode.IsSpace))}
}

func (s *splitter) cuts() []int {
	var cuts []int
	for start := 0; start < len(s.text); {
		start = s.cut(start)
		cuts = append(cuts, start)
	}
	return cuts
}

type splitter struct {
	text       string
	limit      int
	contentEnd int // only white space follows
	giantEnd   int // where the last grapheme that had to be cut ends

	atParagraphs bool   // cut after a paragraph however short that leaves the part
	whole        []span // not to be cut; in order and apart
	load         entityLoad
}

// cut chooses the end of the part that begins at start.
func (s *splitter) cut(start int) int {
	end := s.load.reach(s.text, start, s.reach(start))
	if end == len(s.text) || end <= s.giantEnd {
		return end
	}

	// The rune after the window decides whether a grapheme ends with it.
	_, ahead := utf8.DecodeRuneInString(s.text[end:])
	from := max(start, s.giantEnd)
	furthest, outside := from, from
	var last [boundaryKinds]int
	for g := graphemes.FromString(s.text[from : end+ahead]); g.Next() && from+g.End() <= end; {
		furthest = from + g.End()
		if s.withinWhole(furthest) {
			continue
		}
		outside = furthest
		if kind := boundaryAfter(s.text[start:furthest]); s.leavesEnough(furthest, kind) {
			last[kind] = furthest
		}
	}

	shortest := start + (end-start)/3
	for kind, at := range last {
		enough := at > shortest || at > start && s.atParagraphs && boundary(kind) == afterParagraph
		if enough && !blank(s.text[start:at]) && !blank(s.text[at:s.reach(at)]) {
			return at
		}
	}
	if outside > start && !blank(s.text[start:outside]) {
		return outside
	}
	if furthest > start {
		return furthest
	}
	giant := graphemes.FromString(s.text[start:])
	giant.Next()
	s.giantEnd = start + giant.End()
	return end
}

// leavesEnough keeps the last part from being blank or a stray word. A short last line is fine.
func (s *splitter) leavesEnough(at int, kind boundary) bool {
	if kind <= afterLine {
		return at < s.contentEnd
	}
	return at < s.contentEnd-s.limit/8
}

// reach gives the end of the longest run of runes from start that fits a part, and at least one rune.
func (s *splitter) reach(start int) int {
	units, size := 0, 0
	for i, r := range s.text[start:] {
		// An invalid byte counts as the U+FFFD that it has to become on the wire.
		units += utf16.RuneLen(r)
		size += utf8.RuneLen(r)
		if i > 0 && (units > s.limit || size > MaxBytes) {
			return start + i
		}
	}
	return len(s.text)
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }
