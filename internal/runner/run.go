package runner

import (
	"context"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Run is a run as its journal stood when last read or written.
type Run struct {
	*core.Run
	// Watcher is for the use of a runner's Past and Watch.
	Watcher any

	runner *Runner
	// definition is the Machine, for other goroutines: Run is replaced after a race.
	definition *machine.Machine
	chain      journal.Chain
	// first is the run's first record. known is how many it had when it was last rewound.
	first journal.Record
	known int64
	lease journal.Lease
	// patience is set while the run is driven.
	patience *patience
	// lastCommitStart is when its latest commit began.
	lastCommitStart time.Time
	watch           func(*Run, *core.Entry)
	// scripted is set for a fork that is about to take a script as its model.
	scripted bool
	// withoutLease is set for a run that is made with no lease.
	withoutLease bool
	// conversation, unless nil, keeps the lease while the run waits.
	conversation *Conversation
	openChildren []openChild
	// rivals has, for `once` keys that its requests want, the other runs that do.
	rivals map[core.OnceKey][]string
	// metKeys are the latest `once` keys that it found taken.
	metKeys []core.OnceKey
	// erased is the error of a commit that was refused because the run has been erased.
	erased error
	// revision is that of what was in force at its latest look. ancestors are read once, if a pause needs them.
	revision  int64
	ancestors []journal.Run
	// taking holds the keys of a [Run.submitTaking] that is under way.
	taking map[value.Digest]bool
	// justRead spares the first Refresh of a run that has just been borrowed.
	justRead bool
	// weight is about how much memory it takes.
	weight int64
	// indexed is what found the run after its latest commit, unless nil.
	indexed *findable
	// twins are made only for a machine that has [FirstKeys.Unread] runs.
	twins []*twin
	// respelt is for [Run.presentSpellings].
	respelt map[core.OnceKey][]core.OnceKey
}

func (r *Runner) newRun(m *machine.Machine, id journal.RunID) *Run {
	return &Run{Run: core.New(m), definition: m, runner: r, chain: journal.Chain{Run: id}}
}

// needsDriver reports whether a driver has any reason to keep the run.
func (run *Run) needsDriver() bool {
	status := run.Status()
	blocked, _ := run.Blocked()
	return status == core.Running || status == core.Waiting && blocked == "" && (run.conversation != nil || run.waitsOutThrottle())
}

// ID names the run.
func (run *Run) ID() journal.RunID { return run.chain.Run }

// Records is how many the run has.
func (run *Run) Records() int64 { return run.chain.Len }

// Ended reports whether the run's journal is sealed.
func (run *Run) Ended() bool { return run.chain.Sealed }

// Scripted reports whether a script stands in for any of the run's models.
func (run *Run) Scripted() bool {
	return run.scripted || slices.ContainsFunc(run.Machine().Models(run.Origin().Casting), model.Scripted)
}

// Load reads a run, checking its chain. each, unless nil, sees every entry just
// after it is applied. It fails with [journal.ErrErased] on a run that has been.
func (r *Runner) Load(ctx context.Context, id journal.RunID, each func(*Run, *core.Entry)) (*Run, error) {
	run, err := r.load(ctx, id, each)
	if err == nil {
		err = run.loadChildren(ctx)
	}
	if err != nil {
		return nil, err
	}
	return run, nil
}

// Follow gives each all of a run's entries, and new ones for as long as it is running.
func (r *Runner) Follow(ctx context.Context, id journal.RunID, each func(*Run, *core.Entry)) error {
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	run, err := r.load(ctx, id, each)
	for err == nil && run.Status() == core.Running {
		select {
		case <-poll.C:
			err = run.Tell(ctx, each)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

// Tell applies the records that others have added, and gives each their entries.
func (run *Run) Tell(ctx context.Context, each func(*Run, *core.Entry)) error {
	if err := run.runner.refuseErased(ctx, run.ID()); err != nil {
		return err
	}
	return run.catchUp(ctx, each)
}

// load is Load without the run's descendants.
func (r *Runner) load(ctx context.Context, id journal.RunID, each func(*Run, *core.Entry)) (*Run, error) {
	m, err := r.machineOf(ctx, id)
	if err != nil {
		return nil, err
	}
	run := r.newRun(m, id)
	if err := run.catchUp(ctx, each); err != nil {
		return nil, err
	}
	if run.chain.Len == 0 {
		return nil, &journal.BrokenError{Run: id, Reason: "it is missing"}
	}
	return run, nil
}

func (r *Runner) machineOf(ctx context.Context, id journal.RunID) (*machine.Machine, error) {
	info, err := r.Store.Run(ctx, id)
	if err != nil {
		return nil, err
	}
	if m, ok := r.machines.Load(info.Definition); ok {
		return m.(*machine.Machine), nil
	}
	m, err := evidence.Machine(ctx, r.Store, info)
	if err != nil {
		return nil, err
	}
	r.machines.Store(m.Hash, m)
	return m, nil
}

// catchUp applies the records that others have added.
func (run *Run) catchUp(ctx context.Context, each func(*Run, *core.Entry)) error {
	if each == nil {
		each = run.watch
	}
	for record := range decoding(ctx, run.runner.Store.Records(ctx, run.ID(), run.chain.Len)) {
		err := record.storeErr
		if err == nil && record.Bare() {
			err = run.runner.refuseErased(ctx, run.ID())
		}
		if err == nil {
			err = run.follow(record, each)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// follow applies the run's next record. each is told of it, unless it is being read again.
func (run *Run) follow(record decoded, each func(*Run, *core.Entry)) error {
	if err := run.chain.Follow(record.Record); err != nil {
		return err
	}
	entry, err := record.entry, record.decodeErr
	if err == nil {
		err = run.Restore(entry)
	}
	if err != nil {
		return journal.Unreadable(run.ID(), record.Seq, err)
	}
	run.indexed, run.weight = nil, run.weight+record.weight
	run.noteMetKeys(&entry.Input)
	if record.Seq == 0 {
		run.first = record.Record
	}
	if each != nil && record.Seq >= run.known {
		each(run, entry)
	} else {
		entry.Recycle()
	}
	return nil
}

// rewind throws away a decision that was not committed, by reading the run again. If
// the store fails, the run is left at an earlier record, and never at none.
func (run *Run) rewind(ctx context.Context) error {
	run.known = max(run.known, run.chain.Len)
	run.Run, run.chain, run.weight = core.New(run.Machine()), journal.Chain{Run: run.ID()}, 0
	if run.known == 0 {
		return nil
	} else if err := run.follow(decode(run.first), nil); err != nil {
		return err
	}
	return run.catchUp(ctx, nil)
}
