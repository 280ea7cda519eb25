package send

import (
	"cmp"
	"io"
)

const maxDocument = 200 << 20

// FileLimit is the size of the largest file that is posted, given mediaMaxMb in bytes.
func FileLimit(mediaMax int64) int64 { return min(cmp.Or(mediaMax, maxDocument), maxDocument) }

// Stash keeps a file for a Reply. Over the size limit it fails with a state.TooLargeError.
func (s *Sender) Stash(r io.Reader) (name string, err error) {
	return s.opts.Store.Stash().Put(r, FileLimit(s.opts.MediaMax))
}
