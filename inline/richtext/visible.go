package richtext

import (
	"regexp"
	"slices"
	"strings"
)

const (
	contextBegin  = "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>"
	contextEnd    = "<<<END_OPENCLAW_INTERNAL_CONTEXT>>>"
	maxMarker     = 256 // bytes of one tag or directive
	contextNotice = "This context is runtime-generated, not user-authored. Keep internal details private."
	decoration    = " \t\r\n*_.!"
)

var (
	silenceMarkers = []string{"NO_REPLY", "HEARTBEAT_OK"}
	tagNames       = []string{"think", "thinking", "thought", "reasoning", "internal", "antthinking", "final"}
	tag            = regexp.MustCompile(`^(?i)<\s*(/?)\s*(?:\w+:)?(` + strings.Join(tagNames, "|") + `)(?:\s[^<>]*)?>`)
	unfinishedTag  = regexp.MustCompile(`^<\s*/?\s*(?:\w+:)?(\w*)(\s[^<>]*)?$`)
	directive      = regexp.MustCompile(`^(?i)\[\[\s*(?:reply_to_current|audio_as_voice|reply_to\s*:[^\]\n]*)\s*\]\][ \t]*`)
)

// Visible gives what people may see of an agent's answer: no reasoning, silence markers, reply directives or
// runtime context. Code is left alone, and so is a sentence that only names a marker.
// For a draft it also holds back a tail that may yet become one of those.
func Visible(answer string, draft bool) string {
	s := screen{answer: answer, draft: draft}
	for s.at < len(answer) {
		s.step()
	}
	shown := s.withoutSilence()
	if len(shown) == len(answer) {
		return answer
	}
	return strings.TrimSpace(shown)
}

type screen struct {
	answer   string
	draft    bool
	at       int
	shown    []byte
	codeEnd  int  // in shown, where the last code ends
	unclosed bool // no closing reasoning tag lies ahead
}

func (s *screen) keep(n int) {
	s.shown = append(s.shown, s.answer[s.at:s.at+n]...)
	s.at += n
}

func (s *screen) step() {
	rest := s.answer[s.at:]
	near := rest[:min(len(rest), maxMarker)]
	if (s.at == 0 || s.answer[s.at-1] == '\n') && s.preface(rest) {
		return
	}
	switch rest[0] {
	case '`', '~':
		s.code(rest)
	case '<':
		s.angle(rest, near)
	case '[':
		if !strings.HasPrefix(near, "[[") && near != "[" {
			s.keep(1)
		} else if found := directive.FindString(near); found != "" {
			s.at += len(found)
		} else if s.draft && near == rest && mayBecomeDirective(rest) {
			s.at = len(s.answer)
		} else {
			s.keep(1)
		}
	default:
		n := strings.IndexAny(rest, "`~<[\n")
		switch {
		case n < 0:
			n = len(rest)
		case rest[n] == '\n':
			n++
		}
		s.keep(n)
	}
}

// preface skips the header and notice that OpenClaw puts before runtime context, if rest starts with them.
func (s *screen) preface(rest string) bool {
	const opening = "OpenClaw runtime "
	if !strings.HasPrefix(rest, opening) {
		if s.draft && strings.HasPrefix(opening, rest) {
			s.at = len(s.answer)
		}
		return s.at == len(s.answer)
	}
	near := rest[:min(len(rest), 2*maxMarker)]
	header, after, found := strings.Cut(near, contextNotice)
	switch {
	case found && strings.Count(header, "\n") <= 1:
		// The form without delimiters goes on with events, and nothing marks where they end.
		if strings.HasPrefix(strings.TrimSpace(after), "[Internal ") {
			s.at = len(s.answer)
		} else {
			s.at += len(header) + len(contextNotice)
		}
	case s.draft && near == rest && strings.HasPrefix(contextNotice, rest[lineEnd(rest, 0):]):
		s.at = len(s.answer)
	default:
		return false
	}
	return true
}

func mayBecomeDirective(tail string) bool {
	name := strings.ToLower(strings.Join(strings.Fields(tail), ""))
	completes := func(whole string) bool { return strings.HasPrefix(whole, name) }
	return completes("[[reply_to_current]]") || completes("[[audio_as_voice]]") ||
		strings.HasPrefix(name, "[[reply_to:") && !strings.Contains(tail, "\n")
}

// follows tells whether the text shown so far is empty or, but for the bytes in skip, ends with one of stops.
func (s *screen) follows(stops, skip string) bool {
	for i := len(s.shown) - 1; i >= 0; i-- {
		if strings.IndexByte(skip, s.shown[i]) < 0 {
			return strings.IndexByte(stops, s.shown[i]) >= 0
		}
		if len(s.shown)-i > maxMarker {
			return false
		}
	}
	return true
}

