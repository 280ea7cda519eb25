package client

import (
	"bytes"
	"errors"
	"io"
	"net"
	"testing"
	"time"
)

func TestAQuietSocketReadsAsAnyOther(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	pair := func() (near, far net.Conn) {
		near, err := newTransport().DialContext(t.Context(), "tcp", listener.Addr().String())
		if err == nil {
			far, err = listener.Accept()
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = near.Close(), far.Close() })
		return near, far
	}

	near, far := pair()
	want := bytes.Repeat([]byte("0123456789"), 1e6)
	go func() { _, _ = far.Write(want); _ = far.Close() }()
	if got, err := io.ReadAll(near); err != nil || !bytes.Equal(got, want) {
		t.Errorf("read %d bytes, %v", len(got), err)
	}

	silent, _ := pair()
	time.AfterFunc(10*time.Millisecond, func() { _ = silent.Close() })
	if _, err := silent.Read(want); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a read that Close interrupts: %v", err)
	}
}
