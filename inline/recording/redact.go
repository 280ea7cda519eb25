package recording

import (
	"bytes"
	"regexp"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "inline-bridge/proto"
)

// maxDepth is well past the deepest URL in Inline's schema.
const maxDepth = 24

var (
	tokenOwner  = regexp.MustCompile(`^(\d{1,19}):`)
	tokenSecret = regexp.MustCompile(`:IN([\w-]{32})`)
	// Whoever holds a signed media URL can fetch the file for a week.
	urlSecret = regexp.MustCompile(`(?i)[?&](?:x-amz-(?:signature|credential|security-token)|sig|signature|token)=([\w%.~+/=-]+)`)
)

// replaceToken puts a dummy in place of a handshake's token, whatever its shape.
// Of a frame that cannot be decoded nothing is kept, since nobody can tell where its token is.
func replaceToken(frame []byte) []byte {
	var message pb.ClientMessage
	if proto.Unmarshal(frame, &message) != nil {
		return nil
	}
	handshake := message.GetConnectionInit()
	if handshake == nil {
		return frame
	}
	owner := "0"
	if match := tokenOwner.FindStringSubmatch(handshake.GetToken()); match != nil {
		owner = match[1]
	}
	handshake.Token = owner + ":IN" + strings.Repeat("x", 32)
	frame, _ = proto.Marshal(&message) // what has just been decoded can be encoded
	return frame
}

// maskSecrets gives a copy in which tokens, such as one pasted into a chat, and URL signatures are overwritten.
// Lengths stay the same, so every other byte does too.
func maskSecrets(frame []byte) []byte {
	frame = bytes.Clone(frame)
	overwrite(frame, tokenSecret)
	maskURLs(frame, maxDepth)
	return frame
}

// maskURLs walks the wire format, not our schema, which leaves out fields that hold URLs too.
func maskURLs(value []byte, depth int) {
	if bytes.HasPrefix(value, []byte("https://")) || bytes.HasPrefix(value, []byte("http://")) {
		overwrite(value, urlSecret)
		return
	}
	for depth > 0 && len(value) > 0 {
		_, kind, size := protowire.ConsumeField(value)
		if size < 0 {
			return
		}
		if kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(value)
			inner, _ := protowire.ConsumeBytes(value[tagSize:])
			maskURLs(inner, depth-1)
		}
		value = value[size:]
	}
}

// overwrite fills the first group of each match with x.
func overwrite(data []byte, pattern *regexp.Regexp) {
	for _, match := range pattern.FindAllSubmatchIndex(data, -1) {
		for i := match[2]; i < match[3]; i++ {
			data[i] = 'x'
		}
	}
}
