package evidence

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/text"
)

// A batch of lines ends when it reaches either of these.
const (
	batchLines = 128
	batchBytes = 256 << 10
)

// lines gives a file's lines that are not blank. Reading one takes about as long as
// checking it, so each batch is parsed while the one before is checked.
type lines struct {
	from *bufio.Reader
	// number is that of the last line read, and over says that no more will be.
	number int
	over   bool
	ready  []parsed
	coming chan []parsed
}

// parsed is one line, the end of the file, or why it can be read no further.
type parsed struct {
	number int
	data   []byte
	line   *line
	// bad is the file's fault, and failure the reader's.
	bad, failure error
}

func newLines(r io.Reader) *lines { return &lines{from: bufio.NewReaderSize(text.Reader(r), 64<<10)} }

// next must not be called again after the end of the file, or an error.
func (l *lines) next() *parsed {
	for len(l.ready) == 0 {
		current := l.coming
		if l.coming = nil; !l.over {
			l.coming = parseAside(l.read())
		}
		if current != nil {
			l.ready = <-current
		}
	}
	p := &l.ready[0]
	l.ready = l.ready[1:]
	return p
}

func (l *lines) close() {
	if l.coming != nil {
		<-l.coming
	}
}

func (l *lines) read() []parsed {
	batch := make([]parsed, 0, batchLines)
	for size := 0; !l.over && len(batch) < batchLines && size < batchBytes; {
		l.number++
		p := parsed{number: l.number}
		if p.data, p.failure = readLine(l.from, maxLineBytes); errors.Is(p.failure, errLongLine) {
			p.bad, p.failure = errLongLine, nil
		}
		size, l.over = size+len(p.data), len(p.data) == 0
		if p.data = bytes.Trim(p.data, " \t\r\n"); l.over || len(p.data) > 0 {
			batch = append(batch, p)
		}
	}
	return batch
}

func parseAside(batch []parsed) chan []parsed {
	done := make(chan []parsed, 1)
	go func() {
		for i := range batch {
			if p := &batch[i]; len(p.data) > 0 {
				p.line, p.bad = parseLine(p.data)
			}
		}
		done <- batch
	}()
	return done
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

// readLine gives a line with its ending, or nothing after the last. A Scanner would
// search a long line again from its start after each read.
func readLine(r *bufio.Reader, limit int) ([]byte, error) {
	var parts [][]byte
	for size := 0; ; {
		part, err := r.ReadSlice('\n')
		if size += len(part); size > limit+len("\r\n") {
			return nil, errLongLine
		}
		switch {
		case err == nil || errors.Is(err, io.EOF):
			return bytes.Join(append(parts, part), nil), nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, err
		}
		parts = append(parts, bytes.Clone(part))
	}
}
