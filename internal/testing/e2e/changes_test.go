package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/examples"
	"github.com/pawl/pawl/internal/testing/must"
)

func TestExamplesCheckClean(t *testing.T) {
	p := newProject(t)
	files, err := fs.Glob(examples.FS, "*/machine*.yaml")
	must.NoError(t, err)
	for _, file := range files {
		if strings.HasSuffix(file, ".test.yaml") {
			continue
		}
		p.pawl(0, "init", path.Dir(file))
		var report struct{ Warnings, Claims []any }
		must.NoError(t, json.Unmarshal([]byte(p.pawl(0, "check", file, "--json").stdout.String()), &report))
		// A hook would prove its machine's claims again for every call.
		if len(report.Warnings) > 0 || len(report.Claims) == 0 && path.Dir(file) != "coding" {
			t.Errorf("%s has %d claims, and the warnings %v", file, len(report.Claims), report.Warnings)
		}
	}
}

func TestBacktestListsTheRunsBetweenTwoThresholds(t *testing.T) {
	p := newProject(t)
	p.pawl(0, "init", "refund", ".")
	// A script gives one amount, so each amount has a batch of its own.
	amounts := []int{1, 2500, 4999, 5000, 5001, 7500, 9999, 10000, 10001, 64900}
	const each = 100
	var orders, want []string
	for _, cents := range amounts {
		var inputs string
		for i := 1; i <= each; i++ {
			id := fmt.Sprintf("c%d-%d", cents, i)
			orders = append(orders, fmt.Sprintf(`%q: {"item": "kettle", "cents": %d}`, id, cents))
			if inputs += fmt.Sprintf(`{"order_id": %q, "message": "Broken."}`+"\n", id); cents > 5000 && cents <= 10000 {
				want = append(want, id)
			}
		}
		p.write("orders.json", "{"+strings.Join(orders[len(orders)-each:], ",")+"}")
		p.write("inputs.jsonl", inputs)
		p.write("script.jsonl", fmt.Sprintf(`{"output": {"owed": true, "cents": %d}}`, cents))
		code := 0
		if cents > 10000 {
			code = 3
		}
		p.pawl(code, "run", "machine.yaml", "--inputs", "inputs.jsonl", "--model", "script:script.jsonl", "--id", fmt.Sprint("c", cents), "--concurrency", "20")
	}
	source, err := os.ReadFile(p.path("machine.yaml"))
	must.NoError(t, err)
	p.write("lower.yaml", strings.NewReplacer("<= 10000", "<= 5000", "over 100.00", "over 50.00").Replace(string(source)))

	var report struct {
		Runs, Unfinished int
		Differences      []struct {
			Run, State string
			Old, New   struct{ Kind string }
		}
	}
	must.NoError(t, json.Unmarshal([]byte(p.pawl(0, "backtest", "lower.yaml", "--json").stdout.String()), &report))
	var got []string
	for _, d := range report.Differences {
		if got = append(got, d.Run); d.State != "pay" || d.Old.Kind != "dispatch" || d.New.Kind != "request" {
			t.Fatalf("the first difference is %+v", d)
		}
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) || report.Runs != 1000 || report.Unfinished != 200 {
		t.Errorf("of %d runs, %d unfinished, it lists %q, want %q", report.Runs, report.Unfinished, got, want)
	}
	if n := countLines(p.path("refunds.jsonl")); n != 800 {
		t.Errorf("the shop made %d refunds, want 800", n)
	}
}
