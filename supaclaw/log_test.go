package supaclaw

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"inline-bridge/internal/config"
	"inline-bridge/state"
)

func TestASlowTurnCostsOneRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := newClient()
		r := start(t, c)
		r.say("warm")
		r.flush()
		before, _ := s.seen()
		r.say("a request")
		time.Sleep(40 * time.Second)
		r.say("re: its answer")
		time.Sleep(c.settings.FlushEvery)
		if calls, rows := s.seen(); len(calls) != len(before)+1 || len(rows) != 3 {
			t.Errorf("%d requests, %d rows", len(calls)-len(before), len(rows))
		}
	})
}

func TestRowsAreWrittenAtStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := newClient()
		r := start(t, c)
		r.say("one", "/new", "two")
		r.stop()
		if _, rows := s.seen(); len(rows) != 2 || r.depths().Log != 0 {
			t.Errorf("wrote %+v, and %d wait", rows, r.depths().Log)
		}
	})
}

func TestAnOutageShowsUntilARowGetsThrough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := newClient()
		r := start(t, c)
		synctest.Wait()
		s.refusing(func(call) (int, string) { return 540, "<html>" })
		r.say("not due for a minute")
		if r.Flush(t.Context()) == nil {
			t.Error("the flush did not fail")
		}
		time.Sleep(20 * time.Second)
		if up, _, _ := r.Link(); up || r.Trouble() == nil {
			t.Error("the link counts as up")
		}
		time.Sleep(time.Hour)
		if calls, _ := s.seen(); len(calls) > 150 {
			t.Errorf("%d requests in an hour", len(calls))
		}
		s.refusing(nil)
		time.Sleep(2 * slowestRetry)
		if up, _, _ := r.Link(); !up || r.depths().Log != 0 {
			t.Error("the log has not recovered")
		}
	})
}

func TestTheLogGoesOnWithoutTheMemoriesTable(t *testing.T) {
	for _, code := range []string{"PGRST205", noPrivilege} {
		synctest.Test(t, func(t *testing.T) {
			c, s := newClient()
			c.settings.AutoRemember, c.settings.MinRemember = true, 0
			s.refusing(refuseIf("memories", "", 404, code))
			r := start(t, c)
			r.say("kept")
			err := r.Flush(t.Context())
			if _, rows := s.seen(); err == nil || len(rows) != 1 {
				t.Errorf("%s: %d rows, %v", code, len(rows), err)
			}
			s.refusing(nil)
			r.flush()
		})
	}
}

func TestARetriedRowJoinsItsOwnSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := newClient()
		s.refusing(refuseIf("messages", "picky", 400, "23514"))
		r := start(t, c)
		r.say("first", "picky", "/new", "later")
		r.flush()
		s.refusing(nil)
		r.update(func(tx *state.Tx) {
			for _, p := range slices.Collect(tx.AllParked()) {
				tx.Retry(p)
			}
		})
		r.flush()
		if _, rows := s.seen(); len(rows) != 3 || rows[2].SessionID != rows[0].SessionID || rows[1].SessionID == rows[0].SessionID {
			t.Errorf("%+v", rows)
		}
	})
}

// Gemini answers 400 to a wrong key, as OpenAI does to an option that a model lacks.
func TestAModelThatRefusesEverythingParksNothing(t *testing.T) {
	for refused, want := range map[string]state.Depths{"": {Log: 1}, "odd text": {Parked: 1}} {
		synctest.Test(t, func(t *testing.T) {
			c, s := newClient()
			c.settings.AutoRemember, c.settings.MinRemember, c.settings.Embedder = true, 0, "openai"
			s.refusing(refuseIf("embeddings", refused, 400, ""))
			r := start(t, c)
			r.say("odd text")
			if err := r.Flush(t.Context()); r.depths() != want || (err != nil) != (want.Log > 0) {
				t.Errorf("refusing %q: %+v, %v", refused, r.depths(), err)
			}
		})
	}
}

func TestFilters(t *testing.T) {
	usual, own := config.DefaultSupaclaw().Filter, config.MessageFilter{MinLength: 4, Roles: []string{"assistant"}}
	for _, c := range []struct {
		filter config.MessageFilter
		said   state.Said
		skips  bool
	}{
		{usual, state.Said{Text: " NO_REPLY\n"}, true},
		{usual, state.Said{Text: "HEARTBEAT_OK"}, true},
		{usual, state.Said{Text: "[System Message] tick"}, true},
		{usual, state.Said{Text: " \n"}, true},
		{usual, state.Said{Text: "why\nNO_REPLY\nthen?"}, false},
		{usual, state.Said{Text: "what is a [System Message]?"}, false},
		{own, state.Said{Text: "ééé"}, true},
		{own, state.Said{Text: "😀😀"}, false},
		{own, state.Said{Text: "an answer", Answer: true}, true},
	} {
		l := Log{Client: NewClient(&config.Supaclaw{Filter: c.filter})}
		if l.skips(c.said) != c.skips {
			t.Errorf("%q: want skipped %v", c.said.Text, c.skips)
		}
	}
}
