package eval

import (
	"cmp"
	"maps"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Format is the version of a report's JSON. Fields may be added within a version.
const Format = 1

// Report is an evaluation as it is saved. All its figures follow from its runs.
type Report struct {
	Format      int       `json:"pawl_eval"`
	ID          string    `json:"id"`
	Started     time.Time `json:"started"`
	Machine     Source    `json:"machine"`
	Dataset     Source    `json:"dataset"`
	Description string    `json:"description"`
	Live        bool      `json:"live"`
	Repeat      int       `json:"repeat"`
	Measures    []Measure `json:"measures"`

	Summary    Summary     `json:"summary"`
	Categories []Category  `json:"categories"`
	WeakAreas  []WeakArea  `json:"weak_areas"`
	Comparison *Comparison `json:"comparison,omitzero"`
	Cases      []*Result   `json:"cases"`

	machine *machine.Machine
	policy  *machine.Policy
}

// Source names a machine or a dataset.
type Source struct {
	Name string `json:"name"`
	Hash string `json:"hash"`
}

// Measure is how a dataset defines one.
type Measure struct {
	Name      string  `json:"name"`
	Better    string  `json:"better"`
	Tolerance float64 `json:"tolerance"`
}

// The values of [Measure.Better].
const higher, lower, neither = "higher", "lower", "none"

// Result is what came of a case. It has passed if all its runs have.
type Result struct {
	ID       string `json:"id"`
	Category string `json:"category"`
	Line     int    `json:"line"`
	Passed   bool   `json:"passed"`
	Flaky    bool   `json:"flaky"`
	// Fails is why the case is marked as known to fail, if it is.
	Fails string `json:"fails,omitzero"`
	// Class is that of the first run to fail.
	Class string `json:"class"`
	Runs  []*Run `json:"runs"`
}

// Run is one run of a case.
type Run struct {
	Run        string             `json:"run"`
	Passed     bool               `json:"passed"`
	Class      string             `json:"class"`
	Unmet      []Unmet            `json:"unmet"`
	Status     string             `json:"status"`
	State      string             `json:"state"`
	Cause      string             `json:"cause"`
	Error      string             `json:"error"`
	Path       []string           `json:"path"`
	Models     []string           `json:"models"`
	Scripted   bool               `json:"scripted"`
	LatencyMS  float64            `json:"latency_ms"`
	Retries    int64              `json:"retries"`
	Tokens     int64              `json:"tokens"`
	Measures   map[string]float64 `json:"measures"`
	Unmeasured []Unmet            `json:"unmeasured"`
	// Setbacks describes the first few calls that did not succeed.
	Setbacks []string `json:"setbacks,omitzero"`

	// waitsFor names the first few things that the run still waits for.
	waitsFor []string
	reached  map[element]bool
}

// Unmet says why an expectation was not met, or a measure not taken.
type Unmet struct {
	Name string `json:"name"`
	Why  string `json:"why"`
	// Line is where the expectation or the step is written.
	Line int `json:"line,omitzero"`
	// Values says what the expectation read, a line for each part.
	Values []string `json:"values,omitzero"`
}

// Summary has the figures of some cases.
type Summary struct {
	Cases  int `json:"cases"`
	Passed int `json:"passed"`
	Failed int `json:"failed"`
	Flaky  int `json:"flaky"`
	// Known counts the failed cases that are marked so, and Mended the marked ones that passed.
	Known  int `json:"known,omitzero"`
	Mended int `json:"mended,omitzero"`
	// Classes counts the failed cases.
	Classes map[string]int `json:"classes"`

	Runs     int `json:"runs"`
	Scripted int `json:"scripted"`
	// Completion is the share of runs that reached an end state.
	Completion float64         `json:"completion"`
	Latency    Latency         `json:"latency_ms"`
	Retries    int64           `json:"retries"`
	Tokens     int64           `json:"tokens"`
	Measures   map[string]Mean `json:"measures"`
}

// Latency has percentiles by nearest rank.
type Latency struct {
	P50 float64 `json:"p50"`
	P95 float64 `json:"p95"`
	Max float64 `json:"max"`
}

// Mean is a measure over some runs. With none, Mean is nil.
type Mean struct {
	Mean   *float64 `json:"mean"`
	Runs   int      `json:"runs"`
	Errors int      `json:"errors"`
}

// Category is the summary of one.
type Category struct {
	Name string `json:"name"`
	Summary
}

// WeakArea is a category with failures. Its lists have the commonest first.
type WeakArea struct {
	Category string   `json:"category"`
	Cases    int      `json:"cases"`
	Failed   int      `json:"failed"`
	Classes  []string `json:"classes"`
	Unmet    []string `json:"unmet"`
}

// KnownFailure reports whether the case failed as it is marked to. A missing stand-in is a
// fault of the case, which no mark excuses.
func (c *Result) KnownFailure() bool {
	return c.Fails != "" && !c.Passed && c.Class != MissingStandIn && c.Class != unrecordedWrite
}

// Mended reports whether the case passed, though it is marked as known to fail.
func (c *Result) Mended() bool { return c.Fails != "" && c.Passed }

// OK reports whether every case came out as it should, and nothing regressed.
func (r *Report) OK() bool {
	return r.Summary.Failed == r.Summary.Known && r.Summary.Mended == 0 && (r.Comparison == nil || len(r.Comparison.Regressions) == 0)
}

// FirstFailure is nil for a case that has passed.
func (c *Result) FirstFailure() *Run {
	if i := slices.IndexFunc(c.Runs, func(run *Run) bool { return !run.Passed }); i >= 0 {
		return c.Runs[i]
	}
	return nil
}

func (c *Result) passes() (n int) {
	for _, run := range c.Runs {
		if run.Passed {
			n++
		}
	}
	return n
}

func (r *Report) summarize() {
	var names []string
	groups := map[string][]*Result{}
	for _, c := range r.Cases {
		failure := c.FirstFailure()
		c.Passed, c.Flaky, c.Class = failure == nil, failure != nil && c.passes() > 0, cmp.Or(failure, &Run{}).Class
		if groups[c.Category] == nil {
			names = append(names, c.Category)
		}
		groups[c.Category] = append(groups[c.Category], c)
	}
	r.Summary, r.Categories, r.WeakAreas = summarize(r.Cases, r.Measures), nil, nil
	for _, name := range names {
		s, unmet := summarize(groups[name], r.Measures), map[string]int{}
		for _, c := range groups[name] {
			for _, u := range cmp.Or(c.FirstFailure(), &Run{}).Unmet {
				unmet[u.Name]++
			}
		}
		r.Categories = append(r.Categories, Category{name, s})
		if s.Failed > 0 {
			r.WeakAreas = append(r.WeakAreas, WeakArea{name, s.Cases, s.Failed, commonest(s.Classes), commonest(unmet)})
		}
	}
	slices.SortStableFunc(r.WeakAreas, func(a, b WeakArea) int { return cmp.Compare(b.Failed*a.Cases, a.Failed*b.Cases) })
}

func commonest(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
}

func summarize(cases []*Result, measures []Measure) Summary {
	s := Summary{Cases: len(cases), Classes: map[string]int{}, Measures: map[string]Mean{}}
	var runs []*Run
	for _, c := range cases {
		runs = append(runs, c.Runs...)
		if c.KnownFailure() {
			s.Known++
		} else if c.Mended() {
			s.Mended++
		}
		if c.Passed {
			s.Passed++
			continue
		}
		s.Failed++
		s.Classes[c.Class]++
		if c.Flaky {
			s.Flaky++
		}
	}
	var latencies []float64
	completed := 0
	for _, run := range runs {
		s.Retries, s.Tokens, latencies = s.Retries+run.Retries, s.Tokens+run.Tokens, append(latencies, run.LatencyMS)
		if run.Scripted {
			s.Scripted++
		}
		if run.Status == string(core.Succeeded) || run.Status == string(core.Failed) && run.Cause == "" {
			completed++
		}
	}
	slices.Sort(latencies)
	rank := func(share float64) float64 { return latencies[int(math.Ceil(share*float64(len(runs))))-1] }
	s.Runs, s.Completion, s.Latency = len(runs), float64(completed)/float64(len(runs)), Latency{rank(0.5), rank(0.95), rank(1)}
	for _, m := range measures {
		s.Measures[m.Name] = meanOf(runs, m.Name)
	}
	return s
}

func meanOf(runs []*Run, name string) (m Mean) {
	// An exact sum does not overflow, and gives one mean whatever the order or the repeats.
	sum := new(big.Rat)
	for _, run := range runs {
		if v, taken := run.Measures[name]; taken {
			m.Runs++
			sum.Add(sum, new(big.Rat).SetFloat64(v))
		} else if slices.ContainsFunc(run.Unmeasured, func(u Unmet) bool { return u.Name == name }) {
			m.Errors++
		}
	}
	if m.Runs > 0 {
		mean, _ := sum.Quo(sum, big.NewRat(int64(m.Runs), 1)).Float64()
		m.Mean = &mean
	}
	return m
}
