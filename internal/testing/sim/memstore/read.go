package memstore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

func (c *conn) Run(ctx context.Context, id journal.RunID) (info journal.Run, err error) {
	err = c.read(ctx, id, func(r *run) error { info = r.Run; return nil })
	if errors.Is(err, journal.ErrNotFound) {
		err = cmp.Or(c.locked(ctx, func(d *Disk) error { return d.refusePruned(id) }), err)
	}
	return info, err
}

func (c *conn) Seals(ctx context.Context, id journal.RunID) (seals journal.Seals, err error) {
	err = c.read(ctx, id, func(r *run) error { seals = r.seals; return nil })
	return seals, err
}

func (c *conn) KeyTaken(ctx context.Context, key value.Digest) (held bool, err error) {
	err = c.locked(ctx, func(d *Disk) error { _, held = d.onceKeys[key]; return nil })
	return held, err
}

func (c *conn) KeyHolder(ctx context.Context, key value.Digest) (run journal.RunID, err error) {
	err = c.locked(ctx, func(d *Disk) error { run = d.onceKeys[key]; return nil })
	return run, err
}

func (c *conn) Reserved(ctx context.Context, key value.Digest, since time.Time) (total *apd.Decimal, err error) {
	err = c.locked(ctx, func(d *Disk) error {
		total, err = d.reserved(key, since)
		return err
	})
	return total, err
}

// reserved adds up every reservation. A simulated history has few, and the plain sum is easy to trust.
func (d *Disk) reserved(key value.Digest, since time.Time) (*apd.Decimal, error) {
	total := new(apd.Decimal)
	for _, r := range d.reservations {
		if !r.Counts(key, since) {
			continue
		}
		if err := r.AddTo(total); err != nil {
			return nil, err
		}
	}
	return total, nil
}

func (c *conn) Definition(ctx context.Context, hash value.Digest) (definition []byte, err error) {
	err = c.locked(ctx, func(d *Disk) error {
		if definition = d.definitions[hash]; definition == nil {
			return journal.ErrNotFound
		}
		return nil
	})
	return definition, err
}

func (c *conn) Records(ctx context.Context, id journal.RunID, from int64) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		var records []journal.Record
		if err := c.read(ctx, id, func(r *run) error { records = r.records; return nil }); err != nil {
			yield(journal.Record{}, err)
		}
		for i := from; i < int64(len(records)) && yield(records[i], nil); i++ {
		}
	}
}

func (c *conn) Notes(ctx context.Context, topic, from string, limit int) (notes []journal.Note, err error) {
	err = c.locked(ctx, func(d *Disk) error {
		for _, key := range slices.Sorted(maps.Keys(d.notes[topic])) {
			if key >= from && (limit == 0 || len(notes) < limit) {
				notes = append(notes, journal.Note{Topic: topic, Key: key, Value: d.notes[topic][key]})
			}
		}
		return nil
	})
	return notes, err
}

func (c *conn) ReservedKeys(ctx context.Context, prefix []byte, since time.Time) (keys []value.Digest, err error) {
	err = c.locked(ctx, func(d *Disk) error {
		for _, r := range d.reservations {
			if bytes.HasPrefix(r.Key[:], prefix) && r.Counts(r.Key, since) && !r.GiveBack {
				keys = append(keys, r.Key)
			}
		}
		return nil
	})
	slices.SortFunc(keys, func(a, b value.Digest) int { return bytes.Compare(a[:], b[:]) })
	return slices.Compact(keys), err
}
