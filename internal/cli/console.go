package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"text/tabwriter"

	"charm.land/lipgloss/v2"
	"github.com/go-json-experiment/json"
	"golang.org/x/term"

	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/data/text"
)

// console writes lines on which no text can act as a control sequence.
type console struct {
	file     *os.File
	terminal bool
	// onClosedPipe is called when a write finds that nobody is reading.
	onClosedPipe func()

	mu sync.Mutex
	// status stays below all other lines on a terminal.
	status  string
	failure error
}

func newConsole(file *os.File, onClosedPipe func()) *console {
	return &console{file: file, terminal: term.IsTerminal(int(file.Fd())), onClosedPipe: onClosedPipe}
}

var (
	plain  = lipgloss.NewStyle()
	strong = plain.Bold(true)
	faint  = plain.Faint(true)
	good   = plain.Foreground(lipgloss.Green)
	warn   = plain.Foreground(lipgloss.Yellow)
	bad    = plain.Foreground(lipgloss.Red)
)

// span is a part of a line, in one style.
type span struct {
	style lipgloss.Style
	text  string
}

func (c *console) line(s string) { c.write(text.Inert(s) + "\n") }

func (c *console) linef(format string, args ...any) { c.line(fmt.Sprintf(format, args...)) }

func (c *console) spans(spans ...span) {
	var out strings.Builder
	for _, s := range spans {
		if c.terminal {
			out.WriteString(s.style.Render(text.Inert(s.text)))
		} else {
			out.WriteString(text.Inert(s.text))
		}
	}
	if c.terminal {
		c.write(lipgloss.Sprintln(out.String()))
	} else {
		c.write(out.String() + "\n")
	}
}

// json writes v on one line.
func (c *console) json(v any) {
	data, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		c.failure = err
		return
	}
	c.write(inertJSON(data) + "\n")
}

func inertJSON(data []byte) string {
	return activeInJSON().ReplaceAllStringFunc(string(data), func(s string) string {
		return fmt.Sprintf(`\u%04x`, []rune(s)[0])
	})
}

// activeInJSON is what JSON need not escape and a terminal acts on: the later
// control characters, and those that break lines or reorder text.
var activeInJSON = lazy.Regexp(`[\x7f-\x9f\x{2028}-\x{202e}\x{2066}-\x{2069}]`)

// write takes text that is known to be safe.
func (c *console) write(s string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.status != "" {
		s = clearLine + s + c.status
	}
	_, err := c.file.WriteString(s)
	c.failure = cmp.Or(c.failure, err)
	if isClosedPipe(err) {
		c.onClosedPipe()
	}
}

func isClosedPipe(err error) bool { return errors.Is(err, syscall.EPIPE) }

// logWriter takes the lines of a log, whose handler has escaped them.
type logWriter struct{ console *console }

func (w logWriter) Write(line []byte) (int, error) {
	w.console.write(string(line))
	return len(line), nil
}

const clearLine = "\r\x1b[K"

// setStatus replaces the last line of a terminal. An empty one removes it.
func (c *console) setStatus(s string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.terminal && s != c.status {
		c.status = s
		_, _ = c.file.WriteString(clearLine + s)
	}
}

// table writes rows with their cells in columns.
func (c *console) table(rows [][]string) {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = text.Inert(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // It writes to memory.
	c.write(out.String())
}

// field writes one labelled line of a description.
func (c *console) field(label, s string) {
	c.spans(span{faint, fmt.Sprintf("  %-7s ", label)}, span{plain, s})
}

// value writes a whole value as a field.
func (c *console) value(label string, v any) {
	const labelColumns = 10
	columns := 0
	if width, _, err := term.GetSize(int(c.file.Fd())); err == nil && width > 0 {
		columns = max(width-labelColumns, 1)
	}
	for _, line := range valueLines(v, "", columns) {
		c.field(label, line)
		label = ""
	}
}

// prompt leaves the cursor after a question.
func (c *console) prompt(question string) { c.write(text.Inert(question)) }
