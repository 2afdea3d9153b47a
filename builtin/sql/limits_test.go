package sql

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// The figures here are those of docs/reference/tools.md.
const mib = 1 << 20

// numbered joins a format for each of 1 to n.
func numbered(format string, n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i+1)
	}
	return strings.Join(items, ", ")
}

// limits are tried on both databases.
func limits() []probe {
	const upTo = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) SELECT i FROM n"
	// row is a parameter that makes a row of so many bytes of JSON.
	row := func(bytes int) string { return `"` + strings.Repeat("x", bytes-len(`{"a":"z"}`)) + `z"` }
	const one, two = "SELECT CAST($1 AS text) AS a", "SELECT CAST($1 AS text) AS a UNION ALL SELECT 'last'"
	const last = len(`{"a":"last"}`)
	return []probe{
		{fmt.Sprintf(upTo, 100), "", `{"i":100}],"truncated":false`},
		{fmt.Sprintf(upTo, 101), "", `{"i":100}],"truncated":true`},
		{fmt.Sprintf(upTo, 10_000), `"max_rows": 10000, "seconds": 300`, `{"i":10000}],"truncated":false`},
		{fmt.Sprintf(upTo, 10_001), `"max_rows": 10000`, `{"i":10000}],"truncated":true`},
		{"SELECT " + numbered("%[1]d AS c%[1]d", 200), "", `"c200":200`},
		{"SELECT " + numbered("%[1]d AS c%[1]d", 201), "", "!limit of 200 columns"},
		{one, `"params": [` + row(mib) + `]`, `z"}],"truncated":false`},
		{one, `"params": [` + row(mib+1) + `]`, "!limit of 1 MiB"},
		{two, `"params": [` + row(mib-last) + `]`, `"last"}],"truncated":false`},
		{two, `"params": [` + row(mib-last+1) + `]`, `z"}],"truncated":true`},
		{"SELECT 1 AS a WHERE 1000 IN (" + numbered("$%d", 1000) + ")", `"params": [` + numbered("%d", 1000) + `]`, `[{"a":1}]`},
		{fmt.Sprintf("%100000s", "SELECT 1 AS a"), "", `[{"a":1}]`},
	}
}

func TestLimitsInSQLite(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	dir := t.TempDir()
	must.NoError(t, os.WriteFile(filepath.Join(dir, "empty.db"), nil, 0o600))
	for _, p := range append(limits(),
		probe{"SELECT length($1) AS a", `"params": ["` + strings.Repeat("x", mib) + `"]`, `[{"a":1048576}]`},
		probe{"SELECT length($1) AS a", `"params": ["` + strings.Repeat("x", mib+1) + `"]`, "!limit of 1 MiB"},
	) {
		p.try(t, dir, "empty.db")
	}
}

func TestLimitsOfArguments(t *testing.T) {
	var report document.Report
	takes := schema.Compile(document.JSON([]byte(Funcs()[0].Args), &report), &report)
	number := func(n int) any { return n }
	for _, c := range []struct {
		name string
		at   int
		make func(n int) any
	}{
		{"query", 100_000, func(n int) any { return strings.Repeat("é", n) }},
		{"params", 1000, func(n int) any { return make([]any, n) }},
		{"max_rows", 10_000, number},
		{"seconds", 300, number},
	} {
		for _, n := range []int{c.at, c.at + 1} {
			args := map[string]any{"query": "SELECT 1"}
			args[c.name] = c.make(n)
			given, err := value.From(args)
			must.NoError(t, err)
			err = takes.Check(given)
			if named := strings.Contains(strings.ReplaceAll(fmt.Sprint(err), ",", ""), fmt.Sprint(c.at)); n == c.at && err != nil || n > c.at && !named {
				t.Errorf("%s of %d gives %v", c.name, n, err)
			}
		}
	}
}
