package testenv

import (
	"os"
	"strings"
	"testing"
)

// Slow skips a test under -short.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("it is too slow for -short")
	}
}

// Rounds gives how many cases a property test tries: all of them, or a tenth under -short.
func Rounds(all int) int {
	if testing.Short() {
		return (all + 9) / 10
	}
	return all
}

// Costly skips a test that takes much time or memory, unless COSTLY=true.
func Costly(t testing.TB) {
	t.Helper()
	Slow(t)
	if os.Getenv("COSTLY") != "true" {
		t.Skip("it is costly; set COSTLY=true")
	}
}

// Limit tries a limit from both sides, as a subtest. What try says of the size at must
// contain inside, and what it says of one more must contain past. A limit
// of more than a thousand is skipped under -short.
func Limit(t *testing.T, name string, at int, inside, past string, try func(t *testing.T, n int) string) {
	t.Run(name, func(t *testing.T) {
		if at > 1000 {
			Slow(t)
		}
		for over, want := range []string{inside, past} {
			if got := try(t, at+over); !strings.Contains(got, want) {
				t.Errorf("%d gives …%s, want %s", at+over, got[max(0, len(got)-300):], want)
			}
		}
	})
}
