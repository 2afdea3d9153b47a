package screening

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// listed adds entries to the example's list, and screens a name.
func listed(t *testing.T, name string, entries int, spelling string) string {
	got, err := screenIn(t, example(t, "sdn.csv", func(s string) string {
		for i := range entries {
			s += fmt.Sprintf("%d,%q%s\n", i+1, spelling, strings.Repeat(",-0-", 10))
		}
		return s
	}), name)
	return fmt.Sprintf("score %d, shown %d, error %v", got.Score, len(got.Nearest), err)
}

// reported searches so many articles about one name.
func reported(t *testing.T, name string, articles int, spelling string) string {
	dir := example(t, "media.jsonl", func(string) string {
		return strings.Repeat(fmt.Sprintf(`{"headline": "Fined", "names": [%q]}`+"\n", spelling), articles)
	})
	got, err := searchMedia(t.Context(), pawl.Call{Dir: dir}, mediaArgs{name, "media.jsonl"})
	return fmt.Sprintf("found %d, shown %d, error %v", got.Found, len(got.Articles), err)
}

// The figures are those of examples/kyc/README.md.
func TestLimits(t *testing.T) {
	// Blank lines come first, so that a file that was cut short has no hit.
	padded := func(n int) func(string) string {
		return func(s string) string { return strings.Repeat(" ", n-len(s)-1) + "\n" + s }
	}
	testenv.Limit(t, "entries shown", 10, "shown 10,", "shown 10,", func(t *testing.T, n int) string { return listed(t, "Quux", n, "QUUX") })
	testenv.Limit(t, "articles shown", 10, "found 10, shown 10,", "found 11, shown 10,", func(t *testing.T, n int) string { return reported(t, "Quux", n, "Quux") })
	testenv.Limit(t, "words run together", 3, "score 100,", "shown 0,", func(t *testing.T, n int) string {
		return listed(t, strings.Repeat("quux", n), 1, strings.Repeat("QUUX ", n))
	})
	testenv.Limit(t, "a name's characters", 500, "score 100,", "limit of 500 characters", func(t *testing.T, n int) string {
		return listed(t, strings.Repeat("é", n), 1, strings.Repeat("E", 500))
	})
	testenv.Limit(t, "a listed name's characters", 500, "score 100,", "sdn.csv:7: the name is longer than the limit of 500", func(t *testing.T, n int) string {
		return listed(t, strings.Repeat("e", 500), 1, strings.Repeat("E", n))
	})
	testenv.Limit(t, "a name's words", 20, "score 100,", "limit of 20 words", func(t *testing.T, n int) string {
		return listed(t, strings.Repeat("quux ", n), 1, strings.Repeat("QUUX ", 20))
	})
	testenv.Limit(t, "a list", 64<<20, "100 <nil>", "sdn.csv can't be read: it is larger than the limit of 64 MiB", func(t *testing.T, n int) string {
		testenv.Costly(t)
		got, err := screenIn(t, example(t, "sdn.csv", padded(n)), "Flying Fibber")
		return fmt.Sprint(got.Score, err)
	})
	testenv.Limit(t, "the articles", 64<<20, "1 <nil>", "media.jsonl can't be read: it is larger than the limit of 64 MiB", func(t *testing.T, n int) string {
		testenv.Costly(t)
		got, err := searchMedia(t.Context(), pawl.Call{Dir: example(t, "media.jsonl", padded(n))}, mediaArgs{"Fibber McMadeup", "media.jsonl"})
		return fmt.Sprint(got.Found, err)
	})
}

func TestShowsWhatScores75OrMore(t *testing.T) {
	// Each letter that is changed in so long a name takes off less than a point.
	spelling, seen := strings.Repeat("lr", 50), map[int]bool{}
	dir := example(t, "sdn.csv", appending(entryRow(1, spelling, "")))
	for changed := 20; changed < 35; changed++ {
		name := strings.Replace(spelling, "l", "n", changed)
		got, err := screenIn(t, dir, name)
		must.NoError(t, err)
		inNews := strings.HasPrefix(reported(t, name, 1, spelling), "found 1,")
		if want := got.Score >= 75; (got.Found == 1) != want || inNews != want {
			t.Errorf("a score of %d shows %d entries, and an article: %v", got.Score, got.Found, inNews)
		}
		seen[got.Score] = true
	}
	if !seen[74] || !seen[75] {
		t.Errorf("the scores %v miss the limit", seen)
	}
}
