package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// Of a run that was erased, a store has only the digests of its keys, so they can't be rounded.
// To learn how the first semantics would have spelt a key, the run that wants it is decided again
// under that semantics, on the same inputs. Nothing of such a twin is performed or stored.
//
// A run of the first semantics that can be read has a twin under the present one, which says what keys and
// arguments the same work would have today.
type twin struct {
	*core.Run
	id journal.RunID
	// version is the semantics under which it decides.
	version semantics.Version
	// next is the first record that it has not followed.
	next int64
	// input, unless nil, takes the place of the run's. childInputs are those that it gave its children.
	input       any
	childInputs map[journal.RunID]childInput
	// keys lists those that it has asked about, by their rounded form.
	keys map[core.OnceKey][]core.OnceKey
}

type childInput struct {
	machine *machine.Machine
	args    map[string]any
}

func newTwin(version semantics.Version, m *machine.Machine, id journal.RunID, input any) *twin {
	return &twin{Run: core.New(m), version: version, id: id, input: input, childInputs: map[journal.RunID]childInput{}, keys: map[core.OnceKey][]core.OnceKey{}}
}

// presentTwins decides a run again under the present semantics. They are several only if it is a child.
func (run *Run) presentTwins(ctx context.Context) ([]*twin, error) {
	twins, err := run.runner.twinsOf(ctx, semantics.Present, run.ID(), journal.RunID(run.Origin().Parent), run.definition)
	for i := 0; err == nil && i < len(twins); i++ {
		err = twins[i].catchUp(ctx, run.runner, run.chain.Len)
	}
	return twins, err
}

// firstSpellings lists the forms that the first semantics would have given a key of this step.
func (l *lookup) firstSpellings(key core.OnceKey) []core.OnceKey {
	run := l.run
	if l.twins == nil {
		l.twins, run.twins = run.twins, nil // They go back to the run only if this step commits.
		var err error
		if l.twins == nil {
			l.twins, err = run.runner.twinsOf(l.ctx, semantics.First, run.ID(), journal.RunID(run.Origin().Parent), run.Machine())
		}
		for _, t := range l.twins {
			if err == nil {
				err = t.catchUp(l.ctx, run.runner, run.chain.Len)
			}
			if err == nil {
				err = t.follow(l.ctx, run.runner, *l.in)
			}
		}
		l.answer(err == nil, err)
	}
	var all []core.OnceKey
	for _, t := range l.twins {
		all = append(all, t.keys[key.Rounded()]...)
	}
	return all
}

// twinsOf gives a run's twins at its start: one on its own machine, and one on each definition of
// that name which an erased run had. A child's get their inputs from its parent's.
func (r *Runner) twinsOf(ctx context.Context, version semantics.Version, id, parent journal.RunID, m *machine.Machine) ([]*twin, error) {
	twins := []*twin{newTwin(version, m, id, nil)}
	for _, erased := range r.FirstKeys.Unread[m.Name] {
		// A definition that can't be read has no twin, as its runs can't be read either.
		if old, err := r.machineOf(ctx, erased); err == nil && old.Hash != m.Hash && version == semantics.First {
			twins = append(twins, newTwin(version, old, id, nil))
		} else if errors.Is(err, journal.ErrUnavailable) {
			return nil, err
		}
	}
	if parent == "" {
		return twins, nil
	}
	above, err := r.load(ctx, parent, nil)
	if err != nil {
		return nil, err
	}
	parents, err := r.twinsOf(ctx, version, parent, journal.RunID(above.Origin().Parent), above.Machine())
	for _, t := range parents {
		if err == nil {
			err = t.catchUp(ctx, r, above.chain.Len)
		}
		if child, started := t.childInputs[id]; started {
			twins = append(twins, newTwin(version, child.machine, id, child.args))
		}
	}
	return twins, err
}

// catchUp follows the records before end, or all of them if that is negative.
func (t *twin) catchUp(ctx context.Context, r *Runner, end int64) error {
	if t.next == end {
		return nil
	}
	for record := range decoding(ctx, r.Store.Records(ctx, t.id, t.next)) {
		if record.storeErr != nil || record.decodeErr != nil || record.Seq == end {
			return record.storeErr
		} else if err := t.follow(ctx, r, record.entry.Input); err != nil {
			return err
		}
	}
	return nil
}

// follow decides on an input. One that the twin has no use for, since it has gone another way, changes nothing.
func (t *twin) follow(ctx context.Context, r *Runner, in core.Input) error {
	t.next++
	if in.Kind == core.InputUpgrade {
		return nil
	} else if in.Origin != nil {
		in.Origin = new(*in.Origin)
		in.Origin.Semantics, in.Origin.Definition = t.version, t.Machine().Hash
		if t.input != nil {
			in.Origin.Input = t.input
		}
	}
	id := journal.RunID(core.ChildID(in.ID, in.Attempt))
	if given, started := t.childInputs[id]; started && in.Child != nil && in.Child.Status == core.Succeeded {
		child := newTwin(t.version, given.machine, id, given.args)
		if err := child.catchUp(ctx, r, -1); err != nil {
			return err
		} else if report, result := child.Report(in.Child.Head); report.Status == core.Succeeded {
			in.Result = new(*in.Result)
			in.Result.Value = result
		}
	}
	taken := in.Taken
	d, err := t.Step(in, core.Facts{KeyTaken: func(key core.OnceKey) bool {
		if rounded := key.Rounded(); !slices.Contains(t.keys[rounded], key) {
			t.keys[rounded] = append(t.keys[rounded], key)
		}
		return slices.ContainsFunc(taken, func(other core.OnceKey) bool { return other.Rounded() == key.Rounded() })
	}})
	for i := 0; err == nil && i < len(d.Effects); i++ {
		if e := d.Effects[i]; e.Tool != nil && e.Tool.Machine != nil {
			t.childInputs[journal.RunID(core.ChildID(e.ID, e.Attempt))] = childInput{e.Tool.Machine, e.Args}
		}
	}
	return nil
}
