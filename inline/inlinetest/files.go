package inlinetest

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	pb "inline-bridge/proto"
)

// FileKind is the `type` of an upload.
type FileKind string

// The kinds of file.
const (
	Photo    FileKind = "photo"
	Video    FileKind = "video"
	Document FileKind = "document"
	Voice    FileKind = "voice"
)

var maxFileSize = map[FileKind]int64{Photo: 40e6, Video: 200e6, Document: 200e6, Voice: 20e6}

var photoExtensions = []string{".jpg", ".jpeg", ".png", ".gif"}

const (
	urlLifetime    = 7 * 24 * time.Hour
	uniqueIDFormat = "IN%020d"
)

// File is a message's attachment.
type File struct {
	Kind                    FileKind
	Name, MIME              string
	Data                    []byte
	Width, Height, Duration int32
}

type upload struct {
	File
	id int64
}

func (s *Server) keep(f File) *upload {
	u := &upload{f, int64(len(s.uploads)) + 1}
	s.uploads = append(s.uploads, u)
	return u
}

func (s *Server) findUpload(media *pb.InputMedia) (*upload, error) {
	for kind, id := range map[FileKind]int64{
		Photo: media.GetPhoto().GetPhotoId(), Video: media.GetVideo().GetVideoId(),
		Document: media.GetDocument().GetDocumentId(), Voice: media.GetVoice().GetVoiceId(),
	} {
		if u := byID(s.uploads, id); u != nil && u.Kind == kind {
			return u, nil
		} else if id != 0 {
			return nil, errInternal
		}
	}
	return nil, nil
}

// encodeMedia gives the file a fresh URL each time.
func (s *Server) encodeMedia(u *upload) *pb.MessageMedia {
	if u == nil {
		return nil
	}
	url := new(fmt.Sprintf("%s/file?id=%d&exp=%d", cmp.Or(s.url, MemoryURL), u.id, s.now().Add(urlLifetime).Unix()))
	size, out := int32(len(u.Data)), &pb.MessageMedia{}
	switch u.Kind {
	case Photo:
		photo := &pb.Photo{Id: u.id, Format: pb.Photo_FORMAT_JPEG, Sizes: []*pb.PhotoSize{
			{Type: "s", W: 1, H: 1, Size: 3, Bytes: []byte{1, 1, 1}},
			{Type: "f", W: u.Width, H: u.Height, Size: size, CdnUrl: url},
		}}
		if u.MIME == "image/png" {
			photo.Format = pb.Photo_FORMAT_PNG
		}
		out.Media = &pb.MessageMedia_Photo{Photo: &pb.MessagePhoto{Photo: photo}}
	case Video:
		video := &pb.Video{Id: u.id, W: u.Width, H: u.Height, Duration: u.Duration, Size: size, CdnUrl: url}
		out.Media = &pb.MessageMedia_Video{Video: &pb.MessageVideo{Video: video}}
	case Voice:
		voice := &pb.Voice{Id: u.id, Duration: u.Duration, Size: size, MimeType: u.MIME, CdnUrl: url}
		out.Media = &pb.MessageMedia_Voice{Voice: &pb.MessageVoice{Voice: voice}}
	default:
		document := &pb.Document{Id: u.id, FileName: u.Name, MimeType: u.MIME, Size: size, CdnUrl: url}
		out.Media = &pb.MessageMedia_Document{Document: &pb.MessageDocument{Document: document}}
	}
	return out
}

func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	unlock := s.lock()
	u, expired := byID(s.uploads, formNumber(r, "id")), formNumber(r, "exp") < s.now().Unix()
	unlock()
	switch {
	case expired:
		http.Error(w, "forbidden", http.StatusForbidden)
	case u == nil:
		http.NotFound(w, r)
	default:
		w.Header().Set("Content-Type", cmp.Or(u.MIME, "application/octet-stream"))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(u.Data))
	}
}

func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request) {
	if s.bearer(r) == nil {
		failUpload(w, http.StatusUnauthorized, "UNAUTHORIZED")
		return
	}
	f, problem := readUpload(r)
	if code := s.uploadFault(f); code != 0 {
		failUpload(w, code, "REFUSED")
		return
	}
	if problem != "" {
		failUpload(w, http.StatusBadRequest, problem)
		return
	}
	unlock := s.change()
	u := s.keep(f)
	unlock()
	result := object{"fileUniqueId": fmt.Sprintf(uniqueIDFormat, u.id), string(f.Kind) + "Id": u.id}
	writeJSON(w, http.StatusOK, object{"ok": true, "result": result})
}

// InterceptUploads lets hook fail an upload, with the errorCode that it returns in place of 0.
func (s *Server) InterceptUploads(hook func(File) int) {
	defer s.lock()()
	s.uploadHook = hook
}

func (s *Server) uploadFault(f File) int {
	defer s.lock()()
	if s.uploadHook == nil {
		return 0
	}
	return s.uploadHook(f)
}

// Uploads counts the files that the server has been given.
func (s *Server) Uploads() int {
	defer s.lock()()
	return len(s.uploads)
}

// failUpload answers 500 whatever went wrong. Only the body tells a refusal from a fault.
func failUpload(w http.ResponseWriter, code int, name string) {
	writeJSON(w, http.StatusInternalServerError, object{"ok": false, "error": name, "errorCode": code, "description": http.StatusText(code)})
}

// readUpload returns the file of a form, or the name of what is wrong with it.
func readUpload(r *http.Request) (f File, problem string) {
	part, header, err := r.FormFile("file")
	if err != nil {
		return f, "BAD_REQUEST"
	}
	defer func() { _ = part.Close() }()
	f = File{
		Kind: FileKind(r.FormValue("type")), Name: header.Filename, MIME: header.Header.Get("Content-Type"),
		Width: int32(formNumber(r, "width")), Height: int32(formNumber(r, "height")), Duration: int32(formNumber(r, "duration")),
	}
	limit, known := maxFileSize[f.Kind]
	if !known || header.Size == 0 || f.Kind == Video && (f.Width <= 0 || f.Height <= 0 || r.FormValue("duration") == "") {
		return f, "BAD_REQUEST"
	}
	if f.Kind == Voice && (r.FormValue("duration") == "" || r.FormValue("waveform") == "") {
		return f, "BAD_REQUEST"
	}
	if f.Kind == Photo && !slices.Contains(photoExtensions, strings.ToLower(path.Ext(f.Name))) {
		return f, "PHOTO_INVALID_EXTENSION"
	}
	if header.Size > limit {
		return f, "FILE_TOO_LARGE"
	}
	if f.Data, err = io.ReadAll(part); err != nil {
		return f, "BAD_REQUEST"
	}
	return f, ""
}

// formNumber is 0 for a field that is missing or no number.
func formNumber(r *http.Request, name string) int64 {
	n, _ := strconv.ParseInt(r.FormValue(name), 10, 64)
	return n
}
