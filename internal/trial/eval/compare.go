package eval

import (
	"errors"
	"fmt"
	"slices"
)

// Comparison is how a report differs from an earlier one, over the cases that both have.
type Comparison struct {
	Baseline     string   `json:"baseline"`
	Regressions  []Change `json:"regressions"`
	Improvements []Change `json:"improvements"`
	// Added and Removed are the ids of the cases that only one has.
	Added   []string `json:"added"`
	Removed []string `json:"removed"`
}

// Change is in the share of a case's runs that pass, or in a measure's mean. Now is
// nil for a measure that can no longer be taken.
type Change struct {
	Kind string   `json:"kind"`
	Name string   `json:"name"`
	Was  float64  `json:"was"`
	Now  *float64 `json:"now"`
}

func (c Change) String() string {
	if c.Kind == "case" {
		return fmt.Sprintf("the case %s passed %s of its runs, and now %s", c.Name, percent(c.Was), percent(*c.Now))
	} else if c.Now == nil {
		return fmt.Sprintf("the measure %s was %.6g, and can no longer be taken", c.Name, c.Was)
	}
	return fmt.Sprintf("the measure %s was %.6g, and is %.6g", c.Name, c.Was, *c.Now)
}

// ErrUnrelated says that there is nothing to compare.
var ErrUnrelated = errors.New("the baseline has none of these cases; give a report of the same dataset")

// Covers reports whether the report has any of a dataset's cases.
func (r *Report) Covers(d *Dataset) bool {
	known := r.byID()
	return slices.ContainsFunc(d.Cases, func(c *Case) bool { return known[c.ID] != nil })
}

func (r *Report) byID() map[string]*Result {
	cases := make(map[string]*Result, len(r.Cases))
	for _, c := range r.Cases {
		cases[c.ID] = c
	}
	return cases
}

// Compare sets the report's Comparison.
func (r *Report) Compare(baseline *Report) error {
	out, earlier, later := &Comparison{Baseline: baseline.ID}, baseline.byID(), r.byID()
	var before, after []*Run
	note := func(c Change, gain, tolerance float64) {
		if gain < -tolerance {
			out.Regressions = append(out.Regressions, c)
		} else if gain > tolerance {
			out.Improvements = append(out.Improvements, c)
		}
	}
	share := func(c *Result) float64 { return float64(c.passes()) / float64(len(c.Runs)) }
	for _, c := range r.Cases {
		if old := earlier[c.ID]; old == nil {
			out.Added = append(out.Added, c.ID)
		} else {
			before, after = append(before, old.Runs...), append(after, c.Runs...)
			note(Change{"case", c.ID, share(old), new(share(c))}, share(c)-share(old), 0)
		}
	}
	for _, c := range baseline.Cases {
		if later[c.ID] == nil {
			out.Removed = append(out.Removed, c.ID)
		}
	}
	if len(after) == 0 {
		return ErrUnrelated
	}
	for _, m := range r.Measures {
		was, now := meanOf(before, m.Name).Mean, meanOf(after, m.Name).Mean
		if was == nil || m.Better == neither {
			continue
		}
		change := Change{"measure", m.Name, *was, now}
		// Rounding must not make a change of just the tolerance a regression.
		switch tolerance := m.Tolerance * (1 + 1e-9); {
		case now == nil:
			out.Regressions = append(out.Regressions, change)
		case m.Better == lower:
			note(change, *was-*now, tolerance)
		default:
			note(change, *now-*was, tolerance)
		}
	}
	r.Comparison = out
	return nil
}
