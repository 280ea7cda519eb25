package main

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v2"

	"inline-bridge/internal/doctor"
	"inline-bridge/internal/terminal"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "check settings, token, plugin, state, service and access, and say how to fix each fault",
		Description: `Works whether or not the daemon runs, and posts nothing. Exits 1 if a check fails; warnings do not count.

inline-bridge doctor
inline-bridge doctor --json | jq '.findings[] | select(.fix)'`,
		Flags: []cli.Flag{&cli.BoolFlag{Name: "ask", Usage: "also run one turn of the agent, to tell a broken model from a broken bridge", DisableDefaultText: true}},
		Action: func(c *cli.Context) (err error) {
			found := doctor.Run(c.Context, stateOptions(c), c.String("config"))
			if c.Bool("ask") {
				found.Ask(c.Context, stateOptions(c), c.String("config"))
			}
			switch {
			case c.Err() != nil:
				return context.Cause(c.Context)
			case c.Bool("json"):
				err = printJSON(found)
			default:
				printFindings(found)
			}
			if err == nil && !found.OK {
				return errReported
			}
			return err
		},
	}
}

func printFindings(report doctor.Report) {
	var rows [][]string
	for _, f := range report.Findings {
		rows = append(rows, []string{f.Check, string(f.Level), f.Text})
	}
	printTable([]string{"check", "result", "finding"}, rows)
	for _, level := range []doctor.Level{doctor.Fail, doctor.Warn} {
		for _, f := range report.Findings {
			if f.Level == level {
				fmt.Printf("\nTo fix %s (%s):\n  %s\n", f.Code, level, terminal.Line(f.Fix))
			}
		}
	}
	fmt.Printf("\nAccount %s: %s, %s.\n", report.Account, count(report.Count(doctor.Fail), "failure"), count(report.Count(doctor.Warn), "warning"))
}
