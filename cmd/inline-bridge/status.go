package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"inline-bridge/internal/bridge"
	"inline-bridge/internal/control"
	"inline-bridge/internal/terminal"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:  "status",
		Usage: "show whether messages flow, and if not, why",
		Description: `Exits 0 while the daemon runs and 1 when it does not, and reports either way.

inline-bridge status
inline-bridge status --json | jq .healthy`,
		Action: func(c *cli.Context) (err error) {
			status := bridge.Status(c.Context, stateOptions(c))
			if err := checkAccount(c); err != nil && len(status.Problems) > 0 {
				status.Problems[0].Fix = err.Error()
			}
			if c.Bool("json") {
				err = printJSON(status)
			} else {
				printStatus(status)
			}
			if err == nil && !status.Running {
				return errReported
			}
			return err
		},
	}
}

func printStatus(s control.Status) {
	switch {
	case s.Healthy:
		fmt.Printf("Account %s is healthy: pid %d, version %s, started %s.\n", s.Account, s.PID, s.Version, ago(s.Since))
	case s.PID != 0:
		fmt.Printf("Account %s runs with problems: pid %d, version %s, started %s.\n", s.Account, s.PID, s.Version, ago(s.Since))
	case !s.Since.IsZero():
		fmt.Printf("Account %s stopped %s.\n", s.Account, ago(s.Since))
	default:
		fmt.Printf("Account %s is not working.\n", s.Account)
	}
	for _, p := range s.Problems {
		fmt.Printf("\n  Problem: %s\n  To fix:  %s\n", terminal.Line(p.Text), terminal.Line(p.Fix))
	}
	if len(s.Links) == 0 {
		return
	}

	fmt.Println()
	var links [][]string
	for _, l := range s.Links {
		links = append(links, []string{l.Name, l.State, ago(l.Since), cmp.Or(l.LastError, "-")})
	}
	printTable([]string{"link", "state", "since", "last error"}, links)

	queue := func(n int, oldest float64) string {
		if n == 0 {
			return "0"
		}
		return fmt.Sprintf("%d, the oldest for %s", n, time.Duration(oldest)*time.Second)
	}
	parked := fmt.Sprint(s.Queues.Parked)
	if s.Queues.Parked > 0 {
		parked += "; see `inline-bridge queue list`"
	}
	fmt.Println()
	printTable(nil, [][]string{
		{"Requests waiting", queue(s.Queues.Inbox, s.Lag.InboxSeconds)},
		{"Messages unsent", queue(s.Queues.Outbox, s.Lag.OutboxSeconds)},
		{"Waiting for supaclaw", fmt.Sprint(s.Queues.Log)},
		{"Parked", parked},
		{"Updates behind", fmt.Sprint(s.Lag.Updates)},
		{"Last check", ago(s.Lag.LastCheck)},
	})
}
