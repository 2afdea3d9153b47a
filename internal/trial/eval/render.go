package eval

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

const (
	// mostNamed bounds the names in one sentence.
	mostNamed   = 5
	detailChars = 500
)

func percent(share float64) string {
	return strings.TrimSuffix(strconv.FormatFloat(100*share, 'f', 1, 64), ".0") + "%"
}

func firstFew(names []string) string {
	if len(names) > mostNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:mostNamed], ", "), len(names)-mostNamed)
	}
	return strings.Join(names, ", ")
}

// Tally says how many cases passed.
func (s *Summary) Tally() string {
	line := fmt.Sprintf("%d of %s passed", s.Passed, text.Count(s.Cases, "case"))
	if s.Mended > 0 {
		line += fmt.Sprintf(", of which %d should have failed", s.Mended)
	}
	if s.Known > 0 {
		line += fmt.Sprintf(", and %d failed as marked", s.Known)
	}
	return line
}

// Headline says in a sentence how the evaluation came out.
func (r *Report) Headline() string {
	s := r.Summary
	line := s.Tally()
	if r.Repeat > 1 {
		line += fmt.Sprintf(", with %d runs of each and %d flaky", r.Repeat, s.Flaky)
	}
	if s.Scripted == s.Runs {
		line += ", on a scripted model"
	} else if s.Scripted > 0 {
		line += fmt.Sprintf("; %d of the %d runs were on a scripted model", s.Scripted, s.Runs)
	}
	return line + "."
}

func (w WeakArea) String() string {
	return fmt.Sprintf("%s: %d of %d failed, as %s; unmet: %s", w.Category, w.Failed, w.Cases, firstFew(w.Classes), firstFew(w.Unmet))
}

// Ending says where the run stopped.
func (run *Run) Ending() string {
	ending := run.Status + " in " + run.State
	if run.Cause != "" {
		ending += " (" + run.Cause + ": " + text.Clip(run.Error, detailChars) + ")"
	}
	if len(run.waitsFor) > 0 {
		ending += ", for " + strings.Join(run.waitsFor, " and ")
	}
	return ending
}

// describeWaiting names the first few waits that a step could answer.
func describeWaiting(waiting []core.Waiter) (said []string) {
	const mostShown = 3
	for _, w := range waiting {
		//exhaustive:ignore No step answers the others.
		switch w.Kind {
		case core.ForApproval:
			said = append(said, "approval of "+w.Tool+" "+text.Clip(string(value.Canonical(w.Args)), detailChars))
		case core.ForUnknown, core.ForUndo:
			said = append(said, "the outcome of "+w.Tool)
		case core.ForSignal:
			said = append(said, "the signal "+w.ID)
		}
		if len(said) == mostShown {
			break
		}
	}
	return said
}

// Verdict says how a case came out.
func (c *Result) Verdict() string {
	switch {
	case c.Mended():
		return "passed, though it is marked as known to fail; remove `fails`"
	case c.Passed:
		return "passed"
	case c.KnownFailure():
		return "known to fail: " + c.Fails
	case c.Flaky:
		return fmt.Sprintf("flaky: %d of %d runs passed", c.passes(), len(c.Runs))
	}
	return "failed"
}

func (u Unmet) String() string {
	if strings.HasPrefix(u.Why, u.Name+" is") {
		return u.Why
	}
	return u.Name + ": " + u.Why
}

// Figures is a table with a row for each category, and one for all.
func (r *Report) Figures() [][]string {
	rows := [][]string{{"category", "passed", "completion", "p50 ms", "p95 ms", "retries", "tokens"}}
	for _, c := range r.withAll() {
		rows = append(rows, []string{
			c.Name, fmt.Sprintf("%d/%d", c.Passed, c.Cases), percent(c.Completion),
			fmt.Sprintf("%.0f", c.Latency.P50), fmt.Sprintf("%.0f", c.Latency.P95), fmt.Sprint(c.Retries), fmt.Sprint(c.Tokens),
		})
	}
	return rows
}

func (r *Report) withAll() []Category {
	return append(slices.Clip(r.Categories), Category{"all", r.Summary})
}

