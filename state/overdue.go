package state

func overdueKey(chat int64) []byte { return append([]byte("overdue/"), key(chat)...) }

// OverdueNotice gives the date on which a chat was last told of requests that were too old to run, or zero.
func (tx *Tx) OverdueNotice(chat int64) int64 {
	date, _ := get[int64](tx, metaBucket, overdueKey(chat))
	return date
}

// PutOverdueNotice stores that date.
func (tx *Tx) PutOverdueNotice(chat, date int64) { tx.put(metaBucket, overdueKey(chat), date) }
