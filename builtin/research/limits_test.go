package research

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// searched searches so many documents that are all alike.
func searched(t *testing.T, documents int, query string) string {
	dir := t.TempDir()
	var lines string
	for i := range documents {
		lines += fmt.Sprintf(`{"id": %d, "text": "An otter swims."}`+"\n", i)
	}
	if err := errors.Join(os.Mkdir(filepath.Join(dir, "d"), 0o700), os.WriteFile(filepath.Join(dir, "d", "a.jsonl"), []byte(lines), 0o600)); err != nil {
		t.Fatal(err)
	}
	found, err := search(t.Context(), Index{Path: filepath.Join(dir, "none")}, dir, searchArgs{Query: query, Sample: "d"})
	return fmt.Sprintf("%d retrieved, error %v", len(found[query].Docs), err)
}

func reflected(t *testing.T, draft string, quotes []citation, evidence ...source) string {
	r, err := reflect(t.Context(), pawl.Call{}, reflectArgs{draft, quotes, evidence})
	return fmt.Sprintf("ok %t, error %v", r.OK, err)
}

// ending gives n characters that are a filler again and again, and then end.
func ending(n int, filler, end string) string {
	runes := []rune(strings.Repeat(filler, n/len([]rune(filler))+1))
	return string(runes[:n-len(end)]) + end
}

// The figures are those of docs/reference/research.md.
func TestLimits(t *testing.T) {
	const mib, says = 1 << 20, "An otter swims."
	known := source{"a", says}
	testenv.Limit(t, "a query to split", 10_000, "1 <nil>", "limit of 10000 characters", func(_ *testing.T, n int) string {
		p, err := decompose(pawl.Call{}, decomposeArgs{ending(n, "café ", " otter?")})
		return fmt.Sprint(len(p.Tasks), err)
	})
	testenv.Limit(t, "a query to search for", 10_000, "1 retrieved", "limit of 10000 characters", func(t *testing.T, n int) string {
		return searched(t, 1, ending(n, "café ", " otter?"))
	})
	testenv.Limit(t, "questions", 6, `6, the last "Where is pier 6?"`, `6, the last "Where is pier 6? Where is pier 7?"`, func(t *testing.T, n int) string {
		var query string
		for i := range n {
			query += fmt.Sprintf("Where is pier %d? ", i+1)
		}
		tasks := planOf(t, query).Tasks
		return fmt.Sprintf("%d, the last %q", len(tasks), tasks[len(tasks)-1].Query)
	})
	testenv.Limit(t, "documents retrieved", 10, "10 retrieved", "10 retrieved", func(t *testing.T, n int) string { return searched(t, n, "otter") })
	testenv.Limit(t, "a draft", 20_000, "ok true", "limit of 20000 characters", func(t *testing.T, n int) string {
		return reflected(t, ending(n, "\u00a0", says), nil, known)
	})
	testenv.Limit(t, "evidence", mib, "ok true", "1 MiB of evidence", func(t *testing.T, n int) string {
		return reflected(t, says, nil, source{"blank", strings.Repeat(" ", n-len(says))}, known)
	})
	testenv.Limit(t, "quotes", 100, "ok true", "100 quotes", func(t *testing.T, n int) string {
		return reflected(t, says, slices.Repeat([]citation{{"a", says}}, n), known)
	})
	// To compare each sentence with each would take minutes.
	testenv.Limit(t, "the most sentences in both", mib, "ok true", "1 MiB of evidence", func(t *testing.T, n int) string {
		testenv.Costly(t)
		return reflected(t, strings.Repeat("Dogs run. ", 2000), nil, source{"a", ending(n, "Cats nap. ", ". Dogs run.")})
	})
}

func TestAReflectionEndsWithItsCall(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	stop()
	if _, err := reflect(ctx, pawl.Call{}, reflectArgs{Draft: "An otter swims."}); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}
