package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize"

	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const voice = "voice"

// Attachment describes a message's file, if it has one.
func Attachment(message *pb.Message) *state.Attachment {
	switch media := message.GetMedia().GetMedia().(type) {
	case *pb.MessageMedia_Photo:
		photo, a := media.Photo.GetPhoto(), &state.Attachment{Kind: "photo", MIME: "image/jpeg"}
		if photo.GetFormat() == pb.Photo_FORMAT_PNG {
			a.MIME = "image/png"
		}
		if sizes := slices.DeleteFunc(slices.Clone(photo.GetSizes()), func(s *pb.PhotoSize) bool { return s.GetCdnUrl() == "" }); len(sizes) > 0 {
			largest := slices.MaxFunc(sizes, func(a, b *pb.PhotoSize) int { return cmp.Compare(a.GetW(), b.GetW()) })
			a.Size, a.URL = int64(largest.GetSize()), largest.GetCdnUrl()
		}
		return a
	case *pb.MessageMedia_Video:
		v := media.Video.GetVideo()
		return &state.Attachment{Kind: "video", MIME: "video/mp4", Size: int64(v.GetSize()), URL: v.GetCdnUrl()}
	case *pb.MessageMedia_Document:
		d := media.Document.GetDocument()
		return &state.Attachment{Kind: "document", Name: d.GetFileName(), MIME: d.GetMimeType(), Size: int64(d.GetSize()), URL: d.GetCdnUrl()}
	case *pb.MessageMedia_Voice:
		v := media.Voice.GetVoice()
		return &state.Attachment{Kind: voice, MIME: v.GetMimeType(), Size: int64(v.GetSize()), URL: v.GetCdnUrl()}
	}
	return nil
}

// attach adds the request's file to the verdict, or the words that tell its sender that it is too large.
func (m *Monitor) attach(in *state.Inbound, v *state.Verdict) {
	limit := m.opts.Conversation.MediaMax
	if in.Attachment.Size > limit {
		v.Notice = fmt.Sprintf("That file has %s, and I can take at most %s, so I have not opened it.",
			humanize.IBytes(uint64(in.Attachment.Size)), humanize.IBytes(uint64(limit)))
		if in.Body == "" {
			v.Action = state.Handled
		}
		return
	}
	request := *in
	v.File = &state.File{Attachment: *in.Attachment, Open: func(ctx context.Context) (io.ReadCloser, error) {
		if request.Attachment.URL != "" {
			// An outage ends up below too, where the call waits for its end.
			if file, err := m.opts.Files.Download(ctx, request.Attachment.URL, limit); err == nil {
				return file, nil
			}
		}
		return m.downloadAfresh(ctx, &request, limit)
	}}
}

func (m *Monitor) downloadAfresh(ctx context.Context, in *state.Inbound, limit int64) (io.ReadCloser, error) {
	message, err := readMessage(ctx, m.opts.Server, in.Chat, in.MessageID)
	if err != nil {
		return nil, err
	}
	fresh := Attachment(message)
	if fresh == nil || fresh.URL == "" || message.GetFromId() != in.Sender.ID { // the id may be another message's by now
		return nil, errors.New("its file is no longer in Inline")
	}
	return m.opts.Files.Download(ctx, fresh.URL, limit)
}