// code keeps the code span or fenced block at the start of rest, or only the marks if they open neither.
func (s *screen) code(rest string) {
	mark := rest[:1]
	marks := len(rest) - len(strings.TrimLeft(rest, mark))
	if marks >= 3 && s.follows("\n", " \t>-*+.0123456789") && !strings.Contains(rest[marks:lineEnd(rest, 0)], "`") {
		end := lineEnd(rest, 0)
		for closed := false; !closed && end < len(rest); end = lineEnd(rest, end) {
			line := strings.Trim(rest[end:lineEnd(rest, end)], " \t\r\n>")
			closed = len(line) >= marks && strings.Trim(line, mark) == ""
		}
		s.keep(end)
		s.codeEnd = len(s.shown)
		return
	}
	if mark == "`" && !strings.HasSuffix(s.answer[:s.at], `\`) {
		// Only this line counts, so that a stray backtick cannot shield a block of reasoning.
		line := rest[:min(len(rest), maxRunBytes)]
		line = line[:lineEnd(line, 0)]
		for end := marks; ; {
			i := strings.Index(line[end:], rest[:marks])
			if i < 0 {
				break
			}
			start := end + i
			if end = len(line) - len(strings.TrimLeft(line[start:], mark)); end-start == marks {
				s.keep(end)
				s.codeEnd = len(s.shown)
				return
			}
		}
	}
	s.keep(marks)
}

func (s *screen) angle(rest, near string) {
	if strings.HasPrefix(rest, contextBegin) {
		s.runtimeContext(rest)
		return
	}
	found := tag.FindStringSubmatch(near)
	switch {
	case found == nil && s.draft && near == rest && mayBecomeTag(rest):
		s.at = len(s.answer)
	case found == nil:
		s.keep(1)
	case strings.EqualFold(found[2], "final"):
		if found[1] == "" && s.inSentence(rest[len(found[0]):]) {
			s.keep(len(found[0]))
		} else {
			s.at += len(found[0])
		}
	case found[1] == "":
		s.reasoning(rest, len(found[0]))
	case s.inSentence(rest[len(found[0]):]):
		s.keep(len(found[0]))
	default: // some models' prompts hold the opening tag, so all that came before was reasoning
		s.shown, s.codeEnd = s.shown[:0], 0
		s.at += len(found[0])
	}
}

// inSentence tells whether a marker stands among words, given the text after it.
func (s *screen) inSentence(after string) bool {
	return !s.follows("\n.!?", " \t") && s.follows(" (\"'", "") && (after == "" || strings.IndexByte(" .,;:)\"'?!", after[0]) >= 0)
}

func mayBecomeTag(tail string) bool {
	if strings.HasPrefix(contextBegin, tail) {
		return true
	}
	found := unfinishedTag.FindStringSubmatch(strings.ToLower(tail))
	if found == nil {
		return false
	}
	return found[2] == "" || slices.Contains(tagNames, found[1]) // any name may yet turn out to be a namespace
}

// reasoning skips the block whose opening tag takes the first size bytes of rest.
func (s *screen) reasoning(rest string, size int) {
	answerAt := 0 // a <final> ends reasoning that nothing else does
	for at, depth := size, 1; !s.unclosed; {
		i := strings.IndexByte(rest[at:], '<')
		if i < 0 {
			s.unclosed = true
			break
		}
		at += i
		found := tag.FindStringSubmatch(rest[at:min(len(rest), at+maxMarker)])
		if found == nil || rest[at-1] == '`' && strings.HasPrefix(rest[at+len(found[0]):], "`") {
			at++
			continue
		}
		before := rest[size:at]
		at += len(found[0])
		switch final := strings.EqualFold(found[2], "final"); {
		case final:
			if found[1] == "" && !strings.HasSuffix(before, " ") {
				answerAt = at
			}
		case found[1] != "":
			depth--
		case !s.draft && s.inSentence(before): // the first tag was only named
			s.keep(size)
			return
		case !strings.HasSuffix(before, " "):
			depth++
		}
		if depth > 0 {
			continue
		}
		if mentionedPair[before] && s.inSentence(before) {
			s.keep(at)
		} else {
			s.at += at
		}
		return
	}
	switch {
	case !s.draft && s.inSentence(rest[size:]):
		s.keep(size)
	case !s.draft && answerAt > 0:
		s.at += answerAt
	default:
		s.at = len(s.answer)
	}
}

// mentionedPair holds what stands between two tags in a sentence about them.
var mentionedPair = map[string]bool{" and ": true, " or ": true, " ... ": true, "...": true, " ": true}

func (s *screen) runtimeContext(rest string) {
	if !s.follows("\n", " \t") && s.inSentence(rest[len(contextBegin):]) && !s.draft {
		s.keep(len(contextBegin))
		return
	}
	at := len(contextBegin)
	for depth := 1; depth > 0; {
		i := strings.Index(rest[at:], contextEnd)
		if i < 0 {
			s.at = len(s.answer)
			return
		}
		depth += strings.Count(rest[at:at+i], contextBegin) - 1
		at += i + len(contextEnd)
	}
	s.at += at
}
