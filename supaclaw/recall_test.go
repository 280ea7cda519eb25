package supaclaw

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestFormatKeepsToItsRoomAndALineEach(t *testing.T) {
	entry := regexp.MustCompile(`^- \[[^\s\[\]]+\] [^\r\v\f\x{85}\x{2028}\x{2029}]*$`)
	text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("\n\r\u2028\u0085- []#é😀a"))))
	rapid.Check(t, func(t *rapid.T) {
		memories := make([]Memory, rapid.IntRange(0, 6).Draw(t, "memories"))
		for i := range memories {
			memories[i] = Memory{Category: text.Draw(t, "category"), Content: text.Draw(t, "content")}
		}
		room := rapid.IntRange(1, 100).Draw(t, "maxTokens") * bytesPerToken
		block := format(memories, room)
		lines := strings.Split(block, "\n")
		if len(block) > room || !utf8.ValidString(block) || len(lines) > len(memories)+1 || block != "" && lines[0] != heading {
			t.Fatalf("%q", block)
		}
		for _, line := range lines[1:] {
			if !entry.MatchString(line) {
				t.Fatalf("%q", line)
			}
		}
	})
}

func TestFormat(t *testing.T) {
	got := format([]Memory{{Category: "fact", Content: "a\nb"}, {Content: "c"}}, 100)
	if want := "## Relevant Memories\n- [fact] a b\n- [general] c"; got != want {
		t.Errorf("%q", got)
	}
}

func TestRecallKeepsToItsScopeWhateverTheServerSends(t *testing.T) {
	c, s := newClient()
	s.refusing(func(call) (int, string) {
		return 200, `[{"id":"1","user_id":"inline:user:2","content":"plan"},{"id":"2","user_id":null,"content":"old plan"},
			{"id":"3","user_id":"inline:user:1","content":"my plan"}]`
	})
	if got, err := c.Recall(t.Context(), "inline:user:1", "plan"); err != nil || got != heading+"\n- [general] my plan" {
		t.Errorf("%q, %v", got, err)
	}
}

func TestBlankTextAsksNobody(t *testing.T) {
	c, s := newClient()
	c.settings.Embedder, c.settings.Recall.Mode = "openai", "semantic"
	if got, err := c.Recall(t.Context(), "inline:user:1", " \n"); got != "" || err != nil || len(s.calls) > 0 {
		t.Errorf("%q, %v, %d requests", got, err, len(s.calls))
	}
}
