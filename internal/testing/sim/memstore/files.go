package memstore

import (
	"bytes"
	"context"
	"maps"
	"time"

	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

type hold struct {
	journal.Holder
	digest value.Digest
}

func (c *conn) HoldFile(ctx context.Context, holder journal.Holder, f file.File, until time.Time) error {
	return c.locked(ctx, func(d *Disk) error {
		if r := d.runs[holder.Run]; r != nil && r.Erased {
			return journal.Refuse(r.ID, journal.ErrErased)
		}
		if f.Content() != "" {
			d.files[f.Digest] = f
		} else if d.files[f.Digest].Content() == "" {
			return journal.NoFile(f.Digest)
		}
		d.holds[hold{holder, f.Digest}] = until
		return nil
	})
}

func (c *conn) Upload(ctx context.Context, uploader string, digest value.Digest, at time.Time) (f file.File, err error) {
	err = c.locked(ctx, func(d *Disk) error {
		if !d.holds[hold{journal.Holder{Uploader: uploader}, digest}].After(at) {
			return journal.NoFile(digest)
		}
		f = d.files[digest].Reference()
		return nil
	})
	return f, err
}

func (c *conn) FilePart(ctx context.Context, digest value.Digest, number int) (found []byte, err error) {
	err = c.locked(ctx, func(d *Disk) error {
		for n, part := range d.files[digest].Parts() {
			if n == number {
				found = bytes.Clone(part)
				return nil
			}
		}
		return journal.NoFile(digest)
	})
	return found, err
}

func (c *conn) SweepFiles(ctx context.Context, at time.Time) error {
	return c.locked(ctx, func(d *Disk) error {
		d.releaseFiles(func(h hold) bool { return d.runs[h.Run] == nil && !d.holds[h].After(at) }, func(hold) bool { return true })
		return nil
	})
}

// releaseFiles ends some holds, and drops each of their files that no other hold keeps.
func (d *Disk) releaseFiles(ends, keeps func(hold) bool) {
	dropped := map[value.Digest]bool{}
	for h := range d.holds {
		if ends(h) {
			dropped[h.digest] = true
			delete(d.holds, h)
		}
	}
	for h := range d.holds {
		if keeps(h) {
			delete(dropped, h.digest)
		}
	}
	maps.DeleteFunc(d.holds, func(h hold, _ time.Time) bool { return dropped[h.digest] })
	maps.DeleteFunc(d.files, func(digest value.Digest, _ file.File) bool { return dropped[digest] })
}
