package richtext

import (
	"regexp"
	"slices"
	"strings"

	"github.com/clipperhouse/displaywidth"
	"github.com/yuin/goldmark/text"
)

// maxGridWidth is the widest table that is drawn in columns. A wider one would wrap and lose its shape.
const maxGridWidth = 60

var delimiterRow = regexp.MustCompile(`^\s*\|?\s*:?-+:?\s*(\|\s*:?-+:?\s*)*\|?\s*$`)

// tableRows gives the cells of the table whose delimiter row is line i, if it is one.
// goldmark's own tables drop surplus cells, and pad short rows at a cost of rows times columns.
func (p *page) tableRows(lines *text.Segments, i int) [][]string {
	line := func(i int) string { return p.source[lines.At(i).Start:lines.At(i).Stop] }
	if !strings.Contains(line(i), "|") || !delimiterRow.MatchString(line(i)) || len(cells(line(i-1))) != len(cells(line(i))) {
		return nil
	}
	rows := [][]string{cells(line(i - 1))}
	for i++; i < lines.Len(); i++ {
		rows = append(rows, cells(line(i)))
	}
	return rows
}

var cellText = strings.NewReplacer(`\|`, "|", "<br>", " ", "<br/>", " ", "<br />", " ")

func cells(row string) []string {
	row = strings.TrimPrefix(strings.TrimSpace(row), "|")
	var found []string
	start := 0
	for i := 0; i <= len(row); i++ {
		if i == len(row) && start < i || i < len(row) && row[i] == '|' && (i == 0 || row[i-1] != '\\') {
			found, start = append(found, cellText.Replace(strings.TrimSpace(row[start:i]))), i+1
		}
	}
	return found
}

func (w *writer) table(rows [][]string) {
	if drawn, ok := grid(rows); ok {
		w.styled(Entity{Type: pre}, func() { w.write(drawn) })
		return
	}
	writeRow := func(row []string) {
		for i, cell := range row {
			if i > 0 {
				w.write(" | ")
			}
			w.inline(cell)
		}
	}
	w.styled(Entity{Type: bold}, func() { writeRow(rows[0]) })
	for _, row := range rows[1:] {
		w.write("\n")
		writeRow(row)
	}
}

// grid aligns a narrow table for a code block, unless it holds links or mentions, which would not work there.
func grid(rows [][]string) (string, bool) {
	const gap = "  "
	var widths []int
	plain := make([][]string, len(rows))
	total := -len(gap)
	for r, row := range rows {
		for c, cell := range row {
			var w writer
			w.inline(cell)
			if c == len(widths) {
				widths, total = append(widths, 0), total+len(gap)
			}
			grown := max(0, displaywidth.String(w.text.String())-widths[c])
			widths[c], total = widths[c]+grown, total+grown
			tappable := slices.ContainsFunc(w.entities, func(e Entity) bool { return !e.isEmphasis() && e.Type != code })
			if total > maxGridWidth || tappable || strings.Contains(cell, "@") {
				return "", false
			}
			plain[r] = append(plain[r], w.text.String())
		}
	}
	lines := make([]string, len(plain))
	for r, row := range plain {
		for c := range row {
			row[c] += strings.Repeat(" ", widths[c]-displaywidth.String(row[c]))
		}
		lines[r] = strings.TrimRight(strings.Join(row, gap), " ")
	}
	return strings.Join(slices.Insert(lines, 1, strings.Repeat("─", max(total, 0))), "\n"), true
}
