package memstore

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/journal"
)

func (c *conn) Runs(ctx context.Context, f journal.Filter) (found []journal.Run, err error) {
	err = c.locked(ctx, func(d *Disk) error {
		all := slices.Clone(d.order)
		switch {
		case f.Urgent:
			never := time.Unix(1<<40, 0)
			slices.SortStableFunc(all, func(a, b *run) int { return cmp.Or(a.Wake, never).Compare(cmp.Or(b.Wake, never)) })
		case f.ByStart():
			slices.SortStableFunc(all, func(a, b *run) int { return a.Started.Compare(b.Started) })
			fallthrough
		default:
			slices.Reverse(all)
		}
		from := slices.Index(all, d.runs[f.Before]) + 1
		if f.Before != "" && from == 0 {
			return journal.Refuse(f.Before, journal.ErrNotFound)
		}
		for _, r := range all[from:] {
			if r.matches(&f) {
				found = append(found, r.Run)
			}
		}
		return nil
	})
	if !f.Due.IsZero() {
		slices.SortStableFunc(found, func(a, b journal.Run) int { return a.Wake.Compare(b.Wake) })
	}
	found = found[min(f.Skip, len(found)):]
	return found[:min(cmp.Or(max(f.Limit, 0), len(found)), len(found))], err
}

func matchesIfSet[T ~string](want, has T) bool { return want == "" || want == has }

func (r *run) matches(f *journal.Filter) bool {
	lacks := func(term journal.Term) bool { return !slices.Contains(r.terms, term) }
	return matchesIfSet(f.Status, r.Status) && matchesIfSet(f.Machine, r.Machine) && matchesIfSet(f.Subject, r.Subject) && matchesIfSet(f.Parent, r.Parent) &&
		matchesIfSet(f.Source, r.Source) && matchesIfSet(f.Starter, r.Starter) && (!f.Top || r.Parent == "") &&
		(f.Due.IsZero() || !r.Wake.IsZero() && !r.Wake.After(f.Due)) && (!f.Urgent && !f.NeedsPerson || r.NeedsPerson && !r.Trial) &&
		(f.EndState == "" || f.EndState == r.State && strings.Contains(journal.EndedStatuses, r.Status)) &&
		!r.Started.Before(f.Since) && (f.Until.IsZero() || r.Started.Before(f.Until)) && !slices.ContainsFunc(f.Terms, lacks)
}

func (c *conn) Count(ctx context.Context, f journal.Filter) (int, error) {
	runs, err := c.Runs(ctx, f)
	return len(runs), err
}

func (c *conn) Machines(ctx context.Context) (names []string, err error) {
	runs, err := c.Runs(ctx, journal.Filter{})
	for _, r := range runs {
		names = append(names, r.Machine)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func (c *conn) AddTerms(ctx context.Context, terms map[journal.RunID][]journal.Term) error {
	return c.locked(ctx, func(d *Disk) error {
		for id, list := range terms {
			if r := d.runs[id]; r != nil && !r.Erased && len(r.terms) == 0 {
				r.terms = list
			}
		}
		return nil
	})
}

func (c *conn) Prune(ctx context.Context, ids []journal.RunID) error {
	return c.locked(ctx, func(d *Disk) error {
		if d.restored {
			return journal.ErrRestored
		}
		d.countChange()
		// A child comes after its parent.
		d.order = slices.DeleteFunc(slices.Clone(d.order), func(r *run) bool {
			if !slices.Contains(ids, r.ID) && !slices.Contains(d.pruned, r.Parent) {
				return false
			}
			d.releaseFiles(func(h hold) bool { return h.Run == r.ID }, func(h hold) bool { return h.Run != "" })
			d.pruned = append(slices.Clip(d.pruned), r.ID)
			delete(d.runs, r.ID)
			return true
		})
		return nil
	})
}

func (d *Disk) refusePruned(id journal.RunID) error {
	if slices.Contains(d.pruned, id) {
		return journal.Refuse(id, journal.ErrPruned)
	}
	return nil
}
