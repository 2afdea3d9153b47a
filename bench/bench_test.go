package main

import (
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestAMedianIsHeldToEachBound(t *testing.T) {
	for _, c := range []struct {
		target  target
		samples series
		want    []string
	}{
		{target{1.5, 2, "×", false}, series{9, 1, 1.5}, []string{"1.50× (1.00–9.00)", "1.5×: holds", "2×: **no**"}},
		{target{0, 0.8, "×", false}, series{0.5, 1}, []string{"0.75× (0.50–1.00)", "", "0.8×: **no**"}},
		{target{1000, 500, " B", true}, series{500}, []string{"500 B (500–500)", "under 1,000 B: holds", "under 500 B: **no**"}},
	} {
		if got := c.target.line("", c.samples)[1:]; !slices.Equal(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestRatiosAreTakenWithinRoundsAndTheMissingAreNamed(t *testing.T) {
	b := &bench{results: newResults()}
	b.samples[rateName(pawlAsk, crowd)] = series{100, 900, 2000}
	b.samples[rateName(dbosSQLite, crowd)] = series{10, 300, 100}
	b.missing[dbosPostgres] = errors.New("no\ninitdb")
	var out strings.Builder
	b.print(&out)
	for _, want := range []string{
		"| `ask` against DBOS on SQLite, 64 at once | 10.0× (3.00–20.0) | 12×: **no** | 20×: **no** |",
		"| `ask` against DBOS on PostgreSQL, 64 at once | missing | 3×: unknown | 8×: unknown |",
		"| DBOS on PostgreSQL |  | missing |",
		"**DBOS on PostgreSQL is missing:** no initdb",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in\n%s", want, &out)
		}
	}
}

func TestDoingLessIsCaught(t *testing.T) {
	const whole = `{"status": "succeeded", "result": 400, "spent": {"model_calls": 2}}`
	if err := checkRuns([]byte(whole+whole), 2, 2, "succeeded"); err != nil {
		t.Fatal(err)
	}
	for name, second := range map[string]string{
		"a run too few":   "",
		"a failure":       strings.Replace(whole, "succeeded", "failed", 1),
		"a step too few":  strings.Replace(whole, ": 2", ": 1", 1),
		"a reply dropped": strings.Replace(whole, "400", "200", 1),
	} {
		if checkRuns([]byte(whole+second), 2, 2, "succeeded") == nil {
			t.Errorf("%s passed", name)
		}
	}
	if _, err := checkRecords([]byte(`{"valid": true, "rederived": true, "records": 2}`), 2); err == nil {
		t.Error("two steps passed with two records, one of which is the start")
	}
}

func TestSQLiteIsTheRootModules(t *testing.T) {
	versions := func(module string) string {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-C", module, "-f",
			"{{with .Module}}{{.Path}} {{(or .Replace .).Version}}{{end}}", "modernc.org/sqlite", "modernc.org/libc", "modernc.org/memory").Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	if own, root := versions("."), versions(".."); own != root {
		t.Errorf("bench/go.mod gives\n%sMake it match the root's:\n%s", own, root)
	}
}
