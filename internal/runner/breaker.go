package runner

import (
	"context"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

const breakerTopic = "breaker"

// breaker is what the store knows of one tool's recent attempts, across all runs.
type breaker struct {
	Failures int64 `json:"failures"`
	// Last is the time of the latest failure.
	Last int64 `json:"last"`
}

func readBreaker(note []byte) (b breaker) {
	_ = value.Unmarshal(note, &b) // A tool with no note has not failed.
	return b
}

// breakerKey keeps trial runs, whose failures may be staged, apart from all others.
func (run *Run) breakerKey(origin *core.Origin, t *machine.Tool) string {
	key := []string{run.Machine().Name, t.Name}
	if origin.Trial {
		key = append(key, origin.Run)
	}
	return string(value.Canonical(key))
}

// openBreakers names the tools that are not to be called at the time of an input.
func (run *Run) openBreakers(ctx context.Context, in *core.Input) (open []string, err error) {
	origin := in.Origin
	if origin == nil {
		origin = run.Origin()
	}
	for _, t := range run.Machine().Breakers {
		note, err := journal.ReadNote(ctx, run.runner.Store, breakerTopic, run.breakerKey(origin, t))
		if err != nil {
			return nil, err
		}
		b := readBreaker(note)
		// The input's own result counts, or the retry that it starts would get through.
		if failed, counts := run.AttemptResult(t, in); counts {
			b = b.after(failed, in.At)
		}
		if b.Failures >= t.Breaker.Failures && in.At < b.Last+t.Breaker.Cooldown.Milliseconds() {
			open = append(open, t.Name)
		}
	}
	return open, nil
}

func (b breaker) after(failed bool, at int64) breaker {
	if !failed {
		return breaker{}
	}
	return breaker{b.Failures + 1, at}
}

// breakerUpdate gives a function that counts an input's result in its tool's breaker, to be
// called once the result is on record. breakerUpdate itself must be called before the
// run is given the input.
func (run *Run) breakerUpdate(in *core.Input) func(context.Context) {
	for _, t := range run.Machine().Breakers {
		if failed, counts := run.AttemptResult(t, in); counts {
			key, at := run.breakerKey(run.Origin(), t), in.At
			return func(ctx context.Context) {
				if note, _ := journal.ReadNote(ctx, run.runner.Store, breakerTopic, key); note == nil && !failed {
					return
				}
				// A breaker is advice: to miss one result is no reason to stop a run.
				_ = run.runner.Store.ChangeNote(ctx, breakerTopic, key, func(old []byte) []byte {
					if !failed {
						return nil
					}
					return value.Canonical(readBreaker(old).after(failed, at))
				})
			}
		}
	}
	return func(context.Context) {}
}
