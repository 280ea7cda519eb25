package json5

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

// plain gives what encoding/json would, with UseNumber.
func plain(n *Node) any {
	switch n.Kind {
	case Bool:
		return n.Text == "true"
	case Number:
		return json.Number(n.Text)
	case String:
		return n.Text
	case List:
		items := []any{}
		for _, item := range n.Items {
			items = append(items, plain(item))
		}
		return items
	case Object:
		members := map[string]any{}
		for key, member := range n.Members {
			members[key] = plain(member)
		}
		return members
	}
	return nil
}

func TestParse(t *testing.T) {
	for _, c := range []struct {
		text string
		want any
	}{
		{"\ufeff/** a **/{é$_/*b*/:\u00a0[true,null,],7:{},}//c", map[string]any{"é$_": []any{true, nil}, "7": map[string]any{}}},
		{"[+0x1F,.5,5.,-Infinity,1e3]", []any{json.Number("+0x1F"), json.Number(".5"), json.Number("5."), json.Number("-Infinity"), json.Number("1e3")}},
		{`'it\'s "\x41\u00e9\v\0\q\ud83d\ude00\ud83d\u0041"'`, "it's \"Aé\v\x00q😀\ufffdA\""},
		{"'a\tb\\\r\nc\\\nd // e'", "a\tbcd // e"},
	} {
		node, err := Parse(c.text)
		if err != nil || !reflect.DeepEqual(plain(node), c.want) {
			t.Errorf("%q: got %+v, %v", c.text, node, err)
		}
	}
}

func TestLinesAndRepeats(t *testing.T) {
	for _, eol := range []string{"\n", "\r\n", "\r"} {
		node, err := Parse(strings.ReplaceAll("{ // x\na: 1, /*\n*/ b:\n[\n2],\n'a': 3}", "\n", eol))
		if err != nil {
			t.Fatal(err)
		}
		a, b := node.Members["a"], node.Members["b"]
		if a.Line != 6 || a.Repeats != 2 || a.Text != "3" || b.Line != 3 || b.Repeats != 0 || b.Items[0].Line != 5 {
			t.Errorf("%q: a is %+v, b is %+v", eol, a, b)
		}
	}
}

func TestSyntaxErrors(t *testing.T) {
	for text, want := range map[string]string{
		"{\na: 1\nb: 2}":             "line 2: expected a comma",
		"{\na: {\nb: 2,\n":           "line 2: the bracket on this line is never closed",
		"{\na: 'SECRET\n}":           "line 2: the text on this line is never closed",
		"{a: SECRET}":                "put text in quotes",
		"{a: 1603:SECRET}":           "put text in quotes",
		"{a: 007}":                   "put text in quotes",
		"{a: “SECRET”}":              "curly quotes",
		"{\n# SECRET\n}":             "line 2: expected a key, in quotes unless it is one word: a comment starts with //",
		"{my-bot: {}}":               "needs quotes",
		"[1,,2]":                     "expected a value",
		"// only a comment":          "the file is empty",
		"{} }":                       "text follows",
		"{}\n/* SECRET":              "line 2: this comment is never closed",
		`'C:\users'`:                 "backslash",
		"{\x00}\x00":                 "UTF-8",
		strings.Repeat("[", 1000000): "nested more than 100",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

// JSON is a subset of JSON5, so encoding/json is an oracle for it.
func FuzzParse(f *testing.F) {
	f.Add(`{"a":[1,-2.5e+3,"\ud83d\ude00\n\/",null,true],"a":{}}`)
	f.Add("{a:'\\x41', /* b */ c:[0x1,],} // d")
	f.Fuzz(func(t *testing.T, text string) {
		node, fault := Parse(text)
		if (node == nil) == (fault == nil) || fault != nil && fault.Line < 1 {
			t.Fatalf("got %v and %v", node, fault)
		}
		if !json.Valid([]byte(text)) || !utf8.ValidString(text) || strings.Count(text, "[")+strings.Count(text, "{") > MaxDepth {
			return
		}
		var want any
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&want); err != nil || fault != nil || !reflect.DeepEqual(plain(node), want) {
			t.Fatalf("got %+v, %v; want %v, %v", node, fault, want, err)
		}
	})
}
