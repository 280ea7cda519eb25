package richtext

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// boundary is a kind of place to cut, best first.
type boundary int

const (
	afterParagraph boundary = iota
	afterLine
	afterSentence
	afterWord
	afterGrapheme
	boundaryKinds
)

// boundaryAfter says what ends where text ends.
func boundaryAfter(text string) boundary {
	r, size := utf8.DecodeLastRuneInString(text)
	before := text[:len(text)-size]
	switch r {
	case '\n':
		if strings.HasSuffix(strings.TrimRight(before, " \t\r"), "\n") {
			return afterParagraph
		}
		return afterLine
	case '。', '！', '？': // no space follows these
		return afterSentence
	case '、', '，':
		return afterWord
	case '\u00a0', '\u2007', '\u202f': // no-break spaces
		return afterGrapheme
	}
	if !unicode.IsSpace(r) {
		return afterGrapheme
	}
	if stop, _ := utf8.DecodeLastRuneInString(strings.TrimRight(before, `"')]*_”’»`)); unicode.Is(unicode.Sentence_Terminal, stop) {
		return afterSentence
	}
	return afterWord
}
