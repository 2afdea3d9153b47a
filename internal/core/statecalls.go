package core

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// The limits on one state's calls.
const (
	maxBatch      = machine.MaxItems
	maxBatchBytes = 64 << 20
)

// admitStateCalls lets in all of the calls that a state makes itself, or else finishes the
// state and reports false.
func (s *step) admitStateCalls(v *visit) bool {
	batch, err := s.stateProposals(v.state)
	if err != nil {
		s.finish(Event{Outcome: machine.Invalid, Error: s.explain(err)})
		return false
	}
	if refused := s.admit(unstarted{}, batch...); refused != nil {
		s.finish(s.refuse(refused))
		return false
	}
	for _, p := range batch {
		s.letIn(p)
	}
	return true
}

// stateProposals evaluates the arguments of a state's calls.
func (r *Run) stateProposals(state *machine.State) ([]*proposal, error) {
	calls, items := state.Calls, []any(nil)
	if state.Each != nil {
		each, err := state.Each.Eval(r.vars)
		if err != nil {
			return nil, fmt.Errorf("each: %w", err)
		}
		var isList bool
		if items, isList = each.([]any); !isList {
			return nil, fmt.Errorf("each: expected a list, and got a value of type %s", value.TypeName(each))
		} else if len(items) > maxBatch {
			return nil, fmt.Errorf("each: %d items are more than the limit of %d", len(items), maxBatch)
		}
		calls = slices.Repeat(calls, len(items))
	}
	batch, total := make([]*proposal, len(calls)), 0
	for i, c := range calls {
		vars := r.vars
		if state.Each != nil {
			vars = r.with(map[string]any{"item": items[i]})
		}
		v, err := c.Args.Eval(vars)
		if err != nil {
			return nil, fmt.Errorf("args: %w", err)
		}
		args, ok := v.(map[string]any)
		if !ok {
			return nil, fmt.Errorf("args: expected an object, and got a value of type %s", value.TypeName(v))
		}
		size, _ := value.Measure(args)
		if total += size; total > maxBatchBytes {
			return nil, fmt.Errorf("args: together they are larger than the limit of %d MiB", maxBatchBytes>>20)
		}
		batch[i] = &proposal{source: fromState, tool: c.Tool, args: args}
	}
	return batch, nil
}
