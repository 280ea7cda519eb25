package send

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"inline-bridge/inline/client"
	"inline-bridge/internal/wait"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

// orphanAfter is how long a stashed file may wait for its record. A command stashes one while the daemon starts.
const orphanAfter = 10 * time.Minute

// FileLimit is the size of the largest file that is posted, given mediaMaxMb in bytes.
func FileLimit(mediaMax int64) int64 { return min(cmp.Or(mediaMax, maxDocument), maxDocument) }

// Stash keeps a file for a Reply. Over the size limit it fails with a state.TooLargeError.
func (s *Sender) Stash(r io.Reader) (name string, err error) {
	return s.opts.Store.Stash().Put(r, FileLimit(s.opts.MediaMax))
}

// sweep removes the files that a crash has left without a record: the old ones at once, the rest when they are old.
func (s *Sender) sweep(ctx context.Context) {
	for range 2 {
		spared, err := s.opts.Store.SweepStash(time.Now().Add(-orphanAfter))
		if err != nil {
			s.opts.Log.Warn("could not tidy the outbox's files", "error", err)
		}
		if spared == 0 || wait.For(ctx, orphanAfter+time.Second) != nil {
			return
		}
	}
}

// upload gives Inline a message's file, unless it has it already, and stores the id.
func (s *Sender) upload(ctx context.Context, out *state.Outbound) error {
	if out.File == nil || out.File.ID != 0 {
		return nil
	}
	file, err := s.opts.Store.Stash().Open(out.File.Stash)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("the file is no longer in the outbox's folder")
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	} else if info.Size() == 0 {
		return errors.New("the file is empty")
	}
	for _, form := range forms(io.NewSectionReader(file, 0, info.Size()), *out.File) {
		var kept client.Uploaded
		if err = persist(ctx, maxTries, func() (err error) { kept, err = s.server.Upload(ctx, form); return err }); err == nil {
			out.File.Kind, out.File.ID = form.Kind, kept.ID
			return s.opts.Store.Update(func(tx *state.Tx) { tx.PutOutbound(out) })
		} else if !client.Permanent(err) {
			break
		}
	}
	return fmt.Errorf("its upload failed: %w", err)
}

func media(file *state.Upload) *pb.InputMedia {
	if file == nil {
		return nil
	}
	switch file.Kind {
	case client.Photo:
		return &pb.InputMedia{Media: &pb.InputMedia_Photo{Photo: &pb.InputMediaPhoto{PhotoId: file.ID}}}
	case client.Video:
		return &pb.InputMedia{Media: &pb.InputMedia_Video{Video: &pb.InputMediaVideo{VideoId: file.ID}}}
	case client.Voice:
		return &pb.InputMedia{Media: &pb.InputMedia_Voice{Voice: &pb.InputMediaVoice{VoiceId: file.ID}}}
	}
	return &pb.InputMedia{Media: &pb.InputMedia_Document{Document: &pb.InputMediaDocument{DocumentId: file.ID}}}
}
