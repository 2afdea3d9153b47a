package runner

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

const (
	// MaxBatchLead is how far past the first input with no run a batch may have started
	// others. Whoever starts a batch's runs must keep to it.
	MaxBatchLead = 2048
	// batchReads is how many of a batch's runs are read at once.
	batchReads = 32
)

// Batch is a list of inputs, numbered from 1, that each get a run. The runs' ids come
// from the batch's, so a batch can be run again and repeats nothing.
type Batch struct {
	ID  journal.RunID
	Len int
	// Options gives those of one input's run, but for its ID.
	Options func(number int) (Options, error)
}

// RunID names the run of an input.
func (b Batch) RunID(number int) journal.RunID {
	return journal.RunID(fmt.Sprintf("%s-%d", b.ID, number))
}

// MovedError says that a batch's inputs are not where they were when it last ran.
type MovedError struct{ error }

func moved(format string, args ...any) error { return &MovedError{fmt.Errorf(format, args...)} }

// CheckBatch fails with a [*MovedError] if the batch differs from what has been run of it. It
// must pass before any run starts: an input that has moved to a place with no run would
// be run a second time. A run that has been erased is known by [Runner.inputKey].
func (r *Runner) CheckBatch(ctx context.Context, m *machine.Machine, b Batch) error {
	if err := (&Options{ID: b.RunID(b.Len)}).check(m); err != nil {
		return err
	}
	// Inputs are compared as they are recorded, with their secrets hidden and their files taken out.
	given, secrets := b.Options, r.Host.secretsFor(m)
	b.Options = func(number int) (Options, error) {
		o, err := given(number)
		if err != nil {
			return o, err
		}
		taken, err := takeFiles(m.Input, o.Input, secrets)
		o.Input = taken.Value
		return o, err
	}
	// A batch that was stopped may have left gaps. If inputs have since been removed,
	// one that is now in a gap may have a run beyond the last input.
	last, inGaps := b.Len, map[string]int{}
	var changedErased journal.RunID
	hasNew := false
	for from := 1; from <= last; {
		runs, err := r.readBatch(ctx, m, b, from, min(batchReads, last-from+1))
		if err != nil {
			return err
		}
		for i, stored := range runs {
			number := from + i
			hasNew = hasNew || number <= b.Len && stored == nil
			switch {
			case number > b.Len:
				err = stored.checkNotMoved(m, inGaps)
			case stored != nil && stored.run == nil && stored.info.Machine == m.Name:
				var same bool
				if same, err = r.hadInput(ctx, b, number); !same {
					changedErased = stored.info.ID
				}
			case stored != nil:
				err = stored.checkInput(m, b, number)
			case number+MaxBatchLead > b.Len:
				if len(inGaps) == 0 {
					last = number + MaxBatchLead
				}
				var o Options
				o, err = b.Options(number)
				inGaps[string(value.Canonical(o.Input))] = number
			}
			if err != nil {
				return err
			}
		}
		from += len(runs)
	}
	// An erased person's line may have been blanked, which does no harm if nothing new starts.
	if changedErased != "" && hasNew {
		return moved("the input in the place of the erased run %s is not known to be its own, which may be among those that have no run", changedErased)
	}
	return nil
}

// inputKey is taken when a run of a batch starts. Like a `once` key it outlasts erasing and pruning,
// and gives none of the input away.
func (r *Runner) inputKey(id journal.RunID, input any) value.Digest {
	return r.keyedDigest(map[string]any{"run": string(id), "input": input}, "")
}

func (r *Runner) hadInput(ctx context.Context, b Batch, number int) (bool, error) {
	o, err := b.Options(number)
	if err != nil {
		return false, err
	}
	return r.Store.KeyTaken(ctx, r.inputKey(b.RunID(number), o.Input))
}

// batchRun is a stored run that has one of a batch's ids.
type batchRun struct {
	info journal.Run
	// run is nil if it has been erased.
	run *Run
}

// readBatch gives the runs of count inputs, with nil for each that has none.
func (r *Runner) readBatch(ctx context.Context, m *machine.Machine, b Batch, from, count int) ([]*batchRun, error) {
	runs := make([]*batchRun, count)
	var reading errgroup.Group
	for i := range runs {
		reading.Go(func() error {
			info, err := r.Store.Run(ctx, b.RunID(from+i))
			if errors.Is(err, journal.ErrNotFound) {
				return nil
			} else if errors.Is(err, journal.ErrPruned) {
				info, err = journal.Run{ID: b.RunID(from + i), Machine: m.Name, Erased: true}, nil
			}
			runs[i] = &batchRun{info: info}
			if err == nil && !info.Erased {
				runs[i].run, err = r.load(ctx, info.ID, nil)
			}
			return err
		})
	}
	return runs, reading.Wait()
}

func (s *batchRun) checkInput(m *machine.Machine, b Batch, number int) error {
	o, err := b.Options(number)
	if err != nil {
		return err
	}
	var how string
	if s.info.Machine != m.Name {
		how = "is of the machine " + s.info.Machine
	} else if !value.Equal(s.run.Origin().Input, o.Input) {
		how = "was started with another input"
	} else if o.Subject != "" && o.Subject != s.run.Origin().Subject {
		how = "does not have that subject"
	} else {
		return nil
	}
	return moved("input %d does not match its run %s, which %s", number, s.info.ID, how)
}

// checkNotMoved is for a run beyond the batch's last input, or nil.
func (s *batchRun) checkNotMoved(m *machine.Machine, inGaps map[string]int) error {
	if s == nil || s.info.Machine != m.Name {
		return nil
	}
	if s.run == nil {
		return moved("the batch is shorter than it was, and an input may have moved from the run %s, which is erased", s.info.ID)
	}
	if number, found := inGaps[string(value.Canonical(s.run.Origin().Input))]; found {
		return moved("input %d has moved: it was started as the run %s", number, s.info.ID)
	}
	return nil
}
