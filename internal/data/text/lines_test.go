package text

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestLineFeeds(t *testing.T) {
	given, want := strings.Repeat("a\r\nb\rc\n\r\r\n\n", 2000), strings.Repeat("a\nb\nc\n\n\n\n", 2000)
	for _, r := range []io.Reader{strings.NewReader(given), iotest.OneByteReader(strings.NewReader(given))} {
		if got, err := io.ReadAll(LineFeeds(r)); err != nil || string(got) != want {
			t.Errorf("it gives %.40q: %v", got, err)
		}
	}
}

func TestALineIsReadUpToTheLimit(t *testing.T) {
	longest := strings.Repeat("a", 10000) + "\r\n"
	r := bufio.NewReader(strings.NewReader(longest + "a" + longest))
	if got, err := ReadLine(r, len(longest)); err != nil || string(got) != longest {
		t.Fatalf("got %d bytes and %v", len(got), err)
	}
	if _, err := ReadLine(r, len(longest)); !errors.Is(err, bufio.ErrTooLong) {
		t.Fatalf("got %v", err)
	}
}
