package evidence

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/ahead"
	"github.com/pawl/pawl/internal/data/text"
)

// parsedLine is one line, the end of the file, or the reason why it can be read no further.
type parsedLine struct {
	number int
	data   []byte
	line   *line
	// malformed says what is wrong with the line, and readErr is an error from the reader.
	malformed, readErr error
}

// lines gives a file's lines that are not blank, and then its end or an error. They are
// parsed ahead, as that takes about as long as checking them.
func lines(r io.Reader) iter.Seq[parsedLine] {
	read := func(yield func(parsedLine) bool) {
		from := bufio.NewReaderSize(text.Reader(r), 64<<10)
		for number, over := 1, false; !over; number++ {
			p := parsedLine{number: number}
			if p.data, p.readErr = text.ReadLine(from, maxLineBytes+len("\r\n")); errors.Is(p.readErr, bufio.ErrTooLong) {
				p.malformed, p.readErr = errLongLine, nil
			}
			over = len(p.data) == 0
			p.data = bytes.Trim(p.data, " \t\r\n")
			if (over || len(p.data) > 0) && !yield(p) {
				return
			}
		}
	}
	return ahead.Prepare(read, func(p parsedLine) int { return len(p.data) }, func(p *parsedLine) {
		if len(p.data) > 0 {
			p.line, p.malformed = parseLine(p.data)
		}
	})
}

func parseLine(data []byte) (*line, error) {
	if l, ok := cutRecord(data); ok {
		// The check would find any other fault of the payload, but this one has a better message below.
		if l.input = core.InputOf(l.Payload); l.input != nil {
			return l, nil
		}
	}
	l, err := parse(data)
	return &l, err
}
