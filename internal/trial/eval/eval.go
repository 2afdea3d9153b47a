package eval

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/internal/app"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/trial/harness"
)

// Options say how a dataset is run.
type Options struct {
	// Run gives the model of a case with no script, the folder and the principal.
	Run runner.Options
	// Live lets writes with no recorded result be performed.
	Live bool
	// NoScripts sets the cases' scripts aside.
	NoScripts           bool
	Repeat, Concurrency int
	// Folder, which is absolute, keeps the scripts that cases give as lines, so that
	// their runs can be resumed and forked.
	Folder string
	// Done, unless nil, is called after each run, from any goroutine.
	Done func()
}

// Check names the first thing that a case's run would lack.
func (d *Dataset) Check(host *runner.Host, m *machine.Machine, o Options) error {
	// A script has been read already, so it need not be a file yet.
	probe := app.WithModels(host, func(ref model.Ref, getenv func(string) string) (model.Model, error) {
		if strings.HasPrefix(ref.Name, model.Script+":"+o.scriptFolder()) {
			return nil, nil
		}
		return host.OpenModel(ref, getenv)
	})
	for _, c := range d.Cases {
		if i := slices.IndexFunc(c.steps, func(s step) bool { return s.writesExternally(m) }); i >= 0 && !o.Live {
			return &core.BadInput{Err: fmt.Errorf("%s:%d: a run that is not live lets no agent write; use --live, or `pawl test`", d.File, c.steps[i].line)}
		} else if len(c.used) > 0 && !o.Live {
			return &core.BadInput{Err: fmt.Errorf("%s:%d: a run that is not live counts only its own calls, and so ignores `used`; use --live, or `pawl test`", d.File, c.line)}
		} else if err := probe.Check(m, d.optionsFor(c, &o)); err != nil {
			return fmt.Errorf("%s:%d: the case %s can't run: %w", d.File, c.line, c.ID, err)
		}
	}
	return nil
}

// scriptsName is that of the folder, beside the reports, with the scripts that cases give as lists.
const scriptsName = "scripts"

func (o *Options) scriptFolder() string { return filepath.Join(o.Folder, scriptsName) }

func (o *Options) scriptFile(c *Case) string {
	if o.NoScripts {
		return ""
	} else if c.script == nil {
		return c.scriptFile
	}
	return filepath.Join(o.scriptFolder(), fmt.Sprintf("%.12x.jsonl", [32]byte(value.Sum("pawl/script", c.script))))
}

func (d *Dataset) optionsFor(c *Case, o *Options) runner.Options {
	run := o.Run
	// An isolated run has no tool to perform a write with, so it can be decided as real work is.
	run.Input, run.Trial, run.Dry = c.given, true, !o.Live && !d.isolated
	run.Subject = c.subject
	if c.principal != nil {
		run.Principal = *c.principal
	}
	if file := o.scriptFile(c); file != "" {
		run.Model = model.Script + ":" + file
	}
	return run
}

