package state

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
)

// Stash is the folder, beside a state file, in which the outbox's files wait.
type Stash string

// StashOf names a state file's folder.
func StashOf(statePath string) Stash { return Stash(statePath + ".files") }

// Stash is the store's folder.
func (s *Store) Stash() Stash { return StashOf(s.path) }

// TooLargeError refuses a file.
type TooLargeError struct{ Limit int64 }

func (e TooLargeError) Error() string {
	return "the file is over the limit of " + humanize.IBytes(uint64(e.Limit))
}

// TooLarge tells it from a disk's failure.
func (TooLargeError) TooLarge() bool { return true }

// Put streams a file to disk, and returns its name there once it would survive a power cut.
func (s Stash) Put(r io.Reader, limit int64) (string, error) {
	dir, name := string(s), rand.Text()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	size, err := io.Copy(file, io.LimitReader(r, limit+1))
	if err == nil && size > limit {
		err = TooLargeError{limit}
	} else if err == nil {
		err = errors.Join(file.Sync(), syncDir(dir), syncDir(filepath.Dir(dir)))
	}
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		s.Remove(name)
		return "", err
	}
	return name, nil
}

// Open opens a file that Put has named. No name leads out of the folder.
func (s Stash) Open(name string) (*os.File, error) { return os.OpenInRoot(string(s), name) }

// Remove deletes a file. What it leaves, SweepStash takes.
func (s Stash) Remove(name string) {
	if name == filepath.Base(name) && filepath.IsLocal(name) {
		_ = os.Remove(filepath.Join(string(s), name))
	}
}

func (tx *Tx) stash() Stash { return StashOf(tx.raw.DB().Path()) }

// DiscardFile deletes the file, if any, of a record that this transaction removes, once it has committed.
func (tx *Tx) DiscardFile(file *Upload) {
	if file != nil {
		stash := tx.stash()
		tx.raw.OnCommit(func() { stash.Remove(file.Stash) })
	}
}

// DeclineFile deletes the file, if any, of a reply that is not queued.
func (tx *Tx) DeclineFile(file *Upload) {
	if file != nil && !tx.filesInUse()[file.Stash] && tx.err == nil {
		tx.stash().Remove(file.Stash)
	}
}

func (tx *Tx) filesInUse() map[string]bool {
	used := map[string]bool{}
	note := func(out Outbound) {
		if out.File != nil {
			used[out.File.Stash] = true
		}
	}
	for out := range tx.Outbox() {
		note(out)
	}
	for p := range tx.AllParked() {
		for _, out := range p.Outbound {
			note(out)
		}
	}
	return used
}

// SweepStash deletes the files that no record names. It spares, and counts, those written after before, which may be
// about to be queued.
func (s *Store) SweepStash(before time.Time) (spared int, err error) {
	files, err := os.ReadDir(string(s.Stash()))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if len(files) == 0 {
		return 0, err
	}
	var used map[string]bool
	if err := s.View(func(tx *Tx) { used = tx.filesInUse() }); err != nil {
		return 0, err
	}
	for _, file := range files {
		switch info, err := file.Info(); {
		case err != nil || used[file.Name()]:
		case info.ModTime().Before(before):
			s.Stash().Remove(file.Name())
		default:
			spared++
		}
	}
	return spared, nil
}
