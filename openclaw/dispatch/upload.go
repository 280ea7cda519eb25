package dispatch

import (
	"context"
	"errors"
	"fmt"
	"io"

	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

// Each chunk costs a round trip, so only the first is small. The largest bounds both the memory of an upload and how long
// other chats' frames wait behind it.
const (
	firstChunk   = 192 << 10
	largestChunk = 1 << 20
)

func (l pluginLink) upload(ctx context.Context, turn string, file *state.File) (*protocol.Attachment, error) {
	source, err := file.Open(ctx)
	if err != nil {
		return nil, fmt.Errorf("fetch its file: %w", err)
	}
	defer func() { _ = source.Close() }()

	chunk, buffer := protocol.Upload{ID: turn}, make([]byte, firstChunk)
	for err == nil {
		if chunk.Offset > 0 && len(buffer) < largestChunk {
			buffer = make([]byte, largestChunk)
		}
		// Not io.ReadFull, which reports a download that was cut short just as it does the last chunk.
		filled := 0
		for filled < len(buffer) && err == nil {
			var n int
			n, err = source.Read(buffer[filled:])
			filled += n
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("fetch its file: %w", err)
		}
		chunk.Data = buffer[:filled]
		if err := l.sendChunk(ctx, chunk); err != nil {
			return nil, fmt.Errorf("pass its file on: %w", err)
		}
		chunk.Offset += int64(filled)
	}
	return &protocol.Attachment{Kind: file.Kind, Name: file.Name, MIME: file.MIME, Size: chunk.Offset}, nil
}

func (l pluginLink) sendChunk(ctx context.Context, chunk protocol.Upload) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return l.call(ctx, protocol.MethodUpload, chunk, &struct{}{})
}

func (l pluginLink) discard(ctx context.Context, turn string) {
	l.tell(ctx, protocol.MethodDiscard, protocol.Ref{ID: turn})
}
