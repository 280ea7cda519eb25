package richtext

import "strings"

// withoutSilence drops the silence markers that stand alone at either end of what is shown.
func (s *screen) withoutSilence() string {
	shown := string(s.shown)
	for before := -1; before != len(shown); {
		before = len(shown)
		for _, marker := range silenceMarkers {
			first := s.codeEnd == 0 || shown[s.codeEnd-1] == '\n'
			shown = shown[:s.codeEnd+len(cutTrailing(shown[s.codeEnd:], marker, s.draft, first))]
		}
	}
	for before := -1; before != len(shown); {
		before = len(shown)
		for _, marker := range silenceMarkers {
			if after, ok := strings.CutPrefix(strings.TrimLeft(shown, decoration), marker); ok && blank(strings.Trim(after[:lineEnd(after, 0)], decoration)) {
				shown = after[lineEnd(after, 0):]
			}
		}
	}
	return shown
}

// cutTrailing removes marker, or in a draft a start of it, where it follows a whole line or sentence.
func cutTrailing(text, marker string, draft, first bool) string {
	bare := strings.TrimRight(text, decoration)
	if first && len(bare) <= maxMarker && strings.EqualFold(strings.TrimLeft(bare, decoration), marker) {
		return ""
	}
	before, found := strings.CutSuffix(bare, marker)
	for n := len(marker) - 1; draft && !found && n > 0; n-- {
		before, found = strings.CutSuffix(text, marker[:n])
	}
	before = strings.TrimRight(before, " \t*_")
	if found && (before == "" && first || before != "" && strings.IndexByte("\n.!?", before[len(before)-1]) >= 0) {
		return before
	}
	return text
}
