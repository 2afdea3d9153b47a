package sqlite

import (
	"context"

	"github.com/pawl/pawl/internal/journal"
)

// head is what a write must know of a run.
type head struct {
	key    int64
	next   int64 // the sequence number that is due
	epoch  int64
	owner  string
	erased bool
}

const selectHead = `
	SELECT key, (SELECT ifnull(max(seq) + 1, 0) FROM records WHERE run = runs.key), epoch, ifnull(owner, ''), erased
	FROM runs WHERE id = ?`

// readHead refuses a run that has been erased: nothing more is written to one.
func readHead(ctx context.Context, tx *statements, run journal.RunID) (head, error) {
	var h head
	err := getRun(ctx, tx, selectHead, run, &h.key, &h.next, &h.epoch, &h.owner, &h.erased)
	if h.erased {
		return h, journal.Refuse(run, journal.ErrErased)
	}
	return h, err
}

// Acquire implements [journal.Store].
func (s *Store) Acquire(ctx context.Context, run journal.RunID) (journal.Lease, error) {
	lease := journal.Lease{Run: run}
	err := s.writer.do(ctx, func(ctx context.Context, tx *statements) error {
		if err := s.writer.guard.admit(run, true); err != nil {
			return err
		}
		h, err := readHead(ctx, tx, run)
		if err != nil {
			return err
		}
		held, err := s.owners.alive(h.owner)
		if err != nil {
			return err
		}
		if _, unreleased := s.unreleased.Load(journal.Lease{Run: run, Epoch: h.epoch}); held && !unreleased {
			return journal.Refuse(run, journal.ErrLeased)
		}
		self, err := s.owners.self()
		if err != nil {
			return err
		}
		lease.Epoch = h.epoch + 1
		delete(tx.driven, run)
		_, err = tx.exec(ctx, `UPDATE runs SET epoch = ?, owner = ? WHERE key = ?`, lease.Epoch, self, h.key)
		return err
	})
	if err != nil {
		return journal.Lease{}, s.explain(err)
	}
	return lease, nil
}

// Release implements [journal.Store]. It works even if ctx has ended, which is
// often why a lease is given up.
func (s *Store) Release(ctx context.Context, lease journal.Lease) error {
	if lease == (journal.Lease{}) {
		return nil
	}
	err := s.writer.do(context.WithoutCancel(ctx), func(ctx context.Context, tx *statements) error {
		return release(ctx, tx, lease)
	})
	if err != nil {
		s.unreleased.Store(lease, true)
	}
	return s.explain(err)
}

func release(ctx context.Context, tx *statements, lease journal.Lease) error {
	delete(tx.driven, lease.Run)
	_, err := tx.exec(ctx, `UPDATE runs SET owner = NULL WHERE id = ? AND epoch = ? AND owner IS NOT NULL`,
		string(lease.Run), lease.Epoch)
	return err
}

// checkLease refuses a commit whose lease is not held.
func (s *Store) checkLease(h head, commit journal.Commit) error {
	run := commit.Record.Run
	switch commit.Lease {
	case journal.Lease{}:
		return nil
	case journal.Lease{Run: run, Epoch: h.epoch}:
		if held, err := s.owners.alive(h.owner); held || err != nil {
			return err
		}
	}
	return journal.Refuse(run, journal.ErrLeaseLost)
}
