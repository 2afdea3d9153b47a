package backtest

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// comparison is one run, decided twice.
type comparison struct {
	*tester
	id      journal.RunID
	was, is side
	// inherit changes the origin of a child to what its parent would have given it.
	inherit func(*core.Origin)
	// checked has the `once` keys that the recorded run found free.
	checked map[core.OnceKey]bool
	// inFlight has the bounds of each attempt in flight, by call id. A model's has none.
	inFlight map[string]attempt
	// childDifference is the earliest difference in a child, and call is the id of the
	// call that started that child.
	childDifference *Difference
	call            string
	// after is a run whose difference leaves in doubt a key or a total that this step asked about.
	after   journal.RunID
	copying copying
	// storeErr is the first failure to ask the store about others' keys and totals.
	storeErr error
}

// copying is true among the records that a live fork copied from its original. The keys and
// amounts that they take are the original's, so they are not counted again.
type copying bool

// follow moves on to a record's decision, and strips a copied one of what it took.
func (c *copying) follow(d *core.Decision) {
	if in := d.Input; in.Origin != nil {
		*c = in.Origin.Fork != nil
	} else if in.Kind == core.InputFork {
		*c = false
	}
	if *c {
		d.TakeKeys, d.FreeKeys, d.Reservations = nil, nil, nil
	}
}

// decide gives a run's first difference under m, if any, and otherwise whether it has ended.
func (t *tester) decide(ctx context.Context, run journal.Run, m *machine.Machine, inherit func(*core.Origin)) (d *Difference, ended bool, err error) {
	old, err := t.pinned(ctx, run.Definition)
	if _, unfit := errors.AsType[document.Problems](err); unfit || errors.Is(err, journal.ErrNotFound) {
		return nil, false, &journal.BrokenError{Run: run.ID, Reason: "its definition can't be loaded: " + err.Error()}
	} else if err != nil {
		return nil, false, err
	}
	w := &comparison{tester: t, id: run.ID, was: newSide(old), is: newSide(m), inherit: inherit, checked: map[core.OnceKey]bool{}, inFlight: map[string]attempt{}}
	defer func() {
		if d != nil {
			w.doubtLimits(d)
		}
	}()
	for record, err := range t.store.Records(ctx, run.ID, 0) {
		if err != nil {
			return nil, false, err
		} else if len(record.Payload) == 0 {
			return nil, false, journal.ErrErased
		} else if d, err := w.step(ctx, record); d != nil || err != nil {
			return d, false, err
		}
	}
	status := w.was.Status()
	if run.Parent != "" {
		t.childReports[run.ID], _ = w.is.Report(value.Digest{})
	}
	return w.childDifference, status != core.Running && status != core.Waiting, nil
}

func (w *comparison) step(ctx context.Context, record journal.Record) (*Difference, error) {
	state := cmp.Or(w.was.State(), w.was.Machine().Start).Name
	was, err := w.was.Redecide(record, nil)
	if err != nil {
		return nil, journal.Unreadable(w.id, record.Seq, err)
	}
	w.copying.follow(was)
	in := was.Input
	if in.Kind == core.InputUpgrade { // The new definition has had the present semantics from the start.
		return nil, nil
	}
	if w.childDifference != nil && (in.At > w.childDifference.at || in.ID == w.call && in.Child != nil && in.Child.Status != core.Waiting) {
		return w.childDifference, nil
	}
	differ := func(a, b Decision) (*Difference, error) {
		return &Difference{Run: w.id, Record: record.Seq, State: state, Old: a, New: b, After: w.after, at: in.At}, nil
	}
	if a, b := w.outOfBounds(&in); a != "" {
		return differ(Decision{core.EventOutcome, a}, Decision{core.EventOutcome, b})
	}
	for _, e := range was.Events {
		if e.Kind == core.EventAdmit && e.Name != "" {
			w.checked[core.OnceKey{Tool: e.Tool, Key: e.Name}] = true
		}
	}
	adapted := w.adapt(in)
	w.after = ""
	facts := core.RecordedFacts(&adapted)
	facts.InForce = w.inForce
	if !w.copying {
		facts.KeyTaken = func(key core.OnceKey) bool { return w.held(ctx, was, key) }
		facts.Used = func(total core.Total, since int64) *apd.Decimal { return w.used(ctx, was, total, since) }
	}
	is, refusal := w.is.Step(adapted, facts)
	if err := cmp.Or(w.keys.err, w.storeErr); err != nil {
		return nil, err
	} else if refusal != nil {
		return differ(Decision{"none", "accept the " + string(in.Kind)}, Decision{core.EventRefusal, "refuse it: " + refusal.Error()})
	}
	w.copying.follow(is)
	w.books.is.enter(w.is.Machine(), is)
	before, after := w.was.facts(was), w.is.facts(is)
	for i := range max(len(before), len(after)) {
		if a, b, same := contrast(factAt(before, i), factAt(after, i)); !same {
			w.doubtAdmitted(ctx, is)
			return differ(a, b)
		} else if before[i].kind == core.EventEnter {
			state = before[i].subject
		}
	}
	w.books.countOld(record, w.was.Machine(), was)
	w.keys.change(ctx, w.id, w.is.Machine().Scope, is)
	if w.keys.err != nil {
		return nil, w.keys.err
	}
	w.noteReportDeadlines(was, is)
	// The same facts have the same effects, but for children that are driven again.
	for _, e := range is.Effects {
		i := slices.IndexFunc(was.Effects, func(old core.Effect) bool { return old.ID == e.ID })
		if i >= 0 && e.Allowance == nil {
			w.inFlight[e.ID] = attempt{in.At, boundsOf(was.Effects[i]), boundsOf(e)}
		} else if slices.ContainsFunc(is.Events, func(event core.Event) bool { return event.Kind == core.EventDispatch && event.ID == e.ID }) {
			if err := w.child(ctx, e); err != nil {
				return nil, err
			}
		}
	}
	return nil, nil
}

