package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/trial/eval"
)

const (
	maxRepeat = 1000
	// maxFailuresShown is how many failed cases are printed.
	maxFailuresShown = 20
)

type evalFlags struct {
	run                  runFlags
	options              eval.Options
	cases, categories    []string
	report, baseline     string
	out, markdown, junit string
}

func (a *application) evalCommand() *cobra.Command {
	var f evalFlags
	cmd := a.command("eval [FILE] [DATASET]", "Run a machine on a dataset's cases, and judge how it behaves", func(ctx context.Context, args []string) error {
		return a.eval(ctx, args[0], args[1], &f)
	})
	flags := cmd.Flags()
	flags.StringVar(&f.run.model, "model", "", "the `model` of cases with no script, in place of the machine's")
	flags.BoolVar(&f.options.NoScripts, "no-scripts", false, "set the cases' scripts aside, and ask the model")
	flags.BoolVar(&f.options.Live, "live", false, "perform writes that have no recorded result")
	flags.IntVar(&f.options.Repeat, "repeat", 1, "how many runs to make of each case")
	flags.IntVar(&f.options.Concurrency, "concurrency", 1, "how many runs go at once")
	flags.StringArrayVar(&f.cases, "case", nil, "run only the case with this `id`; may be repeated")
	flags.StringArrayVar(&f.categories, "category", nil, "run only the cases of this `category`; may be repeated")
	f.run.who.flags(cmd)
	flags.StringVar(&f.report, "report", "", "run nothing, and render the report saved in this `file`")
	for _, name := range []string{"model", "no-scripts", "live", "repeat", "concurrency", "case", "category", "as", "role"} {
		cmd.MarkFlagsMutuallyExclusive("report", name)
	}
	flags.StringVar(&f.baseline, "baseline", "", "compare with the report saved in this `file`")
	flags.StringVarP(&f.out, "output", "o", "", "write the report as JSON to this `file`")
	flags.StringVar(&f.markdown, "markdown", "", "write it as Markdown to this `file`")
	flags.StringVar(&f.junit, "junit", "", "write it as JUnit XML to this `file`")
	return cmd
}

func (a *application) eval(ctx context.Context, file, dataset string, f *evalFlags) (err error) {
	switch {
	case f.report == "" && dataset == "", f.report != "" && file != "":
		return usagef("expected `pawl eval FILE DATASET`, or `pawl eval --report FILE`")
	case f.options.Repeat < 1 || f.options.Repeat > maxRepeat:
		return usagef("--repeat is from 1 to %d", maxRepeat)
	case f.options.Concurrency < 1 || f.options.Concurrency > maxConcurrency:
		return usagef("--concurrency is from 1 to %d", maxConcurrency)
	case f.options.Live && insideTool():
		return usagef("a dataset can approve writes, so --live is refused in a tool's process (%s is set)", adapter.CallIDVariable)
	}
	for _, output := range []string{f.out, f.markdown, f.junit} {
		if err := checkOutput(output, file, dataset, a.storePath()); err != nil {
			return err
		}
	}
	var baseline, report *eval.Report
	if f.baseline != "" {
		if baseline, err = loadReport(f.baseline); err != nil {
			return err
		}
	}
	if f.report != "" {
		report, err = loadReport(f.report)
	} else {
		report, err = a.evaluate(ctx, file, dataset, baseline, f)
	}
	if err != nil {
		return err
	} else if baseline != nil {
		if err := report.Compare(baseline); err != nil {
			return &exitError{exitUsage, err}
		}
	}
	a.printReport(report)
	if err := a.writeReport(report, f); err != nil || report.OK() {
		return err
	}
	return &exitError{code: exitFailed}
}

// checkOutput finds a mistaken path before the runs have been paid for.
func checkOutput(output string, inputs ...string) error {
	if output == "" {
		return nil
	} else if folder, err := os.Stat(filepath.Dir(output)); err != nil || !folder.IsDir() {
		return usagef("%s can't be written, as its folder does not exist", output)
	}
	existing, err := os.Stat(output)
	for _, input := range inputs {
		if used, missing := os.Stat(input); err == nil && (existing.IsDir() || missing == nil && os.SameFile(existing, used)) {
			return usagef("%s is a folder or one of the evaluation's own files; name another", output)
		}
	}
	return nil
}

func loadReport(file string) (*eval.Report, error) {
	data, err := readFile(file, eval.MaxReportBytes)
	if err != nil {
		return nil, err
	}
	report, err := eval.ReadReport(data)
	if err != nil {
		return nil, document.Problems{{File: file, Message: err.Error()}}
	}
	return report, nil
}

