package runner

import (
	"context"
	"errors"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/value"
)

// Verdict is what a replay found.
type Verdict struct {
	// Valid says that the chain holds, Complete that it is sealed, and Rederived
	// that every decision came out the same again.
	Valid, Complete, Rederived bool
	Records                    int64
	Head                       value.Digest
	// Problem names the first bad record.
	Problem *journal.BrokenError
}

// Replay checks a run's chain and decides each of its inputs again, with no
// model or tool. Its error is for a run that can't be read at all.
func (r *Runner) Replay(ctx context.Context, id journal.RunID) (Verdict, error) {
	m, err := r.machineOf(ctx, id)
	if broken, ok := errors.AsType[*journal.BrokenError](err); ok {
		return Verdict{Problem: broken}, nil
	} else if err != nil {
		return Verdict{}, err
	}
	var problem *journal.BrokenError
	run, chain := core.New(m), journal.Chain{Run: id}
	for record, err := range r.Store.Records(ctx, id, 0) {
		if err == nil {
			err = chain.Follow(record)
		}
		if broken, ok := errors.AsType[*journal.BrokenError](err); ok {
			return Verdict{Records: chain.Len, Head: chain.Head, Problem: broken}, nil
		} else if err != nil {
			return Verdict{}, err
		}
		if problem != nil {
			continue
		}
		if err := run.Rederive(record); err != nil {
			problem = &journal.BrokenError{Run: id, Seq: record.Seq, Reason: err.Error()}
		}
	}
	if chain.Len == 0 {
		return Verdict{Problem: &journal.BrokenError{Run: id, Reason: "it is missing"}}, nil
	}
	return Verdict{Valid: true, Complete: chain.Sealed, Rederived: problem == nil, Records: chain.Len, Head: chain.Head, Problem: problem}, nil
}
