package state

var ownersKey = []byte("owners")

// Owners are the Inline users whom OpenClaw last named as its owners.
func (tx *Tx) Owners() []int64 {
	owners, _ := get[[]int64](tx, metaBucket, ownersKey)
	return owners
}

// PutOwners keeps them for the times when OpenClaw is away.
func (tx *Tx) PutOwners(owners []int64) { tx.put(metaBucket, ownersKey, owners) }
