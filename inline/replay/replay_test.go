package replay_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"inline-bridge/inline/recording"
	"inline-bridge/internal/bridge"
	pb "inline-bridge/proto"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func play(ctx context.Context, tape []byte) (bodies []string, err error) {
	opts := bridge.Options{Account: bridge.AdmitEveryone(), Log: slog.New(slog.DiscardHandler)}
	err = bridge.Replay(ctx, opts, bytes.NewReader(tape), func(d bridge.Dispatch) { bodies = append(bodies, d.Body) })
	return bodies, err
}

// pushes records a DM for each seq, whose text is that seq.
func pushes(seqs ...int32) []byte {
	var tape bytes.Buffer
	w := recording.NewWriter(&tape)
	for _, seq := range seqs {
		message := &pb.Message{Id: int64(seq), FromId: 5, ChatId: 7, Date: 100, Message: proto.String(fmt.Sprint(seq)),
			PeerId: &pb.Peer{Type: &pb.Peer_User{User: &pb.PeerUser{UserId: 5}}}}
		update := &pb.Update{Seq: &seq, Update: &pb.Update_NewMessage{NewMessage: &pb.UpdateNewMessage{Message: message}}}
		frame, _ := proto.Marshal(&pb.ServerProtocolMessage{Body: &pb.ServerProtocolMessage_Message{
			Message: &pb.ServerMessage{Payload: &pb.ServerMessage_Update{Update: &pb.UpdatesPayload{Updates: []*pb.Update{update}}}}}})
		w.Received(frame)
	}
	return tape.Bytes()
}

func TestPushesComeOutOnceInOrder(t *testing.T) {
	got, err := play(t.Context(), pushes(12, 11, 12, 15, 13, 2_000_000_000))
	if want := []string{"11", "12", "13", "15", "2000000000"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

// FuzzPlay changes one frame of a recording, since changes to its text would seldom get past the base64.
func FuzzPlay(f *testing.F) {
	paths, _ := filepath.Glob("../../testdata/inline/*.jsonl")
	var tapes [][][]byte
	for i, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		tapes = append(tapes, bytes.SplitAfter(text, []byte("\n")))
		for frame := range recording.Read(bytes.NewReader(text)) {
			if frame.Server != nil {
				data, _ := proto.Marshal(frame.Server)
				f.Add(uint8(i), uint8(frame.Line-1), data)
			}
		}
	}
	f.Fuzz(func(t *testing.T, file, line uint8, frame []byte) {
		var changed bytes.Buffer
		w := recording.NewWriter(&changed)
		w.Open() // so that the frame answers calls on connection 1
		w.Received(frame)
		lines := slices.Clone(tapes[int(file)%len(tapes)])
		lines[int(line)%len(lines)] = changed.Bytes()
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		if _, err := play(ctx, bytes.Join(lines, nil)); errors.Is(err, context.DeadlineExceeded) {
			t.Fatal("the replay hangs")
		}
	})
}

func BenchmarkReplay(b *testing.B) {
	for _, n := range []int{20_000, 200_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			seqs := make([]int32, n)
			for i := range seqs {
				seqs[i] = int32(i + 1)
			}
			for tape := pushes(seqs...); b.Loop(); {
				if got, err := play(b.Context(), tape); err != nil || len(got) != n {
					b.Fatal(len(got), err)
				}
			}
		})
	}
}
