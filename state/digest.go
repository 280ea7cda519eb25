package state

import (
	"bytes"
	"fmt"
	"hash/crc32"
)

// A record's own CRC cannot show that it is missing or filed under another key. So each commit also keeps a sum over all
// entries and sequence numbers, and Open adds them up again.

var digestKey = []byte("digest")

func entrySum(bucket string, k, value []byte) uint64 {
	sum := crc32.ChecksumIEEE([]byte(bucket))
	return uint64(crc32.Update(crc32.Update(sum, crc32.IEEETable, k), crc32.IEEETable, value))
}

// uncount takes an entry out of the digest before it is replaced or removed.
func (tx *Tx) uncount(bucket string, k []byte) {
	if found, value := tx.bucket(bucket).Cursor().Seek(k); bytes.Equal(found, k) {
		tx.digestChange -= entrySum(bucket, k, value)
	}
}

// storeDigest is the last write of a transaction.
func (tx *Tx) storeDigest() error {
	before, _ := get[uint64](tx, metaBucket, digestKey)
	tx.put(metaBucket, digestKey, before+tx.digestChange)
	return tx.err
}

func (tx *Tx) checkDigest(found uint64) {
	if stored, _ := get[uint64](tx, metaBucket, digestKey); stored != found {
		tx.fail(fmt.Errorf("%w: records are missing or changed", ErrDamaged))
	}
}
