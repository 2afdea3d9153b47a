package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/app"
	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/trial/eval"
)

// testsAtOnce lets cases share their flushes. No case depends on another.
const testsAtOnce = 8

type testFlags struct {
	cases         []string
	junit, policy string
	timeline      bool
}

func (a *application) testCommand() *cobra.Command {
	var f testFlags
	cmd := a.command("test [PATH...]", "Run the tests beside a machine, with no model or tool", nil)
	cmd.Long = "Run the cases in test files, with no model or tool, in a store that is thrown away.\n\n" +
		"The tests of machine.yaml are in machine.test.yaml. A PATH is a machine, a test file\nor a folder. The default is the present folder. `pawl test MACHINE FILE` runs just\nthe cases in that file, whatever its name."
	cmd.Args = cobra.ArbitraryArgs
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		a.parsed = true
		if len(paths) == 0 {
			paths = []string{"."}
		}
		return a.test(cmd.Context(), paths, &f)
	}
	cmd.Flags().StringArrayVar(&f.cases, "case", nil, "run only the case with this `id`; may be repeated")
	cmd.Flags().BoolVar(&f.timeline, "timeline", false, "print each case's timeline, as show would")
	cmd.Flags().StringVar(&f.junit, "junit", "", "write the results as JUnit XML to this `file`")
	cmd.Flags().StringVar(&f.policy, "policy", "", "run the cases under the policy in this `file`, in place of any that they name")
	return cmd
}

// suite is a test file that has been loaded.
type suite struct {
	eval.TestFile
	m     *machine.Machine
	cases *eval.Dataset
}

// testResults is what `pawl test --json` prints.
type testResults struct {
	OK        bool             `json:"ok"`
	Reports   []*eval.Report   `json:"reports"`
	Unreached []eval.Unreached `json:"unreached"`
}

func (a *application) test(ctx context.Context, paths []string, f *testFlags) error {
	suites, err := a.loadSuites(paths, f.policy)
	if err != nil {
		return err
	}
	var inputs []string
	for _, s := range suites {
		inputs = append(inputs, s.File, s.Machine)
	}
	if err := checkOutput(f.junit, append(inputs, f.policy)...); err != nil {
		return err
	} else if suites, err = onlyCases(suites, f.cases); err != nil {
		return err
	}
	a.catchSignals(ctx)
	var results testResults
	for _, s := range suites {
		report, err := a.runSuite(ctx, s, f.timeline)
		if err != nil {
			return err
		}
		results.Reports = append(results.Reports, report)
	}
	results.OK = !slices.ContainsFunc(results.Reports, func(r *eval.Report) bool { return !r.OK() })
	if len(f.cases) == 0 {
		results.Unreached = eval.FindUnreached(results.Reports...)
	}
	if a.json {
		a.out.json(results)
	} else {
		a.printTestSummary(&results)
	}
	if f.junit != "" {
		data, err := eval.JUnit(results.Reports)
		if err = errors.Join(err, os.WriteFile(f.junit, data, 0o666)); err != nil {
			return err
		}
	}
	if !results.OK {
		return &exitError{code: exitFailed}
	}
	return nil
}

