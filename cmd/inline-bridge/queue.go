package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"

	"inline-bridge/internal/bridge"
	"inline-bridge/internal/terminal"
	"inline-bridge/state"
)

func queueCommand() *cli.Command {
	all := func() cli.Flag {
		return &cli.BoolFlag{Name: "all", Usage: "every parked entry", DisableDefaultText: true}
	}
	return &cli.Command{
		Name:  "queue",
		Usage: "see, retry and drop waiting and parked work",
		Subcommands: []*cli.Command{{
			Name: "list", Usage: "list entries, oldest first", ArgsUsage: "[inbox|outbox|parked]",
			Description: "inline-bridge queue list\ninline-bridge queue list parked --json",
			Flags:       []cli.Flag{&cli.UintFlag{Name: "limit", Usage: "show at most `N`; 0 is all", DefaultText: "100, or all with --json"}},
			Before:      arguments(0, 1), Action: listQueue,
		}, {
			Name: "show", Usage: "show one entry in full", ArgsUsage: "ID",
			Description: "inline-bridge queue show 42",
			Before:      arguments(1, 1), Action: showEntry,
		}, {
			Name: "retry", Usage: "put parked work back in its queue", ArgsUsage: "ID...",
			Description: "A request is run however old it is, if its sender is still admitted.\n\ninline-bridge queue retry 42 43\ninline-bridge queue retry --all",
			Flags:       []cli.Flag{all(), &cli.StringFlag{Name: "to", Usage: "post to `ADDRESS` (chat:ID or user:ID) instead"}},
			Before:      arguments(0, math.MaxInt), Action: changeEntries(bridge.Retry, "retried"),
		}, {
			Name: "drop", Usage: "remove entries for good", ArgsUsage: "ID...",
			Description: "inline-bridge queue drop 42\ninline-bridge queue drop --all",
			Flags:       []cli.Flag{all()},
			Before:      arguments(0, math.MaxInt), Action: changeEntries(bridge.Drop, "dropped"),
		}},
	}
}

func listQueue(c *cli.Context) error {
	want := bridge.Listing{Queue: c.Args().First(), Limit: int(c.Uint("limit"))}
	if !slices.Contains([]string{"", bridge.Inbox, bridge.Outbox, bridge.Parked}, want.Queue) {
		return misuse(c, "the queues are inbox, outbox and parked, not %q", want.Queue)
	}
	if !c.IsSet("limit") && !c.Bool("json") {
		want.Limit = 100
	}
	if err := checkAccount(c); err != nil {
		return err
	}
	listed, err := bridge.ListQueue.Do(c.Context, stateOptions(c), want)
	if err != nil {
		return err
	}
	if c.Bool("json") || listed.Total == 0 {
		return report(c, listed, "Nothing is there.")
	}
	var rows [][]string
	for _, e := range listed.Entries {
		rows = append(rows, []string{fmt.Sprint(e.ID), e.Queue, e.Kind, where(e.Chat), ago(e.Time), e.Text, e.Reason})
	}
	printTable([]string{"id", "queue", "kind", "chat", "when", "text", "reason"}, rows)
	if len(rows) < listed.Total {
		fmt.Printf("These are %d of %d; --limit 0 shows all.\n", len(rows), listed.Total)
	}
	return nil
}

func where(a state.Address) string {
	if a == (state.Address{}) {
		return "-"
	}
	return a.String()
}

func entryIDs(c *cli.Context) (ids []uint64, err error) {
	for _, arg := range c.Args().Slice() {
		id, err := strconv.ParseUint(arg, 10, 63)
		if err != nil {
			return nil, misuse(c, "%q is not an entry's id, which is a number from `queue list`", arg)
		}
		ids = append(ids, id)
	}
	return ids, nil
}

func showEntry(c *cli.Context) error {
	ids, err := entryIDs(c)
	if err != nil {
		return err
	}
	e, err := bridge.ShowEntry.Do(c.Context, stateOptions(c), ids[0])
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(e)
	}
	rows := [][]string{{"Entry", fmt.Sprintf("%d, a %s", e.ID, e.Kind)}, {"Queue", e.Queue}, {"Chat", where(e.Chat)}, {"Time", e.Time.Format(time.RFC3339)}}
	if e.Sender.ID != 0 {
		rows = append(rows, []string{"Sender", fmt.Sprint("user:", e.Sender.ID, " ", cmp.Or(e.Sender.Name, e.Sender.Username))})
	}
	if e.Reason != "" {
		rows = append(rows, []string{"Reason", e.Reason})
	}
	printTable(nil, rows)
	_, err = fmt.Printf("\n%s\n", terminal.Text(e.Text))
	return err
}

func changeEntries(op bridge.Operation[bridge.Selection, int], done string) cli.ActionFunc {
	return func(c *cli.Context) error {
		ids, err := entryIDs(c)
		if err != nil {
			return err
		}
		want := bridge.Selection{IDs: ids, AllParked: c.Bool("all"), To: c.String("to")}
		switch {
		case want.AllParked == (len(ids) > 0):
			return misuse(c, "name entries by id, or give --all")
		case want.AllParked && want.To != "":
			return misuse(c, "--to needs entries named by id, so that nobody's answer goes astray")
		}
		n, err := op.Do(c.Context, stateOptions(c), want)
		if err != nil {
			return err
		}
		return report(c, map[string]int{done: n}, "%s %s.", count(n, "entry"), done)
	}
}
