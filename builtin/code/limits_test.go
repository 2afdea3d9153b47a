package code

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/schema"
)

// The figures are those of docs/reference/tools.md.
func TestLimits(t *testing.T) {
	var report document.Report
	takes := schema.Compile(document.JSON([]byte(Funcs()[0].Args), &report), &report)
	for _, c := range []struct {
		name         string
		at           int
		inside, past string
		set          func(a *arguments, n int)
	}{
		{"code", 1_000_000, `0 "" "end"`, "at most 1000000 characters", func(a *arguments, n int) { a.Code = "#" + strings.Repeat("é", n-12) + "\nprintf end" }},
		{"stdin", 1_000_000, `0 "" "2000000"`, "at most 1000000 characters", func(a *arguments, n int) { a.Code, a.Stdin = "wc -c", strings.Repeat("é", n) }},
		{"file", 64, `0 "" "64"`, "{0,63}", func(a *arguments, n int) { a.Code, a.File = `echo ${#0}`, strings.Repeat("x", n) }},
		{"seconds", 300, `0 "" "end"`, "300", func(a *arguments, n int) { a.Code, a.Seconds = "echo end", int64(n) }},
		{"stdout", 64 << 10, `0 "" "az" 65536 0`, `-1 "output" "a" 65536 0`, func(a *arguments, n int) { a.Code = fmt.Sprintf("printf %%%ds az", n) }},
		{"stderr", 64 << 10, `0 "" "" 0 65536`, `-1 "output" "" 0 65536`, func(a *arguments, n int) { a.Code = fmt.Sprintf("printf %%%ds az >&2", n) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			for over, want := range []string{c.inside, c.past} {
				args := arguments{File: "main", Seconds: 300}
				c.set(&args, c.at+over)
				call := bash(t, args)
				given, err := value.Parse(call.Args)
				if err != nil {
					t.Fatal(err)
				}
				var got string
				if err := takes.Check(given); err != nil {
					got = err.Error()
				} else {
					r := outcome(t, call)
					got = fmt.Sprintf("%d %q %q %d %d", r.Exit, r.Stopped, strings.TrimSpace(r.Stdout), len(r.Stdout), len(r.Stderr))
				}
				if !strings.Contains(got, want) {
					t.Errorf("%d gives %.200s, want %s", c.at+over, got, want)
				}
			}
		})
	}
}
