package eval

import (
	"maps"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/inspect/calls"
	"github.com/pawl/pawl/internal/lang/machine"
)

// element is a state, a rule or a limit of a machine.
type element struct {
	machine     value.Digest
	state, rule string
}

func noteReached(reached map[element]bool, m *machine.Machine, e *core.Event) {
	if e.Kind == core.EventEnter {
		reached[element{machine: m.Hash, state: e.State}] = true
	}
	if e.Kind == core.EventObserved || e.Kind == core.EventAwaitRoom {
		reached[element{machine: m.Hash, rule: e.Name}] = true
	}
	for _, rule := range calls.Rules(e) {
		reached[element{machine: m.Hash, rule: rule}] = true
	}
}

// Unreached is what no case reached in one machine: the states that no run entered, and the
// rules and limits that objected to no call. A rule that only ever passes calls could be deleted unnoticed.
type Unreached struct {
	Machine string   `json:"machine"`
	States  []string `json:"states"`
	Rules   []string `json:"rules"`
}

// FindUnreached has an entry for each of the machines and their descendants, over all the
// runs of reports that this process has made.
func FindUnreached(machines []*machine.Machine, reports []*Report) (all []Unreached) {
	reached := map[element]bool{}
	for _, r := range reports {
		for _, c := range r.Cases {
			for _, run := range c.Runs {
				maps.Copy(reached, run.reached)
			}
		}
	}
	seen := map[value.Digest]bool{}
	for _, top := range machines {
		for _, m := range top.Family() {
			if !seen[m.Hash] {
				seen[m.Hash], all = true, append(all, unreachedIn(m, reached))
			}
		}
	}
	return all
}

func unreachedIn(m *machine.Machine, reached map[element]bool) Unreached {
	u := Unreached{Machine: m.Name}
	for _, s := range m.Order {
		if !reached[element{machine: m.Hash, state: s.Name}] {
			u.States = append(u.States, s.Name)
		}
	}
	for _, name := range objectors(m) {
		if !reached[element{machine: m.Hash, rule: name}] {
			u.Rules = append(u.Rules, name)
		}
	}
	return u
}
