package memstore

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

func (c *conn) Create(ctx context.Context, info journal.Run, definition []byte, first journal.Commit) (lease journal.Lease, err error) {
	if err := first.CheckFirst(info.ID); err != nil {
		return lease, err
	}
	err = c.locked(ctx, func(d *Disk) error {
		if d.restored {
			return journal.Refuse(info.ID, journal.ErrRestored)
		}
		if d.runs[info.ID] != nil {
			return journal.Refuse(info.ID, journal.ErrExists)
		} else if err := d.refusePruned(info.ID); err != nil {
			return err
		}
		for _, id := range []journal.RunID{info.Parent, info.Source} {
			if from := d.runs[id]; from != nil && from.Erased {
				return journal.Refuse(id, journal.ErrErased)
			}
		}
		r := &run{Run: info}
		if err := d.add(r, first); err != nil {
			return err
		}
		d.runs[r.ID], d.order = r, append(d.order, r)
		if d.definitions[r.Definition] == nil {
			d.definitions[r.Definition] = definition
		}
		if !first.Release {
			lease = r.grantLease(c)
		}
		return nil
	})
	return lease, err
}

func (c *conn) Append(ctx context.Context, commit journal.Commit) error {
	leased := commit.Lease != journal.Lease{}
	return c.write(ctx, commit.Record.Run, leased, func(r *run) error {
		if err := r.checkLease(commit.Lease); leased && err != nil {
			return err
		} else if commit.Record.Seq != int64(len(r.records)) {
			return journal.Refuse(r.ID, journal.ErrConflict)
		}
		err := c.disk.add(r, commit)
		if err == nil && leased && commit.Release {
			r.owner = nil
		}
		return err
	})
}

// add stores all of a commit or none.
func (d *Disk) add(r *run, commit journal.Commit) error {
	for _, n := range commit.Unchanged {
		if !bytes.Equal(d.notes[n.Topic][n.Key], n.Value) {
			return journal.Refuse(r.ID, journal.ErrConflict)
		}
	}
	for i, key := range commit.TakeKeys {
		holder, held := d.onceKeys[key]
		if held && (holder != r.ID || !slices.Contains(commit.FreeKeys, key)) || slices.Contains(commit.TakeKeys[:i], key) {
			return journal.Refuse(r.ID, journal.ErrKeyTaken)
		}
	}
	if err := d.checkLimits(commit); err != nil {
		return err
	}
	d.reservations = append(d.reservations, commit.Reservations...)
	d.countChange()
	for _, key := range commit.FreeKeys {
		if d.onceKeys[key] == r.ID {
			delete(d.onceKeys, key)
		}
	}
	for _, key := range commit.TakeKeys {
		d.onceKeys[key] = r.ID
	}
	r.records = append(r.records, commit.Record)
	if commit.Summary != nil {
		r.Summary = *commit.Summary
	}
	if commit.Terms != nil {
		r.terms = commit.Terms
	}
	if commit.Seal != nil {
		r.seals.Seal = commit.Seal
	}
	for _, n := range commit.Notes {
		d.putNote(n.Topic, n.Key, n.Value)
	}
	return nil
}

func (d *Disk) checkLimits(commit journal.Commit) error {
	ceilings, err := commit.Ceilings()
	if err != nil {
		return err
	}
	for _, ceiling := range ceilings {
		holds, err := ceiling.Holds(d.reserved)
		if err != nil {
			return err
		}
		if !holds {
			return journal.Refuse(commit.Record.Run, journal.ErrOverLimit)
		}
	}
	return nil
}

func (c *conn) AddKeys(ctx context.Context, keys []value.Digest) (added int, err error) {
	err = c.locked(ctx, func(d *Disk) error {
		for _, key := range keys {
			if _, taken := d.onceKeys[key]; !taken {
				d.onceKeys[key] = ""
				added++
			}
		}
		d.countChange()
		return nil
	})
	return added, err
}

func (r *run) grantLease(c *conn) journal.Lease {
	r.epoch, r.owner = r.epoch+1, c
	return journal.Lease{Run: r.ID, Epoch: r.epoch}
}

// checkLease accepts a lease that has expired, so long as nobody has taken it over.
func (r *run) checkLease(lease journal.Lease) error {
	if lease != (journal.Lease{Run: r.ID, Epoch: r.epoch}) || r.owner == nil || r.owner.closed {
		return journal.Refuse(r.ID, journal.ErrLeaseLost)
	}
	return nil
}

func (c *conn) Acquire(ctx context.Context, id journal.RunID) (lease journal.Lease, err error) {
	err = c.write(ctx, id, true, func(r *run) error {
		if r.owner.alive() {
			return journal.Refuse(id, journal.ErrLeased)
		}
		lease = r.grantLease(c)
		return nil
	})
	return lease, err
}

func (c *conn) Release(ctx context.Context, lease journal.Lease) error {
	return c.locked(context.WithoutCancel(ctx), func(d *Disk) error {
		if r := d.runs[lease.Run]; r != nil && r.epoch == lease.Epoch {
			r.owner = nil
		}
		return nil
	})
}

func (c *conn) ChangeNote(ctx context.Context, topic, key string, change func([]byte) []byte) error {
	return c.locked(ctx, func(d *Disk) error {
		d.putNote(topic, key, change(bytes.Clone(d.notes[topic][key])))
		return nil
	})
}

func (d *Disk) putNote(topic, key string, v []byte) {
	if d.notes[topic] == nil {
		d.notes[topic] = map[string][]byte{}
	}
	if d.notes[topic][key] = v; len(v) == 0 {
		delete(d.notes[topic], key)
	}
}

func (c *conn) Erase(ctx context.Context, request journal.EraseRequest) (erased []journal.Run, err error) {
	err = c.locked(ctx, func(d *Disk) error {
		for _, subject := range request.Subjects {
			for _, r := range slices.Backward(d.order) {
				if subject != "" && r.Subject == subject {
					erased = append(erased, r.Run)
					d.erase(r, request)
				}
			}
		}
		return nil
	})
	return erased, err
}

func (d *Disk) erase(r *run, request journal.EraseRequest) {
	d.countChange()
	d.releaseFiles(func(h hold) bool { return h.Run == r.ID }, func(h hold) bool { return h.Run != "" })
	r.records = slices.Clone(r.records) // a reader may have the old ones
	e := &journal.Erasure{At: request.At.UnixMilli(), By: request.By, Definition: r.Definition, Children: []journal.RunID{}}
	for i := range r.records {
		r.records[i].Salt, r.records[i].Payload, e.Head = nil, nil, r.records[i].Hash
	}
	for _, child := range d.order {
		if child.Parent == r.ID {
			e.Children = append(e.Children, child.ID)
		}
	}
	slices.Sort(e.Children)
	e.Sign(r.ID, request.Key)
	if r.seals.Erasure = e; r.seals.Seal == nil {
		r.Status, r.Updated = request.Status, request.At
	}
	r.Labels, r.Why, r.terms = "", "", nil
	r.Subject, r.Erased, r.Wake, r.NeedsPerson, r.owner = "", true, time.Time{}, false, nil
}
