package supaclaw

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"inline-bridge/state"
)

const (
	// sessionWarmth is how long after its last use a session is taken to be still open. Others can end it.
	sessionWarmth = 10 * time.Minute
	keysPerLookup = 25 // which keeps the URL short
	openTries     = 4
)

type openSession struct {
	id   string
	used time.Time
}

type sessionRow struct {
	ID          string         `json:"id"`
	AgentID     string         `json:"agent_id"`
	ExternalKey string         `json:"external_key"`
	UserID      string         `json:"user_id"`
	Channel     string         `json:"channel"`
	StartedAt   time.Time      `json:"started_at"`
	Metadata    map[string]any `json:"metadata"`
}

// sharedKey is the external_key to use when another agent has the plain one open: the index on it knows no agents.
func (c *Client) sharedKey(key string) string { return key + "#" + c.settings.AgentID }

// lookUp gives the ids of this agent's open sessions for some of OpenClaw's keys, and the keys that others hold.
func (c *Client) lookUp(ctx context.Context, keys []string) (ours map[string]string, taken map[string]bool, err error) {
	ours, taken = map[string]string{}, map[string]bool{}
	for chunk := range slices.Chunk(keys, keysPerLookup) {
		spellings := map[string]string{}
		for _, key := range chunk {
			spellings[key], spellings[c.sharedKey(key)] = key, key
		}
		var open []struct {
			ID          string `json:"id"`
			AgentID     string `json:"agent_id"`
			ExternalKey string `json:"external_key"`
		}
		query := url.Values{"select": {"id,agent_id,external_key"}, "ended_at": {"is.null"}, "external_key": {oneOf(slices.Sorted(maps.Keys(spellings)))}}
		if err := c.rest(ctx, http.MethodGet, "sessions", query, "", nil, &open); err != nil {
			return nil, nil, err
		}
		for _, s := range open {
			if key := spellings[s.ExternalKey]; s.AgentID != c.settings.AgentID {
				taken[key] = true
			} else if ours[key] == "" || s.ExternalKey != key {
				ours[key] = s.ID
			}
		}
	}
	return ours, taken, nil
}

// findSessions sets each row's SessionID, and opens the sessions that there are not. Whoever loses a race to open one
// looks again and adopts the winner's.
func (l *Log) findSessions(ctx context.Context, chores []state.Chore) error {
	ids, cold := map[string]string{}, map[string]state.Chore{} // a session is opened for its first row
	for _, c := range slices.Backward(chores) {
		if c.SessionID != "" { // a parked row keeps its session, which may have ended since
			continue
		}
		if s, known := l.sessions.Get(c.Session); known && time.Since(s.used) < sessionWarmth {
			ids[c.Session] = s.id
		} else {
			cold[c.Session] = c
		}
	}
	for try := 0; len(cold) > 0; try++ {
		if try == openTries {
			return errors.New("a session can neither be opened nor found; check that the key may read the sessions table")
		}
		ours, taken, err := l.lookUp(ctx, slices.Sorted(maps.Keys(cold)))
		if err != nil {
			return err
		}
		var rows []sessionRow
		for key, first := range cold {
			if ids[key] = ours[key]; ours[key] != "" {
				delete(cold, key)
				continue
			}
			rows = append(rows, l.sessionFor(first, taken[key]))
			ids[key] = rows[len(rows)-1].ID
		}
		if len(rows) == 0 {
			break
		}
		if err := l.insert(ctx, "sessions", rows); err == nil {
			break
		} else if !hasCode(err, uniqueViolation) {
			return err
		}
	}
	for i, c := range chores {
		if c.SessionID == "" {
			chores[i].SessionID = ids[c.Session]
			l.sessions.Add(c.Session, openSession{ids[c.Session], time.Now()})
		}
	}
	return nil
}

func (c *Client) sessionFor(first state.Chore, keyTaken bool) sessionRow {
	row := sessionRow{
		ID: c.idOf("session", fmt.Sprint(first.ID, "/", first.Key)), AgentID: c.settings.AgentID, ExternalKey: first.Session, UserID: first.Scope, Channel: channel, StartedAt: first.At,
		Metadata: map[string]any{"sessionKey": first.Session, "chatId": strconv.FormatInt(first.Chat, 10), "chatType": "direct"},
	}
	if keyTaken {
		row.ExternalKey = c.sharedKey(first.Session)
	}
	if first.To.User == 0 {
		row.Metadata["chatType"], row.Metadata["title"] = "group", storable(first.Title)
	}
	return row
}

// endSession stores which session it ends before it does, or a crash between the two would lose the summary.
func (l *Log) endSession(ctx context.Context, end state.Chore) error {
	l.sessions.Remove(end.Session)
	if end.SessionID == "" {
		ours, _, err := l.lookUp(ctx, []string{end.Session})
		if err != nil {
			return err
		}
		end.SessionID = ours[end.Session]
		if err := l.store.Update(func(tx *state.Tx) { tx.PutChore(&end) }); err != nil {
			return err
		}
	}
	if end.SessionID != "" {
		err := l.rest(ctx, http.MethodPatch, "sessions", url.Values{"id": {"eq." + end.SessionID}, "ended_at": {"is.null"}}, "return=minimal",
			map[string]any{"ended_at": end.At}, nil)
		if aboutTheData(err) {
			return l.park(end, err)
		} else if err != nil {
			return fmt.Errorf("end a session: %w", err)
		}
	}
	return l.store.Update(func(tx *state.Tx) {
		tx.RemoveChore(&end)
		if end.SessionID != "" && l.settings.SummarizeModel != "" {
			end.Lane = state.SummaryLane
			tx.AddChore(&end)
		}
	})
}
