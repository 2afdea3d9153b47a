package eval

import (
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// element is a state, a rule or a limit of a machine or of the policy.
type element struct {
	// of is the hash of the machine or the policy.
	of          value.Digest
	state, rule string
}

func noteReached(reached map[element]bool, run *core.Run, e *core.Event) {
	objected := func(rule string, from machine.From) {
		of := run.Machine().Hash
		if from == machine.FromPolicy {
			of = run.InForce().Policy.Hash
		}
		reached[element{of: of, rule: rule}] = true
	}
	//exhaustive:ignore No other event enters a state or objects to a call.
	switch e.Kind {
	case core.EventEnter:
		reached[element{of: run.Machine().Hash, state: e.State}] = true
	case core.EventDeny, core.EventObserved, core.EventAwaitRoom:
		objected(e.Name, e.From)
	case core.EventRequest:
		for _, need := range e.Needs {
			objected(need.Rule, need.From)
		}
	}
}

// Unreached is what no case reached in one machine: the states that no run entered, and the
// rules and limits that objected to no call. A rule that only ever passes calls could be deleted unnoticed.
type Unreached struct {
	Machine string   `json:"machine"`
	States  []string `json:"states"`
	Rules   []string `json:"rules"`
}

// FindUnreached has an entry for each machine and policy that some reports are of, and for
// each descendant. The reports must be from [Dataset.Run], and not read from files.
func FindUnreached(reports ...*Report) (all []Unreached) {
	reached := map[element]bool{}
	for _, r := range reports {
		for _, c := range r.Cases {
			for _, run := range c.Runs {
				maps.Copy(reached, run.reached)
			}
		}
	}
	seen := map[value.Digest]bool{}
	add := func(name string, of value.Digest, states []*machine.State, book rulebook) {
		u := Unreached{Machine: name}
		for _, s := range states {
			if !reached[element{of: of, state: s.Name}] {
				u.States = append(u.States, s.Name)
			}
		}
		u.Rules = slices.DeleteFunc(book.names(), func(rule string) bool { return reached[element{of: of, rule: rule}] })
		if !seen[of] {
			seen[of], all = true, append(all, u)
		}
	}
	for _, r := range reports {
		for _, m := range r.machine.Family() {
			add(m.Name, m.Hash, m.Order, rulebook{m.Rules, m.Limits})
		}
		if p := r.policy; p != nil {
			add("the policy", p.Hash, nil, rulebook{p.Rules, p.Limits})
		}
	}
	return all
}
