// Package recording reads and writes the bot's side of Inline connections, one JSON object a line.
package recording

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/proto"

	pb "inline-bridge/proto"
)

// The values of Frame.Dir.
const (
	DirOpen     = "open"
	DirSent     = "c2s"
	DirReceived = "s2c"
	DirClose    = "close"
)

// maxLineBytes leaves room for a 32 MiB frame in base64.
const maxLineBytes = 48 << 20

// ErrUndecodable marks a well-formed line whose frame is not a message. A live client meets those too.
var ErrUndecodable = errors.New("the frame cannot be decoded")

// Frame is one event on a connection.
type Frame struct {
	Line   int
	At     time.Duration // since the recording began
	Conn   int
	Dir    string
	Client *pb.ClientMessage         // set when Dir is DirSent
	Server *pb.ServerProtocolMessage // set when Dir is DirReceived
}

// entry is a line as it is stored.
type entry struct {
	Millis float64 `json:"t_ms"`
	Conn   int     `json:"conn"`
	Dir    string  `json:"dir"`
	Frame  []byte  `json:"b64"`
	Note   string  `json:"note"`
}

// Read streams a recording. A bad line yields an error that names it, and the caller may read on.
// An oversized line or a failed read ends the sequence with its error.
func Read(r io.Reader) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
		lines.Buffer(nil, maxLineBytes)
		lines.Split(scanLinesOnce())
		number := 0
		for lines.Scan() {
			number++
			text := bytes.TrimSpace(lines.Bytes())
			if len(text) == 0 {
				continue
			}
			frame, err := decode(text)
			frame.Line = number
			if err != nil {
				err = fmt.Errorf("line %d: %w", number, err)
			}
			if !yield(frame, err) {
				return
			}
		}
		err := lines.Err()
		if errors.Is(err, bufio.ErrTooLong) {
			err = fmt.Errorf("longer than the limit of %d MiB: check that this file is a recording", maxLineBytes>>20)
		}
		if err != nil {
			yield(Frame{Line: number + 1}, fmt.Errorf("line %d: %w", number+1, err))
		}
	}
}

// scanLinesOnce is bufio.ScanLines without its search from the start of the line after every read, which is quadratic.
func scanLinesOnce() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

func decode(text []byte) (Frame, error) {
	var e entry
	decoder := json.NewDecoder(bytes.NewReader(text))
	switch err := decoder.Decode(&e); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return Frame{}, errors.New("cut off, as a crash leaves the last line: delete it, or join it up if an editor wrapped it")
	case err != nil:
		return Frame{}, fmt.Errorf("not a JSON object with t_ms, conn, dir and b64: %w", err)
	case decoder.InputOffset() != int64(len(text)):
		return Frame{}, errors.New("text follows the JSON object: put one object on each line")
	case e.Millis < 0 || e.Millis >= math.MaxInt64/float64(time.Millisecond):
		return Frame{}, fmt.Errorf("t_ms is %g: it must be the milliseconds since the recording began", e.Millis)
	}

	frame := Frame{At: time.Duration(e.Millis * float64(time.Millisecond)), Conn: e.Conn, Dir: e.Dir}
	var client *pb.ClientMessage
	var server *pb.ServerProtocolMessage
	var message proto.Message
	switch e.Dir {
	case DirOpen, DirClose:
		return frame, nil
	case DirSent:
		client = new(pb.ClientMessage)
		message = client
	case DirReceived:
		server = new(pb.ServerProtocolMessage)
		message = server
	default:
		return Frame{}, fmt.Errorf("dir is %.20q: it must be open, c2s, s2c or close", e.Dir)
	}
	if e.Frame == nil {
		return Frame{}, fmt.Errorf("b64 is missing: a %s line holds its frame there", e.Dir)
	}
	if err := proto.Unmarshal(e.Frame, message); err != nil {
		return frame, fmt.Errorf("%w: %w", ErrUndecodable, err)
	}
	frame.Client, frame.Server = client, server
	return frame, nil
}
