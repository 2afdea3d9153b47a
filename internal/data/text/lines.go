package text

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/transform"
)

// ReadLine gives a line with its ending, or no bytes after the last line. It fails with
// [bufio.ErrTooLong] once a line is longer than limit. A Scanner would search a long line
// again from its start after each read.
func ReadLine(r *bufio.Reader, limit int) ([]byte, error) {
	var parts [][]byte
	for size := 0; ; {
		part, err := r.ReadSlice('\n')
		size += len(part)
		if size > limit {
			return nil, bufio.ErrTooLong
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

// LineFeeds gives r with each CRLF, and each CR alone, as a line feed.
func LineFeeds(r io.Reader) io.Reader { return transform.NewReader(r, new(lineFeeds)) }

type lineFeeds struct{ afterCR bool }

func (l *lineFeeds) Reset() { l.afterCR = false }

func (l *lineFeeds) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	for read < len(src) {
		switch {
		case l.afterCR && src[read] == '\n':
			l.afterCR, read = false, read+1
		case written == len(dst):
			return written, read, transform.ErrShortDst
		case src[read] == '\r':
			l.afterCR, dst[written] = true, '\n'
			written, read = written+1, read+1
		default:
			line, _, _ := bytes.Cut(src[read:], []byte{'\r'})
			n := copy(dst[written:], line)
			l.afterCR, written, read = false, written+n, read+n
		}
	}
	return written, read, nil
}
