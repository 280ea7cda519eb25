// Package json5 parses JSON5 into a tree that remembers lines and repeated keys.
//
// The Go libraries give neither, and refuse some files that OpenClaw reads, such as one with a tab in a string.
package json5

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxDepth is how deeply objects and lists may nest.
const MaxDepth = 100

// Kind is a value's type.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Object
)

// Node is one value.
type Node struct {
	Kind    Kind
	Line    int    // of its key, if it has one
	Repeats int    // the line of an earlier value under the same key, which this one replaced
	Text    string // a string's content, or another scalar as it was written
	Items   []*Node
	Members map[string]*Node
}

// SyntaxError never quotes the text, which may hold secrets.
type SyntaxError struct {
	Line    int
	Problem string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Problem) }

// Parse reads one value. Beyond JSON5 it takes a bare number as a key.
func Parse(text string) (*Node, *SyntaxError) {
	p := &parser{rest: text, line: 1}
	if p.skipSpace(); p.rest == "" {
		p.fail(1, "the file is empty: restore it, or write {} for the defaults")
	}
	root := p.value(0)
	if p.skipSpace(); p.rest != "" {
		p.fail(p.line, "text follows the end of the settings: check for a missing { or an extra }")
	}
	if p.err != nil {
		return nil, p.err
	}
	return root, nil
}

type parser struct {
	rest string
	line int
	err  *SyntaxError
}

// fail keeps the first fault and drops the input, which ends every loop.
func (p *parser) fail(line int, problem string) {
	if p.err == nil {
		p.err = &SyntaxError{line, problem}
	}
	p.rest = ""
}

func (p *parser) expected(what string) {
	switch r, _ := utf8.DecodeRuneInString(p.rest); {
	case p.rest == "":
		what += ", but the file ends"
	case strings.ContainsRune("“”„‘’", r):
		what += `: replace the curly quotes with straight ones (")`
	case r == '#':
		what += ": a comment starts with //"
	case r == 0:
		what += ": save the file as UTF-8"
	}
	p.fail(p.line, "expected "+what)
}

// advance consumes n bytes. A line ends with LF, CRLF or a lone CR.
func (p *parser) advance(n int) {
	for i := range n {
		if p.rest[i] == '\n' || p.rest[i] == '\r' && !strings.HasPrefix(p.rest[i+1:], "\n") {
			p.line++
		}
	}
	p.rest = p.rest[n:]
}

func (p *parser) take(token string) bool {
	found := strings.HasPrefix(p.rest, token)
	if found {
		p.advance(len(token))
	}
	return found
}

func (p *parser) takeWhile(ok func(rune) bool) string {
	taken := p.rest[:len(p.rest)-len(strings.TrimLeftFunc(p.rest, ok))]
	p.advance(len(taken))
	return taken
}

func (p *parser) skipSpace() {
	for {
		p.takeWhile(func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
		switch {
		case p.take("//"):
			p.takeWhile(func(r rune) bool { return !strings.ContainsRune("\n\r\u2028\u2029", r) })
		case p.take("/*"):
			if end := strings.Index(p.rest, "*/"); end >= 0 {
				p.advance(end + 2)
			} else {
				p.fail(p.line, "this comment is never closed: add */")
			}
		default:
			return
		}
	}
}

var number = regexp.MustCompile(`^[+-]?(Infinity|NaN|0[xX][[:xdigit:]]+|((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d+)?)$`)

func (p *parser) value(depth int) *Node {
	node := &Node{Line: p.line}
	switch {
	case depth > MaxDepth:
		p.fail(p.line, fmt.Sprintf("nested more than %d levels deep: flatten it", MaxDepth))
	case p.take("{"):
		node.Kind = Object
		p.sequence("}", func() { p.member(node, depth+1) })
	case p.take("["):
		node.Kind = List
		p.sequence("]", func() { node.Items = append(node.Items, p.value(depth+1)) })
	case p.atQuote():
		node.Kind, node.Text = String, p.quoted()
	default:
		node.Text = p.takeWhile(func(r rune) bool { return inName(r) || r == '+' || r == '-' || r == '.' })
		switch {
		case node.Text == "null":
		case node.Text == "true" || node.Text == "false":
			node.Kind = Bool
		case number.MatchString(node.Text):
			node.Kind = Number
		case node.Text == "":
			p.expected("a value")
		default:
			p.fail(p.line, "not a number, true, false or null: put text in quotes")
		}
	}
	return node
}

// sequence reads elements and their commas up to closer.
func (p *parser) sequence(closer string, element func()) {
	opened := p.line
	for p.err == nil {
		if p.skipSpace(); p.take(closer) {
			return
		}
		if p.rest == "" {
			p.fail(opened, "the bracket on this line is never closed: add "+closer)
			return
		}
		element()
		ended := p.line
		if p.skipSpace(); p.rest != "" && !p.take(",") && !strings.HasPrefix(p.rest, closer) {
			p.fail(ended, "expected a comma or "+closer+" after the value: add it, or put text in quotes")
		}
	}
}

func (p *parser) member(object *Node, depth int) {
	line := p.line
	var key string
	if p.atQuote() {
		key = p.quoted()
	} else if key = p.takeWhile(inName); key == "" {
		p.expected("a key, in quotes unless it is one word")
	}
	if p.skipSpace(); !p.take(":") {
		p.expected("a colon after the key, which needs quotes unless it is one word")
	}
	p.skipSpace()
	node := p.value(depth)
	node.Line = line
	if earlier := object.Members[key]; earlier != nil {
		node.Repeats = earlier.Line
	}
	if object.Members == nil {
		object.Members = map[string]*Node{}
	}
	object.Members[key] = node
}

func inName(r rune) bool {
	return r == '$' || r == '\u200c' || r == '\u200d' || unicode.In(r, unicode.L, unicode.Nd, unicode.Nl, unicode.Mn, unicode.Mc, unicode.Pc)
}
