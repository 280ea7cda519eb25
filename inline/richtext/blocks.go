package richtext

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

const (
	window      = 64 << 10 // bytes parsed at once, which bounds the syntax tree
	maxNesting  = 24       // a list takes two levels and a quote one
	maxLanguage = 40
)

// blockParser finds blocks only. Without the parsers for HTML and link definitions, those stay visible.
var blockParser = parser.NewParser(parser.WithBlockParsers(
	util.Prioritized(shallow{parser.NewThematicBreakParser()}, 1),
	util.Prioritized(shallow{parser.NewListParser()}, 2),
	util.Prioritized(parser.NewListItemParser(), 3),
	util.Prioritized(parser.NewCodeBlockParser(), 4),
	util.Prioritized(parser.NewATXHeadingParser(), 5),
	util.Prioritized(parser.NewFencedCodeBlockParser(), 6),
	util.Prioritized(shallow{parser.NewBlockquoteParser()}, 7),
	util.Prioritized(parser.NewParagraphParser(), 8),
))

// shallow stops opening blocks past maxNesting, as goldmark's time grows with the square of the depth.
type shallow struct{ parser.BlockParser }

func (s shallow) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	if len(pc.OpenedBlocks()) > maxNesting {
		return nil, parser.NoChildren
	}
	return s.BlockParser.Open(parent, reader, pc)
}

var (
	rule         = regexp.MustCompile(`(?m)^ {0,3}(?:(?:- *){3,}|(?:\* *){3,}|(?:_ *){3,})(\r?)$`)
	closingFence = regexp.MustCompile("^[ \t>]*(?:```+|~~~+)[ \t]*(\r?\n|$)")
	bullets      = strings.NewReplacer("-", "•", "*", "•", "+", "•")
	checkboxes   = map[string]string{"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
)

// FromMarkdown turns Markdown into text and entities. What Inline cannot draw stays readable, and what is not
// markup, white space included, stays as typed.
func FromMarkdown(markdown string) Text {
	rest := strings.ToValidUTF8(markdown, "\uFFFD")
	var out writer
	for size := window; rest != ""; {
		source := firstLines(rest, size)
		p := page{writer: &out, source: source}
		tree := blockParser.Parse(text.NewReader([]byte(source)))
		if len(source) < len(rest) && endsInFence(tree) {
			size = 2 * len(source)
			continue
		}
		p.block(tree)
		p.layout(len(source))
		rest, size = rest[len(source):], window
	}
	if blank(out.text.String()) {
		return Text{Text: strings.ToValidUTF8(markdown, "\uFFFD")}
	}
	return out.result()
}

// firstLines gives at least size bytes, ending with a paragraph if one ends soon, else with a line.
func firstLines(source string, size int) string {
	if len(source) <= size {
		return source
	}
	if i := strings.Index(source[size:min(len(source), size+window)], "\n\n"); i >= 0 {
		return source[:size+i+2]
	}
	return source[:lineEnd(source, size)]
}

func endsInFence(n ast.Node) bool {
	for n.HasChildren() {
		n = n.LastChild()
	}
	return n.Kind() == ast.KindFencedCodeBlock
}

func lineStart(source string, at int) int { return strings.LastIndexByte(source[:at], '\n') + 1 }

// lineEnd gives the start of the line after the one that holds at.
func lineEnd(source string, at int) int {
	if i := strings.IndexByte(source[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(source)
}

// page converts the content of each block and copies what lies between, so layout and numbering survive.
type page struct {
	*writer
	source string
	done   int
}

// take gives the source that is not yet written, up to end.
func (p *page) take(end int) string {
	start := p.done
	p.done = max(start, end)
	return p.source[start:p.done]
}

// layout copies the source between blocks.
func (p *page) layout(end int) {
	between := p.take(end)
	if strings.ContainsAny(between, "-*_") {
		between = rule.ReplaceAllString(between, "──────────$1")
	}
	p.write(between)
}

// margin gives the indent and markers before the content that starts at start, having written the lines above.
func (p *page) margin(start int) string {
	p.layout(lineStart(p.source, start))
	return bullets.Replace(p.take(start))
}

func (p *page) block(n ast.Node) {
	for child := n.FirstChild(); child != nil && child.Type() == ast.TypeBlock; child = child.NextSibling() {
		p.block(child)
	}
	lines := n.Lines()
	if lines.Len() == 0 {
		return
	}
	start, stop := lines.At(0).Start, lines.At(lines.Len()-1).Stop
	switch n := n.(type) {
	case *ast.FencedCodeBlock:
		if lines.Len() > 1 || !blank(p.source[start:stop]) { // an empty block stays as typed
			p.fence(n, start, stop)
		}
	case *ast.CodeBlock:
		p.write(p.margin(start))
		p.write(p.take(stop))
	case *ast.Heading:
		p.write(strings.TrimRight(strings.TrimRight(p.margin(start), " \t"), "#"))
		p.styled(Entity{Type: bold}, func() { p.inline(p.take(stop)) })
		p.write(strings.TrimLeft(p.take(lineEnd(p.source, stop)), "# \t"))
	default:
		margin := p.margin(start)
		if box := checkboxes[p.source[start:min(stop, start+4)]]; box != "" && n.Parent().Kind() == ast.KindListItem {
			margin = strings.TrimSuffix(margin, "• ") + box
			p.take(start + 4)
		}
		p.write(margin)
		p.paragraph(lines, stop)
	}
}

func (p *page) paragraph(lines *text.Segments, stop int) {
	for i := 1; i < lines.Len(); i++ {
		if rows := p.tableRows(lines, i); rows != nil {
			p.inline(p.take(lines.At(i - 1).Start))
			p.table(rows)
			p.take(stop)
			return
		}
	}
	p.inline(p.take(stop))
}

func (p *page) fence(n *ast.FencedCodeBlock, start, stop int) {
	opening := lineStart(p.source, max(0, lineStart(p.source, start)-1))
	marks := opening + max(0, strings.IndexAny(p.source[opening:start], "`~"))
	if margin := p.margin(marks); strings.Trim(margin, " \t>") != "" {
		p.write(margin + "\n")
	}
	info := strings.TrimSpace(strings.TrimLeft(p.take(lineStart(p.source, start)), "`~"))
	language, caption, _ := strings.Cut(info, " ")
	if len(language) > maxLanguage {
		language, caption = "", info
	}
	if caption != "" {
		p.write(caption + "\n")
	}

	var body strings.Builder
	for _, line := range n.Lines().Sliced(0, n.Lines().Len()) {
		body.WriteString(strings.Repeat(" ", line.Padding))
		body.WriteString(p.source[line.Start:line.Stop])
	}
	content := strings.TrimSuffix(strings.TrimSuffix(body.String(), "\n"), "\r")
	p.styled(Entity{Type: pre, Language: language}, func() { p.write(content) })
	p.take(stop)
	if closing := closingFence.FindStringSubmatch(p.source[stop:lineEnd(p.source, stop)]); closing != nil {
		p.take(stop + len(closing[0]))
		p.write(closing[1])
	} else if stop < len(p.source) {
		p.write("\n")
	}
}
