package inlinetest

import (
	"encoding/binary"
	"strings"
)

// Opus gives the headers of an Ogg Opus recording of just under 3 seconds.
func Opus() string {
	return "OggS\x00" + strings.Repeat("\x00", 23) + "OpusHeadOggS\x00\x04" + string(binary.LittleEndian.AppendUint64(nil, 140_000))
}

// MP4 gives the headers of a film of 1.5 seconds.
func MP4(width, height uint16) string {
	box := func(kind, content string) string {
		return string(binary.BigEndian.AppendUint32(nil, uint32(len(content)+8))) + kind + content
	}
	movie, track := make([]byte, 100), make([]byte, 84)
	binary.BigEndian.PutUint32(movie[12:], 1000)
	binary.BigEndian.PutUint32(movie[16:], 1500)
	binary.BigEndian.PutUint16(track[76:], width)
	binary.BigEndian.PutUint16(track[80:], height)
	return box("ftyp", "isom\x00\x00\x00\x00mp41") + box("mdat", "frames") + box("moov", box("mvhd", string(movie))+box("trak", box("tkhd", string(track))))
}
