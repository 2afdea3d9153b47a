package index

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// indexed adds one file to a new index, and searches it.
func indexed(t *testing.T, name, content, query string) (r Results, said string) {
	f := newFixture(t, name, content, "other.txt", "Something else.")
	_, err := f.Update(t.Context(), Request{Dir: f.dir, Paths: []string{"."}, Skipped: func(skip Skip) {
		said += fmt.Sprintf("line %d: %s; ", skip.Line, skip.Reason)
	}})
	must.NoError(t, err)
	r, err = f.Search(t.Context(), Query{Text: query})
	must.NoError(t, err)
	return r, said + fmt.Sprintf("%d found", len(r.Hits))
}

// The figures are those of docs/reference/research.md.
func TestLimits(t *testing.T) {
	const tooLarge = "it is larger than the limit of 16 MiB; split it; "
	otters := func(t *testing.T, name, content string) string {
		_, said := indexed(t, name, content, "otter")
		return said
	}
	passages := func(t *testing.T, content string) string {
		r, _ := indexed(t, "a.txt", content, "otter")
		p := r.Hits[0].Passages[0]
		return fmt.Sprintf("%d bytes at %d", len(p.Text), p.Offset)
	}
	right := func(n int, s string) string { return strings.Repeat(" ", n-len(s)) + s }
	for _, c := range []struct {
		name         string
		at           int
		inside, past string
		costly       bool
		try          func(t *testing.T, n int) string
	}{
		{"a file", 16 << 20, "1 found", "line 0: " + tooLarge + "0 found", false, func(t *testing.T, n int) string {
			return otters(t, "a.txt", right(n, "An otter."))
		}},
		{"a gzipped file of prose", 16 << 20, "1 found", "line 0: " + tooLarge + "0 found", true, func(t *testing.T, n int) string {
			return otters(t, "a.txt.gz", zipped(right(n, strings.Repeat("Words go here. ", n/15-1)+"An otter.")))
		}},
		{"a line", 16 << 20, "2 found", "line 1: " + tooLarge + "1 found", true, func(t *testing.T, n int) string {
			return otters(t, "a.jsonl", right(n, `{"id": 1, "text": "An otter."}`)+"\r\n"+line(2, "An otter."))
		}},
		{"an id", 1024, "1 found", `line 1: its "id" must have from 1 to 1024 bytes; 0 found`, false, func(t *testing.T, n int) string {
			return otters(t, "a.jsonl", line(strings.Repeat("é", 500)+strings.Repeat("x", n-1000), "An otter."))
		}},
		{"documents found", 30, "30 found", "30 found", false, func(t *testing.T, n int) string {
			var lines string
			for i := range n {
				lines += line(i, "An otter.")
			}
			return otters(t, "a.jsonl", lines)
		}},
		{"a passage", 4000, "4000 bytes at 0", "9 bytes at 3992", false, func(t *testing.T, n int) string {
			return passages(t, strings.Repeat("Words go here. ", 200)+right(n-3000, "An otter."))
		}},
		{"a passage that starts with space", 4000, "4000 bytes at 0", "9 bytes at 3992", false, func(t *testing.T, n int) string {
			return passages(t, right(n, "An otter."))
		}},
		{"terms", 64, "64, with the commonest: true", "64, with the commonest: false", false, func(t *testing.T, n int) string {
			query := "otter"
			for i := range n - 1 {
				query += fmt.Sprint(" ", i)
			}
			r, _ := indexed(t, "a.jsonl", line(1, query)+line(2, "An otter."), query)
			return fmt.Sprintf("%d, with the commonest: %t", len(r.Terms), slices.ContainsFunc(r.Terms, func(t Term) bool { return t.Term == "otter" }))
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.costly {
				testenv.Costly(t)
			}
			for over, want := range []string{c.inside, c.past} {
				if got := c.try(t, c.at+over); got != want {
					t.Errorf("%d gives %q, want %q", c.at+over, got, want)
				}
			}
		})
	}
}
