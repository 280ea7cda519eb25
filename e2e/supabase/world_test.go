//go:build e2e

// Package supabase tests the conversation log and the memory on real PostgreSQL, behind Supabase's own REST server.
package supabase

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"inline-bridge/e2e/harness"
	"inline-bridge/internal/config"
	"inline-bridge/state"
	"inline-bridge/supaclaw"
)

// database is one schema variant, behind a proxy that counts requests and can misbehave.
type database struct {
	pg        *harness.Postgres
	name, url string
	requests  atomic.Int64
	down      atomic.Bool
	loseNext  atomic.Int64 // responses to writes
	latency   atomic.Int64
}

func fixture(t testing.TB, name string) string {
	text, err := os.ReadFile("testdata/" + name + ".sql")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func newDatabase(t testing.TB, pg *harness.Postgres, name, schema string) *database {
	d := &database{pg: pg, name: name}
	pg.SQL(t, "postgres", "create database "+name)
	d.sql(t, schema)
	d.serve(t)
	return d
}

// serve starts a new REST server, which also makes it read the schema again.
func (d *database) serve(t testing.TB) {
	target, _ := url.Parse(d.pg.ServeREST(t, d.name))
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError) // killed daemons hang up
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.requests.Add(1)
		time.Sleep(time.Duration(d.latency.Load()))
		switch {
		case d.down.Load():
			http.Error(w, "<html>paused</html>", 540)
		case r.Method != http.MethodGet && d.loseNext.Add(-1) >= 0:
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	d.url = server.URL
}

func (d *database) sql(t testing.TB, statements string) []string {
	t.Helper()
	return d.pg.SQL(t, d.name, statements)
}

func (d *database) want(t testing.TB, query string, want ...string) {
	t.Helper()
	if got := d.sql(t, query); !slices.Equal(got, want) {
		t.Errorf("%s\ngave %.600q\nwant %.600q", query, got, want)
	}
}

func (d *database) empty(t testing.TB) {
	d.sql(t, "truncate sessions, messages, memories")
	d.loseNext.Store(0)
	d.latency.Store(0)
	d.down.Store(false)
}

// models stands in for OpenAI and Gemini. Texts that share words, or synonyms, get near vectors.
type models struct {
	url     string
	failing atomic.Bool
	mu      sync.Mutex
	prompts []string
}

func newModels(t testing.TB) *models {
	m := &models{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in struct {
			Input      []string
			Dimensions int
			Messages   []struct{ Content string }
			Requests   []struct {
				Content              struct{ Parts []struct{ Text string } }
				OutputDimensionality int
			}
		}
		if json.NewDecoder(r.Body).Decode(&in) != nil || m.failing.Load() {
			http.Error(w, "overloaded", http.StatusServiceUnavailable)
			return
		}
		var data, embeddings, choices []any
		for i, text := range in.Input {
			data = append(data, harness.Object{"index": i, "embedding": vector(text, cmp.Or(in.Dimensions, 1536))})
		}
		for _, request := range in.Requests {
			embeddings = append(embeddings, harness.Object{"values": vector(request.Content.Parts[0].Text, cmp.Or(request.OutputDimensionality, 3072))})
		}
		if len(in.Messages) > 0 {
			m.mu.Lock()
			m.prompts = append(m.prompts, in.Messages[len(in.Messages)-1].Content)
			choices = append(choices, harness.Object{"message": harness.Object{"content": fmt.Sprint("summary ", len(m.prompts))}})
			m.mu.Unlock()
		}
		_ = json.NewEncoder(w).Encode(harness.Object{"data": data, "embeddings": embeddings, "choices": choices})
	}))
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func vector(text string, dimensions int) []float32 {
	v := make([]float32, dimensions)
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, "wages", "salary")) {
		h := fnv.New32a()
		_, _ = h.Write([]byte(word))
		v[int(h.Sum32())%dimensions]++
	}
	return v
}

// writer is a Log on a state file of its own.
type writer struct {
	*supaclaw.Log
	t     testing.TB
	store *state.Store
	said  int
}

var writers atomic.Int64

func (d *database) settings() *config.Supaclaw {
	s := config.DefaultSupaclaw()
	s.URL, s.Key, s.AgentID, s.SummarizeModel, s.FlushEvery = d.url, harness.SecretKey, "clawd", "", time.Hour
	s.Recall.Timeout = harness.Patience
	return s
}

func newWriter(t testing.TB, settings *config.Supaclaw) *writer {
	store, err := state.Open(state.Path(t.TempDir(), "default"), state.Options{})
	if err != nil {
		t.Fatal(err)
	}
	w := &writer{Log: supaclaw.NewLog(supaclaw.NewClient(settings), store, slog.New(slog.DiscardHandler)), t: t, store: store, said: int(writers.Add(1)) << 32}
	store.Watch(state.Watchers{Chores: w.Wake})
	var running sync.WaitGroup
	ctx, stop := context.WithCancel(context.Background())
	running.Go(func() { w.Run(ctx) })
	t.Cleanup(func() {
		stop()
		running.Wait()
		_ = store.Close()
	})
	return w
}

func (w *writer) update(change func(*state.Tx)) {
	if err := w.store.Update(change); err != nil {
		w.t.Fatal(err)
	}
}

func session(user int64) string { return fmt.Sprintf(`agent:main:inline:direct:%d,"odd")`, user) }

// say logs a DM's messages in one commit. One that starts with "re:" is an answer, and "/new" is a reset.
func (w *writer) say(user int64, texts ...string) {
	w.update(func(tx *state.Tx) {
		for _, text := range texts {
			w.said++
			said := state.Said{Key: fmt.Sprint(w.said), Session: session(user), Text: text, To: state.Address{User: user}, Sender: state.Person{ID: user, Name: "Ann\x00"}}
			if said.Answer = strings.HasPrefix(text, "re:"); said.Answer {
				said.Session, said.Sender = "", state.Person{}
			}
			if text == "/new" {
				w.Reset(tx, said.Session, said.Key)
			} else {
				w.Said(tx, said)
			}
		}
	})
}

func (w *writer) flush() {
	w.t.Helper()
	if err := w.Flush(w.t.Context()); err != nil {
		w.t.Fatal(err)
	}
}

func numbered(n int) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprint("message ", i))
	}
	return texts
}
