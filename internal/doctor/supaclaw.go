package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"inline-bridge/internal/bridge"
	"inline-bridge/supaclaw"
)

func checkSupaclaw(s *subject) []Finding {
	client, err := bridge.Supaclaw(s.configured())
	if err != nil {
		return skipped("not configured")
	}
	ctx, cancel := context.WithTimeout(s.ctx, 2*answerWait)
	defer cancel()
	return slices.Concat(checkDatabase(ctx, client, s), checkSupaclawHook(s))
}

func checkDatabase(ctx context.Context, client *supaclaw.Client, s *subject) []Finding {
	const symptom = "supaclaw-failing"
	settings := s.account().Supaclaw
	schema, err := client.Probe(ctx)
	switch lacks := schema.Lacks(settings); {
	case err != nil:
		return failed("supaclaw-unreachable", err.Error(), supaclaw.Advice(err), symptom)
	case slices.Equal(lacks, []string{supaclaw.Grants}):
		return failed("supaclaw-grants", "the key may not read and write supaclaw's tables", supaclaw.Advice(supaclaw.ErrLacking), symptom)
	case len(lacks) > 0:
		return failed("supaclaw-schema", "the database lacks: "+strings.Join(lacks, ", "), supaclaw.Advice(supaclaw.ErrLacking), symptom)
	case settings.Embedder == "" || !settings.AutoRemember && !settings.Recall.Enabled:
		return passed("supaclaw-ok", "the database has the tables and grants that are needed")
	}
	if err := client.TryEmbedding(ctx); err != nil {
		return failed("supaclaw-embedding", err.Error(), "check embeddingModel and its key; it must give vectors of the column's size", symptom)
	}
	return passed("supaclaw-ok", "the database is ready, and %s gives the column's %d dimensions", settings.EmbeddingModel, schema.Dimensions)
}

// checkSupaclawHook goes by names, since a hook is whatever its author called it.
func checkSupaclawHook(s *subject) (found []Finding) {
	file, err := s.openClawFile()
	if err != nil {
		return nil
	}
	for _, path := range [][]string{{"hooks", "internal", "entries"}, {"plugins", "entries"}} {
		entries := object(file.Value(path...))
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			if strings.Contains(strings.ToLower(name), "supaclaw") && at(entries[name], "enabled") != false {
				found = append(found, warned("supaclaw-twice", fmt.Sprintf("OpenClaw's %q may log every Inline message a second time, and recalls across people", name),
					fmt.Sprintf("turn off %s.%s, or make it skip the channel inline", strings.Join(path, "."), name))...)
			}
		}
	}
	return found
}
