package richtext

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// writer collects text and entities.
type writer struct {
	text     strings.Builder
	units    int
	entities []Entity
	emphasis []Entity // open now; Offset is where its current stretch began
	inEntity bool     // within something other than emphasis
}

func (w *writer) write(s string) {
	w.text.WriteString(s)
	w.units += Units(s)
}

// styled lays e over what content writes.
func (w *writer) styled(e Entity, content func()) {
	e.Offset = w.units
	switch {
	case !e.isEmphasis():
		outer := w.inEntity
		w.inEntity = true
		content()
		w.inEntity = outer
		w.finish(e)
	case slices.ContainsFunc(w.emphasis, func(open Entity) bool { return open.Type == e.Type }):
		content()
	default:
		w.emphasis = append(w.emphasis, e)
		content()
		last := len(w.emphasis) - 1
		w.finish(w.emphasis[last])
		w.emphasis = w.emphasis[:last]
	}
}

func (w *writer) finish(e Entity) {
	if e.Length = w.units - e.Offset; e.Length > 0 {
		w.entities = append(w.entities, e)
	}
}

var username = regexp.MustCompile(`\B@\w{2,}`)

// prose writes s with emphasis lifted from each @username: the server makes no mention under another entity.
func (w *writer) prose(s string) {
	done := 0
	if len(w.emphasis) > 0 && !w.inEntity && strings.Contains(s, "@") {
		for _, name := range username.FindAllStringIndex(s, -1) {
			w.write(s[done:name[0]])
			for i, open := range w.emphasis {
				w.finish(open)
				w.emphasis[i].Offset = w.units + name[1] - name[0]
			}
			w.write(s[name[0]:name[1]])
			done = name[1]
		}
	}
	w.write(s[done:])
}

func (w *writer) result() Text {
	slices.SortStableFunc(w.entities, func(a, b Entity) int { return cmp.Or(a.Offset-b.Offset, b.Length-a.Length) })
	return Text{w.text.String(), w.entities}
}
