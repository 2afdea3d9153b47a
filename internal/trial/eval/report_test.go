package eval

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

func saved(t *testing.T) (*Report, []byte) {
	t.Helper()
	data, err := os.ReadFile("testdata/report-1.json")
	must.NoError(t, err)
	report, err := ReadReport(data)
	must.NoError(t, err)
	return report, data
}

// The file stands for reports that users have kept, and is not to be made again.
func TestSavedFormat(t *testing.T) {
	report, data := saved(t)
	again, err := report.JSON()
	must.NoError(t, err)
	if !bytes.Equal(again, data) {
		t.Errorf("it is saved again as\n%s", again)
	}
	for damaged, want := range map[string]string{
		string(data[:len(data)/2]):                      "not a whole",
		`{"pawl_eval": 2, "cases": 1}`:                  "upgrade pawl",
		`{"pawl_eval": 1, "cases": 1}`:                  "damaged",
		`{"pawl_eval": 1, "cases": [{"runs": [null]}]}`: "lacks cases",
	} {
		if _, err := ReadReport([]byte(damaged)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50s gave %v, want %s", damaged, err, want)
		}
	}
}

func TestCompare(t *testing.T) {
	// Each case passes, and has one value of the measure m.
	build := func(m Measure, values map[string]float64) *Report {
		m.Name = "m"
		r := &Report{Measures: []Measure{m}}
		for id, v := range values {
			r.Cases = append(r.Cases, &Result{ID: id, Runs: []*Run{{Passed: true, Measures: map[string]float64{"m": v}}}})
		}
		r.summarize()
		return r
	}
	for _, c := range []struct {
		m    Measure
		now  float64
		want string
	}{
		{Measure{Better: higher}, 0.8, "0 0"},
		{Measure{Better: higher}, 0.7, "1 0"},
		{Measure{Better: higher, Tolerance: 0.1}, 0.7, "0 0"},
		{Measure{Better: lower}, 0.7, "0 1"},
		{Measure{Better: lower}, 0.9, "1 0"},
		{Measure{Better: neither}, 0.1, "0 0"},
	} {
		r := build(c.m, map[string]float64{"both": c.now, "new": -5})
		must.NoError(t, r.Compare(build(c.m, map[string]float64{"both": 0.8, "old": 5})))
		if d := r.Comparison; fmt.Sprint(len(d.Regressions), len(d.Improvements), d.Added, d.Removed) != c.want+" [new] [old]" || r.OK() != (c.want[0] == '0') {
			t.Errorf("%+v from 0.8 to %v: %v", c.m, c.now, d.Changes())
		}
	}
	was, now := build(Measure{}, map[string]float64{"a": 1}), build(Measure{}, map[string]float64{"a": 1})
	now.Cases[0].Runs[0].Measures = nil
	must.NoError(t, now.Compare(was))
	if now.OK() {
		t.Error("a measure that can't be taken any more is no regression")
	}
	if err := build(Measure{}, map[string]float64{"b": 1}).Compare(was); !errors.Is(err, ErrUnrelated) {
		t.Errorf("with no case in common: %v", err)
	}
}

func TestAMeasureThatErrsSaysWhy(t *testing.T) {
	r := &Report{Measures: []Measure{{Name: "fine"}, {Name: "closed"}}}
	for _, id := range []string{"a", "b"} {
		r.Cases = append(r.Cases, &Result{ID: id, Runs: []*Run{{Passed: true, Unmeasured: []Unmet{{Name: "closed", Why: "no such key: clsed"}}}}})
	}
	r.summarize()
	const want = "closed can't be taken on 2 runs; in the case a: no such key: clsed"
	if lines := r.Unmeasured(); len(lines) != 1 || lines[0] != want || !strings.Contains(string(r.Markdown()), want) {
		t.Errorf("it says %q, and\n%s", lines, r.Markdown())
	}
}

func TestTextStaysText(t *testing.T) {
	const odd = "a|b\n# <i>x</i> ]]> [l](https://x.example) www.x.example `c` *d* _e_ f_g &amp; \x00\x1b\"\\"
	const escaped = `a\|b\\n\# \<i\>x\</i\> \]\]\> \[l\](https\://x.example) www\.x.example ` + "\\`c\\`" + ` \*d\* \_e\_ f_g \&amp; \\x00\\x1b"\\`
	r := &Report{
		ID: odd, Machine: Source{Name: odd}, Dataset: Source{Name: odd}, Description: odd, Measures: []Measure{{Name: odd}},
		Comparison: &Comparison{Baseline: odd, Added: []string{odd}, Regressions: []Change{{Name: odd}}},
		Cases: []*Result{{ID: odd, Category: odd, Runs: []*Run{{
			Run: odd, Class: odd, Status: odd, State: odd, Cause: odd, Error: odd, Unmet: []Unmet{{Name: odd, Why: odd}}, Unmeasured: []Unmet{{Name: odd, Why: odd}},
		}}}},
	}
	r.summarize()
	if page := string(r.Markdown()); !strings.Contains(page, escaped) || strings.Contains(strings.ReplaceAll(page, escaped, ""), "x.example") {
		t.Errorf("some text is not escaped:\n%s", page)
	}
	data, err := r.JUnit()
	must.NoError(t, err)
	var top junitSuite
	must.NoError(t, xml.Unmarshal(data, &top))
	if top.Tests != 2 || top.Failures != 2 || !strings.Contains(top.Suites[0].Cases[0].Failure.Text, "<i>x</i> ]]>") {
		t.Errorf("it reads back as %+v", top)
	}
}
