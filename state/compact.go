package state

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	bolt "go.etcd.io/bbolt"
)

// Compact rewrites the file without its free pages, and closes the store. A failure leaves the old file as it was.
func (s *Store) Compact() (err error) {
	defer func() { err = errors.Join(err, s.Close()) }()
	draft, err := os.CreateTemp(filepath.Dir(s.path), filepath.Base(s.path)+".new*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	db, err := openBolt(draft, Options{NoSync: true})
	if err != nil {
		return err
	}
	const bytesPerCommit = 16 << 20
	var used int64
	err = errors.Join(bolt.Compact(db, s.db, bytesPerCommit), db.View(func(raw *bolt.Tx) error {
		used = raw.Size()
		return nil
	}))
	if err := errors.Join(err, draft.Truncate(used), db.Sync(), db.Close()); err != nil {
		return err
	}
	return Replace(s.path, draft.Name())
}

// Replace moves a synced state file into another's place. The caller holds that one's lock, unless it is beyond use.
func Replace(path, draft string) error {
	// Done with sudo, this would otherwise leave a file that the daemon cannot open.
	if old, err := os.Stat(path); err == nil && os.Geteuid() == 0 {
		owner := old.Sys().(*syscall.Stat_t)
		if err := os.Chown(draft, int(owner.Uid), int(owner.Gid)); err != nil {
			return err
		}
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}
