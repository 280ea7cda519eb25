package state

import (
	"iter"
	"time"
)

// Lane is one of the queues of work for supaclaw. Each keeps its own order, so a failing model holds up no log row.
type Lane int64

// The lanes.
const (
	LogLane     Lane = iota // rows of the conversation log, and the ends of sessions
	MemoryLane              // messages to remember
	SummaryLane             // ended sessions to sum up
)

// Said is a message that the agent was given, or an answer that was posted.
type Said struct {
	Key       string  `json:"key"`     // the same whenever this message is reported
	Session   string  `json:"session"` // OpenClaw's key; for an answer it may be empty
	Answer    bool    `json:"answer,omitempty"`
	Text      string  `json:"text,omitempty"`
	To        Address `json:"to,omitzero"`
	Group     int64   `json:"-"` // for a thread that has only just been opened, its parent
	Sender    Person  `json:"sender,omitzero"`
	MessageID int64   `json:"messageId,omitempty"`
	Date      int64   `json:"date,omitempty"`
}

// Chore is one piece of work for supaclaw.
type Chore struct {
	Said
	ID        uint64    `json:"id"` // its place in the queue, set by AddChore
	Lane      Lane      `json:"lane,omitempty"`
	End       bool      `json:"end,omitempty"` // it ends Session, and says nothing
	Chat      int64     `json:"chat,omitempty"`
	Title     string    `json:"title,omitempty"`
	Scope     string    `json:"scope,omitempty"`
	At        time.Time `json:"at"`                  // later than that of every earlier row
	SessionID string    `json:"sessionId,omitempty"` // supaclaw's, once it is known
}

var choreClockKey = []byte("choreClock")

func choreKey(c *Chore) []byte { return key(int64(c.Lane), int64(c.ID)) }

// AddChore puts work at the end of its lane. Readers sort rows by time alone, so a new one's is made to rise whatever
// the clock does.
func (tx *Tx) AddChore(c *Chore) {
	if c.At.IsZero() {
		last, _ := get[int64](tx, metaBucket, choreClockKey)
		now := max(time.Now().UnixMicro(), last+1)
		tx.put(metaBucket, choreClockKey, now)
		c.At = time.UnixMicro(now).UTC()
	}
	c.ID = tx.next(metaBucket)
	tx.PutChore(c)
	tx.wokenLanes = appendOnce(tx.wokenLanes, c.Lane)
}

// PutChore replaces work that waits.
func (tx *Tx) PutChore(c *Chore) { tx.put(choreBucket, choreKey(c), c) }

// RemoveChore takes work out of its lane.
func (tx *Tx) RemoveChore(c *Chore) { tx.remove(choreBucket, choreKey(c)) }

// Chores yields a lane's work in order.
func (tx *Tx) Chores(lane Lane) iter.Seq[Chore] {
	return records[Chore](tx, choreBucket, key(int64(lane)), key(int64(lane)))
}

// CountChores counts a lane's work, up to most.
func (tx *Tx) CountChores(lane Lane, most int) int {
	return tx.count(choreBucket, key(int64(lane)), most)
}

func sessionKey(to Address) []byte { return append([]byte("session/"), key(to.User, to.Chat)...) }

// Session is OpenClaw's key for the session in which a conversation's last request ran.
func (tx *Tx) Session(to Address) string {
	session, _ := get[string](tx, metaBucket, sessionKey(to))
	return session
}

// PutSession notes that key.
func (tx *Tx) PutSession(to Address, session string) {
	if tx.Session(to) != session {
		tx.put(metaBucket, sessionKey(to), session)
	}
}
