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

// parsed is one line, the end of the file, or why it can be read no further.
type parsed struct {
	number int
	data   []byte
	line   *line
	// bad is the file's fault, and failure the reader's.
	bad, failure error
}

// lines gives a file's lines that are not blank, and then its end or an error. They are
// parsed ahead, as that takes about as long as checking them.
func lines(r io.Reader) iter.Seq[parsed] {
	read := func(yield func(parsed) bool) {
		from := bufio.NewReaderSize(text.Reader(r), 64<<10)
		for number, over := 1, false; !over; number++ {
			p := parsed{number: number}
			if p.data, p.failure = text.ReadLine(from, maxLineBytes+len("\r\n")); errors.Is(p.failure, bufio.ErrTooLong) {
				p.bad, p.failure = errLongLine, nil
			}
			over = len(p.data) == 0
			if p.data = bytes.Trim(p.data, " \t\r\n"); (over || len(p.data) > 0) && !yield(p) {
				return
			}
		}
	}
	return ahead.Prepare(read, func(p parsed) int { return len(p.data) }, func(p *parsed) {
		if len(p.data) > 0 {
			p.line, p.bad = parseLine(p.data)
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
