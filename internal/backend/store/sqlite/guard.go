package sqlite

import (
	"context"
	"fmt"

	"github.com/pawl/pawl/internal/backend/store/mark"
	"github.com/pawl/pawl/internal/journal"
)

// history is what a store knows about copies of itself.
type history struct {
	generation int64
	// marked says that the mark file was made and flushed. If that is missing, the
	// store's file has been copied or moved without it.
	marked   bool
	restored bool
	// movedTo names the store that has its runs. arrived says that they are known to be there.
	movedTo string
	arrived bool
}

// halt gives the reason why the store drives nothing, or nil.
func (h history) halt() error {
	switch {
	case h.movedTo != "" && h.arrived:
		return fmt.Errorf("%w to %s", journal.ErrMoved, h.movedTo)
	case h.movedTo != "":
		return fmt.Errorf("%w to %s; if they are not there, run `pawl migrate --from` again", journal.ErrMoved, h.movedTo)
	case h.restored:
		return journal.ErrRestored
	}
	return nil
}

const selectHistory = `
	SELECT generation, marked, restored, moved_to, arrived,
		EXISTS (SELECT 1 FROM records WHERE run = (SELECT key FROM runs WHERE id = ?) AND seq = ? AND hash = ?)
	FROM history`

// readHistory gives the history as it is stored, and reports whether the mark shows a restore.
func readHistory(ctx context.Context, db *statements, marks *mark.File) (h history, behind bool, err error) {
	m, exists, err := marks.Read()
	if err != nil {
		return h, false, err
	}
	var hasRecord bool
	_, err = db.getBy(ctx, selectHistory, []any{string(m.Run), m.Seq, m.Hash[:]}, &h.generation, &h.marked, &h.restored, &h.movedTo, &h.arrived, &hasRecord)
	if err == nil && h.marked && !exists {
		// Another process may have made the file between the two reads.
		_, exists, err = marks.Read()
	}
	lacksRecord := m.Generation == h.generation && m.Run != "" && !hasRecord
	return h, h.marked && !exists || m.Generation > h.generation || lacksRecord, err
}

// Check implements [journal.Store]. It only reads.
func (s *Store) Check(ctx context.Context) error {
	h, behind, err := readHistory(ctx, s.reads, s.marks)
	if err != nil {
		return s.explain(err)
	}
	h.restored = h.restored || behind
	return h.halt()
}

// AcceptRestore implements [journal.Store].
func (s *Store) AcceptRestore(ctx context.Context) error {
	// An empty transaction stores what the mark shows, before the mark is reset.
	if err := s.writer.do(ctx, func(context.Context, *statements) error { return nil }); err != nil {
		return s.explain(err)
	}
	g := s.writer.guard
	return s.explain(s.writer.do(ctx, func(ctx context.Context, tx *statements) error {
		if !g.restored {
			return nil
		}
		if err := g.marks.Reset(); err != nil {
			return err
		}
		g.restored = false
		return g.nextGeneration(ctx, tx)
	}))
}

// guard keeps the history and the mark up to date for a writer. It may be used only
// during the writer's turn.
type guard struct {
	history
	marks *mark.File
	// reached, unless zero, is the mark to write once the transaction has committed.
	reached mark.Mark
}

// refresh reads the history again, within a transaction. It stores a restore at once,
// since the mark will move on.
func (g *guard) refresh(ctx context.Context, tx *statements) error {
	stored, behind, err := readHistory(ctx, tx, g.marks)
	if err != nil {
		return err
	}
	if behind || stored != g.history {
		g.marks.Close() // The file may have been replaced.
	}
	g.history = stored
	switch {
	case behind:
		g.restored = true
	case !g.marked:
		if err := g.marks.Reset(); err != nil {
			return err
		}
		g.marked = true
	}
	if g.history == stored {
		return nil
	}
	return g.save(ctx, tx)
}

func (g *guard) save(ctx context.Context, tx *statements) error {
	_, err := tx.exec(ctx, `UPDATE history SET generation = ?, marked = ?, restored = ?, moved_to = ?, arrived = ?`,
		g.generation, g.marked, g.restored, g.movedTo, g.arrived)
	return err
}

// admit refuses what would drive a run while the store is halted. A change that
// drives nothing is refused only by a store that has moved.
func (g *guard) admit(run journal.RunID, drives bool) error {
	if halt := g.halt(); halt != nil && (drives || g.movedTo != "") {
		return journal.Refuse(run, halt)
	}
	return nil
}

// nextGeneration lets the mark notice the loss of a change that adds no record.
func (g *guard) nextGeneration(ctx context.Context, tx *statements) error {
	g.generation++
	g.reached = mark.Mark{Generation: g.generation}
	return g.save(ctx, tx)
}

// end follows each transaction, before any caller is answered.
func (g *guard) end(committed bool) {
	if committed && g.reached != (mark.Mark{}) {
		g.marks.Write(g.reached)
	}
	g.reached = mark.Mark{}
}
