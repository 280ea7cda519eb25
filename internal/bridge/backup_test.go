package bridge

import (
	"errors"
	"io"
	"os"
	"syscall"
	"testing"

	"inline-bridge/internal/config"
)

// meanwhile is a reader of a backup that does something before it takes each piece.
type meanwhile func() error

func (m meanwhile) Write(p []byte) (int, error) { return len(p), m() }

func stoppedAccount(t *testing.T) Options {
	opts := Options{Account: config.Defaults(), StateDir: t.TempDir()}
	store, err := openStore(opts)
	if err != nil || store.Close() != nil {
		t.Fatal(err)
	}
	return opts
}

func TestASlowReaderOfABackupHoldsNothing(t *testing.T) {
	opts := stoppedAccount(t)
	var opened io.Closer
	err := Backup(t.Context(), opts, meanwhile(func() (err error) {
		if opened, err = openStore(opts); err == nil {
			err = opened.Close()
		}
		return err
	}))
	if err != nil || opened == nil {
		t.Fatalf("a daemon could not start during a backup: %v", err)
	}

	store, err := openStore(opts)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = store.Close() }()
	d := &daemon{stateDir: opts.StateDir, current: &Bridge{intake: &intake{store: store}}, runCtx: t.Context()}
	if err := d.WriteState(t.Context(), meanwhile(func() error {
		if !d.mu.TryLock() {
			return errors.New("the daemon could not reload during a backup")
		}
		d.mu.Unlock()
		return nil
	})); err != nil {
		t.Error(err)
	}
}

func TestCompactingAsRootKeepsTheOwner(t *testing.T) {
	const nobody = 65534
	opts := stoppedAccount(t)
	if err := os.Chown(statePath(opts), nobody, nobody); err != nil {
		t.Skip("it takes root:", err)
	}
	if _, err := Compact.Do(t.Context(), opts, struct{}{}); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(statePath(opts)); err != nil || info.Sys().(*syscall.Stat_t).Uid != nobody {
		t.Errorf("the file has changed hands (%v)", err)
	}
}
