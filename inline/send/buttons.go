package send

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"inline-bridge/inline/richtext"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

// Inline's limits. Text is counted in UTF-16 units.
const (
	maxRows  = 8
	maxInRow = 8
	maxLabel = 64
	maxValue = 1024 // bytes
)

// label makes one line of at most limit units.
func label(text string, limit int) string {
	text = strings.Join(strings.Fields(strings.ToValidUTF8(text, "\uFFFD")), " ")
	if richtext.Units(text) > limit {
		text = text[:richtext.Cuts(text, limit-1)[0]] + "…"
	}
	return text
}

// fitButtons wraps long rows, and writes out as lines of Markdown, or of plain text, what cannot be a button.
func fitButtons(given [][]state.Button, plain bool) (rows [][]state.Button, lines []string) {
	for _, row := range given {
		var kept []state.Button
		for _, b := range row {
			b.Label = label(cmp.Or(strings.TrimSpace(b.Label), b.Value, b.URL), maxLabel)
			b.Value = strings.ToValidUTF8(b.Value, "\uFFFD")
			switch {
			case b.Label == "":
			case b.URL != "" && !plain:
				lines = append(lines, "["+literal(b.Label)+"](<"+literal(strings.Join(strings.Fields(b.URL), "%20"))+">)")
			case b.URL != "" || len(b.Value) > maxValue:
				line := b.Label + ": " + cmp.Or(b.URL, b.Value)
				if !plain {
					line = literal(line)
				}
				lines = append(lines, line)
			default:
				kept = append(kept, b)
			}
		}
		rows = slices.AppendSeq(rows, slices.Chunk(kept, maxInRow))
	}
	return rows, lines
}

// literal keeps text from being read as Markdown.
func literal(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if strings.ContainsRune("\\`*_[]<>()#+-=.!|~&", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}

func actions(rows [][]state.Button) *pb.MessageActions {
	if len(rows) == 0 {
		return nil
	}
	all := &pb.MessageActions{}
	for i, buttons := range rows {
		row := &pb.MessageActionRow{}
		for j, b := range buttons {
			callback := &pb.MessageAction_Callback{Callback: &pb.MessageActionCallback{Data: []byte(cmp.Or(b.Value, b.Label))}}
			row.Actions = append(row.Actions, &pb.MessageAction{ActionId: fmt.Sprintf("b%d.%d", i+1, j+1), Text: b.Label, Action: callback})
		}
		all.Rows = append(all.Rows, row)
	}
	return all
}
