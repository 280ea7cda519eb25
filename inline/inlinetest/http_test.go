package inlinetest

import (
	"bytes"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"
	"time"

	pb "inline-bridge/proto"
)

func (l *lab) request(method, url, token, contentType, body string) (int, string) {
	req, err := http.NewRequestWithContext(l.t.Context(), method, url, strings.NewReader(body))
	must(err)
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {contentType}}
	resp, err := l.Client().Do(req)
	must(err)
	defer func() { _ = resp.Body.Close() }()
	answer, err := io.ReadAll(resp.Body)
	must(err)
	return resp.StatusCode, string(answer)
}

func TestUploadAndDownload(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		content := strings.Repeat("0123456789", 300_000)
		upload := func(token, kind, want string) int {
			var body bytes.Buffer
			form := multipart.NewWriter(&body)
			must(form.WriteField("type", kind))
			file, err := form.CreateFormFile("file", "notes.txt")
			must(err)
			_, _ = io.WriteString(file, content)
			must(form.Close())
			status, answer := l.request("POST", MemoryURL+"/v1/uploadFile", token, form.FormDataContentType(), body.String())
			if !strings.Contains(answer, want) {
				t.Errorf("want %s in %s", want, answer)
			}
			return status
		}
		l.equal("bad token", upload("1:no", "document", `"errorCode":401`), 500)
		l.equal("video without a size", upload(l.claw.Token, "video", `"errorCode":400`), 500)
		l.equal("document", upload(l.claw.Token, "document", `"documentId":1`), 200)

		in := sending(l.group, "", 1)
		in.Media = &pb.InputMedia{Media: &pb.InputMedia_Document{Document: &pb.InputMediaDocument{DocumentId: 1}}}
		l.bot.call(pb.Method_SEND_MESSAGE, in)
		url := l.bot.pushes()[1].GetNewMessage().Message.Media.GetDocument().Document.GetCdnUrl()
		_, got := l.request("GET", url, "", "", "")
		l.equal("downloaded whole", got == content, true)
		l.SetClockOffset(8 * 24 * time.Hour)
		status, _ := l.request("GET", url, "", "", "")
		l.equal("after eight days", status, 403)
	})
}

func TestCommandsAndRateLimit(t *testing.T) {
	inLab(t, Options{}, func(l *lab) {
		set := func(name string) int {
			body := `{"commands":[{"command":"` + name + `","description":"Start afresh"}]}`
			status, _ := l.request("POST", MemoryURL+"/bot/setMyCommands", l.claw.Token, "application/json", body)
			return status
		}
		l.equal("bad name", set("New!"), 400)
		for range 99 {
			l.equal("within the limit", set("new"), 200)
		}
		l.equal("past the limit", set("late"), 420)
		l.equal("menu", l.Commands(l.claw), []Command{{"new", "Start afresh"}})
		time.Sleep(time.Minute)
		l.equal("a minute later", set("late"), 200)
	})
}
