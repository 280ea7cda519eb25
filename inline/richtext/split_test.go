package richtext

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
	"pgregory.net/rapid"
)

const family = "👨‍👩‍👧‍👦" // 11 units

func split(text string, limit int) (parts []string) {
	for _, part := range (Text{Text: text}).Split(limit, false) {
		parts = append(parts, part.Text)
	}
	return parts
}

func TestSplitChoosesItsCut(t *testing.T) {
	for name, c := range map[string]struct {
		limit int
		parts []string
	}{
		"empty":                     {10, nil},
		"exactly the limit":         {5, []string{"ab 😀"}},
		"paragraph over line":       {24, []string{"first one\n\n", "second\nthird line here"}},
		"CRLF paragraph":            {26, []string{"first one\r\n\r\n", "second\r\nthird line here"}},
		"line over sentence":        {24, []string{"first line\n", "Then. More words here"}},
		"sentence over word":        {24, []string{"He said \"no.\" ", "Then more words came"}},
		"Chinese sentence":          {10, []string{"今天天气好。", "我们出去走走吧"}},
		"word":                      {12, []string{"alpha beta ", "gamma delta"}},
		"no-break space":            {12, []string{"it costs ", "10\u00a0000 now"}},
		"indent stays with a line":  {16, []string{"if ready {\n", "    start()\n}"}},
		"heading is not left alone": {24, []string{"Hi\n\none two three four ", "five six seven"}},
		"no stray last word":        {32, []string{"one two three four five ", "sixteen a"}},
		"short last paragraph":      {32, []string{"one two three four five six.\n\n", "Bye"}},
		"no blank last part":        {11, []string{"alpha ", "betas\n"}},
		"flags":                     {6, []string{"🇩🇪", "🇫🇷", "🇯🇵"}},
		"oversized grapheme":        {6, []string{"a", "👨‍👩‍", "👧‍👦b"}},
		"a rune is never cut":       {1, []string{"😀", "a"}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := split(strings.Join(c.parts, ""), c.limit); !slices.Equal(got, c.parts) {
				t.Errorf("got %q, want %q", got, c.parts)
			}
		})
	}
}

func TestEmojiAcrossTheSplitPoint(t *testing.T) {
	for before := 3985; before <= 4001; before++ {
		text := strings.Repeat("a", before) + "😀" + family + strings.Repeat("b", 1000)
		parts := split(text, 4000)
		checkParts(t, text, 4000)
		for _, emoji := range []string{"😀", family} {
			if len(parts) != 2 || !strings.Contains(parts[0], emoji) && !strings.Contains(parts[1], emoji) {
				t.Errorf("after %d letters, %s is not whole in one of %d parts", before, emoji, len(parts))
			}
		}
	}
}

func TestServerLimitHoldsWhateverTheLimit(t *testing.T) {
	for _, limit := range []int{-1, 0, 7000, 1 << 30} {
		parts := split(strings.Repeat("語", 7000), limit)
		if len(parts) != 2 || len(parts[0]) > MaxBytes {
			t.Errorf("limit %d: %d parts, the first of %d bytes", limit, len(parts), len(parts[0]))
		}
	}
	if parts := split(strings.Repeat("a", MaxBytes), 1<<30); len(parts) != 1 {
		t.Errorf("text that the server takes whole became %d parts", len(parts))
	}
}

func TestSplitProperties(t *testing.T) {
	piece := rapid.SampledFrom([]string{
		"a", "word", "End. ", " ", "\n", "\n\n", "\r\n", "語", "。", "😀", family, "🇩🇪", "🇫", "e\u0301", "\u0301", "\u200d", "\u0600", "क्षि", "한",
	})
	seeded(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(piece, 0, 300).Draw(t, "pieces"), "")
		for limit := 2; limit < 60; limit++ {
			checkParts(t, text, limit)
		}
	})
	seeded(t, func(t *rapid.T) {
		prose := rapid.StringMatching(`([a-z]{1,7}(\. | |\n|\n\n)){40,140}`).Draw(t, "prose")
		limit := rapid.IntRange(40, 200).Draw(t, "limit")
		parts := split(prose, limit)
		for i, part := range parts {
			if blank(part) || i < len(parts)-1 && (len(part) < limit/3 || !blank(part[len(part)-1:])) {
				t.Fatalf("part %d is blank, tiny or ends inside a word: %q", i, parts)
			}
		}
	})
}

func checkParts(t rapid.TB, text string, limit int) {
	t.Helper()
	mayCut := map[int]bool{}
	for g := graphemes.FromString(text); g.Next(); {
		mayCut[g.End()] = true
		for i := range g.Value() {
			mayCut[g.Start()+i] = i == 0 || Units(g.Value()) > limit
		}
	}
	parts, at := split(text, limit), 0
	for _, part := range parts {
		at += len(part)
		if part == "" || Units(part) > limit || !utf8.ValidString(part) || !mayCut[at] {
			t.Fatalf("limit %d: part %q is empty, too long or ends inside a grapheme", limit, part)
		}
	}
	if strings.Join(parts, "") != text {
		t.Fatalf("limit %d: the parts do not rejoin: %q", limit, parts)
	}
}

func BenchmarkSplit(b *testing.B) {
	for _, c := range []struct{ name, unit string }{
		{"prose", "The quick brown fox jumps over the lazy dog. It lands.\n\n"},
		{"emoji", family + "🇩🇪"},
		{"one-grapheme", "\u0301"},
		{"spaces", " "},
	} {
		for _, megabytes := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s/%dMB", c.name, megabytes), func(b *testing.B) {
				text := strings.Repeat(c.unit, megabytes*1e6/len(c.unit))
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					split(text, 4000)
				}
			})
		}
	}
}
