package inlinetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	pb "inline-bridge/proto"
)

// asRecorded ignores what differs from run to run, and fields that our schema lacks.
var asRecorded = cmp.Options{
	protocmp.Transform(),
	protocmp.IgnoreUnknown(),
	protocmp.IgnoreFields(&pb.ServerProtocolMessage{}, "id"),
	protocmp.IgnoreFields(&pb.PhotoSize{}, "cdn_url"),
	cmp.FilterValues(func(a, b protocmp.Message) bool { return a["type"] == "s" && b["type"] == "s" }, cmp.Ignore()), // a photo's preview
	protocmp.SortRepeated(func(a, b *pb.User) bool { return a.Id < b.Id }),
	protocmp.SortRepeated(func(a, b *pb.ChatParticipant) bool { return a.UserId < b.UserId }),
	cmp.FilterPath(func(p cmp.Path) bool {
		field, ok := p.Last().(cmp.MapIndex)
		return ok && slices.Contains([]string{"date", "edit_date"}, field.Key().String())
	}, cmp.Comparer(func(a, b any) bool { return (a == nil) == (b == nil) })),
}

// TestRecordings sends the recorded client frames, has people do what they did then, and wants the real server's
// frames back. The recordings were made one after another against one database, and so they are played.
func TestRecordings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(Options{})
		defer s.Close()
		time.Sleep(time.Until(time.Unix(1798888935, 0)))
		files, _ := filepath.Glob("../../testdata/inline/[01]*.jsonl")
		scripts := recordedScripts(s)
		if len(files) < len(scripts) {
			t.Fatalf("found %d recordings for %d scripts", len(files), len(scripts))
		}
		for i, script := range scripts {
			play(t, s, files[i], script)
		}
	})
}

// script is what people do before each numbered line of a recording.
type script map[int]func()

func play(t *testing.T, s *Server, path string, people script) {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var c *rawClient
	var got, want []*pb.ServerProtocolMessage
	for i, text := range bytes.Split(bytes.TrimSpace(data), []byte("\n")) {
		var line struct {
			Dir string
			B64 []byte
		}
		must(json.Unmarshal(text, &line))
		if act := people[i+1]; act != nil {
			act()
		}
		switch line.Dir {
		case "open":
			c = dial(t, MemoryURL, s.Client())
		case "c2s":
			msg := &pb.ClientMessage{}
			must(proto.Unmarshal(line.B64, msg))
			c.write(msg)
		case "s2c":
			msg := &pb.ServerProtocolMessage{}
			must(proto.Unmarshal(line.B64, msg))
			want = append(want, msg)
		case "close":
			_ = c.ws.CloseNow()
		}
		time.Sleep(10 * time.Millisecond)
		for len(c.frames) > 0 {
			got = append(got, <-c.frames)
		}
	}
	if diff := cmp.Diff(inFixedOrder(want), inFixedOrder(got), asRecorded); diff != "" {
		t.Errorf("%s (-real +simulated):\n%s", filepath.Base(path), diff)
	}
}

// inFixedOrder settles the two orders that the real server leaves to chance: that of hints in their frame, and whether
// a reaction's push or its result comes first.
func inFixedOrder(frames []*pb.ServerProtocolMessage) []*pb.ServerProtocolMessage {
	for i, f := range frames {
		updates := f.GetMessage().GetUpdate().GetUpdates()
		slices.SortStableFunc(updates, func(a, b *pb.Update) int {
			return int(a.GetChatHasNewUpdates().GetChatId() - b.GetChatHasNewUpdates().GetChatId())
		})
		if len(updates) > 0 && updates[0].GetUpdateReaction() != nil && frames[i-1].GetRpcResult().GetAddReaction() != nil {
			frames[i-1], frames[i] = f, frames[i-1]
		}
	}
	return frames
}

func recordedScripts(s *Server) []script {
	const dummy = ":INxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"
	alice := s.Add(User{ID: 2500, Name: "alice", Username: "alice5f9c67"})
	bob := s.Add(User{ID: 2503, Name: "bob", Username: "bob1f9eab"})
	bot := s.Add(User{ID: 1603, Name: "Claw", Username: "clawbc15bot", Token: "1603" + dummy, Bot: true})
	other := s.Add(User{ID: 2800, Name: "Tmp", Username: "tmp21676bot", Token: "2800" + dummy, Bot: true})
	s.AddSpace("earlier")
	s.AddSpace("earlier")
	space := s.AddSpace("Lab", alice, bob, bot)
	s.chats = make([]*chat, 4)
	s.addChat(&chat{title: "Main", space: s.mustSpace(space), public: true})
	at := func(second int64) { s.SetClockOffset(time.Until(time.Unix(1798888900+second, 0))) }
	group := func(title string) func() { return func() { s.Group(space, title, alice, bob, bot) } }
	say := func(chat int64, from User, text string, opts ...SayOption) func() {
		return func() { s.Say(chat, from, text, opts...) }
	}
	all := func(acts ...func()) func() {
		return func() {
			for _, act := range acts {
				act()
			}
		}
	}
	return []script{
		{1: group("Group")},
		{
			1:  func() { delete(s.tokens, bot.Token) },
			10: func() { s.RotateToken(other); s.tokens[bot.Token] = s.users[bot.ID] },
		},
		{4: func() { s.Say(s.DM(alice, bot), alice, "hello bot") }},
		{
			4: all(func() { s.Type(6, alice) }, say(6, alice, "no mention here"), say(6, alice, "😀é @clawbc15bot ping")),
			9: say(6, bob, "reply without a mention", ReplyTo(3)),
		},
		{
			1: all(func() { at(39) }, group("Catch-up")),
			4: say(8, alice, "seen live"),
			6: all(say(8, alice, "missed 1"), say(8, bob, "@clawbc15bot missed 2"), say(7, alice, "missed dm")),
		},
		{1: all(group("Backlog"), func() {
			for i := range 11 {
				s.Say(9, alice, fmt.Sprint("m", i+1))
			}
		})},
		{
			1:  group("Edits"),
			4:  func() { s.Edit(10, s.Say(10, alice, "first"), "first, edited"); s.React(10, 1, alice, "👍") },
			10: all(func() { s.Unreact(10, 1, alice, "👍") }, say(10, alice, "second"), say(10, alice, "third"), func() { s.Delete(10, 2) }),
		},
		{1: group("Resend")},
		{
			1:  all(func() { s.Group(space, "Old chat", alice, bob) }, say(12, alice, "before the bot joined"), say(12, bob, "@clawbc15bot old mention")),
			6:  func() { at(43); s.AddParticipant(12, bot) },
			11: say(12, alice, "after"),
			16: func() { s.RemoveParticipant(12, bot) },
		},
		{
			1:  all(group("Threads"), say(13, alice, "anchor")),
			4:  func() { at(46); s.Say(s.ReplyThread(13, 1, alice), alice, "in thread, no mention") },
			10: say(14, alice, "@clawbc15bot in thread"),
		},
		{1: group("Buttons"), 6: func() { s.Press(15, 1, alice, "yes") }, 10: func() { s.Press(15, 1, bob, "yes") }},
		{},
		{4: say(6, alice, "caption", Attach(File{Kind: Photo, MIME: "image/png", Width: 64, Height: 48, Data: make([]byte, 186)}))},
		{1: group("Reuse"), 4: all(say(16, alice, "typo"), func() { s.Delete(16, 1) }, say(16, bob, "a different message"))},
		{1: group("Streaming")},
	}
}
