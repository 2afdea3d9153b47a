// Package probe evaluates an expression that is no part of a machine, on given values or on a
// stored run at one of its records, and gives the values of its parts.
package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/inspect/calls"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/trust"
	"github.com/pawl/pawl/internal/runner"
)

// Result is what an expression gave.
type Result struct {
	Value any `json:"value"`
	// Error says why it has no value.
	Error string      `json:"error,omitzero"`
	Parts []expr.Part `json:"parts"`
	// Record is the number of the record, on a stored run.
	Record *int64 `json:"record,omitzero"`
	// Call is the one that `tool` and `args` were of, if any.
	Call *Call `json:"call,omitzero"`
}

// Call is one of the calls in a record.
type Call struct {
	Tool string `json:"tool"`
	Args any    `json:"args"`
	// Number counts from 1, among the record's Of.
	Number int `json:"number"`
	Of     int `json:"of"`
	// AtGate says that the run was read as the call's rules read it, and not as the record left it.
	AtGate bool `json:"at_gate"`

	denied bool
}

// Evaluate compiles source in the scope that newScope gives, and evaluates it. It fails with
// [document.Problems] if source is no expression there.
func Evaluate(source string, newScope func(*document.Report) *expr.Scope, vars expr.Vars) (*Result, error) {
	report := &document.Report{File: "the expression"}
	e := newScope(report).Expr(&document.Node{Scalar: source}, "")
	if err := report.Err(); err != nil {
		return nil, err
	}
	v, err := e.Eval(vars)
	result := &Result{Value: v, Parts: e.Parts(vars)}
	if failure, ok := errors.AsType[*expr.Error](err); ok {
		result.Error = failure.Reason
	}
	return result, nil
}

// Place is a moment in a stored run.
type Place struct {
	// Record, if nil, stands for the run as it is now or, if the expression is about a call,
	// for the last record that put one to the gate.
	Record *int64
	// Call counts the record's calls from 1. Zero is the first that a rule denied, or else the first.
	Call int
}

// OnRun evaluates source on a stored run. A place that the run lacks is a [core.BadInput].
func OnRun(ctx context.Context, r *runner.Runner, id journal.RunID, at Place, source string) (*Result, error) {
	var entries []*core.Entry
	stored, err := r.Load(ctx, id, func(_ *runner.Run, e *core.Entry) { entries = append(entries, e) })
	if err != nil {
		return nil, err
	}
	m, last := stored.Machine(), int64(len(entries)-1)
	if at.Record == nil {
		result, err := Evaluate(source, m.ExprScope, stored.Vars(nil, nil))
		latest := lastAtGate(entries)
		if err == nil && at.Call == 0 {
			result.Record = &last
			return result, nil
		} else if latest < 0 && err != nil {
			return nil, err
		}
		at.Record = new(max(latest, 0))
	}
	if *at.Record < 0 || *at.Record > last {
		return nil, badPlace("the run %s has no record %d; its records are 0 to %d", id, *at.Record, last)
	}
	run := core.New(m)
	for _, e := range entries[:*at.Record] {
		if err := run.Restore(e); err != nil {
			return nil, err
		}
	}
	result, err := inRecord(run, entries[*at.Record], at, source)
	if err != nil {
		return nil, err
	}
	result.Record = at.Record
	return result, nil
}

func badPlace(format string, args ...any) error {
	return &core.BadInput{Err: fmt.Errorf(format, args...)}
}

// lastAtGate gives the number of the last record that admits or denies a call, or -1.
func lastAtGate(entries []*core.Entry) int64 {
	for i, entry := range slices.Backward(entries) {
		if slices.ContainsFunc(entry.Events, func(e core.Event) bool { return e.Kind == core.EventAdmit || e.Kind == core.EventDeny }) {
			return int64(i)
		}
	}
	return -1
}

// answer is how the expression came out for one call.
type answer struct {
	call   Call
	result *Result
	err    error
}

// inRecord applies entry to run, and evaluates source for one of its calls, or else after it.
func inRecord(run *core.Run, entry *core.Entry, at Place, source string) (*Result, error) {
	forCall := func(t *machine.Tool, vars expr.Vars) answer {
		a := answer{call: Call{Tool: t.Name, Args: vars("args")}}
		a.result, a.err = Evaluate(source, func(report *document.Report) *expr.Scope { return run.Machine().CallScope(t, report) }, vars)
		return a
	}
	var answers []answer
	var latestTool *machine.Tool
	var latest int
	err := run.Revisit(entry, core.Onlooker{
		Call: func(t *machine.Tool, vars expr.Vars, admitted bool) {
			// A call that is admitted and started in one record comes to its rules twice.
			latestTool, latest = t, slices.IndexFunc(answers, func(a answer) bool { return a.call.Tool == t.Name && value.Equal(a.call.Args, vars("args")) })
			if latest < 0 || !admitted {
				latest, answers = len(answers), append(answers, forCall(t, vars))
			}
		},
		Denial: func(_ int, _ *machine.Rule, vars expr.Vars, _ []trust.Finding) {
			answers[latest] = forCall(latestTool, vars)
			answers[latest].call.denied = true
		},
	})
	if err != nil {
		return nil, fmt.Errorf("record %d can't be derived again: %w", *at.Record, err)
	}
	atGate := len(answers) > 0
	if !atGate {
		for _, id := range callIDs(entry) {
			if t, args := run.CallOf(id); t != nil {
				answers = append(answers, forCall(t, run.Vars(t, args)))
			}
		}
	}
	if at.Call < 0 || at.Call > len(answers) {
		return nil, badPlace("record %d has %s, so there is no call %d", *at.Record, text.Count(len(answers), "call"), at.Call)
	} else if len(answers) == 0 {
		return Evaluate(source, run.Machine().ExprScope, run.Vars(nil, nil))
	}
	i := at.Call - 1
	if at.Call == 0 {
		i = max(slices.IndexFunc(answers, func(a answer) bool { return a.call.denied }), 0)
	}
	chosen := answers[i]
	if chosen.err != nil {
		return nil, chosen.err
	}
	chosen.call.Number, chosen.call.Of, chosen.call.AtGate = i+1, len(answers), atGate
	chosen.result.Call = &chosen.call
	return chosen.result, nil
}

// callIDs names each call that an entry's events are about.
func callIDs(entry *core.Entry) (ids []string) {
	for i := range entry.Events {
		if id := calls.About(&entry.Events[i]); id != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}