// inForce gives the pauses and the policy that the recorded run had, unless another policy is being
// tried. The new definition takes the place of any edit.
func (w *comparison) inForce() *core.InForce {
	now := *w.was.InForce()
	now.Edit = core.Source{}
	if w.policy != nil {
		now.Policy = core.Source{Hash: w.policy.Hash, Text: string(w.policy.Definition)}
	}
	return &now
}

// adapt gives a recorded input as the new definition would have had it.
func (w *comparison) adapt(in core.Input) core.Input {
	m := w.is.Machine()
	if in.Origin != nil {
		origin := *in.Origin
		origin.Definition, origin.Semantics, in.Origin = m.Hash, m.Semantics, &origin
		if w.inherit != nil {
			w.inherit(&origin)
		} else if origin.Allowance != nil {
			origin.Allowance = newAllowance(*origin.Allowance, w.was.Machine().Budget, m.Budget)
		}
	}
	if in.Child != nil && in.Child.Status != core.Waiting {
		if report, decided := w.childReports[journal.RunID(core.ChildID(in.ID, in.Attempt))]; decided {
			in.Child = new(*in.Child)
			in.Child.Spent.Cost, in.Child.Trust = report.Spent.Cost, report.Trust
		}
	}
	if in.Kind == core.InputApprove {
		w.is.AdoptDigest(w.was.Run, in.ID)
		if len(w.is.Approvers()) == 0 && len(w.was.Approvers()) > 0 {
			in.Signature = "" // The new machine would not have asked for a signature.
		}
	}
	in.Open = slices.DeleteFunc(slices.Clone(in.Open), func(tool string) bool { return m.Tools[tool] == nil || m.Tools[tool].Breaker == nil })
	return in
}

// newAllowance gives the allowance of a child whose parent is not being tested: the new budget,
// wherever the parent had not cut the old one short.
func newAllowance(given, was, is machine.Budget) *machine.Budget {
	parts := func(b *machine.Budget) []*int64 {
		return []*int64{&b.Steps, &b.ModelCalls, &b.ToolCalls, &b.Tokens, &b.TimeMS, &b.Delegations, &b.Handoffs, &b.Depth, &b.Children}
	}
	old, own := parts(&was), parts(&is)
	for i, part := range parts(&given) {
		if *part == *old[i] || *part > *own[i] {
			*part = *own[i]
		}
	}
	if given.USD == was.USD || is.USD.Valid && given.USD.Amount > is.USD.Amount {
		given.USD = is.USD
	}
	return &given
}

// held reports whether another run holds a `once` key. It gives the recorded answer if the
// recorded run asked about the same key, unless an earlier run's difference puts that in doubt.
func (w *comparison) held(ctx context.Context, was *core.Decision, key core.OnceKey) bool {
	taken := slices.Contains(was.Input.Taken, key)
	if key.Family != "" {
		return taken
	}
	recorded := (taken || w.checked[key]) && w.sameKey(w.was.Machine(), w.is.Machine(), key.Tool)
	switch holder, sure := w.keys.holder(ctx, w.id, w.is.Machine().Scope, key); {
	case holder != "" && !sure && holder != w.top:
		w.after = holder
		return !denies(was)
	case recorded:
		return taken
	case sure || w.others == nil:
		return sure
	}
	m := w.is.Machine()
	taken, err := w.others.HeldByOthers(ctx, m, key, m.Scope != m.Name && !w.keyedIn(m.Scope, key.Tool))
	w.storeErr = cmp.Or(w.storeErr, err)
	return taken
}

// keyedIn reports whether the recorded run took a tool's keys in a scope, where they may now be its own.
func (w *comparison) keyedIn(scope, tool string) bool {
	was := w.was.Machine()
	return was.Scope == scope && was.Tools[tool] != nil && was.Tools[tool].Once != nil
}

// child decides the run that an effect started, under the new machine's child.
func (w *comparison) child(ctx context.Context, e core.Effect) error {
	run, err := w.store.Run(ctx, journal.RunID(core.ChildID(e.ID, e.Attempt)))
	if errors.Is(err, journal.ErrNotFound) {
		return nil // The child was refused, or has yet to start.
	} else if err != nil {
		return err
	}
	d, _, err := w.decide(ctx, run, e.Tool.Machine, func(o *core.Origin) {
		o.Allowance, o.Approvers, o.Resolvers, o.Trust = e.Allowance, w.is.Approvers(), e.Resolvers, e.Trust
		// What was inherited stays as recorded if nothing has changed, since a script's path is absolute there.
		if was, is := inherited(&w.was), inherited(&w.is); !reflect.DeepEqual(was, is) {
			o.Inherited, o.Fallbacks, o.Servers, o.Prices = is.Inherited, is.Fallbacks, is.Servers, is.Prices
		}
	})
	if d != nil && (w.childDifference == nil || d.at < w.childDifference.at) {
		w.childDifference, w.call = d, e.ID
	}
	return err
}

// inherited gives the models that a run passes on to its children.
func inherited(s *side) machine.Casting {
	return s.Machine().ForChild(s.Origin().Casting, func(name string) string { return name })
}