// evaluate checks all that it is given before it makes a store.
func (a *application) evaluate(ctx context.Context, file, dataset string, baseline *eval.Report, f *evalFlags) (report *eval.Report, err error) {
	m, err := a.loadMachine(file)
	if err != nil {
		return nil, err
	}
	data, err := readFile(dataset, eval.MaxBytes(dataset))
	if err != nil {
		return nil, err
	}
	d, err := eval.Load(dataset, data, m)
	if err != nil {
		return nil, err
	} else if d, err = d.Only(f.cases, f.categories); err != nil {
		return nil, usagef("%s: %w", dataset, err)
	} else if baseline != nil && !baseline.Covers(d) {
		return nil, &exitError{exitUsage, eval.ErrUnrelated}
	}
	o, host := f.options, a.newHost()
	if o.Run, err = f.run.options(file); err != nil {
		return nil, err
	} else if o.Folder, err = filepath.Abs(eval.Folder(a.storePath())); err != nil {
		return nil, err
	} else if err := d.Check(host, m, o); err != nil {
		return nil, err
	}
	var done atomic.Int64
	o.Done = func() { a.err.setStatus(fmt.Sprintf("%d of %d runs", done.Add(1), len(d.Cases)*o.Repeat)) }
	defer a.err.setStatus("")
	err = a.withStore(ctx, host, func(r *runner.Runner) (err error) {
		report, err = d.Run(ctx, r, m, o)
		return err
	})
	return report, err
}

// writeReport writes all the files that it can.
func (a *application) writeReport(report *eval.Report, f *evalFlags) (failed error) {
	if f.report == "" {
		saved, err := report.Save(eval.Folder(a.storePath()))
		failed = err
		if err == nil {
			a.err.linef("The report is saved as %s", saved)
		}
	}
	write := func(file string, render func() ([]byte, error)) {
		if file == "" {
			return
		}
		data, err := render()
		if err == nil {
			err = os.WriteFile(file, data, 0o666)
		}
		failed = errors.Join(failed, err)
	}
	write(f.out, report.JSON)
	write(f.markdown, func() ([]byte, error) { return report.Markdown(), nil })
	write(f.junit, report.JUnit)
	return failed
}

// printMarked describes a case that is marked as known to fail.
func (a *application) printMarked(c *eval.Result) {
	if c.Mended() {
		a.out.spans(span{bad, "MENDED  "}, span{strong, c.ID}, span{plain, ": it " + c.Verdict()})
	} else {
		a.out.spans(span{warn, "known   "}, span{plain, c.ID + ": " + c.Fails})
	}
}

func (a *application) printUnmet(unmet eval.Unmet) {
	a.out.field("unmet", unmet.String())
	for _, line := range unmet.Values {
		a.out.field("", "  "+line)
	}
}

func (a *application) printReport(report *eval.Report) {
	if a.json {
		a.out.json(report)
		return
	}
	shown := 0
	for _, c := range report.Cases {
		if c.KnownFailure() || c.Mended() {
			a.printMarked(c)
		} else if run := c.FirstFailure(); run != nil && shown < maxFailuresShown {
			shown++
			a.out.spans(span{bad, "FAILED  "}, span{strong, c.ID}, span{plain, " (" + c.Category + "): " + c.Class})
			if c.Flaky {
				a.out.field("runs", c.Verdict())
			}
			for _, unmet := range run.Unmet {
				a.printUnmet(unmet)
			}
			a.out.field("ending", run.Ending())
			a.out.field("see", a.hint("show", run.Run))
			a.out.line("")
		}
	}
	if more := report.Summary.Failed - report.Summary.Known - shown; more > 0 {
		a.out.linef("%d more failed; the report has them all.", more)
		a.out.line("")
	}
	for _, rows := range [][][]string{report.Figures(), report.Means()} {
		if rows != nil {
			a.out.table(rows)
			a.out.line("")
		}
	}
	for _, line := range report.Unmeasured() {
		a.out.spans(span{warn, "The measure "}, span{plain, line})
	}
	for _, weak := range report.WeakAreas {
		a.out.spans(span{warn, "Weak area "}, span{plain, weak.String()})
	}
	if c := report.Comparison; c != nil {
		a.out.linef("Compared with %s:", c.Baseline)
		for _, line := range c.Changes() {
			a.out.line("  " + line)
		}
	}
	a.out.spans(span{strong, report.Headline()})
}
