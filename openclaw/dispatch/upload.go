package dispatch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

func (l pluginLink) upload(ctx context.Context, turn string, file *state.File) (*protocol.Attachment, error) {
	source, err := file.Open(ctx)
	if err != nil {
		return nil, fmt.Errorf("fetch its file: %w", err)
	}
	defer func() { _ = source.Close() }()

	chunk, size := protocol.Upload{ID: turn}, firstChunk
	for err == nil {
		buffer := slices.Grow(chunk.Data[:0], size)[:size]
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
		began := time.Now()
		if err := l.sendChunk(ctx, chunk); err != nil {
			return nil, fmt.Errorf("pass its file on: %w", err)
		}
		chunk.Offset, size = chunk.Offset+int64(filled), nextChunk(size, time.Since(began))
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
