package runner

import (
	"context"
	"slices"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// The digest of a total begins with bytes that stand for its limit and scope, by which the store
// can list a limit's totals. The rest stand for its limit and key, and are the same in every scope.
const limitPrefixBytes = 12

func (r *Runner) limitPrefix(limit, scope, space string) []byte {
	digest := r.keyedDigest(map[string]any{"limit": limit, "scope": scope}, space)
	return digest[:limitPrefixBytes]
}

// unscopedDigest is the digest of a total with zeros for its prefix.
func (r *Runner) unscopedDigest(total core.Total, space string) value.Digest {
	digest := r.keyedDigest(map[string]any{"limit": total.Limit, "key": total.Key}, space)
	clear(digest[:limitPrefixBytes])
	return digest
}

// totalDigests gives a total as the store holds it under each of some scopes. Amounts are
// added to the first.
func (r *Runner) totalDigests(total core.Total, scopes []string, space string) []value.Digest {
	digests := slices.Repeat([]value.Digest{r.unscopedDigest(total, space)}, len(scopes))
	for i, scope := range scopes {
		copy(digests[i][:], r.limitPrefix(total.Limit, scope, space))
	}
	return digests
}

// wholeStore stands for the scope of a store-wide limit. No scope has the empty name.
var wholeStore = []string{""}

func (l *lookup) totalDigests(total core.Total) []value.Digest {
	scopes := wholeStore
	if !total.StoreWide {
		scopes = l.scopeNames()
	}
	r, space := l.run.runner, l.run.Origin().Space
	last := r.lastTotal.Load()
	if last == nil || last.total != total || last.space != space || !slices.Equal(last.scopes, scopes) {
		last = &digestedTotal{total, scopes, space, r.totalDigests(total, scopes, space)}
		r.lastTotal.Store(last)
	}
	return last.digests
}

// digestedTotal spares working out again the digests of a total, which a step asks about and then adds to.
type digestedTotal struct {
	total   core.Total
	scopes  []string
	space   string
	digests []value.Digest
}

func (r *Runner) reserved(ctx context.Context, keys []value.Digest, since int64) (*apd.Decimal, error) {
	return journal.SumOf(keys, func(key value.Digest) (*apd.Decimal, error) { return r.Store.Reserved(ctx, key, time.UnixMilli(since)) })
}

func (l *lookup) used(total core.Total, since int64) *apd.Decimal {
	used, err := l.run.runner.reserved(l.ctx, l.totalDigests(total), since)
	if earlier := l.run.runner.Earlier; err == nil && earlier != nil && l.run.Origin().Trial {
		_, err = apd.BaseContext.Add(used, used, earlier.Used(total, since))
	}
	if !l.answer(err == nil, err) {
		return new(apd.Decimal)
	}
	return used
}

func (l *lookup) lastToLeave(total core.Total, since int64, most *apd.Decimal) int64 {
	return core.LastToLeave(since, max(since, l.run.Now()), most, func(since int64) *apd.Decimal { return l.used(total, since) })
}

// reservations gives a decision's changes to totals, as the store makes them.
func (l *lookup) reservations(d *core.Decision) (all []journal.Reservation) {
	if l.run.Origin().Dry {
		return nil
	}
	for _, r := range d.Reservations {
		keys := l.totalDigests(r.Total)
		all = append(all, journal.Reservation{
			Key: keys[0], At: time.UnixMilli(r.At), Amount: new(apd.Decimal).Abs(r.Amount), GiveBack: r.Amount.Sign() < 0,
			Max: r.Max, Since: time.UnixMilli(r.Since), Others: keys[1:],
		})
	}
	return all
}
