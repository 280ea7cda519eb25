package inlinetest

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	pb "inline-bridge/proto"
)

// maxText bounds a message's text in UTF-8 bytes, and its encoded entities too.
const maxText = 20000

var (
	markdownSpan = regexp.MustCompile("`[^`\n]+`|\\*\\*.+?\\*\\*")
	atUsername   = regexp.MustCompile(`\B@\w{2,}`)
)

// prepareText returns the text and entities to store.
func (s *Server) prepareText(text string, given *pb.MessageEntities, markdown bool) (string, []*pb.MessageEntity, error) {
	entities := slices.Clone(given.GetEntities())
	if markdown {
		var found []*pb.MessageEntity
		text, found = parseMarkdown(text)
		entities = append(entities, found...)
	}
	entities = s.addMentions(text, entities)
	switch {
	case !utf8.ValidString(text):
		return "", nil, errors.New("the text is not UTF-8")
	case len(text) > maxText || len(entities) > 0 && proto.Size(&pb.MessageEntities{Entities: entities}) > maxText:
		return "", nil, errors.New("the text or its entities are over 20,000 bytes")
	}
	return text, entities, nil
}

// parseMarkdown knows only **bold** and `code`. The bridge sends entities, so the rest of Inline's dialect is left out.
func parseMarkdown(source string) (string, []*pb.MessageEntity) {
	var text strings.Builder
	var entities []*pb.MessageEntity
	done, offset := 0, int64(0)
	for _, span := range markdownSpan.FindAllStringIndex(source, -1) {
		kind, mark := pb.MessageEntity_TYPE_BOLD, 2
		if source[span[0]] == '`' {
			kind, mark = pb.MessageEntity_TYPE_CODE, 1
		}
		before, inside := source[done:span[0]], source[span[0]+mark:span[1]-mark]
		entity := &pb.MessageEntity{Type: kind, Offset: offset + utf16Len(before), Length: utf16Len(inside)}
		entities = append(entities, entity)
		text.WriteString(before + inside)
		done, offset = span[1], entity.Offset+entity.Length
	}
	return text.String() + source[done:], entities
}

// addMentions makes a mention of each known @username that no other entity touches, be it code or only bold.
func (s *Server) addMentions(text string, given []*pb.MessageEntity) []*pb.MessageEntity {
	if !strings.Contains(text, "@") {
		return given
	}
	entities := given
	done, offset := 0, int64(0)
	for _, span := range atUsername.FindAllStringIndex(text, -1) {
		offset += utf16Len(text[done:span[0]])
		done = span[0]
		length := int64(span[1] - span[0])
		user := s.usernames[strings.ToLower(text[span[0]+1:span[1]])]
		touches := func(e *pb.MessageEntity) bool { return offset < e.Offset+e.Length && e.Offset < offset+length }
		if user != nil && !slices.ContainsFunc(given, touches) {
			entities = append(entities, &pb.MessageEntity{
				Type: pb.MessageEntity_TYPE_MENTION, Offset: offset, Length: length,
				Entity: &pb.MessageEntity_Mention{Mention: &pb.MessageEntity_MessageEntityMention{UserId: user.ID}},
			})
		}
	}
	if len(entities) > len(given) {
		slices.SortStableFunc(entities, func(a, b *pb.MessageEntity) int { return cmp.Compare(a.Offset, b.Offset) })
	}
	return entities
}

func utf16Len(text string) (n int64) {
	for _, r := range text {
		n += int64(utf16.RuneLen(r))
	}
	return n
}
