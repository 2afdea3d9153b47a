package transcript

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/pawl/pawl/internal/data/text"
)

// MaxLineBytes bounds one transcript, and so the memory that reading takes.
const MaxLineBytes = 64 << 20

var errTooLong = fmt.Errorf("the line is longer than the limit of %d MiB; write one transcript on each line", MaxLineBytes>>20)

// Line is one line of a file: a transcript, or why it is none.
type Line struct {
	// Number counts from 1, blank lines included.
	Number     int
	Transcript *Transcript
	Err        error
}

// Reader gives the transcripts of a JSON Lines file, one at a time.
type Reader struct {
	from    *bufio.Reader
	zipped  bool
	number  int
	line    []byte
	failure error
}

// NewReader reads r, which may be gzipped.
func NewReader(r io.Reader) (*Reader, error) {
	raw := bufio.NewReader(r)
	magic, err := raw.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	reader := &Reader{zipped: string(magic) == "\x1f\x8b"}
	r = raw
	if reader.zipped {
		r, err = gzip.NewReader(raw)
		if err != nil {
			return nil, reader.explain(err)
		}
	}
	reader.from = bufio.NewReaderSize(text.LineFeeds(text.Reader(r)), 64<<10)
	return reader, nil
}

func (r *Reader) explain(err error) error {
	switch {
	case !r.zipped || errors.Is(err, io.EOF):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the gzip data ends early, so the file is cut short")
	}
	return fmt.Errorf("the gzip data is damaged: %w", err)
}

// Next gives the next line that is not blank. The error is [io.EOF] after the
// last, and any other says that the rest can't be read.
func (r *Reader) Next() (Line, error) {
	for r.failure == nil {
		r.number++
		if !r.fill() {
			return Line{Number: r.number, Err: errTooLong}, nil
		}
		// Files that were joined have a byte order mark at the start of each part.
		if line := bytes.TrimSpace(bytes.TrimPrefix(r.line, []byte("\ufeff"))); len(line) > 0 {
			t, err := Parse(line)
			return Line{r.number, t, err}, nil
		}
	}
	return Line{}, r.failure
}

// fill reads to the end of a line, and reports whether that is within the limit.
func (r *Reader) fill() (fits bool) {
	r.line, fits = r.line[:0], true
	for {
		part, err := r.from.ReadSlice('\n')
		part = bytes.TrimSuffix(part, []byte("\n"))
		fits = fits && len(r.line)+len(part) <= MaxLineBytes
		if fits {
			r.line = append(r.line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			if err != nil {
				r.failure = r.explain(err)
			}
			return fits
		}
	}
}
