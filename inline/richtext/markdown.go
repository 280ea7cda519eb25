package richtext

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	pb "inline-bridge/proto"
)

// ToMarkdown writes a message's text with its entities as Markdown. Entities that are out of range are ignored.
// Where two cross, emphasis gives way, or else the later one.
func ToMarkdown(text string, entities []*pb.MessageEntity) string {
	spans := nest(text, Text{text, fromWire(entities)}.locate())
	if !slices.ContainsFunc(spans, func(e span) bool { return e.Type != bareURL && e.Type != email }) {
		return text
	}
	m := markup{text: text, spans: spans}
	m.until(len(text), false)
	return m.out.String()
}

func fromWire(wire []*pb.MessageEntity) []Entity {
	var entities []Entity
	for _, w := range wire {
		e := Entity{
			Offset: int(w.GetOffset()), Length: int(w.GetLength()),
			URL: w.GetTextUrl().GetUrl(), Language: w.GetPre().GetLanguage(), User: w.GetMention().GetUserId(),
		}
		for name, kind := range wireTypes {
			if kind == w.GetType() {
				e.Type = name
			}
		}
		posesAsMention := strings.HasPrefix(strings.ToLower(e.URL), "inline://user")
		if e.Type != "" && (e.Type != link || e.URL != "" && !posesAsMention) && (e.Type != mention || e.User > 0) {
			entities = append(entities, e)
		}
	}
	return entities
}

// nest keeps the spans that Markdown can express, each before those within it.
func nest(text string, spans []span) []span {
	for i, e := range spans {
		if e.isEmphasis() { // a mark next to white space would not count
			spans[i].start = e.stop - len(strings.TrimLeftFunc(text[e.start:e.stop], unicode.IsSpace))
			spans[i].stop = e.start + len(strings.TrimRightFunc(text[e.start:e.stop], unicode.IsSpace))
		}
	}
	order := []string{italic, bold, mention, link, pre, code, bareURL, email}
	slices.SortStableFunc(spans, func(a, b span) int {
		return cmp.Or(a.start-b.start, b.stop-a.stop, slices.Index(order, a.Type)-slices.Index(order, b.Type))
	})
	var open []int
	for i, e := range spans {
		open = slices.DeleteFunc(open, func(o int) bool { return spans[o].stop <= e.start || spans[o].Type == "" })
		if e.start >= e.stop || slices.ContainsFunc(open, func(o int) bool { return spans[o].excludes(e, text) }) {
			spans[i].Type = ""
			continue
		}
		for _, o := range open {
			if spans[o].stop < e.stop || e.Type == pre {
				spans[o].Type = ""
			}
		}
		open = append(open, i)
	}
	return slices.DeleteFunc(spans, func(e span) bool { return e.Type == "" })
}

// excludes tells whether inner, which starts within e, has to give way.
func (e span) excludes(inner span, text string) bool {
	switch {
	case e.isEmphasis():
		return inner.Type == e.Type || inner.isEmphasis() && inner.stop > e.stop
	case inner.stop > e.stop, e.Type != link && e.Type != mention:
		return true
	}
	return !inner.isEmphasis() && (inner.Type != code || strings.ContainsAny(text[inner.start:inner.stop], "[]\r\n"))
}

var (
	// Outside a link, only what would read as markup is escaped, so that paths and snake_case reach the agent as typed.
	proseMarks  = regexp.MustCompile("\\\\*(?:`|\\]\\(|\\*+|\\b_+|_+\\b)|\\\\+(?:[_\\[\\]()<>#|~!+-]|$)")
	labelMarks  = regexp.MustCompile("\\\\*[`*_\\[\\]<]|\\\\+(?:[()>#|~!+-]|$)")
	targetMarks = regexp.MustCompile("[\\x00-\\x20\\x7f()<>`\\\\]")
	languageTag = regexp.MustCompile(`^[\w+#.-]*$`)
	oneLine     = strings.NewReplacer("\r", " ", "\n", " ")
)

type markup struct {
	text  string
	spans []span
	at    int
	out   strings.Builder
}

// until writes the text up to stop, with the spans that start before it.
func (m *markup) until(stop int, inLink bool) {
	for len(m.spans) > 0 && m.spans[0].start < stop {
		e := m.spans[0]
		m.spans = m.spans[1:]
		before := escape(m.text[m.at:e.start], inLink)
		if (e.Type == link || e.Type == mention) && strings.HasSuffix(before, "!") && !strings.HasSuffix(before, `\!`) { // or it would be an image
			before = before[:len(before)-1] + `\!`
		}
		m.out.WriteString(before)
		m.at = e.start
		m.span(e, inLink)
		m.at = e.stop
	}
	m.out.WriteString(escape(m.text[m.at:stop], inLink))
}

func (m *markup) span(e span, inLink bool) {
	around := func(opening, closing string, inLink bool) {
		m.out.WriteString(opening)
		m.until(e.stop, inLink)
		m.out.WriteString(closing)
	}
	content := m.text[e.start:e.stop]
	switch {
	case e.Type == bold:
		around("**", "**", inLink)
	case e.Type == italic:
		around("*", "*", inLink)
	case e.Type == mention:
		around("[", "]("+mentionPrefix+strconv.FormatInt(e.User, 10)+")", true)
	case e.Type == link:
		around("[", "]("+targetMarks.ReplaceAllStringFunc(e.URL, func(c string) string { return fmt.Sprintf("%%%02X", c) })+")", true)
	case e.Type == pre, e.Type == code && strings.Contains(content, "\n"):
		m.fence(e, content)
	case e.Type == code:
		ticks := ticksAround(content, 1)
		if len(ticks) > 1 || content[0] == ' ' && content[len(content)-1] == ' ' && !blank(content) {
			content = " " + content + " "
		}
		m.out.WriteString(ticks + content + ticks)
	case strings.ContainsAny(content, "`[]\\"):
		m.out.WriteString(escape(content, false))
	default:
		m.out.WriteString(content)
	}
}

func (m *markup) fence(e span, content string) {
	if !languageTag.MatchString(e.Language) {
		e.Language = ""
	}
	if m.out.Len() > 0 && !strings.HasSuffix(m.out.String(), "\n") {
		m.out.WriteByte('\n')
	}
	ticks := ticksAround(content, 3)
	m.out.WriteString(ticks + e.Language + "\n" + content + "\n" + ticks)
	if e.stop < len(m.text) && m.text[e.stop] != '\n' {
		m.out.WriteByte('\n')
	}
}

// ticksAround gives a run of backticks that is longer than any in content.
func ticksAround(content string, least int) string {
	for run := range strings.FieldsFuncSeq(content, func(r rune) bool { return r != '`' }) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

func escape(text string, inLink bool) string {
	marks := proseMarks
	if inLink {
		marks, text = labelMarks, oneLine.Replace(text)
	}
	var out strings.Builder
	done := 0
	for _, at := range marks.FindAllStringIndex(text, -1) {
		if at[0] > 0 && strings.HasPrefix(text[at[0]-1:], " * ") {
			continue
		}
		out.WriteString(text[done:at[0]])
		for _, c := range []byte(text[at[0]:at[1]]) {
			out.Write([]byte{'\\', c})
		}
		done = at[1]
	}
	return out.String() + text[done:]
}
