package dispatch

import (
	"context"
	"errors"
	"io"
	"time"

	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

// onFile leaves the work to fetchFiles, since the file comes over the connection that is being read.
func (a *attachment) onFile(d protocol.Delivery) {
	a.mu.Lock()
	a.fetching++
	a.mu.Unlock()
	select {
	case a.toFetch <- d:
	case <-a.ended:
	}
}

func (a *attachment) fetchFiles(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case d := <-a.toFetch:
			if err := a.fetchFile(ctx, a.link.(caller), d); err != nil {
				return err
			}
		}
		a.mu.Lock()
		a.fetching--
		a.endDrafts()
		a.mu.Unlock()
	}
}

// fetchFile moves a message and its file to the outbox. After an error the plugin offers both again.
func (a *attachment) fetchFile(ctx context.Context, plugin caller, d protocol.Delivery) error {
	var upload *state.Upload
	size := firstChunk
	name, err := a.opts.Outbox.Stash(&remoteFile{next: func(offset int64) ([]byte, error) {
		var chunk protocol.Chunk
		began := time.Now()
		err := plugin.call(ctx, protocol.MethodFetch, protocol.Fetch{ID: d.File.ID, Offset: offset, Size: size}, &chunk)
		size = nextChunk(size, time.Since(began))
		return chunk.Data, err
	}})
	var refusal interface{ TooLarge() bool }
	switch {
	case err == nil:
		upload = &state.Upload{Stash: name, Name: d.File.Name, MIME: d.File.MIME, AsDocument: d.File.AsDocument, AsVoice: d.File.AsVoice}
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, &refusal) && refusal.TooLarge():
		d.Omitted = protocol.FileTooLarge
	default:
		a.opts.Log.Error("a file from the agent could not be stored, so its message goes without it", "to", d.To, "cause", err)
		d.Omitted = protocol.FileUnreadable
	}
	committed := make(chan struct{})
	a.noteDelivery(d, upload, entry{committed: committed})
	select {
	case <-committed:
	case <-ctx.Done():
		return ctx.Err()
	}
	done := protocol.Fetched{Forget: protocol.Forget{Deliveries: []string{d.Name}}, Resume: true}
	return plugin.call(ctx, protocol.MethodForget, done, &struct{}{})
}

// remoteFile holds one chunk at a time.
type remoteFile struct {
	next   func(offset int64) ([]byte, error)
	offset int64
	unread []byte
}

func (f *remoteFile) Read(p []byte) (n int, err error) {
	if len(f.unread) == 0 {
		if f.unread, err = f.next(f.offset); err != nil {
			return 0, err
		} else if len(f.unread) == 0 {
			return 0, io.EOF
		}
		f.offset += int64(len(f.unread))
	}
	n = copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}
