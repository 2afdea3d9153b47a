package cli

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pawl/pawl/internal/analysis/prove"
	"github.com/pawl/pawl/internal/backend/intake"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
)

// Limits on a file of inputs.
const (
	maxInputsBytes = 256 << 20
	maxInputs      = 5_000_000
)

// readFile gives a file's text, or standard input's for "-". Like all that loads
// files here, it fails with [document.Problems].
func readFile(name string, limit int) ([]byte, error) {
	data, err := readText(name, limit)
	if err != nil {
		return nil, unreadable(name, err)
	}
	return data, nil
}

func unreadable(name string, err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return document.Problems{{File: name, Message: "it can't be read: " + err.Error()}}
}

func readText(name string, limit int) ([]byte, error) {
	if name == "-" {
		return text.ReadAll(os.Stdin, limit)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return text.ReadAll(file, limit)
}

// loadMachine gives a machine that may run: one whose claims hold.
func (a *application) loadMachine(name string) (*machine.Machine, error) {
	m, err := a.readMachine(name)
	if err == nil {
		err = prove.Check(m)
	}
	return m, err
}

func (a *application) readMachine(name string) (*machine.Machine, error) {
	return machine.OpenAttaching(filepath.ToSlash(name), func(name string) ([]byte, error) {
		return readText(filepath.FromSlash(name), document.MaxBytes)
	}, intake.OpenPath, a.funcs)
}

// loadValue reads one value that must fit a schema. A JSON object may stand in place of
// the name of its file.
func loadValue(name string, fits *schema.Schema) (any, error) {
	if _, err := os.Stat(name); err != nil && strings.HasPrefix(strings.TrimSpace(name), "{") {
		report := &document.Report{File: "the JSON given"}
		return intake.ParseValue(fits, []byte(name), 1, report), report.Err()
	}
	return intake.ReadValue(fits, name, readFile)
}

// loadLines checks every line of a JSON Lines file, and gives those that are not
// blank. They are kept as text, which is far smaller than their values.
func loadLines(name string, fits *schema.Schema) (lines [][]byte, err error) {
	err = eachLine(name, "inputs", func(line []byte, number int, report *document.Report) {
		intake.ParseValue(fits, line, number, report)
		lines = append(lines, line)
	})
	return lines, err
}

// eachLine has check read each line of a JSON Lines file that is not blank. what is the plural of
// what the lines are.
func eachLine(name, what string, check func(line []byte, number int, report *document.Report)) error {
	data, err := readFile(name, maxInputsBytes)
	if err != nil {
		return err
	}
	if bytes.IndexByte(data, '\r') >= 0 {
		if data, err = io.ReadAll(text.LineFeeds(bytes.NewReader(data))); err != nil {
			return err
		}
	}
	report, number, lines := &document.Report{File: name}, 0, 0
	for line := range bytes.Lines(data) {
		number++
		switch line = bytes.TrimRight(line, " \t\r\n"); {
		case len(line) == 0 || report.Full():
		case lines == maxInputs:
			report.Addf(document.Pos{Line: number}, "the file has more than the limit of %d %s; split it", maxInputs, what)
			return report.Err()
		case len(line) > value.MaxBytes:
			report.Addf(document.Pos{Line: number}, "the line is longer than the limit of %d MiB; let a tool read the large part", value.MaxBytes>>20)
		default:
			check(line, number, report)
			lines++
		}
	}
	if lines == 0 && report.Len() == 0 {
		report.Addf(document.Pos{}, "it has no %s; write one JSON value on each line", what)
	}
	return report.Err()
}
