package send

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"inline-bridge/inline/inlinetest"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const png = "\x89PNG\r\n\x1a\nrest"

func (r *rig) stash(name, content string) *state.Upload {
	stashed, err := r.sender.Stash(strings.NewReader(content))
	r.want(err, nil)
	return &state.Upload{Stash: stashed, Name: name}
}

func (r *rig) stashed() int {
	files, _ := os.ReadDir(string(r.store.Stash()))
	return len(files)
}

func TestContentChoosesTheKind(t *testing.T) {
	for _, c := range [][3]string{
		{"chart", png, "photo chart.png 0 0 0"},
		{"fake.png", "text", "document fake.png 0 0 0"},
		{"refused.png", png, "document refused.png 0 0 0"},
		{"clip.mp4", inlinetest.MP4(640, 360), "video clip.mp4 640 360 2"},
		{"sound.mp4", inlinetest.MP4(0, 0), "document sound.mp4 0 0 0"},
		{"hi.opus", inlinetest.Opus(), "voice hi.opus.ogg 0 0 3"},
		{"../a\r\n\"b\".txt", "text", "document a'b'.txt 0 0 0"},
	} {
		withSender(t, func(r *rig) {
			r.InterceptUploads(func(f inlinetest.File) int {
				return map[bool]int{true: 400}[f.Kind == inlinetest.Photo && f.Name == "refused.png"]
			})
			r.offer(state.Reply{File: r.stash(c[0], c[1])})
			time.Sleep(time.Second)
			f := r.Messages(r.dm)[0].File
			r.want([]any{f.Kind, f.Name, f.Width, f.Height, f.Duration}, "["+c[2]+"]")
			r.want([]any{string(f.Data) == c[1], r.stashed()}, "[true 0]")
		})
	}
}

func TestFileIsUploadedOnceThroughOutageFloodAndRestart(t *testing.T) {
	withSender(t, func(r *rig) {
		floods, caption := 12, strings.Repeat("word ", 60)+"end"
		r.InterceptUploads(func(inlinetest.File) int { floods--; return map[bool]int{true: 420}[floods >= 0] })
		r.Down()
		r.offer(state.Reply{Text: caption, File: r.stash("a.png", png)})
		time.Sleep(time.Hour)
		r.OnNext(pb.Method_SEND_MESSAGE, 1, inlinetest.Verdict{LoseResult: true})
		r.Up()
		for r.Count(r.dm, r.bot) == 0 && len(r.parked()) == 0 {
			time.Sleep(time.Second)
		}
		r.restart()
		time.Sleep(time.Minute)
		all := r.Messages(r.dm)
		r.want([]any{strings.Join(r.Texts(r.dm, r.bot), ""), all[0].File.Kind, all[1].File, r.Uploads(), r.stashed()}, []any{caption, "photo", nil, 1, 0})
	})
}

func TestFailedUploadLeavesTheText(t *testing.T) {
	for _, code := range []int{400, 500} {
		withSender(t, func(r *rig) {
			r.InterceptUploads(func(inlinetest.File) int { return code })
			r.offer(state.Reply{Text: "caption", File: r.stash("a.png", png)})
			time.Sleep(time.Minute)
			r.want(r.Texts(r.dm, r.bot), "[caption Inline would not let me post a file. It is kept, and whoever runs this bot can send it again.]")
			r.InterceptUploads(nil)
			entry := r.parked()[0]
			r.want(r.store.Update(func(tx *state.Tx) { tx.Retry(entry) }), nil)
			time.Sleep(time.Minute)
			last := r.Messages(r.dm)[2]
			r.want([]any{last.Text, last.File.Kind, r.stashed()}, "[ photo 0]")
		})
	}
}

func TestStashKeepsOnlyWhatIsNeeded(t *testing.T) {
	withSender(t, func(r *rig) {
		r.Down()
		_, err := r.store.Stash().Put(strings.NewReader("12345"), 4)
		r.want([]any{errors.Is(err, state.TooLargeError{Limit: 4}), r.stashed()}, "[true 0]")
		kept := r.stash("a", "a")
		for _, file := range []*state.Upload{kept, kept, r.stash("a", "a")} { // one key, offered three times
			r.offer(state.Reply{File: file})
		}
		r.want(r.stashed(), 1)
		for name, age := range map[string]time.Duration{kept.Stash: time.Hour, r.stash("", "old").Stash: time.Hour, r.stash("", "new").Stash: 0} {
			r.want(os.Chtimes(filepath.Join(string(r.store.Stash()), name), time.Time{}, time.Now().Add(-age)), nil)
		}
		r.restart()
		time.Sleep(time.Second)
		r.want(r.stashed(), 2)
		time.Sleep(time.Hour)
		r.want(r.stashed(), 1)
		r.want(r.store.Update(func(tx *state.Tx) { tx.WithdrawOutbound(&slices.Collect(tx.Outbox())[0]) }), nil)
		r.want(r.stashed(), 0)
	})
}

func TestNoButtonIsLost(t *testing.T) {
	withSender(t, func(r *rig) {
		row := []state.Button{{Label: "a*b]", URL: "https://example.com/a_(b)?c=1&d=2"}, {Label: strings.Repeat("😀", 40), Value: "smile"}}
		for i := range 70 {
			row = append(row, state.Button{Label: fmt.Sprint(i), Value: fmt.Sprint("/pick ", i)})
		}
		r.offer(state.Reply{Text: "```\nopen", Buttons: [][]state.Button{row}})
		time.Sleep(time.Second)
		all := r.Messages(r.dm)
		r.want(r.Texts(r.dm, r.bot), "[open\n\na*b] More choices:]")
		r.want(all[0].Entities[1].GetTextUrl().GetUrl(), row[0].URL)
		r.want(all[0].Actions.GetRows()[0].GetActions()[0].GetCallback().GetData(), []byte("smile"))
		r.want(string(all[1].Actions.GetRows()[0].GetActions()[6].GetCallback().GetData()), "/pick 69")
		_, lines := fitButtons([][]state.Button{{{Label: "big", Value: strings.Repeat("x", 1025)}}}, true)
		r.want(lines, "[big: "+strings.Repeat("x", 1025)+"]")
	})
}

func TestMenuIsFittedToInline(t *testing.T) {
	withSender(t, func(r *rig) {
		entries := []state.MenuEntry{{Name: "/New"}, {Name: "new"}, {Name: "export-session"}}
		for i := range 120 {
			entries = append(entries, state.MenuEntry{Name: fmt.Sprint("c", i), Description: strings.Repeat("😀", 200)})
		}
		r.sender.PublishCommands(entries)
		time.Sleep(time.Second)
		menu := r.Commands(r.bot)
		r.want([]any{len(menu), menu[0], menu[1].Command}, "[100 {new new} c0]")
		r.want(r.client.SetCommands(r.Context(), nil), nil)
		r.sender.PublishCommands(entries)
		time.Sleep(time.Second)
		r.want(r.Commands(r.bot), "[]") // so it was not sent again
	})
}

func FuzzForms(f *testing.F) {
	for _, seed := range []string{png, inlinetest.Opus(), inlinetest.MP4(640, 360)} {
		f.Add([]byte(seed), "name")
	}
	f.Fuzz(func(t *testing.T, content []byte, name string) {
		all := forms(io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), state.Upload{Name: name, MIME: name, AsVoice: true})
		if f := all[0]; all[len(all)-1].Kind != "document" || f.Seconds < 0 || f.Name == "" || strings.ContainsAny(f.Name+f.MIME, "\r\n") {
			t.Errorf("got %+v", all)
		}
	})
}
