package text

import (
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