// Run makes runs of every case in r's store, and judges them. An error means that
// it could not: a case that fails is in the report. A test file may set a policy, and so
// needs a store of its own.
func (d *Dataset) Run(ctx context.Context, r *runner.Runner, m *machine.Machine, o Options) (*Report, error) {
	started := time.Now().UTC().Truncate(time.Millisecond)
	report := &Report{
		Format: Format, ID: started.Format("20060102-150405-") + strings.ToLower(rand.Text()[:5]), Started: started,
		Machine: Source{Name: m.Name, Hash: m.Hash.String()}, Dataset: Source{Name: d.File, Hash: d.Hash.String()},
		Description: d.Description, Live: o.Live, Repeat: max(o.Repeat, 1), machine: m, policy: d.policy,
	}
	if p := d.policy; p != nil {
		if _, err := r.SetPolicy(ctx, p, p.Definition, o.Run.Principal, ""); err != nil {
			return nil, err
		}
	}
	for _, m := range d.measures {
		report.Measures = append(report.Measures, m.Measure)
	}
	for _, c := range d.Cases {
		report.Cases = append(report.Cases, &Result{ID: c.ID, Category: c.Category, Line: c.line, Fails: c.fails, Runs: make([]*Run, report.Repeat)})
		if c.script != nil && !o.NoScripts {
			if err := writeWhole(o.scriptFile(c), c.script); err != nil {
				return nil, err
			}
		}
	}
	group, stopped := errgroup.WithContext(ctx)
	group.SetLimit(max(o.Concurrency, 1))
	for n := 0; n < len(d.Cases)*report.Repeat && stopped.Err() == nil; n++ {
		i, repeat := n/report.Repeat, n%report.Repeat
		c, options := d.Cases[i], d.optionsFor(d.Cases[i], &o)
		options.ID = journal.RunID(fmt.Sprintf("eval-%s-%d", report.ID, i+1))
		if repeat > 0 {
			options.ID += journal.RunID(fmt.Sprint(".", repeat+1))
		}
		// A dry run takes no `once` key. It has no space of its own, so that a live fork
		// of it meets the real keys.
		if !options.Dry {
			options.Space = string(options.ID)
		}
		group.Go(func() (err error) {
			report.Cases[i].Runs[repeat], err = d.runCase(stopped, r, m, c, options)
			if err != nil {
				return fmt.Errorf("the case %s: %w", c.ID, err)
			} else if o.Done != nil {
				o.Done()
			}
			return nil
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	report.summarize()
	return report, nil
}

func (d *Dataset) runCase(ctx context.Context, r *runner.Runner, m *machine.Machine, c *Case, o runner.Options) (*Run, error) {
	t, began := newTrial(r, m, c, d.isolated), time.Now()
	// Only a test signs for the approvers, since it can perform nothing.
	if d.isolated {
		var err error
		if m, t.keys, err = harness.WithOwnKeys(m); err != nil {
			return nil, err
		}
	}
	if err := t.drive(ctx, m, o); err != nil {
		return nil, err
	}
	took := time.Since(began)
	run, h, err := readHistory(ctx, t.Runner, o.ID)
	if err != nil {
		return nil, err
	}
	view := run.View()
	out := &Run{
		Run: string(o.ID), Status: string(view.Status), State: view.State, Cause: string(view.Cause), Error: view.Error, Path: view.Path,
		Models: m.Models(run.Origin().Casting), Scripted: run.Scripted(), LatencyMS: float64(took.Microseconds()) / 1000,
		Retries: h.retries, Tokens: view.Spent.Tokens, Measures: map[string]float64{}, Setbacks: h.setbacks(), reached: h.reached,
	}
	out.waitsFor, out.Unmet = describeWaiting(view.Waiting), slices.Concat(t.lacking, t.problems)
	if d.isolated && len(t.lacking) > 0 {
		// Whatever else went wrong may only follow from that.
		out.Unmet, out.Class = t.lacking, MissingStandIn
		return out, nil
	}
	f := c.facts(run, h)
	// A test that has stopped at a step has not come to where its expectations should hold.
	if !d.isolated || len(t.problems) == 0 {
		out.Unmet = append(out.Unmet, d.unmet(c, f)...)
	}
	d.judge(f, out)
	if len(t.lacking) > 0 {
		out.Class = unrecordedWrite
	}
	return out, nil
}

// The classes that no dataset gives.
const (
	unclassified    = "unclassified"
	unrecordedWrite = "unrecorded_write"
	// MissingStandIn is the class of a test that lacks a result or a reply.
	MissingStandIn = "missing_stand_in"
)

// unmet holds a run to a case's expectations. If none of them says anything of it, a test
// fails, and any other case is expected to succeed.
func (d *Dataset) unmet(c *Case, f facts) (all []Unmet) {
	asserted := slices.ContainsFunc(c.steps, step.asserts)
	for _, e := range c.expect {
		unmet, applied := e.unmetBy(f)
		asserted = asserted || applied && e.asserts
		if unmet != nil {
			all = append(all, *unmet)
		}
	}
	if asserted || len(all) > 0 {
		return all
	} else if d.isolated {
		return []Unmet{{Name: "expect", Line: c.line, Why: "the `if` of every expectation is false, so the case asserts nothing"}}
	} else if unmet, _ := d.succeeds.unmetBy(f); unmet != nil {
		unmet.Line = c.line
		return []Unmet{*unmet}
	}
	return nil
}

// judge takes a run's measures, and classes it if anything is unmet.
func (d *Dataset) judge(f facts, out *Run) {
	measures := map[string]any{}
	for _, m := range d.measures {
		if number, err := m.take(f); err != nil {
			out.Unmeasured = append(out.Unmeasured, Unmet{Name: m.Name, Why: err.Error()})
		} else if number != nil {
			measures[m.Name] = number
			out.Measures[m.Name], _ = value.NearestFloat(number)
		}
	}
	out.Passed = len(out.Unmet) == 0
	if out.Passed {
		return
	}
	var unmet []any
	for _, u := range out.Unmet {
		unmet = append(unmet, u.Name)
	}
	f["unmet"], f["measures"], out.Class = unmet, measures, unclassified
	for _, class := range d.classes {
		if yes, _ := holds(class.when, f); yes {
			out.Class = class.name
			break
		}
	}
}

// take gives the measure of a run as an exact number, or nil if the run does not count.
func (m *measure) take(f facts) (number any, err error) {
	if counts, err := holds(m.when, f); !counts {
		return nil, err
	}
	v, err := m.value.Eval(f.get)
	switch _, inRange := value.NearestFloat(v); {
	case err != nil:
		return nil, err
	case v == true:
		return int64(1), nil
	case v == false:
		return int64(0), nil
	case inRange:
		return v, nil
	case value.Rat(v) != nil:
		return nil, errors.New("it is too large to average")
	}
	return nil, fmt.Errorf("it is of type %s, not a number or a boolean", value.TypeName(v))
}
