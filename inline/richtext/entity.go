package richtext

import (
	"cmp"
	"slices"
	"unicode/utf16"

	pb "inline-bridge/proto"
)

// Text is a message as Inline shows it.
type Text struct {
	Text     string   `json:"text"`
	Entities []Entity `json:"entities,omitempty"`
}

// Entity formats a range of a Text, counted in UTF-16 units.
type Entity struct {
	Type     string `json:"type"` // bold, italic, code, pre, link, url, email or mention
	Offset   int    `json:"offset"`
	Length   int    `json:"length"`
	URL      string `json:"url,omitempty"`      // of a link
	Language string `json:"language,omitempty"` // of a pre
	User     int64  `json:"user,omitempty"`     // of a mention
}

const (
	bold    = "bold"
	italic  = "italic"
	code    = "code"
	pre     = "pre"
	link    = "link"
	bareURL = "url"
	email   = "email"
	mention = "mention"

	mentionPrefix = "inline://user?id="
)

var wireTypes = map[string]pb.MessageEntity_Type{
	bold:    pb.MessageEntity_TYPE_BOLD,
	italic:  pb.MessageEntity_TYPE_ITALIC,
	code:    pb.MessageEntity_TYPE_CODE,
	pre:     pb.MessageEntity_TYPE_PRE,
	link:    pb.MessageEntity_TYPE_TEXT_URL,
	bareURL: pb.MessageEntity_TYPE_URL,
	email:   pb.MessageEntity_TYPE_EMAIL,
	mention: pb.MessageEntity_TYPE_MENTION,
}

// Wire gives entities as the server takes them, and nil for none.
func Wire(entities []Entity) *pb.MessageEntities {
	if len(entities) == 0 {
		return nil
	}
	wire := make([]*pb.MessageEntity, len(entities))
	for i, e := range entities {
		wire[i] = &pb.MessageEntity{Type: wireTypes[e.Type], Offset: int64(e.Offset), Length: int64(e.Length)}
		switch e.Type {
		case link:
			wire[i].Entity = &pb.MessageEntity_TextUrl{TextUrl: &pb.MessageEntity_MessageEntityTextUrl{Url: e.URL}}
		case pre:
			wire[i].Entity = &pb.MessageEntity_Pre{Pre: &pb.MessageEntity_MessageEntityPre{Language: e.Language}}
		case mention:
			wire[i].Entity = &pb.MessageEntity_Mention{Mention: &pb.MessageEntity_MessageEntityMention{UserId: e.User}}
		}
	}
	return &pb.MessageEntities{Entities: wire}
}

func (e Entity) end() int { return e.Offset + e.Length }

func (e Entity) isEmphasis() bool { return e.Type == bold || e.Type == italic }

// Units is the length of text in UTF-16, which is how Inline counts.
func Units(text string) (n int) {
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

// span is an entity with its place in bytes.
type span struct {
	Entity
	start, stop int
}

// locate finds the entities in t, in the order of their starts. It leaves out those that are empty or out of range,
// and widens one that splits a surrogate pair.
func (t Text) locate() []span {
	if len(t.Entities) == 0 {
		return nil
	}
	byteAt := make([]int32, 0, len(t.Text)+1)
	for i, r := range t.Text {
		for range utf16.RuneLen(r) {
			byteAt = append(byteAt, int32(i))
		}
	}
	size := len(byteAt)
	byteAt = append(byteAt, int32(len(t.Text)))
	spans := make([]span, 0, len(t.Entities))
	for _, e := range t.Entities {
		if e.Offset < 0 || e.Length < 1 || e.Length > size-e.Offset {
			continue
		}
		if byteAt[e.end()] == byteAt[e.end()-1] {
			e.Length++
		}
		spans = append(spans, span{e, int(byteAt[e.Offset]), int(byteAt[e.end()])})
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.stop-a.stop) })
	return spans
}
