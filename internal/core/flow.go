package core

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/machine"
)

// goTo enters a state. If a limit bars it, the outcome is `budget`, caught by the
// barred state or, where the run's budget is to blame, by the one being left.
func (s *step) goTo(to *machine.State, reason string) {
	var barred []*machine.State
	for {
		limit, problem := s.whyBarred(to)
		if problem == "" {
			s.states++
			s.emit(Event{Kind: EventEnter, State: to.Name, Reason: reason})
			return
		}
		s.emit(Event{Kind: EventBar, State: to.Name, Limit: limit, Error: problem})
		// The bar that spends the steps leaves a state with no work open to a catch.
		if _, still := s.whyBarred(to); still != "" {
			barred = append(barred, to)
		}
		open := func(state *machine.State) bool { return state != nil && !slices.Contains(barred, state) }
		to = to.Catch[machine.OverBudget]
		if !open(to) && limit != "" && s.visit != nil {
			to = s.visit.state.Catch[machine.OverBudget]
		}
		if !open(to) {
			s.fail(machine.OverBudget, problem)
			return
		}
		reason = Caught(machine.OverBudget)
	}
}

func (s *step) whyBarred(to *machine.State) (limit, problem string) {
	visits, _ := s.visits[to.Name].(int64)
	switch {
	case s.spentLimit != "" && (to.Works() || s.statesSinceSpent >= len(s.m.States)):
		return s.spentLimit, s.overspent(s.spentLimit)
	case s.spentLimit == "" && s.spent.Steps >= s.budget.Steps:
		return limitSteps, s.overspent(limitSteps)
	case to.MaxVisits > 0 && visits >= to.MaxVisits:
		return "", fmt.Sprintf("%s allows %s", to.Name, text.Count(to.MaxVisits, "visit"))
	}
	return "", ""
}

// finish ends the current state's work, and moves on.
func (s *step) finish(e Event) {
	state := s.visit.state
	e.Kind = EventOutcome
	s.emit(e)
	if e.Outcome == machine.Succeeded {
		s.leave(state)
		return
	}
	// What a batch did get done is kept for whichever state catches the rest.
	if len(s.visit.calls) > 0 && (state.Each != nil || state.Work == machine.Parallel) {
		if err := s.save(state); err != nil {
			s.fault(state, err)
			return
		}
	}
	s.catch(state, e.Outcome, e.Error)
}

// leave makes a state's updates, and follows its `next`.
func (s *step) leave(state *machine.State) {
	var to *machine.State
	var reason string
	err := s.update(state)
	if err == nil {
		to, reason, err = s.nextState(state)
	}
	if err != nil {
		s.fault(state, err)
		return
	}
	s.goTo(to, reason)
}

// fault makes a state's outcome `invalid` once its work is over.
func (s *step) fault(state *machine.State, err error) {
	problem := s.explain(err)
	s.emit(Event{Kind: EventFault, Error: problem})
	s.catch(state, machine.Invalid, problem)
}

func (s *step) nextState(state *machine.State) (to *machine.State, reason string, err error) {
	if q := state.Question; q != nil && len(q.Choose) > 0 {
		reply, _ := s.last["result"].(map[string]any)
		for _, to := range q.Choose {
			if reply[machine.ChoiceField] == to.Name {
				return to, "chosen by the model", nil
			}
		}
		return nil, "", fmt.Errorf("%s is not among the choices", machine.ChoiceField)
	}
	return s.route(state.Next, true)
}

// route gives the first entry whose `if` holds or, if that is allowed, the one with none.
func (s *step) route(next []machine.Route, otherwise bool) (to *machine.State, reason string, err error) {
	for i, route := range next {
		switch {
		case route.If != nil:
			if holds, err := route.If.Test(s.vars); err != nil {
				return nil, "", err
			} else if holds {
				return route.To, "if " + route.If.Brief(), nil
			}
		case !otherwise:
		case i > 0:
			return route.To, "otherwise", nil
		default:
			return route.To, "next", nil
		}
	}
	return nil, "", nil
}

func (s *step) catch(state *machine.State, outcome machine.Outcome, problem string) {
	if to := state.Catch[outcome]; to != nil {
		s.goTo(to, Caught(outcome))
	} else {
		s.fail(outcome, problem)
	}
}

// Caught is the Reason of a state that is entered by a `catch`.
func Caught(outcome machine.Outcome) string { return "caught " + string(outcome) }
