//go:build e2e

package supabase

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"inline-bridge/e2e/harness"
	"inline-bridge/internal/config"
	"inline-bridge/state"
	"inline-bridge/supaclaw"
)

const (
	inOrder   = "select content from messages order by created_at"
	bySession = "select string_agg(content, ',' order by created_at) || '|' || (ended_at is not null) from messages join sessions s on s.id = session_id group by s.id order by started_at"
)

var cases = map[string]func(*testing.T, *database){
	"rows": testRows, "faults": testFaults, "refused row": testRefusedRow, "races": testRaces, "resets": testResets,
	"summaries": testSummaries, "scopes": testScopes, "what is recalled": testWhatIsRecalled,
}

func TestSchemas(t *testing.T) {
	pg := harness.StartPostgres(t)
	for name, variant := range map[string]struct {
		schema string
		lacks  []string
	}{
		"a":     {fixture(t, "tables") + fixture(t, "a"), []string{supaclaw.ExternalKey}},
		"b":     {fixture(t, "tables") + fixture(t, "b"), nil},
		"empty": {"", supaclaw.Empty().Missing},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDatabase(t, pg, name, variant.schema)
			schema := probe(t, d.settings())
			if !slices.Equal(schema.Missing, variant.lacks) {
				t.Fatalf("lacks %q, want %q", schema.Missing, variant.lacks)
			}
			if variant.lacks != nil {
				w := newWriter(t, d.settings())
				w.say(1, "kept")
				if err := w.Flush(t.Context()); !errors.Is(err, supaclaw.ErrLacking) {
					t.Errorf("flushed with %v", err)
				}
				d.down.Store(true)
				d.sql(t, schema.SQL()+schema.SQL()) // it is safe to repeat
				d = &database{pg: pg, name: name}
				d.serve(t)
			}
			if schema = probe(t, d.settings()); len(schema.Missing) > 0 || schema.Dimensions != 1536 {
				t.Fatalf("%+v", schema)
			}
			if public := d.settings(); name == "empty" {
				if public.Key = harness.PublishableKey; !probe(t, public).Denied {
					t.Error("the public key may write")
				}
			}
			d.want(t, "select (select count(*) from sessions) + (select count(*) from messages) + (select count(*) from memories)", "0")
			for name, test := range cases {
				d.empty(t)
				t.Run(name, func(t *testing.T) { test(t, d) })
			}
		})
	}
}