// Means is such a table of the dataset's measures, or nil if it has none.
func (r *Report) Means() [][]string {
	if len(r.Measures) == 0 {
		return nil
	}
	rows := [][]string{{"category"}}
	for _, m := range r.Measures {
		rows[0] = append(rows[0], m.Name)
	}
	for _, c := range r.withAll() {
		row := []string{c.Name}
		for _, m := range r.Measures {
			mean, cell := c.Measures[m.Name], "none"
			if mean.Mean != nil {
				cell = strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(*mean.Mean, 'f', 3, 64), "0"), ".")
			}
			if mean.Errors > 0 {
				cell += " (" + text.Count(mean.Errors, "error") + ")"
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	return rows
}

// Unmeasured has a line for each measure that erred, with its first error.
func (r *Report) Unmeasured() (lines []string) {
	for _, m := range r.Measures {
		if id, why, found := r.firstError(m.Name); found {
			runs := text.Count(r.Summary.Measures[m.Name].Errors, "run")
			lines = append(lines, fmt.Sprintf("%s can't be taken on %s; in the case %s: %s", m.Name, runs, id, text.Clip(why, detailChars)))
		}
	}
	return lines
}

func (r *Report) firstError(measure string) (id, why string, found bool) {
	for _, c := range r.Cases {
		for _, run := range c.Runs {
			if i := slices.IndexFunc(run.Unmeasured, func(u Unmet) bool { return u.Name == measure }); i >= 0 {
				return c.ID, run.Unmeasured[i].Why, true
			}
		}
	}
	return "", "", false
}

// Changes describes the comparison, a line for each thing.
func (c *Comparison) Changes() (lines []string) {
	for _, change := range c.Regressions {
		lines = append(lines, "Regression: "+change.String())
	}
	for _, change := range c.Improvements {
		lines = append(lines, "Improvement: "+change.String())
	}
	if len(lines) == 0 {
		lines = append(lines, "Nothing is better or worse")
	}
	if len(c.Added) > 0 {
		lines = append(lines, "Only in this report: "+firstFew(c.Added))
	}
	if len(c.Removed) > 0 {
		lines = append(lines, "Only in the baseline: "+firstFew(c.Removed))
	}
	return lines
}

// Markdown gives the report as a page.
func (r *Report) Markdown() []byte {
	var out bytes.Buffer
	table := func(title string, rows [][]string) {
		if len(rows) < 2 {
			return
		}
		fmt.Fprintf(&out, "\n## %s\n\n", title)
		for i, row := range rows {
			for _, cell := range row {
				out.WriteString("| " + text.Markdown(cell) + " ")
			}
			out.WriteString("|\n")
			if i == 0 {
				out.WriteString(strings.Repeat("|---", len(row)) + "|\n")
			}
		}
	}
	fmt.Fprintf(&out, "# Evaluation of %s\n\n%s\n\n", text.Markdown(r.Machine.Name), r.Headline())
	fmt.Fprintf(&out, "- Report: %s\n- Dataset: %s\n", text.Markdown(r.ID), text.Markdown(r.Dataset.Name))
	if r.Description != "" {
		fmt.Fprintf(&out, "- Description: %s\n", text.Markdown(strings.TrimSpace(r.Description)))
	}
	if r.Live {
		out.WriteString("- Writes were live\n")
	}
	table("Categories", r.Figures())
	table("Measures", r.Means())
	for _, line := range r.Unmeasured() {
		fmt.Fprintf(&out, "\nThe measure %s\n", text.Markdown(line))
	}
	weak := [][]string{{"category", "failed", "classes", "unmet"}}
	for _, w := range r.WeakAreas {
		weak = append(weak, []string{w.Category, fmt.Sprintf("%d/%d", w.Failed, w.Cases), firstFew(w.Classes), firstFew(w.Unmet)})
	}
	table("Weak areas", weak)
	classes := [][]string{{"class", "cases"}}
	for _, name := range commonest(r.Summary.Classes) {
		classes = append(classes, []string{name, strconv.Itoa(r.Summary.Classes[name])})
	}
	table("Failure classes", classes)
	if c := r.Comparison; c != nil {
		fmt.Fprintf(&out, "\n## Compared with %s\n\n", text.Markdown(c.Baseline))
		for _, line := range c.Changes() {
			fmt.Fprintf(&out, "- %s\n", text.Markdown(line))
		}
	}
	cases := [][]string{{"case", "category", "verdict", "class", "ending", "unmet", "run"}}
	for _, c := range r.Cases {
		run := cmp.Or(c.FirstFailure(), c.Runs[0])
		cases = append(cases, []string{c.ID, c.Category, c.Verdict(), c.Class, run.Ending(), strings.Join(run.reasons(), "; "), run.Run})
	}
	table("Cases", cases)
	return out.Bytes()
}

func (run *Run) reasons() (all []string) {
	for _, u := range run.Unmet {
		all = append(append(all, u.String()), u.Values...)
	}
	return all
}
