package send

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"math"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"
	"unicode"

	"inline-bridge/inline/client"
	"inline-bridge/state"
)

// Inline's limits, in bytes.
const (
	maxPhoto    = 40_000_000
	maxVoice    = 20_000_000
	maxDocument = 200_000_000 // and a video's
)

const (
	maxName    = 200
	maxBoxes   = 256 // side by side in an MP4 file, before the one that is sought
	maxOggPage = 65_307
)

// extensions are those that Inline wants for each type that it shows in place.
var extensions = map[string][]string{
	"image/jpeg": {".jpg", ".jpeg"}, "image/png": {".png"}, "image/gif": {".gif"}, "video/mp4": {".mp4"}, "audio/ogg": {".ogg", ".oga"},
}

// forms lists the ways to upload a file, best first. Its content decides, and a document is the last resort.
func forms(content *io.SectionReader, file state.Upload) []client.File {
	start := read(content, 0, 512)
	sniffed, _, _ := strings.Cut(http.DetectContentType(start), ";")
	name := fileName(file.Name)
	document := client.File{Kind: client.Document, Name: name, MIME: sniffed, Content: content}
	if declared, _, err := mime.ParseMediaType(cmp.Or(file.MIME, mime.TypeByExtension(path.Ext(name)))); err == nil {
		document.MIME = declared
	}
	best := client.File{MIME: sniffed, Content: content}
	switch {
	case file.AsDocument:
	case strings.HasPrefix(sniffed, "image/") && extensions[sniffed] != nil && content.Size() <= maxPhoto:
		best.Kind = client.Photo
	case sniffed == "video/mp4":
		if best.Width, best.Height, best.Seconds = measureVideo(content); best.Width > 0 && best.Height > 0 {
			best.Kind = client.Video
		}
	case sniffed == "application/ogg" && content.Size() <= maxVoice:
		if seconds, opus := measureOgg(content, start); opus || file.AsVoice {
			// Inline wants a waveform, and a true one would take a decoder.
			best.Kind, best.MIME, best.Seconds, best.Waveform = client.Voice, "audio/ogg", seconds, bytes.Repeat([]byte{96}, 64)
		}
	}
	if best.Kind == "" {
		return []client.File{document}
	}
	if best.Name = name; !slices.Contains(extensions[best.MIME], strings.ToLower(path.Ext(name))) {
		best.Name += extensions[best.MIME][0]
	}
	return []client.File{best, document}
}

// fileName drops folders and control characters, and keeps the extension of a name that is too long.
func fileName(given string) string {
	given = strings.ReplaceAll(given, `"`, "'") // the server would keep the backslash that escapes it
	name := []rune(given[strings.LastIndexAny(given, `/\`)+1:])
	name = slices.DeleteFunc(name, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) })
	if len(name) > maxName {
		name = slices.Delete(name, maxName/2, len(name)-maxName/2)
	}
	return cmp.Or(strings.TrimSpace(string(name)), "file")
}

// read returns up to n bytes. A disk's error shows again in the upload.
func read(r io.ReaderAt, offset int64, n int) []byte {
	data := make([]byte, n)
	n, _ = r.ReadAt(data, offset)
	return data[:n]
}

// boxes returns the contents of the MP4 boxes of one type.
func boxes(in *io.SectionReader, kind string) (found []*io.SectionReader) {
	var at int64
	for range maxBoxes {
		head := read(in, at, 16)
		if len(head) < 8 {
			break
		}
		size, skip := int64(binary.BigEndian.Uint32(head)), int64(8)
		if size == 0 {
			size = in.Size() - at
		} else if size == 1 && len(head) == 16 {
			size, skip = int64(binary.BigEndian.Uint64(head[8:])), 16
		}
		if size < skip || size > in.Size()-at {
			break
		}
		if string(head[4:8]) == kind {
			found = append(found, io.NewSectionReader(in, at+skip, size-skip))
		}
		at += size
	}
	return found
}

// measureVideo reads an MP4 file's headers (ISO 14496-12). Without a picture it returns no size.
func measureVideo(content *io.SectionReader) (width, height, seconds int) {
	movies := boxes(content, "moov")
	if len(movies) == 0 {
		return 0, 0, 0
	}
	be := binary.BigEndian
	for _, box := range boxes(movies[0], "mvhd") {
		if h := read(box, 0, 32); len(h) == 32 && h[0] == 1 {
			seconds = wholeSeconds(be.Uint64(h[24:]), be.Uint32(h[20:]))
		} else if len(h) == 32 {
			seconds = wholeSeconds(uint64(be.Uint32(h[16:])), be.Uint32(h[12:]))
		}
	}
	for _, track := range boxes(movies[0], "trak") {
		for _, box := range boxes(track, "tkhd") {
			h := read(box, box.Size()-44, 44) // it ends with a 3 by 3 matrix, and the width and height in 16.16 fixed point
			if len(h) < 44 || be.Uint16(h[36:]) == 0 {
				continue
			}
			width, height = int(be.Uint16(h[36:])), int(be.Uint16(h[40:]))
			if be.Uint32(h) == 0 && be.Uint32(h[4:]) != 0 { // a quarter turn
				return height, width, seconds
			}
			return width, height, seconds
		}
	}
	return 0, 0, 0
}

// measureOgg takes the length from the last page's count of samples.
func measureOgg(content *io.SectionReader, start []byte) (seconds int, opus bool) {
	rate := uint32(48_000) // Opus always counts at this rate
	if _, header, ok := bytes.Cut(start, []byte("\x01vorbis")); ok && len(header) >= 9 {
		rate = binary.LittleEndian.Uint32(header[5:])
	}
	end := read(content, max(content.Size()-maxOggPage, 0), maxOggPage)
	if page := bytes.LastIndex(end, []byte("OggS\x00")); page >= 0 && len(end) >= page+14 {
		seconds = wholeSeconds(binary.LittleEndian.Uint64(end[page+6:]), rate)
	}
	return seconds, bytes.Contains(start, []byte("OpusHead"))
}

// wholeSeconds rounds up, and is 0 for a length that makes no sense.
func wholeSeconds(ticks uint64, perSecond uint32) int {
	if seconds := math.Ceil(float64(ticks) / float64(perSecond)); seconds <= math.MaxInt32 {
		return int(seconds)
	}
	return 0
}
