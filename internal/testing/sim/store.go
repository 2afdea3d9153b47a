package sim

import (
	"context"
	"errors"
	"iter"
	"strconv"
	"time"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

var errStore = errors.New("the store failed")

// gate is the store as a process sees it. Each call parks, and the scheduler makes it.
// A method that no runner calls here is left to the nil Store, and so panics.
type gate struct {
	journal.Store
	p *process
}

func (g gate) use(ctx context.Context, verb string, id journal.RunID, faults []Fault, call func(context.Context, journal.Store) error) error {
	p, w := g.p, g.p.world
	return p.park(ctx, verb+" "+string(id), faults, func(o *op) {
		err := ctx.Err()
		if o.fault == ReadError || o.fault == WriteError {
			err = errStore
		} else if err == nil {
			err = call(context.Background(), p.store)
		}
		w.logf(!errors.Is(err, journal.ErrLeaseLost), "%s %s: %v", p.name, o.name, err)
		switch o.fault {
		case CrashAfterCommit:
			w.crash(p)
		case LostAnswer:
			w.answer(o, 0, errStore)
		default:
			w.answer(o, 0, err)
		}
	})
}

// read is use, for a call that gives something.
func read[T any](ctx context.Context, g gate, verb string, id journal.RunID, call func(context.Context, journal.Store) (T, error)) (v T, err error) {
	err = g.use(ctx, verb, id, onRead, func(ctx context.Context, s journal.Store) (err error) {
		v, err = call(ctx, s)
		return err
	})
	return v, err
}

// lease is use, for a call that takes one. If its answer is lost, the lease is the
// store's to free, since its caller never had it.
func (g gate) lease(ctx context.Context, verb string, id journal.RunID, faults []Fault, call func(context.Context, journal.Store) (journal.Lease, error)) (lease journal.Lease, err error) {
	err = g.use(ctx, verb, id, faults, func(ctx context.Context, s journal.Store) (err error) {
		if lease, err = call(ctx, s); lease.Epoch > 0 {
			g.p.world.holders[id] = s
			g.p.world.logf(verb != "acquire", "%s takes the lease of %s", g.p.name, id)
		}
		return err
	})
	if errors.Is(err, errStore) {
		g.orphan(ctx, lease)
		return journal.Lease{}, err
	}
	return lease, err
}

func (g gate) orphan(ctx context.Context, lease journal.Lease) {
	p, w := g.p, g.p.world
	_ = p.park(ctx, "orphan "+string(lease.Run), nil, func(o *op) {
		w.in(p, leaseTerm/2, func() { w.must(p.store.Release(context.Background(), lease)) })
		w.answer(o, 0, nil)
	})
}

func (g gate) Create(ctx context.Context, run journal.Run, definition []byte, first journal.Commit) (journal.Lease, error) {
	return g.lease(ctx, "create", run.ID, onCommit, func(ctx context.Context, s journal.Store) (journal.Lease, error) {
		lease, err := s.Create(ctx, run, definition, first)
		if err == nil {
			g.p.world.stored(g.p, first.Record)
		}
		return lease, err
	})
}

func (g gate) Append(ctx context.Context, c journal.Commit) error {
	verb := "append " + c.Record.Kinds[0] + " " + strconv.FormatInt(c.Record.Seq, 10)
	return g.use(ctx, verb, c.Record.Run, onCommit, func(ctx context.Context, s journal.Store) error {
		err := s.Append(ctx, c)
		if err == nil {
			g.p.world.stored(g.p, c.Record)
		}
		return err
	})
}

func (g gate) Acquire(ctx context.Context, id journal.RunID) (journal.Lease, error) {
	return g.lease(ctx, "acquire", id, onWrite, func(ctx context.Context, s journal.Store) (journal.Lease, error) { return s.Acquire(ctx, id) })
}

func (g gate) Release(ctx context.Context, lease journal.Lease) error {
	ctx = context.WithoutCancel(ctx)
	err := g.use(ctx, "release", lease.Run, onWrite, func(ctx context.Context, s journal.Store) error { return s.Release(ctx, lease) })
	if err != nil {
		g.orphan(ctx, lease)
	}
	return err
}

func (g gate) ChangeNote(ctx context.Context, shelf, key string, change func([]byte) []byte) error {
	return g.use(ctx, "change "+key, "", onWrite, func(ctx context.Context, s journal.Store) error { return s.ChangeNote(ctx, shelf, key, change) })
}

func (g gate) Run(ctx context.Context, id journal.RunID) (journal.Run, error) {
	return read(ctx, g, "find", id, func(ctx context.Context, s journal.Store) (journal.Run, error) { return s.Run(ctx, id) })
}

func (g gate) Seals(ctx context.Context, id journal.RunID) (journal.Seals, error) {
	return read(ctx, g, "seals", id, func(ctx context.Context, s journal.Store) (journal.Seals, error) { return s.Seals(ctx, id) })
}

func (g gate) KeyTaken(ctx context.Context, claim value.Digest) (bool, error) {
	return read(ctx, g, "claimed", "", func(ctx context.Context, s journal.Store) (bool, error) { return s.KeyTaken(ctx, claim) })
}

func (g gate) Notes(ctx context.Context, shelf, from string, limit int) ([]journal.Note, error) {
	return read(ctx, g, "notes "+shelf, "", func(ctx context.Context, s journal.Store) ([]journal.Note, error) {
		return s.Notes(ctx, shelf, from, limit)
	})
}

func (g gate) Records(ctx context.Context, id journal.RunID, from int64) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		records, err := read(ctx, g, "read", id, func(ctx context.Context, s journal.Store) (records []journal.Record, _ error) {
			for record, err := range s.Records(ctx, id, from) {
				if err != nil {
					return nil, err
				}
				records = append(records, record)
			}
			return records, nil
		})
		if err != nil {
			yield(journal.Record{}, err)
			return
		}
		for i := 0; i < len(records) && yield(records[i], nil); i++ {
		}
	}
}

// Definition does not park: whether a runner asks depends on the histories before this one.
func (g gate) Definition(_ context.Context, hash value.Digest) ([]byte, error) {
	return g.p.world.store.Definition(context.Background(), hash)
}

func (g gate) OnceSecret() []byte { return g.p.world.store.OnceSecret() }

type sharedGate struct{ gate }

func (sharedGate) Term() time.Duration { return leaseTerm }

func (sharedGate) Listen(ctx context.Context, _ func(journal.RunID)) { <-ctx.Done() }

func (g sharedGate) Renew(ctx context.Context, lease journal.Lease) error {
	return g.use(ctx, "renew", lease.Run, onWrite, func(ctx context.Context, s journal.Store) error { return s.(journal.Shared).Renew(ctx, lease) })
}
