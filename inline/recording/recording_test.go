package recording

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "inline-bridge/proto"
)

const (
	secret   = "Ab3dEf6hIj9lMn2pQr5tUv8xYz1bCd4f"
	openLine = `{"t_ms":1,"conn":1,"dir":"open","b64":""}` + "\n"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func sample(name string) string { return string(must(os.ReadFile("../../testdata/inline/" + name))) }

func readAll(t *testing.T, text string) []Frame {
	t.Helper()
	var frames []Frame
	for frame, err := range Read(strings.NewReader(text)) {
		if err != nil {
			t.Fatal(err)
		}
		frames = append(frames, frame)
	}
	return frames
}

func entries(t *testing.T, text string) []entry {
	t.Helper()
	var all []entry
	for line := range strings.Lines(text) {
		var e entry
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatal(err)
		}
		all = append(all, e)
	}
	return all
}

func handshake(token string) []byte {
	init := &pb.ConnectionInit{Token: token, Layer: proto.Uint32(2)}
	return must(proto.Marshal(&pb.ClientMessage{Id: 1, Body: &pb.ClientMessage_ConnectionInit{ConnectionInit: init}}))
}

func TestReadGivesTheFields(t *testing.T) {
	frames := readAll(t, sample("02-bad-token.jsonl"))
	if f := frames[2]; f.Line != 3 || f.At != 5*time.Millisecond || f.Conn != 1 || f.Dir != DirReceived || f.Client != nil ||
		f.Server.GetConnectionError().GetReason() != pb.ConnectionError_INVALID_AUTH {
		t.Errorf("line 3 is %+v", f)
	}
	if got := frames[3].Client.GetRpcCall().GetMethod(); got != pb.Method_GET_ME {
		t.Errorf("line 4 calls %v", got)
	}
}

func TestReadTakesFilesAsPeopleSaveThem(t *testing.T) {
	clean := sample("03-dm.jsonl")
	for name, text := range map[string]string{
		"BOM":              "\ufeff" + clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"blank lines":      strings.ReplaceAll(clean, "\n", "\n \n"),
		"no final newline": strings.TrimSpace(clean),
		"UTF-16":           must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
	} {
		if !slices.EqualFunc(readAll(t, text), readAll(t, clean), func(a, b Frame) bool {
			return a.At == b.At && a.Dir == b.Dir && proto.Equal(a.Client, b.Client) && proto.Equal(a.Server, b.Server)
		}) {
			t.Errorf("%s changes the frames", name)
		}
	}
}

