package richtext

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"
)

func seeded(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	rapid.Check(t, property)
}

func covered(t Text, e Entity) string {
	return string(utf16.Decode(utf16.Encode([]rune(t.Text))[e.Offset:e.end()]))
}

// describe gives the text, then each entity with what it covers.
func describe(t Text) string {
	s := t.Text
	for _, e := range t.Entities {
		s += fmt.Sprintf("{%s%s%s%.0d:%s}", e.Type, e.URL, e.Language, e.User, covered(t, e))
	}
	return s
}

func TestPlainTextStaysAsTyped(t *testing.T) {
	for _, text := range []string{
		"", " ", "2 * 3 * 4", "2*3*4 and 2**3**4", "snake_case_name __init__.py", "List<T> and <std::vector> &amp; a_b", "one_\ntwo  \n  three\r\n\n\nfour\n",
		`C:\dir\.git \\server\share ¯\_(ツ)_/¯`, "handlers[i](event)", "[x](javascript:alert(1))", "<div>\nhi\n</div>", "3. a\n7) b\n   1. c",
		"> quote\n> > more", "~~old~~ new", "    indented *code*", "[1]: note", "a | b", "#hashtag", "a\n```note\n\n", "```",
	} {
		if got := describe(FromMarkdown(text)); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestFromMarkdown(t *testing.T) {
	for markdown, want := range map[string]string{
		"😀 **a *b*** `c*`":                        "😀 a b c*{bold:a b}{italic:b}{code:c*}",
		"## Title ##\ntext":                       "Title\ntext{bold:Title}",
		"x\n```go\na\n\n b\n```\ny":               "x\na\n\n b\ny{prego:a\n\n b}",
		"1. run\n   ```sh\n   ls\n   ```\n2. ok":  "1. run\nls\n2. ok{presh:ls}",
		"```\nopen":                               "open{pre:open}",
		"- a\n  * b\n- [x] c\n- [ ] d":            "• a\n  • b\n☑ c\n☐ d",
		"a\n\n---\nb":                             "a\n\n──────────\nb",
		"[Al](inline://user?id=7)":                "Al{mention7:Al}",
		"[a](https://a.test) ![b](http://b.test)": "a b{linkhttps://a.test:a}{linkhttp://b.test:b}",
		"see https://a.com/x_y_z, me@a.com":       "see https://a.com/x_y_z, me@a.com{url:https://a.com/x_y_z}{email:me@a.com}",
		"# Ask @alice now":                        "Ask @alice now{bold:Ask }{bold: now}",
		"**hi @alice now**":                       "hi @alice now{bold:hi }{bold: now}",
		"@alice @bob, mail x@b.org":               "@alice @bob, mail x@b.org{email:x@b.org}",
		`\*a\*`:                                   "*a*",
		"|a|bb|\n|-|-|\n|**語**|2|3|\n\nend":       "a   bb\n─────────\n語  2   3\n\nend{pre:a   bb\n─────────\n語  2   3}",
		"a|b\n--|--\n[c](https://c.test)|d":       "a | b\nc | d{bold:a | b}{linkhttps://c.test:c}",
	} {
		if got := describe(FromMarkdown(markdown)); got != want {
			t.Errorf("%q\n got %q\nwant %q", markdown, got, want)
		}
	}
}

func TestCodeBlockLongerThanTheWindowStaysCode(t *testing.T) {
	body := strings.Repeat("# *a*\n\n", window/2) + "end"
	got := FromMarkdown("```\n" + body + "\n```\n*b*")
	if got.Text != body+"\nb" || len(got.Entities) != 2 {
		t.Errorf("%d bytes and %d entities", len(got.Text), len(got.Entities))
	}
}

func checkRanges(t rapid.TB, text Text) {
	t.Helper()
	all := utf16.Encode([]rune(text.Text))
	splitsPair := func(at int) bool { return at < len(all) && all[at]&0xfc00 == 0xdc00 }
	for _, e := range text.Entities {
		if e.Offset < 0 || e.Length < 1 || e.end() > len(all) || splitsPair(e.Offset) || splitsPair(e.end()) {
			t.Fatalf("%+v is misplaced in %q", e, text.Text)
		}
	}
}

func checkSplit(t rapid.TB, text Text, limit int, atParagraphs bool) []Text {
	t.Helper()
	parts := text.Split(limit, atParagraphs)
	var joined strings.Builder
	formatted := 0
	for _, e := range text.Entities {
		formatted += e.Length
	}
	for _, part := range parts {
		checkRanges(t, part)
		joined.WriteString(part.Text)
		if Units(part.Text) > limit || len(part.Text) > MaxBytes || proto.Size(Wire(part.Entities)) > MaxBytes {
			t.Fatalf("a part is over a cap: %q", part.Text)
		}
		for _, e := range part.Entities {
			formatted -= e.Length
		}
	}
	if joined.String() != text.Text || formatted != 0 {
		t.Fatalf("the parts of %q lose text or formatting", text.Text)
	}
	return parts
}

// checkConversion counts Cyrillic letters, which are never markup.
func checkConversion(t rapid.TB, markdown string) {
	t.Helper()
	text := FromMarkdown(markdown)
	checkRanges(t, text)
	checkSplit(t, text, 9, false)
	kept := text.Text
	for _, e := range text.Entities {
		kept += e.URL + e.Language
	}
	for _, r := range markdown {
		if unicode.Is(unicode.Cyrillic, r) && !strings.ContainsRune(kept, r) {
			t.Fatalf("%q lost %c: %q", markdown, r, text.Text)
		}
	}
}

var pieces = []string{
	"*", "**", "_", "`", "```", "~~~", "\n", "\n", "\n\n", "\r\n", " ", "  ", "\t", "- ", "1. ", "> ", "# ", "|", "\n-|-\n", "---",
	"[", "![", "]", "](", "](https://a.test)", ")", "\"", "<", ">", "\\", "😀", "@al", "https://a.com", "[ ] ",
}

func TestNoTextIsLost(t *testing.T) {
	seeded(t, func(t *rapid.T) {
		var markdown strings.Builder
		for i, piece := range rapid.SliceOfN(rapid.SampledFrom(pieces), 5, 60).Draw(t, "pieces") {
			markdown.WriteString(piece)
			if rapid.Bool().Draw(t, "letter") {
				markdown.WriteRune('А' + rune(i))
			}
		}
		checkConversion(t, markdown.String())
	})
}

func FuzzText(f *testing.F) {
	f.Add(strings.Join(pieces, "ж"), 1, 5)
	f.Add("- ```б в\n\tг\n> # д #\n<think>a</think>[[reply_to:1]] NO_REPLY", 0, 2)
	f.Fuzz(func(t *testing.T, text string, offset, length int) {
		checkConversion(t, text)
		if len(Visible(text, offset%2 == 0)) > len(text) {
			t.Error("the visible text grew")
		}
		entities := FromMarkdown(text).Entities
		entities = append(entities, Entity{Type: code, Offset: offset, Length: length})
		if text != "" && ToMarkdown(text, Wire(entities).GetEntities()) == "" {
			t.Error("stale entities emptied the text")
		}
	})
}

func TestSplitKeepsEntitiesWhole(t *testing.T) {
	for markdown, want := range map[string][]string{
		"one two three [a b c d e](https://a.test) f": {"one two three ", "a b c d e f{linkhttps://a.test:a b c d e}"},
		"hi\n```\naaaa\nbbbb\ncccc\ndddd\n```":        {"hi\n", "aaaa\nbbbb\ncccc\ndddd{pre:aaaa\nbbbb\ncccc\ndddd}"},
		"```c\naa aa aa\nbb bb bb\ncc cc cc\n```":     {"aa aa aa\nbb bb bb\n{prec:aa aa aa\nbb bb bb\n}", "cc cc cc{prec:cc cc cc}"},
	} {
		var got []string
		for _, part := range checkSplit(t, FromMarkdown(markdown), 20, false) {
			got = append(got, describe(part))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if parts := checkSplit(t, Text{Text: "Hi\n\none two three four five six"}, 28, true); parts[0].Text != "Hi\n\n" {
		t.Errorf("at paragraphs: %+v", parts)
	}
	for _, unit := range []string{"**a** ", "[a](https://a.test/" + strings.Repeat("x", 50) + ") "} {
		if parts := checkSplit(t, FromMarkdown(strings.Repeat(unit, 3000)), MaxBytes, false); len(parts) < 2 {
			t.Errorf("3,000 of %q fit one part", unit)
		}
	}
}

func TestToMarkdown(t *testing.T) {
	const target = "https://a.test"
	for want, text := range map[string]Text{
		"*a* _b_":                     {"*a* _b_", []Entity{{Type: bold, Offset: 5, Length: 9}, {Type: code}, {Type: pre, Offset: -1, Length: 2}}},
		"😀 [@al](inline://user?id=7)": {"😀 @al", []Entity{{Type: mention, Offset: 3, Length: 3, User: 7}}},
		"**😀** a_b 2 * 3":             {"😀 a_b 2 * 3", []Entity{{Type: bold, Offset: 0, Length: 1}}},
		"a[bc](https://a.test)":       {"abc", []Entity{{Type: bold, Length: 2}, {Type: link, Offset: 1, Length: 2, URL: target}}},
		`[a\](b)\[c](https://a.test)`: {"a](b)[c", []Entity{{Type: link, Length: 7, URL: target}}},
		"[a](https://a.test%29%20b)":  {"a", []Entity{{Type: link, Length: 1, URL: target + ") b"}}},
		"boss":                        {"boss", []Entity{{Type: link, Length: 4, URL: mentionPrefix + "1"}}},
		"a\n````go\n```\n````\nb":     {"a```b", []Entity{{Type: pre, Offset: 1, Length: 3, Language: "go"}}},
	} {
		if got := ToMarkdown(text.Text, Wire(text.Entities).GetEntities()); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEntitiesSurviveARoundTrip(t *testing.T) {
	kinds := []Entity{{}, {Type: bold}, {Type: italic}, {Type: code}, {Type: pre, Language: "go"}, {Type: link, URL: "https://a.test/x_y"}, {Type: mention, User: 7}}
	content := rapid.StringMatching("[a-c語]([a-c😀 *_`\\[\\]()!\\\\]|\\]\\(inline:/user\\)){0,8}[a-c語]")
	seeded(t, func(t *rapid.T) {
		var w writer
		for range rapid.IntRange(1, 6).Draw(t, "count") {
			e, text, gap := rapid.SampledFrom(kinds).Draw(t, "kind"), content.Draw(t, "text"), " "
			if e.Type == pre {
				gap = "\n"
			}
			w.write("x" + gap)
			if e.Type == "" {
				w.write(text)
			} else {
				w.styled(e, func() { w.write(text) })
			}
			w.write(gap)
		}
		w.styled(Entity{Type: bold}, func() { w.write("end") })
		want := w.result()
		markdown := ToMarkdown(want.Text, Wire(want.Entities).GetEntities())
		if got := FromMarkdown(markdown); describe(got) != describe(want) {
			t.Fatalf("through %q\n got %q\nwant %q", markdown, describe(got), describe(want))
		}
	})
}

func TestVisibleHidesAtEveryStageOfADraft(t *testing.T) {
	for answer, want := range map[string]string{
		"NO_REPLY": "", "**NO_REPLY**\n": "", "HEARTBEAT_OK": "", "Done.\nNO_REPLY": "Done.", "NO_REPLY\n42": "42",
		"<think>secret ``` </think>\n42": "42", "<THINKING>a<think>b</think>c</THINKING><final>42</final>": "42",
		"42 <reasoning>secret": "42", "<think>a\n<final>42</final>": "42", "<reasoning>a\n<final>b</reasoning>42": "42",
		"<think>a</think>NO_REPLY": "", "[[reply_to_current]] 42": "42", "42 [[ reply_to: 7 ]]": "42",
		contextBegin + "\nsecret\n" + contextEnd + "\n42": "42", "OpenClaw runtime event.\n" + contextNotice + "\n42": "42",
	} {
		if got := Visible(answer, false); got != want {
			t.Errorf("%q shows %q, want %q", answer, got, want)
		}
		for end := range len(answer) + 1 {
			if got := Visible(answer[:end], true); !strings.HasPrefix(want, strings.Trim(got, " \n*")) {
				t.Errorf("the draft %q shows %q", answer[:end], got)
			}
		}
	}
	if got := Visible("The <think> tag.\n<think>secret</think>42", false); got != "The <think> tag.\n42" {
		t.Errorf("reasoning after a sentence about it shows %q", got)
	}
	if got := Visible("secret\n</think>\n42", false); got != "42" {
		t.Errorf("reasoning with no opening tag shows %q", got)
	}
}

func TestVisibleKeepsWhatOnlyLooksHidden(t *testing.T) {
	for _, answer := range []string{
		"No", "NO", " a < b\n", "Reply with NO_REPLY", "NO_REPLY means silence.", "`NO_REPLY`", "Use `<think>a</think>`.", "[[wiki]]",
		"```\n<think>a</think>\n[[reply_to_current]]\nNO_REPLY\n```", "The <think> tag hides text.", "Use <think> and </think> tags.",
	} {
		if got := Visible(answer, false); got != answer {
			t.Errorf("%q shows %q", answer, got)
		}
	}
}

func BenchmarkAnswer(b *testing.B) {
	for name, unit := range map[string]string{
		"typical":  "## Title\n\nSome **bold** words, `code` and a [link](https://a.test) in a sentence.\n\n- one\n- two\n\n```go\nrun()\n```\n\n",
		"quotes":   ">",
		"lists":    "- ",
		"brackets": "[a](",
		"emphasis": "*a_ ",
		"table":    "|a|b|\n|-|-|\n",
		"tags":     "a <think> ",
	} {
		for _, megabytes := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s/%dMB", name, megabytes), func(b *testing.B) {
				answer := strings.Repeat(unit, megabytes*1e6/len(unit))
				b.SetBytes(int64(len(answer)))
				b.ReportAllocs()
				for b.Loop() {
					FromMarkdown(Visible(answer, false)).Split(4000, false)
				}
			})
		}
	}
}
