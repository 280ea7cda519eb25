package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"inline-bridge/internal/bridge"
	"inline-bridge/internal/config"
	"inline-bridge/state"
	"inline-bridge/supaclaw"
)

func memoryCommand() *cli.Command {
	return &cli.Command{
		Name:  "memory",
		Usage: "search the agent's memories, and look after the supaclaw database",
		Subcommands: []*cli.Command{{
			Name: "search", Usage: "search memories as recall does", ArgsUsage: "TEXT...",
			Description: "inline-bridge memory search release plan\ninline-bridge memory search holidays --scope user:100 --mode keyword",
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "scope", Usage: "only what a turn in `TARGET` (user:ID or chat:ID) would get", DefaultText: "everyone's"},
				&cli.StringFlag{Name: "mode", Usage: "`MODE` is keyword, semantic or hybrid", DefaultText: "recall's"},
				&cli.IntFlag{Name: "limit", Usage: "show at most `N`", Value: 10},
			},
			Before: arguments(1, math.MaxInt), Action: searchMemories,
		}, {
			Name: "flush", Usage: "write what waits for supaclaw now",
			Description: "inline-bridge memory flush",
			Action:      flushMemories,
		}, {
			Name: "sql", Usage: "print the SQL that the database lacks",
			Description: "It runs nothing. Paste the output into Supabase's SQL editor.\n\ninline-bridge memory sql\ninline-bridge memory sql --all > schema.sql",
			Flags:       []cli.Flag{&cli.BoolFlag{Name: "all", Usage: "all of it, without asking the database", DisableDefaultText: true}},
			Action:      printSQL,
		}},
	}
}

func supaclawClient(c *cli.Context) (*supaclaw.Client, *config.Supaclaw, error) {
	opts, err := bridgeOptions(c)
	if err != nil {
		return nil, nil, err
	}
	client, err := bridge.Supaclaw(opts)
	return client, opts.Account.Supaclaw, err
}

func withAdvice(err error) error { return fmt.Errorf("%w; %s", err, supaclaw.Advice(err)) }

func searchMemories(c *cli.Context) error {
	var scope string
	if c.IsSet("scope") {
		var to state.Address
		if err := to.UnmarshalText([]byte(strings.TrimSpace(c.String("scope")))); err != nil || c.String("scope") == "" {
			return misuse(c, "--scope is user:ID or chat:ID")
		}
		scope = supaclaw.ScopeOf(to)
	}
	if c.IsSet("mode") && !slices.Contains(config.RecallModes, c.String("mode")) || c.Int("limit") < 1 {
		return misuse(c, "--mode is keyword, semantic or hybrid, and --limit at least 1")
	}
	client, settings, err := supaclawClient(c)
	if err != nil {
		return err
	}
	how := settings.Recall
	if how.Limit = c.Int("limit"); c.IsSet("mode") {
		how.Mode = c.String("mode")
	}
	found, err := client.Search(c.Context, scope, strings.Join(c.Args().Slice(), " "), how)
	if err != nil {
		return withAdvice(err)
	}
	type memory struct {
		ID         string  `json:"id"`
		Scope      string  `json:"scope"`
		Category   string  `json:"category"`
		Content    string  `json:"content"`
		Importance float64 `json:"importance"`
	}
	memories, rows := []memory{}, [][]string{}
	for _, m := range found {
		memories, rows = append(memories, memory(m)), append(rows, []string{m.Scope, m.Category, fmt.Sprintf("%.200s", m.Content)})
	}
	if c.Bool("json") || len(found) == 0 {
		return report(c, map[string]any{"memories": memories}, "No memory matches.")
	}
	printTable([]string{"scope", "category", "content"}, rows)
	return nil
}

func flushMemories(c *cli.Context) error {
	opts, err := bridgeOptions(c)
	if err != nil {
		return err
	}
	done, err := bridge.Flush.Do(c.Context, opts, struct{}{})
	if err != nil {
		return err
	}
	return report(c, done, "%s waited for supaclaw, and %d still do.", count(done.Waited, "item"), done.Left)
}

func printSQL(c *cli.Context) error {
	schema := supaclaw.Empty()
	if !c.Bool("all") {
		client, _, err := supaclawClient(c)
		if err != nil {
			return err
		}
		if schema, err = client.Probe(c.Context); err != nil {
			return withAdvice(err)
		}
	}
	sql := schema.SQL()
	result := map[string]any{"missing": schema.Missing, "sql": sql}
	if sql == "" {
		sql = "-- The database has all that inline-bridge needs."
	}
	return report(c, result, "%s", strings.TrimSpace(sql))
}