func TestReadNamesABadLineAndGoesOn(t *testing.T) {
	for line, want := range map[string]string{
		`{"t_ms":2,"conn":1,"dir":"s2c","b64":"CAF`: "cut off",
		`hello`:                              "not a JSON object",
		`{"dir":"s2c","b64":"!!"}`:           "base64",
		`{"dir":"up"}`:                       `dir is "up"`,
		`{"dir":"s2c"}`:                      "b64 is missing",
		`{"dir":"s2c","b64":"/w=="}`:         "cannot be decoded",
		`{"dir":"open","t_ms":-1}`:           "t_ms",
		`{"dir":"open","t_ms":1e300}`:        "t_ms",
		`{"dir":"open"}{"dir":"open"}`:       "one object on each line",
		`{"x":` + strings.Repeat("[", 20000): "not a JSON object",
	} {
		var errs []error
		for _, err := range Read(strings.NewReader(openLine + "\n" + line + "\n" + openLine)) {
			errs = append(errs, err)
		}
		if len(errs) != 3 || errs[0] != nil || errs[2] != nil || errs[1] == nil ||
			!strings.HasPrefix(errs[1].Error(), "line 3: ") || !strings.Contains(errs[1].Error(), want) {
			t.Errorf("%.50s: got %v, want %q on line 3 alone", line, errs, want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte("a"), len(p))), nil }

func TestReadStopsAtAnEndlessLineOrAFailedRead(t *testing.T) {
	for want, rest := range map[string]io.Reader{
		"line 2: longer than the limit": endless{},
		"line 2: disk failed":           iotest.ErrReader(errors.New("disk failed")),
	} {
		var last error
		for _, err := range Read(io.MultiReader(strings.NewReader(openLine), rest)) {
			last = err
		}
		if last == nil || !strings.HasPrefix(last.Error(), want) {
			t.Errorf("got %v, want %q", last, want)
		}
	}
}

func TestWriterKeepsRealFramesAndHidesURLSignatures(t *testing.T) {
	paths := must(filepath.Glob("../../testdata/inline/*.jsonl"))
	if len(paths) < 15 {
		t.Fatalf("found %d recordings", len(paths))
	}
	for _, path := range paths {
		text := sample(filepath.Base(path))
		readAll(t, text)
		for _, e := range entries(t, text) {
			var out strings.Builder
			original := bytes.Clone(e.Frame)
			NewWriter(&out).Received(e.Frame)
			got := entries(t, out.String())[0].Frame
			if !bytes.Equal(e.Frame, original) {
				t.Fatalf("%s: the caller's frame was changed", path)
			}
			if !bytes.Contains(original, []byte("X-Amz-Signature=")) {
				if !bytes.Equal(got, original) {
					t.Errorf("%s: a frame without secrets was changed", path)
				}
				continue
			}
			hidden := bytes.Count(got, []byte("X-Amz-Signature="+strings.Repeat("x", 64)+"&"))
			if hidden != bytes.Count(original, []byte("X-Amz-Signature=")) || bytes.Contains(got, []byte("labkey")) || len(got) != len(original) {
				t.Errorf("%s: a signed URL is still usable: %q", path, got)
			}
			readAll(t, out.String())
		}
	}
}

func TestWriterHidesTokens(t *testing.T) {
	for token, want := range map[string]string{"1603:IN" + secret: "1603", "7:" + secret: "7", secret: "0"} {
		var out strings.Builder
		w := NewWriter(&out)
		w.Sent(handshake(token))
		init := readAll(t, out.String())[0].Client.GetConnectionInit()
		if want += ":IN" + strings.Repeat("x", 32); init.GetToken() != want || init.GetLayer() != 2 || !strings.Contains(out.String(), want) {
			t.Errorf("recorded %v in %s, want token %s", init, &out, want)
		}

		w.Sent(append(handshake(token), 0xff))
		w.Received(protowire.AppendString(protowire.AppendTag(nil, 99, protowire.BytesType), "my token is 1603:IN"+secret))
		w.Closed("refused 1603:IN" + secret)
		for _, e := range entries(t, out.String()) {
			if strings.Contains(string(e.Frame)+e.Note, secret) {
				t.Errorf("the token is in %+v", e)
			}
		}
	}
}

type writes struct {
	lines []string
	err   error
}

func (w *writes) Write(p []byte) (int, error) {
	w.lines = append(w.lines, string(p))
	return len(p), w.err
}

func TestWriterCountsConnectionsAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := &writes{}
		w := NewWriter(out)
		w.Open()
		w.Closed("EOF")
		time.Sleep(time.Hour)
		w.Open()
		w.Received([]byte{0xff})
		want := []string{
			`{"t_ms":0,"conn":1,"dir":"open","b64":"","note":"websocket open"}` + "\n",
			`{"t_ms":0,"conn":1,"dir":"close","b64":"","note":"EOF"}` + "\n",
			`{"t_ms":3600000,"conn":2,"dir":"open","b64":"","note":"websocket open"}` + "\n",
			`{"t_ms":3600000,"conn":2,"dir":"s2c","b64":"/w==","note":"1 bytes that cannot be decoded"}` + "\n",
		}
		if !slices.Equal(out.lines, want) {
			t.Errorf("got %q", out.lines)
		}
	})
}

func TestWriterIsSafeForConcurrentUse(t *testing.T) {
	out := &writes{}
	w := NewWriter(out)
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(func() { w.Open(); w.Sent(handshake("1:a")); w.Received(nil); w.Closed("done") })
	}
	wg.Wait()
	frames := readAll(t, strings.Join(out.lines, ""))
	if len(out.lines) != 200 || len(frames) != 200 || !slices.IsSortedFunc(frames, func(a, b Frame) int { return int(a.At - b.At) }) {
		t.Errorf("%d writes gave %d frames, or time runs backwards", len(out.lines), len(frames))
	}
}

func TestWriterStopsAtItsFirstFailure(t *testing.T) {
	out := &writes{err: io.ErrShortWrite}
	w := NewWriter(out)
	w.Open()
	w.Open()
	if len(out.lines) != 1 {
		t.Errorf("it went on for %d writes", len(out.lines))
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample("02-bad-token.jsonl"))
	f.Add(`{"dir":"c2s","b64":"` + base64.StdEncoding.EncodeToString(handshake("1:a")) + `"}`)
	f.Fuzz(func(t *testing.T, text string) {
		line := 0
		for frame, err := range Read(strings.NewReader(text)) {
			if frame.Line <= line {
				t.Fatalf("line %d follows line %d", frame.Line, line)
			}
			line = frame.Line
			if err == nil && (frame.At < 0 || (frame.Client != nil) != (frame.Dir == DirSent) || (frame.Server != nil) != (frame.Dir == DirReceived)) {
				t.Fatalf("inconsistent frame %+v", frame)
			}
		}

		// Any bytes at all can be recorded, and read back.
		var out strings.Builder
		NewWriter(&out).Received([]byte(text))
		for _, err := range Read(strings.NewReader(out.String())) {
			if err != nil && !errors.Is(err, ErrUndecodable) {
				t.Fatal(err)
			}
		}
	})
}
