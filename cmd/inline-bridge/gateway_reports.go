package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"inline-bridge/openclaw/gateway"
)

// record is a part of the gateway's answer. Its fields vary between releases, so a missing one is no error.
type record map[string]any

func (r record) at(path string) (value any) {
	value = map[string]any(r)
	for key := range strings.SplitSeq(path, ".") {
		members, _ := value.(map[string]any)
		value = members[key]
	}
	return value
}

// text gives the first of the fields that is there.
func (r record) text(paths ...string) string {
	for _, path := range paths {
		switch value := r.at(path).(type) {
		case string:
			return value
		case float64:
			return humanize.Commaf(value)
		case bool:
			return strconv.FormatBool(value)
		}
	}
	return "-"
}

func (r record) number(path string) float64 {
	n, _ := r.at(path).(float64)
	return n
}

func (r record) when(path string) string {
	if r.number(path) == 0 {
		return "-"
	}
	return ago(time.UnixMilli(int64(r.number(path))))
}

// listing is a command that shows one method's answer as a table.
type listing struct {
	name, usage  string
	method, list string
	params       record
	header       []string
	row          func(record) []string
	total        string // the field that makes a last row, if any
}

var listings = []listing{{
	name: "agents", usage: "list the agents", method: "agents.list", list: "agents", params: record{},
	header: []string{"agent", "name", "model", "workspace"},
	row: func(r record) []string {
		return []string{r.text("id"), r.text("name", "identity.name"), r.text("model.primary", "model"), r.text("workspace")}
	},
}, {
	name: "models", usage: "list the models", method: "models.list", list: "models", params: record{},
	header: []string{"model", "name", "context"},
	row: func(r record) []string {
		return []string{r.text("provider") + "/" + r.text("id"), r.text("name"), r.text("contextWindow")}
	},
}, {
	name: "sessions", usage: "list the latest sessions", method: "sessions.list", list: "sessions", params: record{"limit": 200},
	header: []string{"session", "model", "tokens", "updated"},
	row: func(r record) []string {
		return []string{r.text("key"), r.text("model"), r.text("totalTokens"), r.when("updatedAt")}
	},
}, {
	name: "usage", usage: "show tokens and cost for each of the last 30 days", method: "usage.cost", list: "daily", params: record{"days": 30},
	header: []string{"day", "input", "output", "tokens", "cost"}, total: "totals",
	row: func(r record) []string {
		day, _ := r.at("date").(string)
		if day != "" && r.number("totalTokens") == 0 {
			return nil
		}
		return []string{cmp.Or(day, "total"), r.text("input"), r.text("output"), r.text("totalTokens"), fmt.Sprintf("$%.2f", r.number("totalCost"))}
	},
}, {
	name: "crons", usage: "list the scheduled jobs", method: "cron.list", list: "jobs", params: record{"includeDisabled": true, "limit": 200},
	header: []string{"id", "name", "enabled", "schedule", "next", "last result"},
	row: func(r record) []string {
		schedule := r.text("schedule.expr", "schedule.at", "schedule.kind")
		if every := r.number("schedule.everyMs"); every > 0 {
			schedule = fmt.Sprint("every ", time.Duration(every)*time.Millisecond)
		}
		return []string{r.text("id"), r.text("name"), r.text("enabled"), schedule, r.when("state.nextRunAtMs"), r.text("state.lastRunStatus", "state.lastStatus")}
	},
}}

func (l listing) show(c *cli.Context, endpoint gateway.Endpoint) error {
	ctx, cancel := context.WithTimeout(c.Context, gatewayWait)
	defer cancel()
	var raw json.RawMessage
	if err := gateway.Call(ctx, endpoint, gateway.Read, l.method, l.params, &raw); err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(raw)
	}
	var answer record
	err := json.Unmarshal(raw, &answer)
	items, ok := answer[l.list].([]any)
	if err != nil || !ok {
		return fmt.Errorf("the gateway's answer has no list of %s; see it with --json", l.list)
	}
	var rows [][]string
	for _, item := range append(items, answer[l.total]) {
		if fields, ok := item.(map[string]any); ok {
			if row := l.row(fields); row != nil {
				rows = append(rows, row)
			}
		}
	}
	if len(rows) == 0 {
		return report(c, nil, "The gateway has no %s.", l.name)
	}
	printTable(l.header, rows)
	if answer["hasMore"] == true {
		fmt.Printf("\nThere are more: inline-bridge gateway call %s '{\"offset\": %d}'\n", l.method, len(items))
	}
	if state := answer.text("cacheStatus.status"); state != "-" && state != "fresh" {
		fmt.Println("\nThe gateway is still counting, so these figures may be too low. Ask again in a moment.")
	}
	return nil
}

func gatewayStatus(c *cli.Context, endpoint gateway.Endpoint) error {
	ctx, cancel := context.WithTimeout(c.Context, gatewayWait)
	defer cancel()
	client, err := gateway.Dial(ctx, endpoint, gateway.Options{Scope: gateway.Read})
	if err != nil {
		return err
	}
	defer client.Close()
	var status record
	if err := client.Call(ctx, "status", record{}, &status); err != nil {
		return err
	}
	hello := client.Hello
	if c.Bool("json") {
		return printJSON(record{"url": endpoint.URL, "version": hello.Server.Version, "protocol": hello.Protocol, "plugin": hello.HasPlugin(), "status": status})
	}
	plugin := "loaded"
	if !hello.HasPlugin() {
		plugin = "missing; run `inline-bridge plugin install` on the gateway's host"
	}
	printTable(nil, [][]string{
		{"Gateway", endpoint.URL},
		{"Version", fmt.Sprintf("%s, protocol %d", hello.Server.Version, hello.Protocol)},
		{"Plugin", plugin},
		{"Sessions", status.text("sessions.count")},
	})
	return nil
}
