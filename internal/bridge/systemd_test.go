package bridge

import (
	"context"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"inline-bridge/inline/inlinetest"
	"inline-bridge/internal/config"
	"inline-bridge/state"
)

func TestSystemdHearsOfReadinessAndOfAStuckLoop(t *testing.T) {
	dir, err := os.MkdirTemp("", "notify") //nolint:usetesting // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	systemd, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: filepath.Join(dir, "notify")})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = systemd.Close() }()
	t.Setenv("NOTIFY_SOCKET", systemd.LocalAddr().String())
	t.Setenv("WATCHDOG_USEC", "30000")
	hears := func(prefix string, within time.Duration) bool {
		_ = systemd.SetReadDeadline(time.Now().Add(within))
		for message := make([]byte, 4096); ; {
			if n, err := systemd.Read(message); err != nil || strings.HasPrefix(string(message[:n]), prefix) {
				return err == nil
			}
		}
	}
	expect := func(prefix string) {
		t.Helper()
		if !hears(prefix, 20*time.Second) {
			t.Fatalf("no %s", prefix)
		}
	}

	inline := inlinetest.New(inlinetest.Options{})
	defer inline.Close()
	alice, bot := inline.AddUser("Alice"), inline.AddBot("bot")
	account := config.Defaults()
	account.BaseURL, account.Token, account.Access.DMPolicy = inline.URL(), config.Secret(bot.Token), config.Open
	var jammed atomic.Bool
	stuck := make(chan struct{})
	disk := state.Options{BeforeCommit: func() error {
		if jammed.CompareAndSwap(true, false) {
			stuck <- struct{}{}
			stuck <- struct{}{}
		}
		return nil
	}}
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		ended <- Serve(ctx, Options{Account: account, StateDir: dir, Echo: true, Log: slog.New(slog.DiscardHandler), State: disk}, Reload{})
	}()
	expect("READY=1")
	expect("STATUS=healthy; 0 waiting")
	expect("WATCHDOG=1")

	jammed.Store(true)
	inline.Say(inline.DM(alice, bot), alice, "the disk hangs on this")
	<-stuck
	for fed := 0; hears("WATCHDOG=1", 200*time.Millisecond); fed++ {
		if fed > 20 { // more than can have been on their way
			t.Fatal("the watchdog is still fed")
		}
	}
	<-stuck
	expect("WATCHDOG=1")

	stop()
	expect("STOPPING=1")
	if err := <-ended; err != nil {
		t.Error(err)
	}
}
