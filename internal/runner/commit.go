package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/backend/room"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner/notice"
)

// extraKeys adds to the keys that a commit takes. It is asked again after each race.
type extraKeys func(ctx context.Context, taking []value.Digest) ([]value.Digest, error)

// submit decides on an input and commits the record. If another process gets in
// first, the input is decided again on top of what that one wrote.
func (run *Run) submit(ctx context.Context, in core.Input) (*core.Decision, error) {
	return run.submitWith(ctx, in, nil)
}

// submitTaking is submit with a commit that also takes those of some keys which are still
// free. The decision itself already counts them as taken.
func (run *Run) submitTaking(ctx context.Context, in core.Input, keys []value.Digest) (*core.Decision, error) {
	if len(keys) == 0 {
		return run.submit(ctx, in)
	}
	run.taking = make(map[value.Digest]bool, len(keys))
	defer func() { run.taking = nil }()
	for _, key := range keys {
		//plant:sim fork-decides-before-it-sees-keys skip
		run.taking[key] = true
	}
	return run.submitWith(ctx, in, func(ctx context.Context, taking []value.Digest) ([]value.Digest, error) {
		for _, key := range keys {
			if taken, err := run.runner.Store.KeyTaken(ctx, key); err != nil {
				return nil, err
			} else if !taken {
				taking = append(taking, key)
			}
		}
		slices.SortFunc(taking, func(a, b value.Digest) int { return bytes.Compare(a[:], b[:]) })
		return slices.Compact(taking), nil
	})
}

func (run *Run) submitWith(ctx context.Context, in core.Input, extra extraKeys) (*core.Decision, error) {
	ctx = context.WithoutCancel(ctx)
	if run.chain.Len < run.known {
		if err := run.catchUp(ctx, nil); err != nil {
			return nil, err
		}
	}
	if in.Kind != core.InputUpgrade {
		if err := run.upgrade(ctx); err != nil {
			return nil, err
		}
	}
	if in.Kind == core.InputCancel && slices.ContainsFunc(run.definition.Family(), func(m *machine.Machine) bool { return len(m.UndoTools()) > 0 }) {
		restored, err := run.isCancelledInRestore(ctx)
		if err != nil {
			return nil, err
		}
		in.KeepsCalls, in.Restored = in.KeepsCalls || restored, restored
	}
	for again := false; run.erased == nil; again = true {
		in.At = run.runner.now().UnixMilli()
		before, updateBreaker := run.summaryState(), run.breakerUpdate(&in)
		store := &lookup{ctx: ctx, run: run, in: &in, wanted: run.Wants(), afresh: again}
		d, err := run.Step(in, store.facts())
		if panicked, ok := errors.AsType[*core.PanicError](err); ok {
			if in, err = run.afterPanic(ctx, in, panicked); err == nil {
				continue
			}
		}
		if err != nil {
			return d, err
		} else if store.misled(d) {
			store.err = cmp.Or(store.err, journal.ErrOverLimit)
		} else if len(d.Events) == 0 {
			return d, store.err
		}
		err = store.err
		if err == nil {
			err = run.commit(ctx, d, before, store, extra)
		}
		if err == nil {
			store.rememberTotals(d)
			run.noteMetKeys(&d.Input)
			if store.twins != nil {
				run.twins = store.twins
			}
			for _, o := range run.runner.Observers {
				o.Committed(run, &d.Entry)
			}
			updateBreaker(ctx)
			if run.watch != nil {
				run.watch(run, &d.Entry)
			}
			run.tellWaiting(ctx, d, store.newlyWanted)
			return d, nil
		}
		raced := errors.Is(err, journal.ErrConflict) || errors.Is(err, journal.ErrKeyTaken) || errors.Is(err, journal.ErrOverLimit)
		if errors.Is(err, journal.ErrConflict) && len(store.unchanged) > 0 {
			run.runner.ForgetScopes()
		}
		last, chain := run.Run, run.chain
		rewindErr := run.rewind(ctx)
		if rewindErr == nil && errors.Is(err, journal.ErrErased) && run.known > 0 {
			rewindErr = err
		}
		if errors.Is(rewindErr, journal.ErrErased) {
			// There is nothing to read back. What is in memory serves only to wind down.
			run.Run, run.chain, run.erased = last, chain, rewindErr
		} else if !raced {
			return nil, err
		} else if rewindErr != nil {
			return nil, rewindErr
		}
	}
	return nil, run.erased
}