// loadSuites reports the problems of all the files at once.
func (a *application) loadSuites(paths []string, policyFile string) (suites []suite, err error) {
	files, err := eval.FindTests(paths)
	if err != nil {
		return nil, &exitError{exitUsage, err}
	}
	var policy *machine.Policy
	if policyFile != "" {
		if policy, _, err = loadPolicy(policyFile); err != nil {
			return nil, err
		}
	}
	var problems document.Problems
	for _, file := range files {
		s, err := a.loadSuite(file, policy)
		more, isProblems := errors.AsType[document.Problems](err)
		if err != nil && !isProblems {
			return nil, err
		}
		// Two files of one machine would each report its problems.
		problems = append(problems, slices.DeleteFunc(more, func(p document.Problem) bool { return slices.Contains(problems, p) })...)
		suites = append(suites, s)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return suites, nil
}

func (a *application) loadSuite(file eval.TestFile, policy *machine.Policy) (s suite, err error) {
	s.TestFile = file
	if s.m, err = a.loadMachine(file.Machine); err != nil {
		return s, err
	}
	data, err := readFile(file.File, eval.MaxBytes(file.File))
	if err == nil {
		s.cases, err = eval.LoadTests(file.File, data, s.m, policy)
	}
	return s, err
}

// onlyCases keeps the cases with these ids, or all if there are none.
func onlyCases(suites []suite, ids []string) ([]suite, error) {
	var known []string
	for _, s := range suites {
		s.cases.Cases = slices.DeleteFunc(s.cases.Cases, func(c *eval.Case) bool {
			known = append(known, c.ID)
			return len(ids) > 0 && !slices.Contains(ids, c.ID)
		})
	}
	for _, id := range ids {
		if !slices.Contains(known, id) {
			return nil, usagef("there is no case %q%s", id, text.Hint(id, known))
		}
	}
	return slices.DeleteFunc(suites, func(s suite) bool { return len(s.cases.Cases) == 0 }), nil
}

// runSuite runs one file in a store of its own, and prints how each case came out.
func (a *application) runSuite(ctx context.Context, s suite, timelines bool) (*eval.Report, error) {
	scratch, err := os.MkdirTemp("", "pawl-test-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	opened, err := store.Open(ctx, filepath.Join(scratch, "pawl.db"))
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	// A test file's cases have a host of their own.
	r := app.Scratch(opened, nil)
	report, err := s.cases.Run(ctx, r, s.m, eval.Options{
		Run: runner.Options{Dir: scratch, Principal: core.Person{ID: "test", Via: core.Asserted}}, Folder: scratch, Concurrency: testsAtOnce,
	})
	if err != nil || a.json {
		return report, err
	}
	for _, c := range report.Cases {
		a.printCase(s.TestFile, c)
		if timelines {
			if _, err := r.Load(ctx, journal.RunID(c.Runs[0].Run), a.timelinePrinter(false)); err != nil {
				return nil, err
			}
			a.out.line("")
		}
	}
	return report, nil
}

func (a *application) printCase(file eval.TestFile, c *eval.Result) {
	run := c.Runs[0]
	switch {
	case c.KnownFailure() || c.Mended():
		a.printMarked(c)
	case c.Passed:
		a.out.spans(span{good, "ok      "}, span{plain, c.ID})
	default:
		a.out.spans(span{bad, "FAILED  "}, span{strong, c.ID})
		for _, unmet := range run.Unmet {
			a.out.field("at", fmt.Sprintf("%s:%d", file.File, unmet.Line))
			a.printUnmet(unmet)
		}
		a.out.field("path", text.Path(run.Path, mostPathShown))
		if c.Class != eval.MissingStandIn {
			for _, setback := range run.Setbacks {
				a.out.field("call", setback)
			}
			a.out.field("ending", run.Ending())
			a.out.field("see", fmt.Sprintf("%s test %s %s --case %s --timeline", a.program, shellWord(file.Machine), shellWord(file.File), shellWord(c.ID)))
		}
	}
}

func (a *application) printTestSummary(results *testResults) {
	a.out.line("")
	whole := len(results.Unreached) > 0
	for _, u := range results.Unreached {
		where := ""
		if len(results.Unreached) > 1 {
			where = " of " + u.Machine
		}
		if len(u.States) > 0 {
			a.out.spans(span{warn, "States" + where + " that no case reached: "}, span{plain, strings.Join(u.States, ", ")})
		}
		if len(u.Rules) > 0 {
			a.out.spans(span{warn, "Rules" + where + " that no case made object: "}, span{plain, strings.Join(u.Rules, ", ")})
		}
		whole = whole && len(u.States)+len(u.Rules) == 0
	}
	if whole {
		a.out.line("Every state was reached, and every rule objected to some call.")
	}
	var sum eval.Summary
	for _, r := range results.Reports {
		s := r.Summary
		sum.Cases, sum.Passed, sum.Known, sum.Mended = sum.Cases+s.Cases, sum.Passed+s.Passed, sum.Known+s.Known, sum.Mended+s.Mended
	}
	a.out.spans(span{strong, sum.Tally() + "."})
}
