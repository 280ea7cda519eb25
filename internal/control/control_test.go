package control

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type failingDaemon struct{}

func (failingDaemon) CatchUp(_ context.Context, request CatchUp, report func(Tally)) (Tally, error) {
	report(Tally{Totals: Totals{Updates: 1}})
	return Tally{Totals: Totals{Updates: int(request.Chat)}}, errors.New("out of reach")
}

func (failingDaemon) WriteState(_ context.Context, w io.Writer) error {
	_, _ = w.Write(make([]byte, 100_000))
	return errors.New("disk")
}

func TestFailuresReachTheCaller(t *testing.T) {
	dir := t.TempDir()
	if runtime.GOOS == "linux" {
		dir = filepath.Join(dir, strings.Repeat("d", 2*maxSocketPath))
	}
	path := Path(dir, "a")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	listener, err := Listen(path)
	if err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the socket is %v, %v", info, err)
	}
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- Serve(ctx, listener, failingDaemon{}, nil) }()

	var progress Tally
	tally, err := Dial(path).CatchUp(ctx, CatchUp{Chat: 7}, func(t Tally) { progress = t })
	if progress.Updates != 1 || tally.Updates != 7 || !tally.ByDaemon || err == nil || err.Error() != "out of reach" {
		t.Errorf("%+v, then %+v, %v", progress, tally, err)
	}
	if Dial(path).WriteState(ctx, io.Discard) == nil {
		t.Error("half a copy passed for a whole one")
	}
	stop()
	if err := errors.Join(<-served, Dial(path).WriteState(t.Context(), io.Discard)); !errors.Is(err, ErrNoDaemon) {
		t.Errorf("after the stop: %v", err)
	}
}
