package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/urfave/cli/v2"

	"inline-bridge/internal/bridge"
	"inline-bridge/internal/terminal"
)

func count(n int, noun string) string { return english.Plural(n, noun, "") }

func printJSON(v any) error { return writeJSON(os.Stdout, v) }

func writeJSON(w io.Writer, v any) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	_, err := io.WriteString(w, terminal.JSON(line.String()))
	return err
}

// listDispatches prints a line for each dispatch that produce shows: JSON, or text with a count at the end.
func listDispatches(c *cli.Context, outcome string, produce func(show func(bridge.Dispatch)) error) error {
	out, n := bufio.NewWriter(os.Stdout), 0 // it keeps its first error for Flush
	err := produce(func(d bridge.Dispatch) {
		if c.Bool("json") {
			_ = writeJSON(out, d)
			return
		}
		where, who, note := d.To.String(), d.From.String(), ""
		if d.Title != "" {
			where += " (" + d.Title + ")"
		}
		if d.SenderName != "" {
			who += " (" + d.SenderName + ")"
		}
		if d.ChatType == "direct" {
			where = "DM"
		}
		if d.Attachment != "" {
			note = " [" + d.Attachment + "]"
		} else if d.Button {
			note = " [button]"
		}
		if d.TooOld {
			note += " [too old: would be parked]"
		} else {
			n++
		}
		_, _ = fmt.Fprintln(out, terminal.Line(fmt.Sprintf("%s  %s  #%d  %s%s: %s", d.Time.Format(time.RFC3339), where, d.MessageID, who, note, d.Body)))
	})
	if err == nil && !c.Bool("json") {
		_, _ = fmt.Fprintf(out, "%s %s.\n", count(n, "message"), outcome)
	}
	return cmp.Or(err, out.Flush())
}

// report prints a result as JSON, or else the sentence.
func report(c *cli.Context, result any, format string, args ...any) error {
	if c.Bool("json") {
		return printJSON(result)
	}
	_, err := fmt.Println(terminal.Text(fmt.Sprintf(format, args...)))
	return err
}

// printTable keeps every cell to one line of plain text. The header may be nil.
func printTable(header []string, rows [][]string) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	if header != nil {
		_, _ = fmt.Fprintln(table, strings.ToUpper(strings.Join(header, "\t")))
	}
	for _, cells := range rows {
		safe := make([]string, len(cells))
		for i, cell := range cells {
			safe[i] = terminal.Line(cell)
		}
		_, _ = fmt.Fprintln(table, strings.TrimRight(strings.Join(safe, "\t"), "\t"))
	}
	_ = table.Flush() // as with any other output to a closed pipe
}

func ago(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return humanize.Time(t)
}
