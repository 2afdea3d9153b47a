package evidence

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

var errErasedMeanwhile = errors.New("it was erased while it was read; try again")

// Export writes the evidence file of a run and its descendants, which may be live.
// It fails with a [*journal.BrokenError] where a chain does not hold.
func Export(ctx context.Context, w io.Writer, store journal.Store, id journal.RunID) error {
	run, err := store.Run(ctx, id)
	if err != nil {
		return err
	}
	m, err := Machine(ctx, store, run)
	if err != nil {
		return err
	}
	e := &exporter{out: bufio.NewWriterSize(w, 64<<10), store: store, erased: run.Erased}
	if err := e.write(openingLine(id, m.Definition)); err != nil {
		return err
	}
	if err := e.tree(ctx, id); err != nil {
		return err
	}
	return e.out.Flush()
}

type exporter struct {
	out    *bufio.Writer
	store  journal.Store
	erased bool
}

func (e *exporter) write(l line) error {
	data, err := l.encode()
	if len(data) >= maxLineBytes {
		err = errLongLine
	}
	if err != nil {
		return fmt.Errorf("run %q: a record can't be exported: %w", l.Run, err)
	}
	_, err = e.out.Write(append(data, '\n'))
	return err
}

func (e *exporter) tree(ctx context.Context, id journal.RunID) error {
	chain := journal.Chain{Run: id}
	follow := chain.Follow
	if e.erased {
		follow = chain.FollowBare
	}
	seals, children, err := read(ctx, e.store, id, e.erased, func(r journal.Record) error {
		if err := follow(r); err != nil {
			return err
		}
		return e.write(recordLine(r))
	})
	if err == nil && seals.Seal != nil {
		err = e.write(line{Run: id, Seal: seals.Seal})
	}
	if err == nil && seals.Erasure != nil {
		err = e.write(line{Run: id, Erasure: seals.Erasure})
	}
	for i := 0; err == nil && i < len(children); i++ {
		err = e.tree(ctx, children[i])
	}
	return err
}

// read calls each with every record of a run. It returns the run's seals and children
// as they stood at the last of those records.
func read(ctx context.Context, store journal.Store, id journal.RunID, erased bool, each func(journal.Record) error) (journal.Seals, []journal.RunID, error) {
	for next := int64(0); ; {
		seals, err := store.Seals(ctx, id)
		if err != nil {
			return seals, nil, err
		}
		below, err := store.Runs(ctx, journal.Filter{Parent: id})
		if err != nil {
			return seals, nil, err
		}
		from := next
		for record, failure := range store.Records(ctx, id, from) {
			if err = failure; err == nil {
				err = each(record)
			}
			next = record.Seq + 1
			if err != nil {
				break
			}
		}
		switch now, _ := store.Run(ctx, id); {
		case now.Erased && !erased:
			return seals, nil, fmt.Errorf("run %q: %w", id, errErasedMeanwhile)
		case err != nil:
			return seals, nil, err
		case next == 0:
			return seals, nil, &journal.BrokenError{Run: id, Reason: "it is missing"}
		case next == from: // nothing has been added since the seals and children were read
			children := make([]journal.RunID, len(below))
			for i, child := range below {
				children[i] = child.ID
			}
			slices.Sort(children)
			return seals, children, nil
		}
	}
}

// Machine loads the definition to which a stored run is pinned. It fails with a
// [*journal.BrokenError] if that is missing or has been changed.
func Machine(ctx context.Context, store journal.Store, run journal.Run) (*machine.Machine, error) {
	definition, err := store.Definition(ctx, run.Definition)
	if err != nil && !errors.Is(err, journal.ErrNotFound) {
		return nil, err
	}
	m, err := loadDefinition(definition)
	if err != nil {
		var first journal.Record
		for first = range store.Records(ctx, run.ID, 0) {
			break
		}
		return nil, unloadable(run.ID, first.Payload, err)
	} else if m.Hash != run.Definition {
		return nil, &journal.BrokenError{Run: run.ID, Reason: "its definition does not match its hash"}
	}
	return m, nil
}

// unloadable explains a definition that does not load. A later release may have keys that
// this one lacks, and the payload of the run's first record then says so.
func unloadable(run journal.RunID, firstPayload []byte, err error) error {
	if newer := core.CheckVersions(firstPayload); newer != nil {
		return journal.Unreadable(run, 0, newer)
	}
	return &journal.BrokenError{Run: run, Reason: "its definition can't be loaded: " + text.Clip(err.Error(), 500)}
}

// lastLoaded caches one machine. Runs that are checked one after another mostly share
// their machine, and compiling it costs more than to check a short run.
var lastLoaded atomic.Pointer[machine.Machine]

func loadDefinition(definition []byte) (*machine.Machine, error) {
	if m := lastLoaded.Load(); m != nil && bytes.Equal(m.Definition, definition) {
		return m, nil
	}
	m, err := machine.Stored(definition)
	if err == nil {
		lastLoaded.Store(m)
	}
	return m, err
}

// Replay checks a run in a store with its descendants, as [Verify] checks them in a file.
// Its error is for a run that can't be read at all.
func Replay(ctx context.Context, store journal.Store, id journal.RunID, keys ...journal.PublicKey) (Verdict, error) {
	v := &verdict{Verdict: Verdict{Run: id}, keys: keys}
	delegates, err := replay(ctx, store, v)
	if err != nil || !delegates {
		return v.conclude(err)
	}
	file, exporter := io.Pipe()
	var exporting sync.WaitGroup
	exporting.Go(func() { exporter.CloseWithError(Export(ctx, exporter, store, id)) })
	whole, err := Verify(ctx, file, keys...)
	_ = file.Close()
	exporting.Wait()
	whole.Run, whole.Line = id, 0
	// A file may have been cut short before a seal. A store may not.
	if gap := whole.Gap; gap != nil && gap.Run != id {
		if below, err := Replay(ctx, store, gap.Run, keys...); err == nil && below.Problem != nil {
			return v.conclude(below.Problem)
		}
	}
	return whole, err
}

// replay checks one run, and reports whether it has children, or should have.
func replay(ctx context.Context, store journal.Store, v *verdict) (delegates bool, err error) {
	run, err := store.Run(ctx, v.Run)
	if err != nil {
		return false, err
	}
	m, err := Machine(ctx, store, run)
	if err != nil {
		return false, err
	}
	c := v.open(v.Run, m, nil)
	seals, children, err := read(ctx, store, v.Run, run.Erased, func(r journal.Record) error { return c.record(r, nil) })
	if err == nil && seals.Seal != nil {
		err = c.seal(seals.Seal)
	}
	if err == nil && seals.Erasure != nil {
		err = c.erasure(seals.Erasure)
	}
	if err == nil && c.chain.Sealed && seals.Seal == nil {
		err = c.brokenAtHead("it ends the run, and its seal is missing")
	}
	if err != nil {
		return false, err
	}
	err = c.close()
	return len(children)+len(c.children) > 0, err
}
