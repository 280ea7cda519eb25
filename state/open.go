package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	bolt "go.etcd.io/bbolt"
)

// FormatVersion is the layout that this program reads and writes.
const FormatVersion = 1

// The ways in which a state file can be unusable.
var (
	ErrLocked  = errors.New("another inline-bridge is using it")
	ErrDamaged = errors.New("it is damaged")
	ErrForeign = errors.New("it was made for something else")
)

// Options are for throwaway stores and tests. The zero value is right for a daemon.
type Options struct {
	NoSync       bool
	BeforeCommit func() error // an error fails the commit, as a disk would
}

// Path is where an account's state lies.
func Path(dir, account string) string { return filepath.Join(dir, account+".db") }

// Open opens the file, or creates it, and holds its lock until Close.
func Open(path string, opts Options) (*Store, error) {
	s := &Store{path: path, beforeCommit: opts.BeforeCommit, failed: make(chan struct{})}
	var file *os.File
	err := s.guard(func() (err error) {
		if _, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			err = create(path, opts)
		}
		if err != nil {
			return err
		}
		if file, err = os.OpenFile(path, os.O_RDWR, 0); err != nil {
			return err
		}
		digest, err := lockAndCheck(file)
		if err != nil {
			return err
		}
		if s.db, err = openBolt(file, opts); err != nil {
			return err
		}
		return errors.Join(s.db.View(func(raw *bolt.Tx) error { return s.verify(raw, digest) }), file.Chmod(0o600))
	})
	if err != nil {
		if s.db != nil {
			_ = s.db.Close()
		}
		_ = file.Close() // it may be nil, or closed already
		return nil, err
	}
	return s, nil
}

// lockAndCheck takes the lock that bbolt would, so that the pages hold still while they are checked.
func lockAndCheck(file *os.File) (digest uint64, err error) {
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return 0, ErrLocked
	} else if err != nil {
		return 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	if current, err := os.Stat(file.Name()); err != nil || !os.SameFile(info, current) {
		return 0, ErrLocked // whoever had the lock has just replaced the file
	}
	return checkPages(file, info.Size())
}

// openBolt hands the file over to bbolt, which closes it.
func openBolt(file *os.File, opts Options) (*bolt.DB, error) {
	return bolt.Open(file.Name(), 0o600, &bolt.Options{
		OpenFile:     func(string, int, os.FileMode) (*os.File, error) { return file, nil },
		FreelistType: bolt.FreelistMapType,
		NoSync:       opts.NoSync,
		NoGrowSync:   opts.NoSync,
	})
}

// create builds the file under another name, so that a crash never leaves half of one to be taken for damage.
func create(path string, opts Options) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, filepath.Base(path)+".new*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	db, err := openBolt(draft, opts)
	if err != nil {
		return err
	}
	if err := errors.Join(db.Update(initialise), db.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link cannot replace the file of a daemon that started at the same moment.
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if opts.NoSync {
		return nil
	}
	return syncDir(dir)
}

func initialise(raw *bolt.Tx) error {
	for _, name := range buckets {
		if _, err := raw.CreateBucket([]byte(name)); err != nil {
			return err
		}
	}
	tx := Tx{raw: raw}
	tx.put(metaBucket, versionKey, FormatVersion)
	tx.PutMeta(Meta{})
	return tx.storeDigest()
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (s *Store) verify(raw *bolt.Tx, digest uint64) error {
	tx := Tx{raw: raw}
	if tx.bucket(metaBucket) == nil {
		return fmt.Errorf("%w: it is not an inline-bridge state file", ErrForeign)
	}
	if version, ok := get[int](&tx, metaBucket, versionKey); ok && version != FormatVersion {
		return fmt.Errorf("%w: it has format %d and this program reads format %d; upgrade inline-bridge", ErrForeign, version, FormatVersion)
	}
	for _, name := range buckets {
		if tx.bucket(name) == nil {
			return fmt.Errorf("%w: its %q bucket is missing", ErrDamaged, name)
		}
	}
	tx.checkDigest(digest)
	for k := range tx.entries(habitsBucket, nil, nil) {
		s.habitual.Store(keyPart(k, 0), true)
	}
	s.SetClockOffset(tx.Meta().ClockOffset)
	return tx.err
}

// explain names the file and the way out.
func explain(path string, err error) error {
	switch {
	case errors.Is(err, ErrLocked):
		err = fmt.Errorf("%w; stop that one, or give this one its own --account or --state-dir", ErrLocked)
	case errors.Is(err, ErrForeign):
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		err = fmt.Errorf("%w; free some space and start again: Inline keeps what arrives meanwhile", err)
	case errors.Is(err, ErrDamaged):
		err = fmt.Errorf("%w; restore a backup with `inline-bridge state import FILE`, or move the file away to start afresh without the messages that waited in it", err)
	default: // bbolt keeps only the text of some disk errors, and a sound file must never be called damaged
		err = fmt.Errorf("%w; check the disk's free space and the file's permissions, and start again: Inline keeps what arrives meanwhile", err)
	}
	return fmt.Errorf("state file %s: %w", path, err)
}
