package backtest

import (
	"context"
	"errors"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Nobody knows how a run would have gone on after it differs, and so which `once` keys it
// would hold. A later run that asks about such a key gets the answer that it did not get in
// life, so that it is reported rather than passed.

// denies reports whether a decision refused a call, for any cause. A doubt is then settled in the
// call's favour, or it could hide that the cause has gone.
func denies(d *core.Decision) bool {
	return slices.ContainsFunc(d.Events, func(e core.Event) bool { return e.Kind == core.EventDeny })
}

// doubtKeys notes the keys that a run and its children asked for, as they were and as m would have them.
// It also counts the rest of what they took of limits.
func (t *tester) doubtKeys(ctx context.Context, from *Difference, id journal.RunID, m *machine.Machine) error {
	run, err := t.store.Run(ctx, id)
	if errors.Is(err, journal.ErrNotFound) || err == nil && run.Erased {
		return nil
	} else if err != nil {
		return err
	}
	old, err := t.pinned(ctx, run.Definition)
	if err != nil {
		return err
	}
	was := core.New(old)
	var copied copying
	for record, err := range t.store.Records(ctx, id, 0) {
		if err != nil {
			return err
		}
		d, err := was.Redecide(record, nil)
		if err != nil {
			return nil //nolint:nilerr // The difference stands, whatever follows it.
		}
		copied.follow(d)
		if t.books.countOld(record, old, d) && from.After != "" {
			t.mightTake(old, d.Reservations)
		}
		// A key that it gave up is no longer sure, though it was taken before the difference.
		t.keys.change(ctx, id, old.Scope, &core.Decision{FreeKeys: d.FreeKeys})
		for _, key := range slices.Concat(d.TakeKeys, d.FreeKeys) {
			t.keys.doubt(ctx, t.top, old.Scope, key)
		}
		for _, e := range d.Events {
			if e.Kind != core.EventAdmit {
				continue
			} else if key, ok := was.OnceKeyUnder(m.Tools[e.Tool], e.ID); ok {
				t.keys.doubt(ctx, t.top, m.Scope, key)
			}
		}
		for _, e := range d.Effects {
			if e.Tool == nil {
				continue
			}
			tool := m.Tools[e.Tool.Name]
			if child := e.Tool.Machine; child != nil {
				if tool != nil && tool.Machine != nil {
					child = tool.Machine
				}
				if err := t.doubtKeys(ctx, from, journal.RunID(core.ChildID(e.ID, e.Attempt)), child); err != nil {
					return err
				}
			}
		}
	}
	return t.keys.err
}

// doubtAdmitted notes the keys of the calls that the new definition lets in at the point where it differs.
func (w *comparison) doubtAdmitted(ctx context.Context, is *core.Decision) {
	w.keys.change(ctx, w.id, w.is.Machine().Scope, &core.Decision{FreeKeys: is.FreeKeys})
	for _, e := range is.Events {
		if e.Kind == core.EventAdmit && e.Name != "" {
			w.keys.doubt(ctx, w.top, w.is.Machine().Scope, core.OnceKey{Tool: e.Tool, Key: e.Name})
		}
	}
}
