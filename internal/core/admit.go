package core

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// The limits on one state's calls.
const (
	maxBatch      = machine.MaxItems
	maxBatchBytes = 64 << 20
)

// admit gates a state's calls in order, and lets in all of them or none.
func (s *step) admit(v *visit) bool {
	batch, err := s.propose(v.state)
	if err != nil {
		s.finish(Event{Outcome: machine.Invalid, Error: err.Error()})
		return false
	}
	deny := func(d *denial, p *proposal) bool {
		s.deny("", p, d)
		s.finish(Event{Outcome: machine.Denied, Error: d.told})
		return false
	}
	// Spare room in s.calls is borrowed here, and written again on admission.
	history, tools := s.calls, make([]*machine.Tool, len(batch))
	for i, p := range batch {
		tools[i] = p.tool
		if d := s.examine(p, history); d != nil {
			return deny(d, p)
		} else if i+1 < len(batch) {
			history = append(history, ledgerEntry(p.tool, p.args))
		}
	}
	if stop := s.stopsBatch(tools); stop != nil {
		s.finish(*stop)
		return false
	}
	// Nobody is asked to approve a call whose key is already taken.
	keys := map[OnceKey]bool{}
	for _, p := range batch {
		if p.claim == nil {
			continue
		}
		if d := s.checkOnce(p.claim); d != nil {
			return deny(d, p)
		} else if keys[*p.claim] {
			return deny(denied(fmt.Sprintf("once: two of these calls have the key %s", p.claim.Key)), p)
		}
		keys[*p.claim] = true
	}
	for _, p := range batch {
		s.let(p, p.args)
	}
	return true
}

// let admits a call that has passed the gate so far, with args for its record.
func (s *step) let(p *proposal, args map[string]any) *call {
	e := Event{Kind: EventAdmit, ID: s.nextCallID(), Tool: p.tool.Name, Args: args}
	if p.claim != nil {
		e.Name = p.claim.Key
	}
	s.emit(e)
	// A call that waits for a person holds no key meanwhile.
	c := s.slot(e.ID)
	if s.approved(c, p) && s.visit.state.Work != machine.Approve {
		s.claim(c)
	}
	return c
}

func (r *Run) nextCallID() string { return r.origin.Key + "-" + strconv.Itoa(r.callCount+1) }

// propose evaluates the arguments of a state's calls.
func (r *Run) propose(state *machine.State) ([]*proposal, error) {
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
		batch[i] = &proposal{tool: c.Tool, args: args}
	}
	return batch, nil
}

func ledgerEntry(tool *machine.Tool, args map[string]any) map[string]any {
	return map[string]any{"tool": tool.Name, "args": args, "status": string(Pending), "result": nil}
}
