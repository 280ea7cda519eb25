// Package terminal shows text to people, and asks them things.
package terminal

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// Is reports whether the file is a terminal.
func Is(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// Line spells out whatever in the text could steer a terminal or start a new line.
func Line(text string) string {
	return escape(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// JSON is Line for encoded JSON, whose meaning it keeps. The encoder leaves DEL, C1 and bidi controls as they are.
func JSON(encoded string) string {
	return escape(encoded, func(r rune) string {
		if r < ' ' { // white space between values
			return string(r)
		}
		return fmt.Sprintf(`\u%04x`, r)
	})
}

func escape(text string, spell func(rune) string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			safe.WriteString(spell(r))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Text is Line for text whose line breaks are wanted.
func Text(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n")
}

// StatusLine is one line that is rewritten in place. It shows nothing unless its file is a terminal.
type StatusLine struct{ out io.Writer }

// NewStatusLine returns an empty line on f.
func NewStatusLine(f *os.File) StatusLine {
	if !Is(f) {
		return StatusLine{io.Discard}
	}
	return StatusLine{f}
}

// Show replaces the line.
func (s StatusLine) Show(text string) { _, _ = fmt.Fprint(s.out, "\r\x1b[K", Line(text)) }

// Clear removes the line.
func (s StatusLine) Clear() { s.Show("") }

// maxLine is far above the longest message that Inline takes.
const maxLine = 1 << 20

// Lines delivers the input line by line, and closes the channel at its end. A read cannot be interrupted, so after ctx
// has ended the goroutine lasts until the next line or the end of the process.
func Lines(ctx context.Context, in io.Reader) (lines <-chan string, err func() error) {
	out, scanner := make(chan string), bufio.NewScanner(in)
	scanner.Buffer(nil, maxLine)
	go func() {
		defer close(out)
		for scanner.Scan() {
			select {
			case out <- scanner.Text():
			case <-ctx.Done():
				return
			}
		}
	}()
	return out, scanner.Err
}

// Confirm asks a question to which anything but yes means no.
func Confirm(ctx context.Context, in io.Reader, out io.Writer, question string) bool {
	_, _ = fmt.Fprint(out, question, " [y/N] ")
	answered := make(chan string, 1)
	go func() {
		var answer string
		_, _ = fmt.Fscanln(in, &answer)
		answered <- strings.ToLower(answer)
	}()
	select {
	case answer := <-answered:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}
