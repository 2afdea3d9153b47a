package text

import (
	"bytes"
	"io"

	"golang.org/x/text/transform"
)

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
