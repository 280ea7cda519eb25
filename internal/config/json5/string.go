package json5

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

func (p *parser) atQuote() bool { return p.rest != "" && (p.rest[0] == '"' || p.rest[0] == '\'') }

func (p *parser) quoted() string {
	opened, quote := p.line, p.rest[:1]
	p.advance(1)
	var text strings.Builder
	for {
		text.WriteString(p.takeWhile(func(r rune) bool { return r != rune(quote[0]) && r != '\\' && r != '\n' && r != '\r' }))
		switch {
		case p.take(quote):
			return text.String()
		case p.take(`\`):
			text.WriteString(p.escape())
		default:
			p.fail(opened, "the text on this line is never closed: add "+quote)
			return ""
		}
	}
}

// escape reads what follows a backslash.
func (p *parser) escape() string {
	if p.take("\r\n") {
		return ""
	}
	r, size := utf8.DecodeRuneInString(p.rest)
	p.advance(size)
	if i := strings.IndexRune("bfnrtv0", r); i >= 0 {
		return "\b\f\n\r\t\v\x00"[i : i+1]
	}
	switch r {
	case '\n', '\r', '\u2028', '\u2029':
		return ""
	case 'x':
		r = p.hex(2)
	case 'u':
		r = p.hex(4)
		if after := *p; utf16.IsSurrogate(r) && after.take(`\u`) {
			if pair := utf16.DecodeRune(r, after.hex(4)); pair != utf8.RuneError {
				r, *p = pair, after
			}
		}
	}
	return string(r)
}

func (p *parser) hex(digits int) rune {
	if len(p.rest) >= digits {
		if code, err := strconv.ParseUint(p.rest[:digits], 16, 16); err == nil {
			p.advance(digits)
			return rune(code)
		}
	}
	p.fail(p.line, `\x needs 2 hex digits and \u needs 4: write a backslash itself as \\`)
	return 0
}
