package protocol_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"inline-bridge/openclaw/protocol"
)

func TestTheSizeLimitIsTheSameBothWays(t *testing.T) {
	frame := func(size int) protocol.Frame {
		return protocol.Frame{Method: strings.Repeat("x", size-len(`{"method":""}`+"\n"))}
	}
	line, err := protocol.Line(frame(protocol.MaxLine))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := protocol.NewReader(bytes.NewReader(line)).Read(); err != nil {
		t.Errorf("reading the largest frame: %v", err)
	}
	if _, err := protocol.Line(frame(protocol.MaxLine + 1)); !errors.Is(err, protocol.ErrTooLong) {
		t.Errorf("writing one byte more: %v", err)
	}
	if _, err := protocol.NewReader(strings.NewReader(" " + string(line))).Read(); !errors.Is(err, protocol.ErrTooLong) {
		t.Errorf("reading one byte more: %v", err)
	}
}

// FuzzReader checks that each whole line gives one frame or ErrMalformed, and that a frame survives being written and read.
func FuzzReader(f *testing.F) {
	f.Add([]byte(`{"id":1,"result":{"code":"AB"}}` + "\n" + `{"id":2,"error":{"code":"busy","message":"no"}}` + "\r\n"))
	f.Add([]byte(`{"turn":{"id":"7/1/5-a","state":"deferred","ageMs":3,"record":"{}"}}` + "\n" + `{"turn":`))
	f.Add([]byte(`{"delivery":{"name":"1x","key":"k","to":7,"text":"\ud83d"}}` + "\n\n\xff\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		frames := protocol.NewReader(bytes.NewReader(data))
		for range bytes.Count(data, []byte("\n")) {
			frame, err := frames.Read()
			if errors.Is(err, protocol.ErrMalformed) {
				continue
			}
			line, writeErr := protocol.Line(frame)
			again, readErr := protocol.NewReader(bytes.NewReader(line)).Read()
			lineAgain, _ := protocol.Line(again)
			if err := errors.Join(err, writeErr, readErr); err != nil || !bytes.Equal(line, lineAgain) {
				t.Fatalf("%q became %q: %v", line, lineAgain, err)
			}
		}
		if _, err := frames.Read(); !errors.Is(err, io.EOF) {
			t.Fatalf("after the last whole line: %v", err)
		}
	})
}