func probe(t *testing.T, settings *config.Supaclaw) supaclaw.Schema {
	t.Helper()
	schema, err := supaclaw.NewClient(settings).Probe(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func testRows(t *testing.T, d *database) {
	w := newWriter(t, d.settings())
	w.say(7, "NO_REPLY", " HEARTBEAT_OK\n", "[System Message] tick", "what is NO_REPLY?", "re: a\x00b\xff")
	w.flush()
	d.want(t, "select role, content, metadata->>'channel', metadata->>'senderId', metadata ? 'timestamp' from messages order by created_at",
		"user|what is NO_REPLY?|inline|7|t", "assistant|re: a\uFFFDb\uFFFD|inline||t")
	d.want(t, "select agent_id, external_key, user_id, channel from sessions", "clawd|"+session(7)+"|inline:user:7|inline")

	before := d.requests.Load()
	w.say(7, "warm")
	w.say(7, "re: warm")
	w.flush()
	if n := d.requests.Load() - before; n != 1 {
		t.Errorf("a warm turn took %d requests", n)
	}
}

func testFaults(t *testing.T, d *database) {
	w, texts := newWriter(t, d.settings()), numbered(1200)
	w.say(1, texts[0])
	w.flush()
	d.down.Store(true)
	w.say(1, texts[1:]...)
	if err := w.Flush(t.Context()); err == nil || strings.Contains(err.Error(), harness.SecretKey) {
		t.Errorf("flushed with %v", err)
	}
	d.loseNext.Store(2)
	d.down.Store(false)
	harness.Eventually(t, "a flush", func() bool { return w.Flush(t.Context()) == nil })
	d.want(t, inOrder, texts...)

	d.sql(t, "delete from sessions") // as supaclaw's clean-up does
	w.say(1, "after the clean-up")
	w.flush()
	d.want(t, bySession, "after the clean-up|false")
}

func testRefusedRow(t *testing.T, d *database) {
	d.sql(t, "alter table messages add constraint picky check (content <> 'message 13')")
	w, texts := newWriter(t, d.settings()), numbered(30)
	w.say(1, texts...)
	w.flush()
	d.want(t, inOrder, slices.Delete(slices.Clone(texts), 13, 14)...)
	d.sql(t, "alter table messages drop constraint picky")
	w.update(func(tx *state.Tx) {
		parked := slices.Collect(tx.AllParked())
		if len(parked) != 1 || strings.Contains(parked[0].Reason, "message 13") {
			t.Errorf("parked %+v", parked)
		}
		tx.Retry(parked[0])
	})
	w.flush()
	d.want(t, inOrder, texts...)
}

func testRaces(t *testing.T, d *database) {
	d.latency.Store(int64(30 * time.Millisecond))
	var all sync.WaitGroup
	for i := range 6 {
		settings := d.settings()
		settings.AgentID = fmt.Sprint("agent", i%2)
		w := newWriter(t, settings)
		w.say(1, "hello")
		all.Go(func() {
			if err := w.Flush(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	d.want(t, "select agent_id, count(*) from messages join sessions s on s.id = session_id group by s.id order by 1", "agent0|3", "agent1|3")
}

func testResets(t *testing.T, d *database) {
	w := newWriter(t, d.settings())
	w.say(1, "/new", "one", "re: one")
	w.flush()
	d.loseNext.Store(2)
	w.say(1, "/new", "/new", "two")
	harness.Eventually(t, "a flush", func() bool { return w.Flush(t.Context()) == nil })
	d.want(t, bySession, "one,re: one|true", "two|false")
}

func testSummaries(t *testing.T, d *database) {
	m, settings := newModels(t), d.settings()
	settings.OpenAIURL, settings.SummarizeModel = m.url, "small"
	w, texts := newWriter(t, settings), numbered(2500)
	m.failing.Store(true)
	w.say(1, texts...)
	w.say(1, "/new", "re: a new session", "/new", "open")
	if w.Flush(t.Context()) == nil {
		t.Error("the model's failure went unsaid")
	}
	d.want(t, "select ended_at is null, summary from sessions order by started_at", "f|", "f|", "t|")
	m.failing.Store(false)
	w.flush()
	d.want(t, "select summary from sessions where summary is not null", fmt.Sprint("summary ", len(m.prompts)))
	seen := strings.Join(m.prompts, "")
	if missing := slices.IndexFunc(texts, func(text string) bool { return !strings.Contains(seen, text+`"`) }); missing >= 0 || !strings.Contains(m.prompts[1], "summary 1") {
		t.Errorf("%d prompts miss message %d, or the summary so far", len(m.prompts), missing)
	}
}

// BenchmarkDrain reports the time for 10,000 waiting rows of 20 chats, and the requests of a warm turn, at 50 ms a request.
func BenchmarkDrain(b *testing.B) {
	d := newDatabase(b, harness.StartPostgres(b), "b", fixture(b, "tables")+fixture(b, "b"))
	for b.Loop() {
		b.StopTimer()
		d.empty(b)
		d.down.Store(true)
		settings := d.settings()
		settings.FlushEvery = 200 * time.Millisecond
		w := newWriter(b, settings)
		for range 10 {
			for user := range int64(20) {
				w.say(user+1, slices.Repeat([]string{strings.Repeat("x", 200)}, 50)...)
			}
		}
		d.latency.Store(int64(50 * time.Millisecond))
		d.down.Store(false)
		b.StartTimer()
		w.flush()
		b.StopTimer()
		d.want(b, "select count(*) from messages", "10000")

		const turns = 5
		before := d.requests.Load()
		for range turns {
			w.say(1, "a request")
			time.Sleep(2 * settings.FlushEvery)
			w.say(1, "re: its answer")
			time.Sleep(settings.FlushEvery)
		}
		d.want(b, "select count(*) from messages", "10010")
		b.ReportMetric(float64(d.requests.Load()-before)/turns, "requests/turn")
		b.StartTimer()
	}
}