// afterPanic reads the run again, and gives the input that ends it. The first choice keeps
// what the input says of a call in flight. If that panics too, such calls are unknown.
func (run *Run) afterPanic(ctx context.Context, in core.Input, panicked *core.PanicError) (core.Input, error) {
	if err := run.rewind(ctx); err != nil {
		return in, err
	} else if in.Panic == "" {
		in.Panic = cmp.Or(run.runner.Host.secretsFor(run.definition).Text(panicked.Value), "no reason was given")
		return in, nil
	} else if in.Kind == core.InputResult || in.Kind == core.InputReport {
		return core.Input{Kind: core.InputResume, Panic: in.Panic, Pause: true}, nil
	}
	return in, panicked
}

// summaryState is the part of a run's state whose change must update its summary.
type summaryState struct {
	status            core.Status
	needsPerson, held bool
}

func (run *Run) summaryState() summaryState {
	return summaryState{run.Status(), run.NeedsPerson(), run.Held() != ""}
}

func (run *Run) commit(ctx context.Context, d *core.Decision, before summaryState, store *lookup, extra extraKeys) error {
	payload, err := d.Payload()
	if err != nil {
		return &core.BadInput{Err: fmt.Errorf("it can't be recorded: %w", err)}
	}
	chain, status := run.chain, run.Status()
	c := journal.Commit{Record: chain.Extend(d.Kinds(), payload), Lease: run.lease}
	if err := store.addTo(&c, d); err != nil {
		return err
	}
	if extra != nil {
		if c.TakeKeys, err = extra(ctx, c.TakeKeys); err != nil {
			return err
		}
	}
	first := c.Record.Seq == 0
	// A store that drives nothing refuses every lease, but an outside agent's call starts with none.
	//plant:sim agent-writes-on-restored-store false
	if !first && run.lease == (journal.Lease{}) && slices.Contains(c.Record.Kinds, string(core.EventDispatch)) {
		if err := run.runner.Store.Check(ctx); err != nil {
			return err
		}
	}
	// A driver needs the key from the start: to find it missing at the end would
	// lose the result of what it had done.
	if first || chain.Sealed || run.lease != (journal.Lease{}) {
		key, err := run.runner.signingKey()
		if err != nil {
			return err
		} else if chain.Sealed {
			c.Seal = chain.Seal(key)
		}
	}
	c.Release = first && run.withoutLease || !run.needsDriver() && (first || run.lease != journal.Lease{})
	// A run that simply goes on leaves its summary alone, to keep steps cheap.
	if first || status != core.Running || before != run.summaryState() {
		c.Summary = run.summary(d.Input.At)
	}
	indexed := run.index(&c, d.Input.At)
	letter, err := notice.ForRecord(ctx, run.runner.Store, run.Run, &d.Entry, c.Record.Hash)
	if err != nil {
		return err
	} else if letter != nil {
		c.Notes = append(c.Notes, *letter)
	}
	if note := run.endedChildNote(); chain.Sealed && note != nil {
		//plant:sim child-end-lost-in-crash skip
		c.Notes = append(c.Notes, *note)
	}
	if note := run.noteIfHeld(d, before.held); note != nil {
		//plant:sim held-run-never-woken skip
		c.Notes = append(c.Notes, *note)
	}
	if err := run.holdFiles(ctx, &d.Input); err != nil {
		return err
	}
	began := time.Now()
	if m, o := run.Machine(), run.Origin(); first {
		run.lease, err = run.runner.Store.Create(ctx, journal.Run{
			ID: run.ID(), Machine: m.Name, Definition: m.Hash, Subject: o.Subject, Parent: journal.RunID(o.Parent), Trial: o.Trial, Starter: starter(o),
			Source: journal.RunID(cmp.Or(o.Fork, &core.Fork{}).Run), Scripted: run.Scripted(), Started: time.UnixMilli(d.Input.At),
		}, m.Definition, c)
	} else {
		//plant:sim effect-before-its-commit go
		err = run.append(ctx, c)
	}
	if err != nil {
		return err
	}
	if first {
		run.first = c.Record
	}
	run.chain, run.lastCommitStart, run.weight = chain, began, run.weight+room.Weight(payload)
	if c.Terms != nil {
		run.indexed = new(indexed)
	}
	if c.Release {
		run.lease = journal.Lease{}
	}
	return nil
}

func (run *Run) summary(at int64) *journal.Summary {
	view := run.Run.View()
	s := &journal.Summary{Status: string(view.Status), State: view.State, Cause: string(view.Cause), Updated: time.UnixMilli(at), NeedsPerson: run.NeedsPerson()}
	s.Cost, s.Why = view.Spent.Encode(), run.Why()
	//plant:sim timer-never-wakes-run false
	if wake := run.Wake(0); wake != 0 {
		s.Wake = time.UnixMilli(wake)
	}
	return s
}
