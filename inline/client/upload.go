package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"

	pb "inline-bridge/proto"
)

const (
	postSilence = 2 * time.Minute // the server answers only once it has passed the whole file on to its store
	maxAnswer   = 64 << 10
)

// The kinds of file.
const (
	Photo    = "photo"
	Video    = "video"
	Document = "document"
	Voice    = "voice"
)

// File is something to upload.
type File struct {
	Kind, Name, MIME       string
	Content                *io.SectionReader
	Width, Height, Seconds int    // of a video; a voice message has only the last
	Waveform               []byte // of a voice message
}

// Command is an entry of the bot's menu.
type Command struct {
	Name        string `json:"command"`
	Description string `json:"description"`
}

// Uploaded names a file that Inline has.
type Uploaded struct {
	ID       int64  // among those of its kind, as a message wants it
	UniqueID string // as a profile wants it
}

// Upload streams a file to Inline. It waits and fails as Call does.
func (c *Client) Upload(ctx context.Context, f File) (kept Uploaded, _ error) {
	fields := [][2]string{{"type", f.Kind}}
	switch seconds := [2]string{"duration", strconv.Itoa(f.Seconds)}; f.Kind {
	case Video:
		fields = append(fields, seconds, [2]string{"width", strconv.Itoa(f.Width)}, [2]string{"height", strconv.Itoa(f.Height)})
	case Voice:
		fields = append(fields, seconds, [2]string{"waveform", base64.StdEncoding.EncodeToString(f.Waveform)})
	}
	var frame bytes.Buffer // writes to it cannot fail
	form := multipart.NewWriter(&frame)
	for _, field := range fields {
		_ = form.WriteField(field[0], field[1])
	}
	_, _ = form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition("file", f.Name)}, "Content-Type": {f.MIME},
	})
	head := frame.Len()
	_ = form.Close()

	ids, err := c.post(ctx, "/v1/uploadFile", form.FormDataContentType(), int64(frame.Len())+f.Content.Size(), func() io.Reader {
		around := frame.Bytes()
		return io.MultiReader(bytes.NewReader(around[:head]), io.NewSectionReader(f.Content, 0, f.Content.Size()), bytes.NewReader(around[head:]))
	})
	if err != nil {
		return kept, err
	}
	if json.Unmarshal(ids[f.Kind+"Id"], &kept.ID) != nil || kept.ID == 0 {
		return kept, &Error{Code: pb.RpcError_BAD_REQUEST, Message: "the answer names no " + f.Kind}
	}
	_ = json.Unmarshal(ids["fileUniqueId"], &kept.UniqueID) // a message does without it
	return kept, nil
}

// SetCommands replaces the bot's menu, which a bot cannot do over the socket. It waits and fails as Call does.
func (c *Client) SetCommands(ctx context.Context, commands []Command) error {
	body, err := json.Marshal(map[string]any{"commands": commands})
	if err == nil {
		_, err = c.post(ctx, "/bot/setMyCommands", "application/json", int64(len(body)), func() io.Reader { return bytes.NewReader(body) })
	}
	return err
}

type webResult map[string]json.RawMessage

// post blames a request for its failure only if one socket worked from before it until after it.
func (c *Client) post(ctx context.Context, path, contentType string, size int64, body func() io.Reader) (webResult, error) {
	return backoff.RetryWithData(func() (webResult, error) {
		conn, err := c.awaitConn(ctx)
		if err != nil {
			return nil, backoff.Permanent(err)
		}
		result, err := c.postOnce(ctx, path, contentType, size, body())
		if err == nil || rateLimited(err) {
			return result, err
		}
		if !Permanent(err) {
			if _, outage := conn.call(ctx, &pb.GetMeInput{}); outage != nil {
				return nil, err
			}
		}
		return nil, backoff.Permanent(err)
	}, RatePause(ctx))
}

func (c *Client) postOnce(ctx context.Context, path, contentType string, size int64, body io.Reader) (webResult, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(postSilence, func() { cancel(fmt.Errorf("nothing moved for %s", postSilence)) })
	defer silence.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(c.opts.BaseURL, "/")+path, moving{body, silence})
	if err != nil {
		return nil, err
	}
	request.ContentLength, request.Close = size, true // these are too rare to keep a connection for
	request.Header.Set("Authorization", "Bearer "+c.opts.Token)
	request.Header.Set("Content-Type", contentType)
	response, err := c.opts.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct {
		OK        bool
		Result    webResult
		Error     string
		ErrorCode int // an upload fails with HTTP 500 whatever went wrong
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&answer)
	if response.StatusCode == http.StatusOK && (err != nil || answer.OK) {
		return answer.Result, errors.Join(err, context.Cause(ctx))
	}
	refusal := &Error{Code: pb.RpcError_BAD_REQUEST, Status: cmp.Or(answer.ErrorCode, response.StatusCode), Message: cmp.Or(answer.Error, response.Status)}
	if refusal.Status >= http.StatusInternalServerError || refusal.Status == http.StatusRequestTimeout {
		refusal.Code = pb.RpcError_INTERNAL_ERROR
	}
	return nil, refusal
}

// moving puts off a timer for as long as it is read.
type moving struct {
	io.Reader
	silence *time.Timer
}

func (m moving) Read(p []byte) (int, error) {
	m.silence.Reset(postSilence)
	return m.Reader.Read(p)
}
