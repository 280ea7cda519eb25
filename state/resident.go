package state

import (
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	mappedFreely = 16 << 20 // bytes of file
	unmapEvery   = 20 * time.Millisecond
)

// unmap keeps a long backlog from counting as the daemon's own memory, which would make it the first to be killed when
// memory runs out. The pages stay in the kernel's cache. It needs a transaction, since that holds the mapping in place.
func (s *Store) unmap(raw *bolt.Tx) {
	if raw.Size() <= mappedFreely {
		return
	}
	if now, last := time.Now().UnixNano(), s.unmapped.Load(); time.Duration(now-last).Abs() >= unmapEvery && s.unmapped.CompareAndSwap(last, now) {
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, s.db.Info().Data, uintptr(raw.Size()), syscall.MADV_DONTNEED) // it is only advice
	}
}
