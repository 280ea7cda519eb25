package recording

import (
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"inline-bridge/internal/clip"
	pb "inline-bridge/proto"
)

const (
	maxNoteBytes = 400
	// Past this size a summary would cost far more than the line that it describes.
	maxSummarisedBytes = 32 << 10
)

// Writer records connections without their secrets. It is safe for concurrent use and never changes a caller's frame.
type Writer struct {
	mu    sync.Mutex
	out   io.Writer
	began time.Time
	conn  int
	ended bool // by a failed write, of which out knows
}

// NewWriter starts a recording. Each line reaches out in a single Write.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out, began: time.Now()} }

// Open records the start of the next connection.
func (w *Writer) Open() { w.write(DirOpen, nil, "websocket open") }

// Sent records a ClientMessage.
func (w *Writer) Sent(frame []byte) {
	frame = maskSecrets(replaceToken(frame))
	w.write(DirSent, frame, summary(frame, new(pb.ClientMessage)))
}

// Received records a ServerProtocolMessage, or whatever came in place of one.
func (w *Writer) Received(frame []byte) {
	frame = maskSecrets(frame)
	w.write(DirReceived, frame, summary(frame, new(pb.ServerProtocolMessage)))
}

// Closed records the end of the current connection.
func (w *Writer) Closed(reason string) { w.write(DirClose, nil, string(maskSecrets([]byte(reason)))) }

func (w *Writer) write(dir string, frame []byte, note string) {
	note = clip.Marked(note, maxNoteBytes)
	if frame == nil {
		frame = []byte{} // "" rather than null
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ended {
		return
	}
	if dir == DirOpen {
		w.conn++
	}
	line, err := json.Marshal(entry{float64(time.Since(w.began).Milliseconds()), w.conn, dir, frame, note})
	if err == nil {
		_, err = w.out.Write(append(line, '\n'))
	}
	w.ended = err != nil
}

func summary(frame []byte, into proto.Message) string {
	if len(frame) > maxSummarisedBytes {
		return fmt.Sprintf("%d bytes", len(frame))
	}
	if proto.Unmarshal(frame, into) != nil {
		return fmt.Sprintf("%d bytes that cannot be decoded", len(frame))
	}
	text, _ := prototext.Marshal(into) // what has just been decoded can be printed
	return string(text)
}
