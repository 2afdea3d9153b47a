package sim

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/sim/check"
)

var (
	errStore = errors.New("the store failed")
	errPanic = errors.New(check.InjectedPanic)
)

// faultyStore is the store as a process sees it. Each call parks, and the scheduler makes it
// or injects a fault. Methods that the simulated runners never call go to the nil Store, and
// panic.
type faultyStore struct {
	journal.Store
	p *process
}

// call has the scheduler make one store call, which may have one of the faults.
func (f faultyStore) call(ctx context.Context, verb string, id journal.RunID, faults []Fault, call func(context.Context, journal.Store) error) error {
	p, w := f.p, f.p.world
	return p.park(ctx, verb+" "+string(id), faults, func(o *op) {
		err := ctx.Err()
		unavailable := journal.Unavailable(errStore)
		if o.task == 0 { // A goroutine with no task would sleep through a crash, and try again.
			unavailable = errStore
		}
		switch {
		case o.fault == ReadError || o.fault == WriteError:
			err = errStore
		case o.fault == Outage:
			err = unavailable
		case o.fault == Panic:
			err = errPanic
		case err == nil:
			err = call(context.Background(), p.store)
		}
		w.logf(!errors.Is(err, journal.ErrLeaseLost), "%s %s: %v", p.name, o.name, err)
		switch o.fault {
		case CrashAfterCommit:
			w.crash(p)
		case LostAnswer:
			w.answer(o, 0, errStore)
		case OutageAfterWrite:
			w.answer(o, 0, unavailable)
		default:
			w.answer(o, 0, err)
		}
	})
}

// read makes a store call that returns a value.
func read[T any](ctx context.Context, f faultyStore, verb string, id journal.RunID, call func(context.Context, journal.Store) (T, error)) (v T, err error) {
	err = f.call(ctx, verb, id, onRead, func(ctx context.Context, s journal.Store) (err error) {
		v, err = call(ctx, s)
		return err
	})
	return v, err
}

// lookUp is read for what the core may ask about. If it is the core that asks, the call can panic.
func lookUp[T any](ctx context.Context, f faultyStore, verb string, call func(context.Context, journal.Store) (T, error)) (v T, err error) {
	faults := onRead
	if deciding() {
		faults = onLookup
	}
	err = f.call(ctx, verb, "", faults, func(ctx context.Context, s journal.Store) (err error) {
		v, err = call(ctx, s)
		return err
	})
	if errors.Is(err, errPanic) {
		panic(err)
	}
	return v, err
}

// deciding reports whether the goroutine is inside the core.
func deciding() bool {
	var callers [16]uintptr
	return slices.ContainsFunc(callers[:runtime.Callers(0, callers[:])], func(pc uintptr) bool {
		return strings.Contains(runtime.FuncForPC(pc).Name(), "/internal/core.")
	})
}

// takeLease makes a store call that takes a lease. If the answer is lost, the caller never had
// the lease, so the store must free it.
func (f faultyStore) takeLease(ctx context.Context, verb string, id journal.RunID, faults []Fault, call func(context.Context, journal.Store) (journal.Lease, error)) (lease journal.Lease, err error) {
	err = f.call(ctx, verb, id, faults, func(ctx context.Context, s journal.Store) (err error) {
		lease, err = call(ctx, s)
		if lease.Epoch > 0 {
			f.p.world.leaseHolders[id] = s
			f.p.world.logf(verb != "acquire", "%s takes the lease of %s", f.p.name, id)
		}
		return err
	})
	if errors.Is(err, errStore) {
		f.releaseLater(ctx, lease)
		return journal.Lease{}, err
	}
	return lease, err
}

// releaseLater frees a lease that its holder could not release, as a real store does in the
// background.
func (f faultyStore) releaseLater(ctx context.Context, lease journal.Lease) {
	p, w := f.p, f.p.world
	_ = p.park(ctx, "release later "+string(lease.Run), nil, func(o *op) {
		w.afterIn(p, leaseTerm/2, func() { w.must(p.store.Release(context.Background(), lease)) })
		w.answer(o, 0, nil)
	})
}

func (f faultyStore) Create(ctx context.Context, run journal.Run, definition []byte, first journal.Commit) (journal.Lease, error) {
	return f.takeLease(ctx, "create", run.ID, onCommit, func(ctx context.Context, s journal.Store) (journal.Lease, error) {
		lease, err := s.Create(ctx, run, definition, first)
		if err == nil {
			f.p.world.stored(f.p, first.Record)
		}
		return lease, err
	})
}

