package transcript

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/text"
)

// MaxLineBytes bounds one transcript, and so the memory that reading takes.
const MaxLineBytes = 64 << 20

var errTooLong = fmt.Errorf("the line is longer than the limit of %d MiB; write one transcript on each line", MaxLineBytes>>20)

// record is one JSON value of a file, or why there is none in its place.
type record struct {
	number int
	data   []byte
	err    error
}

// records splits a file into its lines, the items of its array, or its indented values.
type records struct {
	from    *bufio.Reader
	zipped  bool
	number  int
	line    []byte
	failure error
	// values is nil for JSON Lines. It reads through room, which bounds each value.
	values *jsontext.Decoder
	room   io.LimitedReader
	// inArray says that the records are the items of the outermost arrays.
	inArray bool
}

// newRecords reads r, which may be gzipped.
func newRecords(r io.Reader) (*records, error) {
	raw := bufio.NewReader(r)
	magic, err := raw.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	file := &records{zipped: string(magic) == "\x1f\x8b"}
	r = raw
	if file.zipped {
		r, err = gzip.NewReader(raw)
		if err != nil {
			return nil, file.explain(err)
		}
	}
	r = text.LineFeeds(text.Reader(r))
	var head bytes.Buffer
	inArray, indented := layout(io.TeeReader(io.LimitReader(r, MaxLineBytes), &head))
	file.from, file.inArray = bufio.NewReaderSize(io.MultiReader(&head, r), 64<<10), inArray
	if inArray || indented {
		file.room.R = file.from
		file.values = newDecoder(&file.room)
	}
	return file, nil
}

// newDecoder only finds where values end. What is wrong within one is left to its reader.
func newDecoder(r io.Reader) *jsontext.Decoder {
	return jsontext.NewDecoder(r, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// layout tells from a file's first value whether it is an array of records, or else
// takes several lines. An array of messages is itself one record.
func layout(r io.Reader) (inArray, indented bool) {
	var seen bytes.Buffer
	dec := newDecoder(io.TeeReader(r, &seen))
	var err error
	if dec.PeekKind() == '[' {
		_, err = dec.ReadToken()
		for first := true; err == nil && dec.PeekKind() != ']'; first = false {
			var item jsontext.Value
			item, err = dec.ReadValue()
			if err == nil && first && isRecord(item) {
				return true, false
			}
		}
	} else {
		err = dec.SkipValue()
	}
	if err != nil {
		return false, false
	}
	value := bytes.TrimLeft(seen.Bytes()[:dec.InputOffset()], " \t\n")
	return false, bytes.Contains(value, []byte("\n"))
}

func (r *records) explain(err error) error {
	switch {
	case !r.zipped || errors.Is(err, io.EOF):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the gzip data ends early, so the file is cut short")
	}
	return fmt.Errorf("the gzip data is damaged: %w", err)
}

// next gives the next record, which is good until the one after. The error is [io.EOF]
// after the last, and any other says that the rest can't be read.
func (r *records) next() (record, error) {
	if r.values != nil {
		return r.nextValue()
	}
	for r.failure == nil {
		r.number++
		if !r.fill() {
			return record{number: r.number, err: errTooLong}, nil
		}
		// Files that were joined have a byte order mark at the start of each part.
		if line := bytes.TrimSpace(bytes.TrimPrefix(r.line, []byte("\ufeff"))); len(line) > 0 {
			return record{number: r.number, data: line}, nil
		}
	}
	return record{}, r.failure
}

func (r *records) nextValue() (record, error) {
	r.room.N = MaxLineBytes
	for r.inArray {
		kind, depth := r.values.PeekKind(), r.values.StackDepth()
		if (kind != '[' || depth != 0) && (kind != ']' || depth != 1) {
			break
		}
		_, _ = r.values.ReadToken() // It has been peeked at.
	}
	r.number++
	data, err := r.values.ReadValue()
	switch {
	case err == nil:
		return record{number: r.number, data: data}, nil
	case r.room.N == 0:
		return record{}, fmt.Errorf("item %d is longer than the limit of %d MiB", r.number, MaxLineBytes>>20)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return record{}, fmt.Errorf("the JSON ends early, in item %d, so the file is cut short", r.number)
	case errors.Is(err, io.EOF):
		return record{}, io.EOF
	}
	return record{}, fmt.Errorf("item %d: %w", r.number, err)
}

// fill reads to the end of a line, and reports whether that is within the limit.
func (r *records) fill() (fits bool) {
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
