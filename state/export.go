package state

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
)

// ExportFormat names the JSON form of a whole state file.
const ExportFormat = "inline-bridge-state"

// Export is all that a state file holds, bucket by bucket.
type Export struct {
	Format  string                  `json:"format"`
	Version int                     `json:"version"`
	Buckets map[string]ExportBucket `json:"buckets"`
}

// ExportBucket is one bucket.
type ExportBucket struct {
	Sequence uint64        `json:"sequence,omitempty"`
	Entries  []ExportEntry `json:"entries"`
}

// ExportEntry holds a record as JSON, and any other value as it is.
type ExportEntry struct {
	Key    string          `json:"key"` // in hex
	Record json.RawMessage `json:"record,omitempty"`
	Raw    []byte          `json:"raw,omitempty"`
}

// Export copies the whole file.
func (tx *Tx) Export() Export {
	all := Export{Format: ExportFormat, Version: FormatVersion, Buckets: map[string]ExportBucket{}}
	for _, name := range buckets {
		bucket := ExportBucket{Sequence: tx.bucket(name).Sequence(), Entries: []ExportEntry{}}
		for k, value := range tx.entries(name, nil, nil) {
			entry := ExportEntry{Key: hex.EncodeToString(k)}
			if record, err := unseal(value); err == nil && json.Valid(record) {
				entry.Record = slices.Clone(record)
			} else {
				entry.Raw = slices.Clone(value)
			}
			if !internal(name, k) {
				bucket.Entries = append(bucket.Entries, entry)
			}
		}
		all.Buckets[name] = bucket
	}
	return all
}

// internal tells the entries that describe a file, and not its account.
func internal(bucket string, k []byte) bool {
	return bucket == metaBucket && (slices.Equal(k, digestKey) || slices.Equal(k, versionKey))
}

// Load fills a new file from an export. A fault in the export fails the store.
func (tx *Tx) Load(all Export) {
	if all.Version != FormatVersion {
		tx.fail(fmt.Errorf("%w: the export has format %d and this program reads format %d; upgrade inline-bridge", ErrForeign, all.Version, FormatVersion))
		return
	}
	for _, name := range buckets {
		bucket, found := all.Buckets[name]
		if !found {
			tx.fail(fmt.Errorf("%w: the export has no %q bucket", ErrDamaged, name))
		}
		tx.digestChange += bucket.Sequence - tx.bucket(name).Sequence()
		tx.fail(tx.bucket(name).SetSequence(bucket.Sequence))
		for _, entry := range bucket.Entries {
			switch k, err := hex.DecodeString(entry.Key); {
			case err != nil || len(k) == 0:
				tx.fail(fmt.Errorf("%w: the export has the key %.40q in %q", ErrDamaged, entry.Key, name))
			case internal(name, k):
			case entry.Record != nil:
				tx.put(name, k, entry.Record)
			default:
				tx.putRaw(name, k, entry.Raw)
			}
		}
	}
	// Reading what a daemon would shows a bad record now, and not after it has replaced good state.
	_, _, _ = tx.Meta(), tx.InboxChats(), tx.OutboxAddresses()
	_, _ = slices.Collect(tx.Chats()), slices.Collect(tx.AllParked())
	_, _ = slices.Collect(tx.Inbox()), slices.Collect(tx.Outbox())
}