func (f faultyStore) Append(ctx context.Context, c journal.Commit) error {
	verb := "append " + c.Record.Kinds[0] + " " + strconv.FormatInt(c.Record.Seq, 10)
	return f.call(ctx, verb, c.Record.Run, onCommit, func(ctx context.Context, s journal.Store) error {
		err := s.Append(ctx, c)
		if err == nil {
			f.p.world.stored(f.p, c.Record)
		}
		return err
	})
}

func (f faultyStore) Acquire(ctx context.Context, id journal.RunID) (journal.Lease, error) {
	return f.takeLease(ctx, "acquire", id, onWrite, func(ctx context.Context, s journal.Store) (journal.Lease, error) { return s.Acquire(ctx, id) })
}

func (f faultyStore) Release(ctx context.Context, lease journal.Lease) error {
	ctx = context.WithoutCancel(ctx)
	err := f.call(ctx, "release", lease.Run, onWrite, func(ctx context.Context, s journal.Store) error { return s.Release(ctx, lease) })
	if err != nil {
		f.releaseLater(ctx, lease)
	}
	return err
}

func (f faultyStore) ChangeNote(ctx context.Context, topic, key string, change func([]byte) []byte) error {
	return f.call(ctx, "change "+key, "", onWrite, func(ctx context.Context, s journal.Store) error { return s.ChangeNote(ctx, topic, key, change) })
}

func (f faultyStore) Check(ctx context.Context) error {
	return f.call(ctx, "check", "", onRead, func(ctx context.Context, s journal.Store) error { return s.Check(ctx) })
}

func (f faultyStore) Run(ctx context.Context, id journal.RunID) (journal.Run, error) {
	return read(ctx, f, "find", id, func(ctx context.Context, s journal.Store) (journal.Run, error) { return s.Run(ctx, id) })
}

func (f faultyStore) Runs(ctx context.Context, filter journal.Filter) ([]journal.Run, error) {
	return read(ctx, f, "list", filter.Parent+filter.Source, func(ctx context.Context, s journal.Store) ([]journal.Run, error) { return s.Runs(ctx, filter) })
}

func (f faultyStore) Seals(ctx context.Context, id journal.RunID) (journal.Seals, error) {
	return read(ctx, f, "seals", id, func(ctx context.Context, s journal.Store) (journal.Seals, error) { return s.Seals(ctx, id) })
}

func (f faultyStore) KeyTaken(ctx context.Context, key value.Digest) (bool, error) {
	return lookUp(ctx, f, "look up a once key", func(ctx context.Context, s journal.Store) (bool, error) { return s.KeyTaken(ctx, key) })
}

func (f faultyStore) Reserved(ctx context.Context, key value.Digest, since time.Time) (*apd.Decimal, error) {
	return lookUp(ctx, f, "look up a total", func(ctx context.Context, s journal.Store) (*apd.Decimal, error) { return s.Reserved(ctx, key, since) })
}

func (f faultyStore) Notes(ctx context.Context, topic, from string, limit int) ([]journal.Note, error) {
	return lookUp(ctx, f, "notes "+topic, func(ctx context.Context, s journal.Store) ([]journal.Note, error) {
		return s.Notes(ctx, topic, from, limit)
	})
}

func (f faultyStore) Records(ctx context.Context, id journal.RunID, from int64) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		records, err := read(ctx, f, "read", id, func(ctx context.Context, s journal.Store) (records []journal.Record, _ error) {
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
func (f faultyStore) Definition(_ context.Context, hash value.Digest) ([]byte, error) {
	return f.p.world.store.Definition(context.Background(), hash)
}

func (f faultyStore) OnceSecret() []byte { return f.p.world.store.OnceSecret() }

// faultySharedStore is a faultyStore whose leases expire.
type faultySharedStore struct{ faultyStore }

func (faultySharedStore) Term() time.Duration { return leaseTerm }

func (faultySharedStore) Listen(ctx context.Context, _ func(journal.RunID)) { <-ctx.Done() }

func (f faultySharedStore) Renew(ctx context.Context, lease journal.Lease) error {
	return f.call(ctx, "renew", lease.Run, onWrite, func(ctx context.Context, s journal.Store) error { return s.(journal.Shared).Renew(ctx, lease) })
}
