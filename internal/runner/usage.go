package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
	"github.com/pawl/pawl/internal/runner/inforce"
)

const (
	runsPage = 500
	// defaultSearch is how many runs are read for the text of keys, unless a query says.
	defaultSearch = 20_000
)

// UsageQuery says which totals of a limit to give. The zero query gives all that are above zero.
type UsageQuery struct {
	// Key, unless nil, picks the total of one key, in each limit that has keys.
	Key any
	// Most, unless zero, keeps only so many of the fullest.
	Most int
	// Search, unless zero, is how many runs of each machine may be read for the text of keys.
	Search int
}

// Usage is how much of a limit is used now.
type Usage struct {
	// Machine is the definition that has the limit, or nil if the limit is store-wide.
	Machine *machine.Machine
	Limit   *machine.Limit
	// Since is when its window began, or zero.
	Since time.Time
	// Totals has the fullest first. More counts those that were left out.
	Totals []KeyUsage
	More   int
}

// KeyUsage is one total of a limit.
type KeyUsage struct {
	// Key is as [core.LimitKey] gives it. It is empty if the limit has none, or if no run that
	// was read has its text: the store itself keeps only a digest.
	Key  string
	Used *apd.Decimal

	digest value.Digest
}

// LimitedMachines gives the definitions whose limits bind each machine's next run, in order of
// name: the one that was last served, and any other that has started a run since.
func (r *Runner) LimitedMachines(ctx context.Context) (machines []*machine.Machine, err error) {
	h, err := r.readScopes(ctx)
	if err != nil {
		return nil, err
	}
	state, err := inforce.Read(ctx, r.Store)
	if err != nil {
		return nil, err
	}
	for _, served := range state.Served {
		m, err := inforce.ServedMachine(ctx, r.Store, &served)
		if err != nil {
			return nil, err
		}
		machines = append(machines, m)
	}
	for name := range h.byMachine {
		runs, err := r.Store.Runs(ctx, journal.Filter{Machine: name, Limit: runsPage})
		if err != nil {
			return nil, err
		} else if len(runs) == 0 {
			continue
		}
		// A fork has the definition of an older run, and a trial may have one that was never used.
		latest := runs[max(0, slices.IndexFunc(runs, func(run journal.Run) bool { return !run.Trial && run.Source == "" }))]
		if served := state.ServedAs(name); served != nil && (served.Hash == latest.Definition || latest.Started.Before(served.At)) {
			continue
		}
		m, err := r.machineOf(ctx, latest.ID)
		if err != nil {
			return nil, err
		}
		machines = append(machines, m)
	}
	slices.SortStableFunc(machines, func(a, b *machine.Machine) int { return cmp.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(machines, func(m *machine.Machine) bool { return len(m.Limits) == 0 }), nil
}

// Usages gives the usage of each limit of some machines. Where two definitions of one machine
// have a limit alike, it is given once.
func (r *Runner) Usages(ctx context.Context, machines []*machine.Machine, q UsageQuery) (all []Usage, err error) {
	for _, m := range machines {
		unlisted := slices.DeleteFunc(slices.Clone(m.Limits), func(l *machine.Limit) bool {
			return slices.ContainsFunc(all, func(u Usage) bool { return u.describes(m, l) })
		})
		usages, err := r.usagesOf(ctx, m, unlisted, q)
		if err != nil {
			return nil, err
		}
		all = append(all, usages...)
	}
	return all, nil
}

func (u *Usage) describes(m *machine.Machine, l *machine.Limit) bool {
	return u.Machine.Name == m.Name && u.Machine.Scope == m.Scope && u.Limit.Name == l.Name && u.Limit.Cap() == l.Cap() &&
		u.Limit.Else() == l.Else() && u.Limit.Observe == l.Observe && u.Limit.Key.Expanded() == l.Key.Expanded()
}

// PolicyUsages gives the usage of each limit of the store's policy.
func (r *Runner) PolicyUsages(ctx context.Context, q UsageQuery) (all []Usage, err error) {
	state, err := inforce.Read(ctx, r.Store)
	if err != nil || state.Policy == nil {
		return nil, err
	}
	source, err := r.InForce.Source(ctx, r.Store, machine.FromPolicy, state.Policy)
	if err != nil {
		return nil, err
	}
	policy, err := machine.Beside(machine.FromPolicy, source.Text, semantics.Present)
	if err != nil {
		return nil, err
	}
	return r.usagesOf(ctx, nil, policy.Limits, q)
}

func (r *Runner) usagesOf(ctx context.Context, m *machine.Machine, limits []*machine.Limit, q UsageQuery) (all []Usage, err error) {
	all = make([]Usage, len(limits))
	for i, limit := range limits {
		if all[i], err = r.Usage(ctx, m, limit, q); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Usage reads the totals of one limit. m is nil if the limit is store-wide.
func (r *Runner) Usage(ctx context.Context, m *machine.Machine, limit *machine.Limit, q UsageQuery) (Usage, error) {
	u, since := Usage{Machine: m, Limit: limit}, limit.Per.Start(r.now().UnixMilli())
	if since != 0 {
		u.Since = time.UnixMilli(since).UTC()
	}
	scopes, sharers := wholeStore, []string{""}
	if m != nil {
		h, err := r.readScopes(ctx)
		if err != nil {
			return u, err
		}
		scopes = h.names(m)
		sharers = h.members(scopes)
	}
	if limit.Key == nil || q.Key != nil {
		total := core.Total{Limit: limit.Name, StoreWide: limit.StoreWide}
		if limit.Key != nil {
			total.Key = core.LimitKey(q.Key)
		}
		used, err := r.reserved(ctx, r.totalDigests(total, scopes, ""), since)
		u.Totals = []KeyUsage{{Key: total.Key, Used: used}}
		return u, err
	}
	totals, err := r.keyTotals(ctx, limit.Name, scopes, since)
	if err != nil {
		return u, err
	}
	u.Totals = totals[:min(len(totals), cmp.Or(q.Most, len(totals)))]
	u.More = len(totals) - len(u.Totals)
	err = r.nameKeys(ctx, &u, sharers, cmp.Or(q.Search, defaultSearch))
	slices.SortStableFunc(u.Totals, func(a, b KeyUsage) int { return cmp.Or(b.Used.Cmp(a.Used), cmp.Compare(a.Key, b.Key)) })
	return u, err
}

// keyTotals gives a limit's totals that are above zero, the fullest first, without their keys' text.
func (r *Runner) keyTotals(ctx context.Context, limit string, scopes []string, since int64) (totals []KeyUsage, err error) {
	byKey := map[value.Digest][]value.Digest{}
	for _, scope := range scopes {
		stored, err := r.Store.ReservedKeys(ctx, r.limitPrefix(limit, scope, ""), time.UnixMilli(since))
		if err != nil {
			return nil, err
		}
		for _, digest := range stored {
			key := digest
			clear(key[:limitPrefixBytes])
			byKey[key] = append(byKey[key], digest)
		}
	}
	for key, digests := range byKey {
		used, err := r.reserved(ctx, digests, since)
		if err != nil {
			return nil, err
		} else if !used.IsZero() {
			totals = append(totals, KeyUsage{Used: used, digest: key})
		}
	}
	slices.SortFunc(totals, func(a, b KeyUsage) int { return cmp.Or(b.Used.Cmp(a.Used), slices.Compare(a.digest[:], b.digest[:])) })
	return totals, nil
}

// nameKeys finds the text of keys in the records of some machines' runs, from the newest, until
// it has them all. The empty name stands for every machine.
func (r *Runner) nameKeys(ctx context.Context, u *Usage, machines []string, mostRuns int) error {
	unnamed := map[value.Digest]*KeyUsage{}
	for i, total := range u.Totals {
		unnamed[total.digest] = &u.Totals[i]
	}
	name := func(share core.Share) {
		if share.Limit != u.Limit.Name || share.StoreWide != u.Limit.StoreWide {
			return
		}
		if total := unnamed[r.unscopedDigest(share.Total, "")]; total != nil {
			total.Key = share.Key
			delete(unnamed, total.digest)
		}
	}
	for _, m := range machines {
		filter := journal.Filter{Machine: m, Limit: runsPage}
		for read := 0; read < mostRuns && len(unnamed) > 0; read += runsPage {
			runs, err := r.Store.Runs(ctx, filter)
			for i := 0; err == nil && i < len(runs) && len(unnamed) > 0; i++ {
				filter.Before = runs[i].ID
				// The summary of a run that is running can be older than its records.
				if run := runs[i]; !run.Erased && (run.Status == string(core.Running) || !run.Updated.Before(u.Since)) {
					err = r.eachShare(ctx, run.ID, name)
				}
			}
			if err != nil {
				return err
			} else if len(runs) < runsPage {
				break
			}
		}
	}
	return nil
}

// eachShare visits the shares that a run's calls have taken. It passes over what it can't read.
func (r *Runner) eachShare(ctx context.Context, id journal.RunID, visit func(core.Share)) error {
	for record, err := range r.Store.Records(ctx, id, 0) {
		if _, broken := errors.AsType[*journal.BrokenError](err); broken {
			return nil
		} else if err != nil {
			return err
		} else if !slices.Contains(record.Kinds, string(core.EventDispatch)) && !slices.Contains(record.Kinds, string(core.EventReconcile)) {
			continue
		}
		if entry, err := core.Decode(record); err == nil {
			for _, e := range entry.Events {
				for _, share := range e.Shares {
					visit(share)
				}
			}
		}
	}
	return nil
}

// ParseLimitKey reads a key that a person has typed: JSON if it is a list, an object or in quotes,
// and otherwise the text itself.
func ParseLimitKey(typed string) any {
	if key, err := value.Parse([]byte(typed)); err == nil && strings.ContainsAny(typed, `[{"`) {
		return key
	}
	return typed
}
