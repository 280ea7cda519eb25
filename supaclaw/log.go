package supaclaw

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf16"

	"github.com/cenkalti/backoff/v4"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"inline-bridge/internal/lanes"
	"inline-bridge/state"
)

const (
	slowestRetry = time.Minute
	lastFlush    = 2 * time.Second // at shutdown; what is left waits on disk
	flushPoll    = 5 * time.Millisecond
	maxSessions  = 10_000
)

var allLanes = []state.Lane{state.LogLane, state.MemoryLane, state.SummaryLane}

// Log writes what waits in the state file to supaclaw. Nothing that calls it ever waits for the network.
type Log struct {
	*Client
	store    *state.Store
	log      *slog.Logger
	lanes    *lanes.Group[state.Lane]
	sessions *simplelru.LRU[string, openSession] // by OpenClaw's key; only the log's lane uses it

	status   sync.Mutex
	troubles [3]trouble // by lane
	flushing int        // callers of Flush
	reached  bool
	since    time.Time
	lastErr  error
}

type trouble struct {
	err       error
	failures  int
	notBefore time.Time
	pause     *backoff.ExponentialBackOff
}

// NewLog returns a log that does nothing until Run.
func NewLog(client *Client, store *state.Store, log *slog.Logger) *Log {
	l := &Log{Client: client, store: store, log: log, since: time.Now()}
	l.sessions, _ = simplelru.NewLRU[string, openSession](maxSessions, nil) // fails only for a size below 1
	l.lanes = lanes.New(len(allLanes), l.work)
	for _, lane := range allLanes {
		l.troubles[lane].pause = backoff.NewExponentialBackOff(backoff.WithMaxInterval(slowestRetry), backoff.WithMaxElapsedTime(0))
		l.Wake(lane)
	}
	return l
}

// Scope says whose memories a conversation shares: one person's in a DM, or one group's. A thread shares its group's.
func Scope(tx *state.Tx, to state.Address) string {
	if chat, _ := tx.Chat(to.Chat); chat.Parent != 0 && !chat.InDirect {
		to.Chat = chat.Parent
	}
	return ScopeOf(to)
}

// ScopeOf is Scope for a conversation that is not a thread.
func ScopeOf(to state.Address) string { return channel + ":" + to.String() }

// Said queues a row, in the transaction that makes it true.
func (l *Log) Said(tx *state.Tx, said state.Said) {
	if said.Session != "" {
		tx.PutSession(said.To, said.Session)
	} else {
		said.Session = cmp.Or(tx.Session(said.To), usualSession(said.To))
	}
	if l.skips(said) {
		return
	}
	row := state.Chore{Said: said, Chat: said.To.Chat, Scope: Scope(tx, said.To)}
	if said.Group != 0 {
		row.Scope = ScopeOf(state.Address{Chat: said.Group})
	}
	if said.To.User != 0 {
		row.Chat, _ = tx.DirectChat(said.To.User)
	}
	chat, _ := tx.Chat(row.Chat)
	row.Key, row.Title = fmt.Sprintf("%d/%s/%s/%s", tx.Meta().Bot, said.To, role(said), said.Key), chat.Title
	tx.AddChore(&row)
}

// Reset queues the end of a session. The key is the same whenever this reset is reported.
func (l *Log) Reset(tx *state.Tx, session, key string) {
	if tx.Offer("reset/" + key) {
		tx.AddChore(&state.Chore{Said: state.Said{Key: key, Session: session}, End: true})
	}
}

// usualSession is the key that OpenClaw's default agent will use, for a post in a chat where nobody has asked anything yet.
func usualSession(to state.Address) string {
	if to.User != 0 {
		return fmt.Sprintf("agent:main:%s:direct:%d", channel, to.User)
	}
	return fmt.Sprintf("agent:main:%s:group:%d", channel, to.Chat)
}

func role(said state.Said) string {
	if said.Answer {
		return "assistant"
	}
	return "user"
}

// shorterThan counts as JavaScript does, since the limits may come from supaclaw's own file.
func shorterThan(text string, units int) bool {
	for _, r := range text {
		if units <= 0 {
			break
		}
		units -= utf16.RuneLen(r)
	}
	return units > 0
}

func (l *Log) skips(said state.Said) bool {
	filter := l.settings.Filter
	return strings.TrimSpace(said.Text) == "" || shorterThan(said.Text, filter.MinLength) || slices.Contains(filter.Roles, role(said)) ||
		slices.ContainsFunc(filter.Prefixes, func(prefix string) bool { return strings.HasPrefix(said.Text, prefix) }) ||
		slices.ContainsFunc(filter.Patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(said.Text) })
}

// Wake says that a lane has more work.
func (l *Log) Wake(lane state.Lane) { l.lanes.Wake(lane) }

// Run works until ctx ends, and then makes a short last try at the log's rows.
func (l *Log) Run(ctx context.Context) {
	l.lanes.Run(ctx)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastFlush)
	defer cancel()
	for more := true; more; {
		_, more, _ = l.writeRows(ctx, true)
	}
}

