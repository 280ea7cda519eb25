package protocol

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// MaxLine is the size limit of a frame with its newline.
const MaxLine = 16 << 20

// The faults of a frame.
var (
	ErrTooLong   = fmt.Errorf("a frame is over %d bytes", MaxLine)
	ErrMalformed = errors.New("a frame is malformed")
)

// Reader reads frames.
type Reader struct{ in *bufio.Reader }

// NewReader returns a reader that keeps no more than a small buffer between frames.
func NewReader(r io.Reader) *Reader { return &Reader{in: bufio.NewReader(r)} }

// Read gives the next frame. With ErrMalformed it gives what it could make out, and reading may go on.
func (r *Reader) Read() (frame Frame, err error) {
	var line []byte
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = r.in.ReadSlice('\n')
		if len(line)+len(part) > MaxLine {
			return frame, ErrTooLong
		}
		line = append(line, part...)
	}
	// The parser's own error could quote someone's text.
	if err == nil && json.Unmarshal(line, &frame) != nil {
		err = ErrMalformed
	}
	return frame, err
}

// Line encodes a frame.
func Line(frame Frame) ([]byte, error) {
	line, err := json.Marshal(frame)
	if len(line) >= MaxLine {
		return nil, ErrTooLong
	}
	return append(line, '\n'), err
}
