package evidence

import (
	"bufio"
	"errors"
	"strings"
	"testing"
)

func TestALineIsReadUpToTheLimit(t *testing.T) {
	const limit = 10000
	longest := strings.Repeat("a", limit) + "\r\n"
	r := bufio.NewReader(strings.NewReader(longest + "a" + longest))
	if got, err := readLine(r, limit); err != nil || string(got) != longest {
		t.Fatalf("got %d bytes and %v", len(got), err)
	}
	if _, err := readLine(r, limit); !errors.Is(err, errLongLine) {
		t.Fatalf("got %v", err)
	}
}