func (l *Log) work(ctx context.Context, lane state.Lane) time.Duration {
	for ctx.Err() == nil {
		l.status.Lock()
		// Only a write shows that trouble is over, so after some no row waits for its time.
		wait, hurry := time.Until(l.troubles[lane].notBefore), l.flushing > 0 || l.troubles[lane].err != nil
		l.status.Unlock()
		if wait > 0 {
			return wait
		}
		var more bool
		var err error
		switch lane {
		case state.LogLane:
			if _, err = l.knownSchema(ctx, Sessions, ExternalKey, Messages); err == nil {
				wait, more, err = l.writeRows(ctx, hurry)
			}
		case state.MemoryLane:
			more, err = l.remember(ctx)
		case state.SummaryLane:
			more, err = l.writeSummary(ctx)
		}
		if ctx.Err() == nil {
			l.noteOutcome(lane, err)
		}
		if err == nil && !more {
			return wait
		}
	}
	return 0
}

func (l *Log) noteOutcome(lane state.Lane, err error) {
	l.status.Lock()
	defer l.status.Unlock()
	t := &l.troubles[lane]
	if lane == state.LogLane && l.reached != (err == nil) {
		l.reached, l.since = err == nil, time.Now()
	}
	if err == nil {
		t.err = nil
		t.pause.Reset()
		return
	}
	if t.err == nil {
		l.log.Warn("cannot write to supaclaw; its work waits on disk", "error", err, "fix", Advice(err))
	}
	t.failures++
	t.err, t.notBefore, l.lastErr = err, time.Now().Add(t.pause.NextBackOff()), err
}

// Link reports whether Supabase takes rows, since when that has been so, and what last went wrong.
func (l *Log) Link() (up bool, since time.Time, lastErr error) {
	l.status.Lock()
	defer l.status.Unlock()
	return l.reached, l.since, l.lastErr
}

// Trouble is why some work cannot be done just now, or nil.
func (l *Log) Trouble() error {
	l.status.Lock()
	defer l.status.Unlock()
	return cmp.Or(l.troubles[0].err, l.troubles[1].err, l.troubles[2].err)
}

// Flush does all waiting work now. It fails once only lanes that have just failed have any left. The log must be running.
func (l *Log) Flush(ctx context.Context) error {
	l.status.Lock()
	before := l.troubles
	l.flushing++
	for _, lane := range allLanes {
		l.troubles[lane].notBefore = time.Time{}
		l.Wake(lane)
	}
	l.status.Unlock()
	defer func() {
		l.status.Lock()
		defer l.status.Unlock()
		l.flushing--
	}()

	for ticker := time.Tick(flushPoll); ; {
		var busy bool
		var failure error
		err := l.store.View(func(tx *state.Tx) {
			l.status.Lock()
			defer l.status.Unlock()
			for _, lane := range allLanes {
				switch t := l.troubles[lane]; {
				case tx.CountChores(lane, 1) == 0:
				case t.err != nil && t.failures > before[lane].failures:
					failure = cmp.Or(failure, t.err)
				default:
					busy = true
				}
			}
		})
		if err != nil || !busy {
			return cmp.Or(err, failure)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker:
		}
	}
}

// park sets one piece of work aside, so that the rest of its lane goes on.
func (l *Log) park(chore state.Chore, refusal error) error {
	l.log.Warn("parked work that supaclaw or a model refuses", "id", chore.ID, "error", refusal)
	return l.store.Update(func(tx *state.Tx) { tx.Park(state.Parked{Reason: refusal.Error(), Chore: &chore}) })
}

// next reads the first work of a lane: at most n pieces, and about as much text as one request should carry.
func (l *Log) next(lane state.Lane, n int) (chores []state.Chore, err error) {
	const requestBytes = 2 << 20
	size := 0
	err = l.store.View(func(tx *state.Tx) {
		for chore := range tx.Chores(lane) {
			chores, size = append(chores, chore), size+len(chore.Text)
			if len(chores) == n || size >= requestBytes {
				break
			}
		}
	})
	return chores, err
}

// isolating writes chores by halves until a refused one stands alone, and parks that.
func (l *Log) isolating(ctx context.Context, chores []state.Chore, write func(context.Context, []state.Chore) error) error {
	switch err := write(ctx, chores); {
	case !aboutTheData(err) && !modelRefuses(err):
		return err
	case len(chores) == 1:
		if modelRefuses(err) {
			if err := l.tryModel(ctx, chores[0].Lane); err != nil {
				return err
			}
		}
		return l.park(chores[0], err)
	}
	half := len(chores) / 2
	if err := l.isolating(ctx, chores[:half], write); err != nil {
		return err
	}
	return l.isolating(ctx, chores[half:], write)
}

// tryModel tells a refused text from a model that refuses all: a wrong key or option gets the same status.
func (l *Log) tryModel(ctx context.Context, lane state.Lane) error {
	if lane == state.MemoryLane {
		return l.TryEmbedding(ctx)
	}
	_, err := l.summarize(ctx, "", `user: "a test"`)
	return err
}
