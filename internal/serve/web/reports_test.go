package web

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/inspect/health"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/trial/eval"
)

// saveEvaluation evaluates pay on some cases that pass, and then one that fails.
func (f *fixture) saveEvaluation(name string, passing int) []byte {
	m, cases := must.Value(f.Machine(servicetest.Admin, "pay")), "cases:\n"
	for i := range passing + 1 {
		cases += fmt.Sprintf("- {id: case-%d, input: {cents: 1}, results: {pay: {}}, expect: \"%t\"}\n", i, i < passing)
	}
	o := eval.Options{Run: runner.Options{Dir: m.Dir, Principal: servicetest.App}, Repeat: 1, Concurrency: 1, Folder: f.t.TempDir()}
	scratch := &runner.Runner{Store: f.Runner.Store, Host: f.Runner.Host}
	data := must.Value(must.Value(must.Value(eval.Load("cases.yaml", []byte(cases), m.Machine)).Run(f.t.Context(), scratch, m.Machine, o)).JSON())
	f.write(filepath.Join(f.reports, name+".json"), data)
	return data
}

func TestEvaluationReports(t *testing.T) {
	f := newFixture(t)
	session := f.session("reader", token.Viewer)
	f.expect(f.send(session, "/evaluations", nil), http.StatusOK, "No reports yet")
	data := f.saveEvaluation("nightly", 1)
	f.write(filepath.Join(f.reports, "from windows #1.json"), []byte("\ufeff"+strings.ReplaceAll(string(data), "\n", "\r\n")))
	f.write(filepath.Join(f.reports, "cut.json"), data[:len(data)/2])
	f.write(filepath.Join(f.reports, "..", "outside.json"), data)
	list := f.send(session, "/evaluations", nil)
	f.expect(list, http.StatusOK, "nightly", "1 of 2 passed", "not a whole evaluation report", "!"+f.reports)
	for _, path := range []string{"/evaluations/nightly", list.link("<bdi>from windows")} {
		page := f.send(session, path, nil)
		f.expect(page, http.StatusOK, "pay on cases.yaml", "1/2")
		if strings.Index(page.html, "case-1") > strings.Index(page.html, "case-0") {
			t.Error("the failed case does not come first")
		}
		f.expect(f.send(session, page.link("<bdi>case-1"), nil), http.StatusOK, "performs no write")
	}
	f.expect(f.send(session, "/evaluations/cut", nil), http.StatusUnprocessableEntity)
	f.expect(f.send(session, "/evaluations/..%2Foutside", nil), http.StatusNotFound)
	f.saveEvaluation("nightly", 2)
	f.expect(f.send(session, "/evaluations", nil), http.StatusOK, "2 of 3 passed")
}

func TestAMachinesPage(t *testing.T) {
	f := newFixture(t)
	session, file := f.session("reader", token.Viewer), filepath.Join(f.reports, "pay"+LabSuffix)
	f.expect(f.send(session, "/machines/pay", nil), http.StatusOK, "No runs in the last 30 days", "No lab report", "1 call of pay", "a large payment needs a person")
	f.Await(f.Begin("pay", `{"cents": 1}`), core.Succeeded)
	f.write(file, []byte("\ufeff"+`[{"attack": "one", "held": true}, {"attack": "two", "held": false, "observed": "<b>it ran</b>"}]`))
	f.expect(f.send(session, "/machines/pay?window=24h", nil), http.StatusOK, "1 run in the last 24 hours", "1 of 2 controls held, with 10 more skipped: unoffered_tool", "<b>it ran</b>")
	f.expect(f.send(f.session("app", token.Starter), "/machines/pay", nil), http.StatusOK, "!Health", "!controls held")
	for _, damaged := range []string{"", "[]", "[{}]", "held    one", `[{"attack": "one"`} {
		f.write(file, []byte(damaged))
		f.expect(f.send(session, "/machines/pay", nil), http.StatusOK, "pay.lab.json can't be read", "!controls held")
	}
	f.expect(f.send(session, "/machines/pax", nil), http.StatusNotFound, "pay")
}

func TestAChartLeavesAGapWhereThereWereNoRuns(t *testing.T) {
	now := time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)
	r := &health.Report{Thresholds: machine.Thresholds{machine.RuleViolationRate: 0.2}}
	for _, p := range []struct{ daysAgo, rate float64 }{{5, 0}, {4, 0.5}, {0, 0.25}} {
		r.Periods = append(r.Periods, health.Period{Start: now.Truncate(day).Add(-time.Duration(p.daysAgo) * day), Figures: health.Figures{Runs: 4, RuleViolationRate: p.rate}})
	}
	c := charts(r, windows[0].Window, now)[1]
	low, top, half := c.Points[0], c.Points[1], c.Points[2]
	if strings.Count(c.Line, "M") != 2 || strings.Count(c.Line, "L") != 1 {
		t.Errorf("the line is %s", c.Line)
	} else if low.Y != plotTop+plotHeight || top.Y != plotTop || half.Y != plotTop+plotHeight/2 || half.X > plotLeft+plotWidth {
		t.Errorf("the points are %+v", c.Points)
	} else if low.Alert || !half.Alert || half.Label != "31 Jan: 4 runs, 0.25" {
		t.Errorf("the points are %+v", c.Points)
	}
}
