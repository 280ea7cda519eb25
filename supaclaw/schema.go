package supaclaw

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"inline-bridge/internal/config"

	"github.com/google/uuid"
)

// Schema is what a database has of what we need.
type Schema struct {
	Missing    []string `json:"missing"`    // of the parts below, in their order
	Dimensions int      `json:"dimensions"` // of memories.embedding; 0 if it does not say
	Denied     bool     `json:"denied"`     // the key may not read or write something that is there
	Archives   bool     `json:"archives"`   // memories.archived_at exists

	unusable []string // the parts that are missing or denied
}

// The parts that can be missing. Each has a file of SQL.
const (
	Sessions    = "sessions"
	ExternalKey = "external_key"
	Messages    = "messages"
	Memories    = "memories"
	Search      = "search"
	Grants      = "grants"
)

//go:embed sql
var sqlFiles embed.FS

// ErrLacking means that the database needs some SQL run.
var ErrLacking = errors.New("the supaclaw database lacks")

var dimensionsWanted = regexp.MustCompile(`expected (\d+) dimensions`)

// SQL gives the statements that add what is missing.
func (s Schema) SQL() string {
	var parts []string
	for _, part := range s.Missing {
		text, _ := sqlFiles.ReadFile("sql/" + part + ".sql") // embedded
		parts = append(parts, string(text))
	}
	return strings.Join(parts, "\n")
}

// Empty is the schema of a database that has nothing yet.
func Empty() Schema {
	return Schema{Missing: []string{Sessions, ExternalKey, Messages, Memories, Search, Grants}}
}

// Advice says what the operator can do about an error.
func Advice(err error) string {
	e, refused := errors.AsType[*Error](err)
	switch {
	case hasCode(err, "42", "PGRST2"), errors.Is(err, ErrLacking):
		return "run what `inline-bridge memory sql` prints in the database's SQL editor, and use a secret (service_role) key"
	case refused && e.Service != "Supabase" && e.Status < http.StatusInternalServerError:
		return "check the model's key, name and quota"
	case refused && (e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden):
		return "copy the project's secret key into supabaseKey"
	}
	return "check the network, the URL, and that the project is not paused; the daemon keeps trying, and chats are not held up"
}

// Probe asks the database what it has. It learns of the right to write from inserts that no table could accept.
func (c *Client) Probe(ctx context.Context) (Schema, error) {
	nobody := url.Values{"id": {"eq." + uuid.Nil.String()}}
	read := func(table, columns string) func() error {
		return func() error {
			return c.rest(ctx, http.MethodGet, table, url.Values{"select": {columns}, "limit": {"0"}}, "", nil, new([]struct{}))
		}
	}
	write := func(table string, row map[string]any) func() error {
		return func() error { return c.rest(ctx, http.MethodPost, table, nil, "return=minimal", row, nil) }
	}
	const archives = "archives"
	probes := []struct {
		part string
		ask  func() error
		err  error
	}{
		{part: Sessions, ask: write("sessions", map[string]any{"agent_id": nil})},
		{part: ExternalKey, ask: read("sessions", "external_key")},
		{part: ExternalKey, ask: func() error {
			return c.rest(ctx, http.MethodPatch, "sessions", nobody, "return=minimal", map[string]any{"summary": nil}, nil)
		}},
		{part: Messages, ask: write("messages", map[string]any{"content": nil})},
		{part: Messages, ask: read("messages", "id")},
		{part: Memories, ask: write("memories", map[string]any{"content": nil, "embedding": "[0]"})},
		{part: archives, ask: read("memories", "archived_at")},
		{part: Search, ask: func() error {
			return c.rest(ctx, http.MethodPost, "rpc/match_memories", nil, "", map[string]any{
				"query_embedding": nil, "match_threshold": 1, "match_count": 0, "p_agent_id": c.settings.AgentID,
			}, nil)
		}},
	}
	var all sync.WaitGroup
	for i := range probes {
		all.Go(func() { probes[i].err = probes[i].ask() })
	}
	all.Wait()

	schema := Schema{Missing: []string{}}
	for _, p := range probes {
		switch {
		case p.err == nil:
			schema.Archives = schema.Archives || p.part == archives
		case hasCode(p.err, noPrivilege):
			schema.Denied = true
			schema.unusable = append(schema.unusable, strings.Replace(p.part, archives, Memories, 1))
		case hasCode(p.err, "42P01", "42703", "42883", "PGRST202", "PGRST204", "PGRST205"):
			if p.part != archives && !slices.Contains(schema.Missing, p.part) {
				schema.Missing = append(schema.Missing, p.part)
			}
		case aboutTheData(p.err):
			if size := dimensionsWanted.FindStringSubmatch(p.err.Error()); size != nil {
				schema.Dimensions, _ = strconv.Atoi(size[1])
			}
		default:
			return Schema{}, p.err
		}
	}
	schema.unusable = append(schema.unusable, schema.Missing...)
	newTable := slices.ContainsFunc(schema.Missing, func(part string) bool { return part == Sessions || part == Messages || part == Memories })
	if schema.Denied || newTable {
		schema.Missing = append(schema.Missing, Grants)
	}
	return schema, nil
}

// knownSchema probes until the database has the parts that the caller needs, and not again.
func (c *Client) knownSchema(ctx context.Context, needs ...string) (Schema, error) {
	lacks := func(s *Schema) []string {
		return slices.DeleteFunc(slices.Clone(needs), func(part string) bool { return !slices.Contains(s.unusable, part) })
	}
	c.mu.Lock()
	known := c.schema
	c.mu.Unlock()
	if known != nil && len(lacks(known)) == 0 {
		return *known, nil
	}
	schema, err := c.Probe(ctx)
	if err != nil {
		return schema, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.schema = &schema
	if parts := lacks(&schema); len(parts) > 0 {
		return schema, fmt.Errorf("%w %s, or the grants to use that", ErrLacking, strings.Join(parts, ", "))
	}
	return schema, nil
}

// Lacks names the missing parts that these settings cannot do without.
func (s Schema) Lacks(settings *config.Supaclaw) []string {
	return slices.DeleteFunc(slices.Clone(s.Missing), func(part string) bool {
		return part == Memories && !settings.AutoRemember && !settings.Recall.Enabled ||
			part == Search && (!settings.Recall.Enabled || settings.Recall.Mode == "keyword" || settings.Embedder == "") ||
			part == Grants && !s.Denied
	})
}

func (c *Client) forgetSchema() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.schema = nil
}
