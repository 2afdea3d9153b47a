package memstore

import (
	"context"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/journal"
)

// Backup is a copy of a disk at one moment. It can be put back any number of times.
type Backup struct{ contents contents }

// Backup takes a copy.
func (d *Disk) Backup() Backup {
	d.mu.Lock()
	defer d.mu.Unlock()
	return Backup{d.clone()}
}

// Restore puts a copy back, under the connections that are open. The disk notices if
// that loses a record, an erasure or added keys.
func (d *Disk) Restore(b Backup) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.contents = b.contents.clone()
	d.restored = d.restored || d.changes != d.mark
}

func (d *Disk) countChange() {
	d.mark++
	d.changes = d.mark
}

func (c *contents) clone() contents {
	clone := contents{
		changes: c.changes, restored: c.restored, definitions: maps.Clone(c.definitions), onceKeys: maps.Clone(c.onceKeys),
		reservations: slices.Clone(c.reservations), runs: map[journal.RunID]*run{}, notes: map[string]map[string][]byte{},
		files: maps.Clone(c.files), holds: maps.Clone(c.holds),
	}
	for _, original := range c.order {
		r := *original
		r.records = slices.Clone(r.records)
		clone.runs[r.ID], clone.order = &r, append(clone.order, &r)
	}
	for topic, notes := range c.notes {
		clone.notes[topic] = maps.Clone(notes)
	}
	return clone
}

func (c *conn) Check(ctx context.Context) error {
	return c.locked(ctx, func(d *Disk) error {
		if d.restored {
			return journal.ErrRestored
		}
		return nil
	})
}

func (c *conn) AcceptRestore(ctx context.Context) error {
	return c.locked(ctx, func(d *Disk) error {
		if d.restored {
			d.restored = false
			d.countChange()
		}
		return nil
	})
}
