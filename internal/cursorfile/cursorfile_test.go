package cursorfile

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"inline-bridge/state"
)

const (
	official = `{"version": 1, "dateCursor": "1785850000", "lastSeqByChatId": {"41": 907}, "lastSeqBySpaceId": {"3": 12}, "lastUserSeq": 55}`
	nested   = `{"version":1,"dateCursor":1785850000999,"chats":{"41":{"lastSeq":"907"}}}`
)

func TestBothForms(t *testing.T) {
	chats := map[int64]int64{41: 907}
	for text, want := range map[string]state.Cursors{
		official:         {Date: 1785850000, UserSeq: 55, Chats: chats},
		nested:           {Date: 1785850000, Chats: chats},
		`{"version": 1}`: {Chats: map[int64]int64{}},
	} {
		got, err := Parse([]byte(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", text, err, diff)
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"version\": 1,\n]": "line 3",
		"\n":                    "it is empty",
		`{"version": 2}`:        `"version": 1`,
		`[]`:                    "not a cursor file",
		`{"version":1,"chats":{"general":{"lastSeq":1}}}`:  `"general" is not a chat's id`,
		`{"version":1,"lastSeqByChatId":{"7":-1}}`:         "chat 7 is -1",
		`{"version":1,"lastSeqByChatId":{"7":9999999999}}`: "chat 7 is 9999999999",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(official)
	f.Add(nested)
	f.Fuzz(func(t *testing.T, text string) {
		cursors, err := Parse([]byte(text))
		for chat, seq := range cursors.Chats {
			if err == nil && (chat <= 0 || seq < 0) {
				t.Errorf("chat %d at %d", chat, seq)
			}
		}
	})
}

func TestFilesThatWereEditedByHand(t *testing.T) {
	got, err := Parse([]byte("// saved\n{\"version\": 1.0, \"chats\": {\"7\": {\"lastSeq\": 12.0},},}"))
	if err != nil || len(got.Chats) != 1 || got.Chats[7] != 12 {
		t.Errorf("got %v, %v", got, err)
	}
	for _, chat := range []string{`{"lastSeq": null}`, `{"lastSeq": NaN}`, `{"seq": 12}`} {
		if _, err := Parse([]byte("{\"version\": 1, \"chats\": {\n\"7\": " + chat + "}}")); err == nil || !strings.HasPrefix(err.Error(), "line 2: ") {
			t.Errorf("%s gave %v", chat, err)
		}
	}
}
