// Package doctor finds out why a bot does not answer, and what about its set-up is risky.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"inline-bridge/internal/bridge"
)

// patience is longer than any check's own waits.
const patience = 15 * time.Second

// Level is how much a finding matters.
type Level string

// The levels. Only Fail makes a report fail.
const (
	OK      Level = "ok"
	Skipped Level = "skipped"
	Warn    Level = "warn"
	Fail    Level = "fail"
)

// Finding is one result of a check.
type Finding struct {
	Check string `json:"check"`
	Level Level  `json:"level"`
	Code  string `json:"code"`
	Text  string `json:"text"`
	Fix   string `json:"fix,omitempty"`

	explains []string // the codes of findings that only follow from this one
}

// Report is what all checks found, in their order.
type Report struct {
	Account  string    `json:"account"`
	OK       bool      `json:"ok"` // nothing failed
	Findings []Finding `json:"findings"`
}

// Count gives the number of findings at a level.
func (r Report) Count(level Level) (n int) {
	for _, f := range r.Findings {
		if f.Level == level {
			n++
		}
	}
	return n
}

// check looks at one thing. Checks run side by side, and share what they learn through the subject.
type check struct {
	name          string
	run           func(*subject) []Finding
	needsSettings bool
}

var checks = []check{
	{"config", checkConfig, false},
	{"token", checkToken, true},
	{"inline", checkInline, true},
	{"clock", checkClock, true},
	{"plugin", checkPlugin, true},
	{"supaclaw", checkSupaclaw, true},
	{"state", checkState, false},
	{"service", checkService, false},
	{"daemon", checkDaemon, false},
	{"rivals", checkRivals, true},
	{"access", checkAccess, true},
}

// Run examines the account that opts names, with the settings in configPath, or in OpenClaw's file if that is empty.
func Run(ctx context.Context, opts bridge.Options, configPath string) Report {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return examine(newSubject(ctx, opts, configPath), checks)
}

func examine(s *subject, checks []check) Report {
	// A check that hangs in a system call cannot be ended, so it is left behind.
	pending := make([]chan []Finding, len(checks))
	for i, c := range checks {
		pending[i] = make(chan []Finding, 1)
		go func() { pending[i] <- c.on(s) }()
	}
	results, explained := make([][]Finding, len(checks)), map[string]string{}
	for i, c := range checks {
		results[i] = await(s.ctx, pending[i])
		for _, f := range results[i] {
			for _, code := range f.explains {
				explained[code] = c.name
			}
		}
	}

	report := Report{Account: s.opts.Account.ID}
	for i, found := range results {
		own := slices.DeleteFunc(slices.Clone(found), func(f Finding) bool { return explained[f.Code] != "" })
		if len(own) == 0 {
			own = skipped("see " + explained[found[0].Code])
		}
		for _, f := range own {
			f.Check = checks[i].name
			report.Findings = append(report.Findings, f)
		}
	}
	report.OK = report.Count(Fail) == 0
	return report
}

func (c check) on(s *subject) []Finding {
	if c.needsSettings && s.account() == nil {
		return skipped("see config")
	}
	return c.run(s)
}

func await(ctx context.Context, result chan []Finding) []Finding {
	select {
	case found := <-result:
		return found
	case <-ctx.Done():
	}
	if len(result) > 0 {
		return <-result
	}
	return failed("timeout", fmt.Sprint("the check did not finish within ", patience), "look for a disk, mount or secret provider that hangs")
}

func passed(code, format string, args ...any) []Finding {
	return []Finding{{Level: OK, Code: code, Text: fmt.Sprintf(format, args...)}}
}

func skipped(why string) []Finding { return []Finding{{Level: Skipped, Code: "skipped", Text: why}} }

func warned(code, text, fix string) []Finding {
	return []Finding{{Level: Warn, Code: code, Text: text, Fix: fix}}
}

func failed(code, text, fix string, explains ...string) []Finding {
	return []Finding{{Level: Fail, Code: code, Text: text, Fix: fix, explains: explains}}
}

// orElse gives what was found, or if that is nothing, the good news.
func orElse(found, fine []Finding) []Finding {
	if len(found) == 0 {
		return fine
	}
	return found
}
