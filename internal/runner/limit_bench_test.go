//go:build unix

package runner_test

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // This is the driver by which the window is filled.

	"github.com/pawl/pawl/internal/backend/store/postgres"
	"github.com/pawl/pawl/internal/backend/store/sqlite"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// BenchmarkLimit compares runs that call a function that does nothing: with no limit,
// and under one whose window already has a thousand or a million calls. The three take turns, and
// each figure is a median over the turns, so that other work on the host falls on all alike. CPU
// time is this process's, which leaves out PostgreSQL's.
//
//	go test ./internal/runner -run '^$' -bench Limit -benchtime 100x
func BenchmarkLimit(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) {
		path := filepath.Join(b.TempDir(), "pawl.db")
		compareLimits(b, must.Value(sqlite.Open(b.Context(), path)), must.Value(sql.Open("sqlite", path)), "reservations")
	})
	b.Run("postgres", func(b *testing.B) {
		url := testenv.DurablePostgres(b)
		compareLimits(b, must.Value(postgres.Open(b.Context(), url)), must.Value(sql.Open("pgx", url)), "pawl.reservations")
	})
}

func payer(name string, calls int, limited bool, funcs map[string]tool.Func) *machine.Machine {
	source := fmt.Sprintf(`
pawl: 1
name: %s
tools: {pay: {func: pay}}
start: pay
states:
  pay: {call: pay, args: {vendor: input.vendor, cents: 1}, next: [{if: visits.pay < %d, to: pay}, {to: done}]}
  done: {end: success}
`, name, calls)
	if limited {
		source += "limits: {cap: {tools: [pay], key: args.vendor, sum: args.cents, max: 1000000000, per: 1d}}"
	}
	return must.Value(machine.Open("m.yaml", func(string) ([]byte, error) { return []byte(source), nil }, funcs))
}

func compareLimits(b *testing.B, store journal.Store, db *sql.DB, table string) {
	defer store.Close()
	defer db.Close()
	funcs := map[string]tool.Func{"pay": {Name: "pay", Run: func(context.Context, tool.Call) (any, error) { return nil, nil }}}
	r := &runner.Runner{Store: store, Host: &runner.Host{Funcs: funcs, LookupEnv: func(string) (string, bool) { return "", false }}}
	pay := func(m *machine.Machine, vendor string) {
		if run, err := r.Start(b.Context(), m, runner.Options{Input: map[string]any{"vendor": vendor}}); err != nil || run.Status() != core.Succeeded {
			b.Errorf("a run of %s did not succeed: %v", m.Name, err)
		}
	}
	for name, calls := range map[string]int{"thousand": 1000, "million": 1_000_000} {
		// One real call makes the newest row, and the others are dated in the milliseconds before it.
		m := payer(name, 1, true, funcs)
		pay(m, "acme")
		newest := fmt.Sprintf("at = (SELECT max(at) FROM %s)", table)
		must.Value(db.ExecContext(b.Context(), fmt.Sprintf(`UPDATE %s SET total = '%d' WHERE %s`, table, calls, newest)))
		must.Value(db.ExecContext(b.Context(), fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %[2]d - 1)
			INSERT INTO %[1]s SELECT key, given_back, at - %[2]d + i, i FROM (SELECT * FROM %[1]s WHERE %[3]s LIMIT 1) newest CROSS JOIN n`, table, calls, newest)))
		if u := must.Value(r.Usage(b.Context(), m, m.Limits[0], runner.UsageQuery{Key: "acme"})); u.Totals[0].Used.String() != fmt.Sprint(calls) {
			b.Fatalf("the window has %s calls, want %d", u.Totals[0].Used, calls)
		}
	}
	for _, load := range []struct {
		runs, calls int
		newKeys     bool
	}{{1, 1, false}, {1, 20, false}, {16, 1, false}, {1, 1, true}} {
		b.Run(fmt.Sprintf("runs=%d/calls=%d/new-keys=%t", load.runs, load.calls, load.newKeys), func(b *testing.B) {
			machines := []*machine.Machine{payer("plain", load.calls, false, funcs), payer("thousand", load.calls, true, funcs), payer("million", load.calls, true, funcs)}
			var wall, cpu [3][]float64
			for turn := 0; b.Loop(); turn++ {
				for j := range machines {
					i, began, cpuBefore := (turn+j)%len(machines), time.Now(), cpuTime()
					var running sync.WaitGroup
					vendor := "acme"
					if load.newKeys {
						vendor = fmt.Sprint("vendor-", turn)
					}
					for range load.runs {
						running.Go(func() { pay(machines[i], vendor) })
					}
					running.Wait()
					wall[i], cpu[i] = append(wall[i], time.Since(began).Seconds()), append(cpu[i], (cpuTime()-cpuBefore).Seconds())
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(load.runs*load.calls)/median(wall[0]), "plain-calls/s")
			b.ReportMetric(median(wall[0])/median(wall[1]), "×rate")
			b.ReportMetric(median(cpu[0])/median(cpu[1]), "×rate-by-cpu")
			b.ReportMetric(median(wall[2])/median(wall[1]), "million/thousand")
			b.ReportMetric(median(cpu[2])/median(cpu[1]), "million/thousand-by-cpu")
		})
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
