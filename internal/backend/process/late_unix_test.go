//go:build unix

package process

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// It calls run, as a process does that was paused after Run had looked at the time.
func TestTheWatchdogStartsNothingTooLate(t *testing.T) {
	for left, want := range map[time.Duration]error{time.Hour: nil, -time.Second: errTooLate} {
		c := Command{Argv: []string{"sh", "-c", ": >ran"}, Dir: t.TempDir(), StartBy: time.Now().Add(left)}
		_, err := c.run(t.Context(), "/bin/sh", [3]*os.File{os.Stdin, os.Stdout, os.Stderr})
		if _, missing := os.Stat(filepath.Join(c.Dir, "ran")); !errors.Is(err, want) || (missing == nil) != (want == nil) {
			t.Errorf("with %s left, it gave %v, and its file %v", left, err, missing)
		}
	}
}
