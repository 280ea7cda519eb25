package state

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, path string, opts Options) *Store {
	t.Helper()
	s, err := Open(path, opts)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func fresh(t testing.TB) *Store { return open(t, Path(t.TempDir(), "a"), Options{NoSync: true}) }

func TestFileIsPrivateAndLocked(t *testing.T) {
	s := fresh(t)
	if _, err := Open(s.path, Options{}); !errors.Is(err, ErrLocked) {
		t.Errorf("second Open: %v", err)
	}
	for range 2 { // as created, and as restored from a careless backup
		info, err := os.Stat(s.path)
		if must(t, err); info.Mode().Perm() != 0o600 {
			t.Errorf("mode %v", info.Mode())
		}
		must(t, errors.Join(s.Close(), os.Chmod(s.path, 0o644)))
		s = open(t, s.path, Options{})
	}
}

func TestForeignFilesAreRefused(t *testing.T) {
	s := fresh(t)
	must(t, errors.Join(s.Claim(7, "a"), s.Claim(7, "a"), s.CheckOwner(0, "a")))
	must(t, s.Update(func(tx *Tx) { tx.put(metaBucket, versionKey, FormatVersion+1) }))
	errs := map[string]error{"not bot 8": s.Claim(8, "a"), "7 on b": s.Claim(7, "b")}
	must(t, s.Close())
	_, errs["format 2"] = Open(s.path, Options{})
	for want, err := range errs {
		if !errors.Is(err, ErrForeign) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestWritesDuringACommitShareTheNext(t *testing.T) {
	var s *Store
	var writers sync.WaitGroup
	commits := 0
	add := func() { _ = s.Update(func(tx *Tx) { tx.AddInbound(&Inbound{Chat: 1}) }) }
	s = open(t, Path(t.TempDir(), "a"), Options{NoSync: true, BeforeCommit: func() error {
		if commits++; commits == 1 {
			for range 20 {
				writers.Go(add)
			}
			for all := false; !all; s.mu.Unlock() {
				s.mu.Lock()
				all = s.next != nil && len(s.next.writes) == 20
			}
		}
		return nil
	}})
	add()
	writers.Wait()
	must(t, s.Update(func(tx *Tx) {
		if n := tx.Depths().Inbox; n != 21 {
			t.Errorf("%d records", n)
		}
	}))
	if commits != 2 {
		t.Errorf("%d commits, want 2", commits)
	}
}

// fillUntilFailure checks that the failure is final, and that the cursor and the inbox stay at the last good commit.
func fillUntilFailure(t *testing.T, s *Store) (err error) {
	var stored, woken int
	s.Watch(Watchers{Inbox: func(int64) { woken++ }})
	for ; stored < 100; stored++ {
		err = s.Update(func(tx *Tx) {
			tx.AddInbound(&Inbound{Chat: 1, Body: strings.Repeat("x", 100_000)})
			tx.PutChat(Chat{ID: 1, Seq: int64(stored + 1)})
		})
		if err != nil {
			break
		}
	}
	if err == nil || errors.Is(err, ErrDamaged) || woken != stored {
		t.Fatalf("stored %d, woken %d: %v", stored, woken, err)
	}
	<-s.Failed()
	if again := s.Update(func(*Tx) { t.Error("ran after the failure") }); !errors.Is(again, err) {
		t.Errorf("then %v", again)
	}
	must(t, s.Close())
	must(t, open(t, s.path, Options{}).View(func(tx *Tx) {
		if chat, _ := tx.Chat(1); int(chat.Seq) != stored || tx.Depths().Inbox != stored {
			t.Errorf("seq %d and %+v after %d commits", chat.Seq, tx.Depths(), stored)
		}
	}))
	return err
}

func TestFullDisk(t *testing.T) {
	room := 3
	err := fillUntilFailure(t, open(t, Path(t.TempDir(), "a"), Options{BeforeCommit: func() error {
		if room--; room < 0 {
			return syscall.ENOSPC
		}
		return nil
	}}))
	if !strings.Contains(err.Error(), "free some space") {
		t.Error(err)
	}
}

func TestFileThatCannotGrowIsNotCalledDamaged(t *testing.T) {
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 2 << 20, Max: usual.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }()
	if err := fillUntilFailure(t, open(t, Path(t.TempDir(), "a"), Options{})); !strings.Contains(err.Error(), "free space") {
		t.Error(err)
	}
}

func TestMarkersAndOffersAreBounded(t *testing.T) {
	s := fresh(t)
	must(t, s.Update(func(tx *Tx) {
		for id := range int64(1000) {
			tx.PutTaken(1, id+1, Taken{})
		}
		waiting := Inbound{Chat: 2}
		tx.AddInbound(&waiting)
		tx.PutTaken(2, 1, Taken{Record: waiting.ID})
		tx.PutTaken(2, 1000, Taken{})
		for i := range offersKept + 50 {
			tx.Offer(fmt.Sprint(i))
		}
	}))
	must(t, s.Update(func(tx *Tx) {
		var got []int
		for _, name := range []string{takenBucket, offeredBucket, offerLogBucket} {
			got = append(got, tx.bucket(name).Stats().KeyN)
		}
		if want := []int{TakenWindow + 2, offersKept, offersKept}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		if tx.Offer("50") || !tx.Offer("49") {
			t.Error("the newest offers are not the ones kept")
		}
	}))
}

func FuzzParseTarget(f *testing.F) {
	for text, want := range map[string]Target{
		"chat:7": {Chat: 7}, "\tInline:USER: 7\r\n": {User: 7}, "7": {User: 7, Chat: 7},
		"": {}, "0": {}, "chat:-7": {}, "chat:7:8": {}, "group:7": {}, "user:9223372036854775808": {},
	} {
		if got, _ := ParseTarget(text); got != want {
			f.Errorf("%q: got %v, want %v", text, got, want)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		target, err := ParseTarget(text)
		if (err != nil) != (target == Target{}) || target.User < 0 || target.Chat < 0 {
			t.Fatalf("%v, %v", target, err)
		}
		if again, _ := ParseTarget(Address(target).String()); !target.Bare() && again != target {
			t.Fatalf("%v came back as %v", target, again)
		}
	})
}

func TestWritersShareCommitsOnASingleCore(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const writers = 200
	commits := 0
	s := open(t, Path(t.TempDir(), "a"), Options{NoSync: true, BeforeCommit: func() error { commits++; return nil }})
	var all sync.WaitGroup
	for range writers {
		all.Go(func() { _ = s.Update(func(tx *Tx) { tx.AddInbound(&Inbound{Chat: 1}) }) })
	}
	if all.Wait(); s.Err() != nil || commits > writers/5 {
		t.Errorf("%d commits for %d writes; %v", commits, writers, s.Err())
	}
}
