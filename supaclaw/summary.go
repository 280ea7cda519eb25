package supaclaw

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"inline-bridge/internal/clip"
	"inline-bridge/state"
)

const (
	stretchBytes = 24_000 // of transcript in one call, which small models have room for too
	messagePage  = 200
)

func (l *Log) writeSummary(ctx context.Context) (more bool, err error) {
	chores, err := l.next(state.SummaryLane, 1)
	if len(chores) == 0 {
		return false, err
	}
	return true, l.isolating(ctx, chores, func(ctx context.Context, chores []state.Chore) error {
		summary, err := l.summaryOf(ctx, chores[0].SessionID)
		if err == nil && summary != "" {
			err = l.rest(ctx, http.MethodPatch, "sessions", url.Values{"id": {"eq." + chores[0].SessionID}}, "return=minimal",
				map[string]string{"summary": storable(summary)}, nil)
		}
		if err != nil {
			return err
		}
		return l.store.Update(func(tx *state.Tx) { tx.RemoveChore(&chores[0]) })
	})
}

// summaryOf covers a whole session, stretch by stretch. One in which nobody asked anything gets none.
func (c *Client) summaryOf(ctx context.Context, session string) (summary string, err error) {
	if c.settings.SummarizeModel == "" {
		return "", nil
	}
	var transcript strings.Builder
	fold := func() error {
		summary, err = c.summarize(ctx, summary, transcript.String())
		transcript.Reset()
		return err
	}
	asked := false
	// The server may cut a page short without a word, so only an empty one is the end.
	for offset := 0; ; {
		var page []struct{ Role, Content string }
		query := url.Values{
			"select": {"role,content"}, "session_id": {"eq." + session}, "order": {"created_at.asc,id.asc"},
			"limit": {strconv.Itoa(messagePage)}, "offset": {strconv.Itoa(offset)},
		}
		if err := c.rest(ctx, http.MethodGet, "messages", query, "", nil, &page); err != nil {
			return "", err
		}
		if len(page) == 0 {
			break
		}
		offset += len(page)
		for _, m := range page {
			asked = asked || m.Role == "user"
			for rest := m.Content; rest != ""; {
				piece := clip.Bytes(rest, stretchBytes/2)
				rest = rest[len(piece):]
				if transcript.Len()+len(piece) > stretchBytes && fold() != nil {
					return "", err
				}
				fmt.Fprintf(&transcript, "%s: %q\n", m.Role, piece)
			}
		}
	}
	if !asked || transcript.Len() > 0 && fold() != nil {
		return "", err
	}
	return summary, nil
}
