package richtext

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

const (
	// goldmark's time grows with the square of the marks in a paragraph, so a long one is parsed in runs.
	maxRunBytes = 16 << 10
	maxRunMarks = 400

	maxURL = 8 << 10

	// escapable leaves out what is more often part of a path or a pattern, as in C:\dir\.git.
	escapable = "*_`[]()<>#|~!+-"
)

var inlineParser = parser.NewParser(
	parser.WithBlockParsers(util.Prioritized(parser.NewParagraphParser(), 1)),
	parser.WithInlineParsers(
		util.Prioritized(parser.NewCodeSpanParser(), 1),
		util.Prioritized(parser.NewLinkParser(), 2),
		util.Prioritized(safeAutoLink{parser.NewAutoLinkParser()}, 3),
		util.Prioritized(carefulEmphasis{parser.NewEmphasisParser()}, 4),
		util.Prioritized(extension.NewLinkifyParser(), 5),
	),
)

var (
	safeTarget = regexp.MustCompile(`^(?i:https?://|mailto:|tel:|inline://)[^\x00-\x1f\x7f]+$`)
	dunder     = regexp.MustCompile(`^__(?:init|main|name|all|file|dict|class|str|repr|call|new|doc|future|pycache|tests|proto|version)__`)
)

// safeAutoLink keeps the brackets of <std::vector>, which CommonMark takes for a link.
type safeAutoLink struct{ parser.InlineParser }

func (s safeAutoLink) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	n, ok := s.InlineParser.Parse(parent, block, pc).(*ast.AutoLink)
	if !ok || n.AutoLinkType == ast.AutoLinkURL && !safeTarget.Match(n.URL(block.Source())) {
		return nil
	}
	return n
}

// carefulEmphasis leaves alone the marks in a*b*c, 2**3**4 and __init__.py.
type carefulEmphasis struct{ parser.InlineParser }

func (c carefulEmphasis) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	line, at := block.PeekLine()
	literal := len(dunder.Find(line))
	if stars := len(line) - len(bytes.TrimLeft(line, "*")); stars > 0 && stars < len(line) && at.Start > 0 {
		before, after := block.Source()[at.Start-1], line[stars]
		if stars == 1 && util.IsAlphaNumeric(before) && util.IsAlphaNumeric(after) || util.IsNumeric(before) && util.IsNumeric(after) {
			literal = stars
		}
	}
	if literal == 0 {
		return c.InlineParser.Parse(parent, block, pc)
	}
	block.Advance(literal)
	return ast.NewTextSegment(at.WithStop(at.Start + literal))
}

// inline writes the content of a paragraph, heading or cell.
func (w *writer) inline(source string) {
	for source != "" {
		run := firstRun(source)
		source = source[len(run):]
		if !mayHaveMarks(run) {
			w.prose(run)
			continue
		}
		content := strings.TrimLeft(run, " \t\r\n")
		w.write(run[:len(run)-len(content)])
		trimmed := strings.TrimRight(content, " \t\r\n")
		// Parsed as one line and read back from the original, the text keeps its own white space.
		oneLine := []byte(trimmed)
		for i, c := range oneLine {
			if c == '\n' || c == '\r' {
				oneLine[i] = ' '
			}
		}
		w.children(inlineParser.Parse(text.NewReader(oneLine)), trimmed)
		w.write(content[len(trimmed):])
	}
}

// mayHaveMarks spares most prose the parser. An @ at the start of a word is a mention, and no e-mail address.
func mayHaveMarks(run string) bool {
	return strings.ContainsAny(run, "*_`[\\") || strings.Contains(run, "://") || strings.Contains(run, "www.") ||
		strings.Count(strings.TrimPrefix(run, "@"), "@") > strings.Count(run, " @")
}

// firstRun gives as much of source as is parsed at once, ending with a line, a sentence or a word if it can.
func firstRun(source string) string {
	end := 0
	for marks := 0; end < len(source) && end < maxRunBytes && marks < maxRunMarks; end++ {
		if strings.IndexByte("*_`[]<(~", source[end]) >= 0 {
			marks++
		}
	}
	if end == len(source) {
		return source
	}
	for _, separator := range []string{"\n", ". ", ", ", " "} {
		if i := strings.LastIndex(source[:end], separator); i > end/2 {
			return source[:i+len(separator)]
		}
	}
	for !utf8.RuneStart(source[end]) {
		end--
	}
	return source[:end]
}

func (w *writer) children(parent ast.Node, source string) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch n := node.(type) {
		case *ast.Text:
			start, stop := n.Segment.Start, n.Segment.Stop
			for next, ok := node.NextSibling().(*ast.Text); ok && next.Segment.Start == stop; next, ok = node.NextSibling().(*ast.Text) {
				node, stop = next, next.Segment.Stop
			}
			if parent.Kind() == ast.KindCodeSpan {
				w.write(source[start:stop])
			} else {
				w.prose(unescape(source[start:stop], stop < len(source)))
			}
		case *ast.CodeSpan:
			w.styled(Entity{Type: code}, func() { w.children(n, source) })
		case *ast.Emphasis:
			w.styled(Entity{Type: [...]string{1: italic, 2: bold}[n.Level]}, func() { w.children(n, source) })
		case *ast.AutoLink:
			kind := bareURL
			if n.AutoLinkType == ast.AutoLinkEmail {
				kind = email
			}
			w.styled(Entity{Type: kind}, func() { w.write(string(n.Label([]byte(source)))) })
		case *ast.Link:
			w.link(n, source, "[", n.Destination, n.Title)
		case *ast.Image:
			w.link(n, source, "![", n.Destination, n.Title)
		default:
			w.children(n, source)
		}
	}
}

// link writes a link or an image. One that should not be opened stays as typed, and so does handlers[i](event).
func (w *writer) link(n ast.Node, source, opening string, destination, title []byte) {
	target := string(util.UnescapePunctuations(destination))
	e, quoted := Entity{Type: link, URL: target}, ""
	if len(title) > 0 {
		quoted = ` "` + string(title) + `"`
	}
	if id, ok := strings.CutPrefix(target, mentionPrefix); ok {
		if user, err := strconv.ParseInt(id, 10, 64); err == nil && user > 0 {
			e = Entity{Type: mention, User: user}
		}
	}
	switch {
	case len(target) > maxURL || !safeTarget.MatchString(target):
		w.write(opening)
		w.children(n, source)
		w.write("](" + string(destination) + quoted + ")")
		return
	case w.inEntity: // an image that is a link's text
		w.children(n, source)
		w.write(" (" + target + ")")
	case n.HasChildren():
		w.styled(e, func() { w.children(n, source) })
	default:
		w.styled(e, func() { w.write(target) })
	}
	w.write(quoted)
}

// unescape removes the backslashes that protect markup, and keeps those of \\server\share.
func unescape(s string, markupFollows bool) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var out strings.Builder
	for {
		i := strings.IndexByte(s, '\\')
		if i < 0 {
			return out.String() + s
		}
		rest := strings.TrimLeft(s[i:], `\`)
		slashes := len(s) - i - len(rest)
		afterNumber := i > 0 && util.IsNumeric(s[i-1]) && strings.HasPrefix(rest, ". ")
		switch {
		case rest == "" && markupFollows:
			slashes -= slashes / 2
		case afterNumber, rest != "" && strings.IndexByte(escapable, rest[0]) >= 0 && !strings.HasPrefix(rest, "_(ツ)"):
			slashes /= 2
		}
		out.WriteString(s[:i+slashes])
		s = rest
	}
}
