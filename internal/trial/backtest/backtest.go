// Package backtest decides stored runs again under another definition. It performs no
// effect, and only reads the store.
//
// Each recorded input goes to two runs of the core: one on the definition that the run
// had, and one on the new. They are compared until they first differ, as every later
// input answered what the first of them did.
package backtest

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

const (
	pageRuns       = 1000
	cachedMachines = 64
)

// Difference is the first decision at which a run would have gone another way.
type Difference struct {
	Run     journal.RunID `json:"run"`
	Started time.Time     `json:"started"`
	// Child is the descendant that decides it, if the run itself does not. Record and
	// State are then that one's.
	Child  journal.RunID `json:"child,omitzero"`
	Record int64         `json:"record"`
	State  string        `json:"state"`
	// Old is what was decided, and New what would have been.
	Old Decision `json:"old"`
	New Decision `json:"new"`
	// After is set if the run differs only in case an earlier one, which differs too, takes or leaves a `once` key or room in a limit.
	After journal.RunID `json:"after,omitzero"`

	// at is the time of the decision.
	at int64
}

// Decision is one side of a difference.
type Decision struct {
	// Kind is that of the core's event, or "none" or "refusal".
	Kind core.EventKind `json:"kind"`
	Text string         `json:"text"`
}

// Summary counts a machine's runs. Runs were compared, and the Different and the
// Unfinished are among them. The rest were left out.
type Summary struct {
	Runs      int `json:"runs"`
	Different int `json:"different"`
	// Unfinished runs went the same way up to their last record.
	Unfinished int `json:"unfinished"`
	Erased     int `json:"erased"`
	Trials     int `json:"trials"`
	Damaged    int `json:"damaged"`
}

// Options say which runs to decide, and who is told of each as it is found.
type Options struct {
	// Since, unless zero, leaves out runs that started before it.
	Since time.Time
	// Policy, unless nil, takes the place of whatever policy a run had.
	Policy *machine.Policy
	// Others, unless nil, knows the keys and totals of other machines, and of `once add`.
	Others  *runner.Runner
	Differs func(*Difference)
	// Damaged is told of a run that its own definition does not give again.
	Damaged func(journal.RunID, error)
}

type tester struct {
	store    journal.Store
	others   *runner.Runner
	m        *machine.Machine
	policy   *machine.Policy
	keys     keyStore
	books    books
	machines map[value.Digest]*machine.Machine
	forms    expr.Comparer
	// top is the run that is being decided, with its descendants.
	top journal.RunID
	// childReports has what its descendants would have reported, under the new prices and trust.
	childReports map[journal.RunID]*core.Report
}

// Run decides the stored runs that have m's name, oldest first.
func Run(ctx context.Context, store journal.Store, m *machine.Machine, o Options) (s Summary, err error) {
	t := &tester{store: store, others: o.Others, m: m, policy: o.Policy, books: newBooks(), machines: map[value.Digest]*machine.Machine{}}
	defer t.keys.close()
	for run, err := range oldestFirst(ctx, store, m.Name) {
		if err == nil {
			err = t.test(ctx, run, o, &s)
		}
		if err != nil {
			return s, err
		}
	}
	return s, nil
}

func (t *tester) test(ctx context.Context, run journal.Run, o Options, s *Summary) error {
	early := run.Started.Before(o.Since)
	if early {
		s = &Summary{}
	}
	switch nested, err := t.nested(ctx, run); {
	case err != nil || nested:
		return err
	case run.Trial:
		s.Trials++
		return nil
	case run.Erased:
		s.Erased++
		return nil
	}
	// An earlier run matters only for the keys and amounts that it would hold, and did not.
	if old, err := t.pinned(ctx, run.Definition); early && (err != nil || !t.hasNewOnce(old) && !t.hasNewTotals(old)) {
		return ctx.Err()
	}
	t.top, t.childReports = run.ID, map[journal.RunID]*core.Report{}
	clear(t.books.counted)
	d, ended, err := t.decide(ctx, run, t.m, nil)
	if d != nil && err == nil {
		err = t.doubtKeys(ctx, d, run.ID, t.m)
	}
	_, damaged := errors.AsType[*journal.BrokenError](err)
	switch {
	case errors.Is(err, journal.ErrErased):
		s.Erased++
	case damaged:
		s.Damaged++
		if !early {
			o.Damaged(run.ID, err)
		}
	case err != nil:
		return err
	case d != nil && !early:
		s.Runs, s.Different = s.Runs+1, s.Different+1
		if d.Run != run.ID {
			d.Child = d.Run
		}
		d.Run, d.Started = run.ID, run.Started.UTC()
		o.Differs(d)
	case !ended:
		s.Runs, s.Unfinished = s.Runs+1, s.Unfinished+1
	default:
		s.Runs++
	}
	return nil
}

// nested reports whether a run is below another of its machine, and so is decided with it.
func (t *tester) nested(ctx context.Context, run journal.Run) (_ bool, err error) {
	for run.Parent != "" {
		run, err = t.store.Run(ctx, run.Parent)
		if err != nil || run.Machine == t.m.Name {
			return err == nil, err
		}
	}
	return false, nil
}

func (t *tester) pinned(ctx context.Context, hash value.Digest) (*machine.Machine, error) {
	if m := t.machines[hash]; m != nil {
		return m, nil
	} else if len(t.machines) >= cachedMachines {
		t.machines, t.forms = map[value.Digest]*machine.Machine{}, expr.Comparer{}
	}
	definition, err := t.store.Definition(ctx, hash)
	if err != nil {
		return nil, err
	}
	t.machines[hash], err = machine.Stored(definition)
	return t.machines[hash], err
}

// hasNewOnce reports whether the new family has a `once` that the old one lacks.
func (t *tester) hasNewOnce(old *machine.Machine) bool {
	for _, m := range t.m.Family() {
		for name, tool := range m.Tools {
			if tool.Once != nil && !slices.ContainsFunc(old.Family(), func(was *machine.Machine) bool { return t.sameKey(was, m, name) }) {
				return true
			}
		}
	}
	return false
}

func (t *tester) sameKey(was, is *machine.Machine, tool string) bool {
	return was.Scope == is.Scope && was.Tools[tool] != nil && t.forms.Same(was.Tools[tool].Once, is.Tools[tool].Once)
}

// oldestFirst yields the runs that a machine has now. A store lists the newest first, so
// it notes where each page begins, then reads the pages again from the last.
func oldestFirst(ctx context.Context, store journal.Store, name string) iter.Seq2[journal.Run, error] {
	return func(yield func(journal.Run, error) bool) {
		read := func(before journal.RunID) ([]journal.Run, error) {
			return store.Runs(ctx, journal.Filter{Machine: name, Before: before, Limit: pageRuns})
		}
		var cursors []journal.RunID
		newest, err := read("")
		for page := newest; err == nil && len(page) == pageRuns; {
			cursors = append(cursors, page[pageRuns-1].ID)
			page, err = read(page[pageRuns-1].ID)
		}
		for i := len(cursors) - 1; i >= -1 && err == nil; i-- {
			page := newest
			if i >= 0 {
				page, err = read(cursors[i])
			}
			for _, run := range slices.Backward(page) {
				if !yield(run, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(journal.Run{}, err)
		}
	}
}
