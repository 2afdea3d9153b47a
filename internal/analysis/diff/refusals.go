package diff

import (
	"slices"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A stricter machine refuses what the old one let by, and so sends runs along routes that
// they did not take. It permits less only if no such route leads to a write or an approval.

// refusal adds, to a search, the places where a stricter machine can send a run another
// way.
type refusal func(*refusalSearch)

// withRefusals gives a copy of the place whose tightenings can also cause these refusals.
func (p place) withRefusals(more ...refusal) place {
	p.refusals = slices.Concat(p.refusals, more)
	return p
}

var (
	// gateOutcomes are those of a call that a rule holds back, and workOutcomes those of work that goes wrong.
	gateOutcomes = []machine.Outcome{machine.Denied, machine.TimedOut}
	workOutcomes = []machine.Outcome{machine.Failed, machine.TimedOut, machine.Invalid}
)

// endingWork is the refusal that ends the work of each matching state in one of these
// outcomes.
func endingWork(m *machine.Machine, matches func(*machine.State) bool, outcomes ...machine.Outcome) refusal {
	return func(a *refusalSearch) {
		for _, s := range m.Order {
			if matches(s) {
				a.refuse(position{}, m, s, slices.Contains(outcomes, machine.Denied), outcomes)
			}
		}
	}
}

// takingCatch is the refusal that takes a state's catch, whatever its work.
func takingCatch(m *machine.Machine, s *machine.State, outcome machine.Outcome) refusal {
	return func(a *refusalSearch) { a.catch(a.add(position{}, position{m, s, refused}), outcome) }
}

// failingRun is the refusal that fails a run, which its parent may catch.
func failingRun(m *machine.Machine) refusal {
	return func(a *refusalSearch) { a.add(position{}, position{m, nil, failed}) }
}

// spendingBudget is the refusal that spends a run's budget. The run does no more work, but a
// catch may yet bring it to a success.
func spendingBudget(m *machine.Machine) refusal {
	return func(a *refusalSearch) {
		failingRun(m)(a)
		if slices.ContainsFunc(m.Order, func(s *machine.State) bool {
			to := s.Catch[machine.OverBudget]
			return to != nil && !endsInFailure(to)
		}) {
			a.add(position{}, position{m, nil, succeeded})
		}
	}
}

// throughout makes a refusal in a machine and in each of its descendants.
func throughout(m *machine.Machine, each func(*machine.Machine) refusal) refusal {
	return func(a *refusalSearch) {
		for _, member := range m.Family() {
			each(member)(a)
		}
	}
}

// loweringBudget is the refusal that a lower limit on one part of the budget causes, in a
// machine and its descendants.
func loweringBudget(m *machine.Machine, part string) refusal {
	return throughout(m, func(m *machine.Machine) refusal {
		return func(a *refusalSearch) {
			switch part {
			case "delegations", "handoffs", "depth": // These limits stop only children.
				endingWork(m, delegates, machine.OverBudget)(a)
				return
			case "time": // A retry is not made if there is no time to wait for it.
				endingWork(m, func(s *machine.State) bool { return s.Attempts > 1 }, workOutcomes...)(a)
			case "tokens", "usd": // A reply may be cut off.
				endingWork(m, func(s *machine.State) bool { return s.Work == machine.Ask }, machine.Invalid)(a)
			}
			spendingBudget(m)(a)
		}
	})
}

// withoutSignal is the refusal of a signal, which a wait or an expression then goes without.
func withoutSignal(m *machine.Machine, name string) refusal {
	return func(a *refusalSearch) {
		endingWork(m, func(s *machine.State) bool { return s.Signal == name }, machine.TimedOut)(a)
		for _, s := range m.Order {
			if before, after := reads(s, true); readsPath(before, "signals", name) || readsPath(after, "signals", name) ||
				s.Work == machine.Listen && (len(s.Next) > 0 || s.Idle > 0 || followsSuccess(s)) {
				a.add(position{}, position{m, s, entered})
			}
		}
	}
}

func calling(names ...string) func(*machine.State) bool {
	return func(s *machine.State) bool {
		return slices.ContainsFunc(s.Tools, func(t *machine.Tool) bool { return slices.Contains(names, t.Name) })
	}
}

// mayNeedApproval reports whether a state's own calls may wait for a person.
func mayNeedApproval(s *machine.State) bool {
	return slices.ContainsFunc(s.Tools, func(t *machine.Tool) bool {
		return t.MayNeedApproval()
	})
}

// position is a point in a run of one machine. At the end of the run, its state is nil.
type position struct {
	m     *machine.Machine
	state *machine.State
	stage stage
}

type stage int

const (
	entered stage = iota
	refused
	answered // The state's child succeeds, perhaps with another result.
	failed
	succeeded
)

// refusalSearch searches, breadth first, all that can follow some refusals in a family.
type refusalSearch struct {
	queue []position
	from  map[position]position
}

func (a *refusalSearch) add(from, to position) position {
	if _, seen := a.from[to]; !seen {
		a.from[to], a.queue = from, append(a.queue, to)
	}
	return to
}

func (a *refusalSearch) catch(at position, outcomes ...machine.Outcome) {
	for _, outcome := range outcomes {
		if to := at.state.Catch[outcome]; to != nil {
			a.add(at, position{at.m, to, entered})
		}
	}
	a.add(at, position{at.m, nil, failed})
}

func (a *refusalSearch) followEdges(at position) {
	for _, e := range at.state.Edges() {
		a.add(at, position{at.m, e.To, entered})
	}
	a.add(at, position{at.m, nil, failed})
	if at.state.Success || at.state.Work == machine.Handoff {
		a.add(at, position{at.m, nil, succeeded})
	}
}

// refuse follows work that ends in one of these outcomes or, with none, that gives
// another result. unrun says that the gate stopped the call.
func (a *refusalSearch) refuse(from position, m *machine.Machine, s *machine.State, unrun bool, outcomes []machine.Outcome) {
	at := position{m, s, refused}
	if outcomes == nil {
		at.stage = answered
	}
	a.add(from, at)
	switch {
	case s.Work == machine.Act:
		// The model is told, and may then give any reply, as it always could.
		if canObserveCalls(s, !unrun) {
			a.followEdges(at)
		}
	case s.Work == machine.Listen:
		a.followListenCall(at, unrun, outcomes)
	case outcomes == nil:
		a.followEdges(at)
	case s.Work == machine.Approve && slices.Contains(outcomes, machine.TimedOut) && canObserveCalls(s, false):
		a.followEdges(at) // Its result says who was asked.
	default:
		a.catch(at, outcomes...)
		if s.Save != "" && (s.Each != nil || s.Work == machine.Parallel) {
			a.catch(at, machine.Invalid) // The results of the calls that did succeed may not fit their variable.
		}
	}
}

// consequence describes the nearest write or approval that the place's refusals can lead
// to. If there is none, it lists the machines whose runs they can fail.
func (p place) consequence() (_ string, fails []*machine.Machine) {
	a := &refusalSearch{from: map[position]position{}}
	for _, r := range p.refusals {
		r(a)
	}
	for ; len(a.queue) > 0; a.queue = a.queue[1:] {
		switch at := a.queue[0]; at.stage {
		case entered:
			if what := writeOrApproval(at.state); what != "" {
				return what + ", by " + a.route(at, p.root), nil
			}
			a.followEdges(at)
		case failed, succeeded:
			if a.returnFrom(at, p.root); at.stage == failed {
				fails = append(fails, at.m)
			}
		case refused, answered:
		}
	}
	return "", fails
}

// returnFrom goes on in each state that can have started a run that has ended.
func (a *refusalSearch) returnFrom(end position, root *machine.Machine) {
	var outcomes []machine.Outcome
	if end.stage == failed {
		outcomes = machine.Catchable
	}
	for _, m := range root.Family() {
		for _, s := range m.Order {
			if slices.ContainsFunc(s.Tools, func(t *machine.Tool) bool { return t.Machine == end.m }) {
				a.refuse(end, m, s, false, outcomes)
			}
		}
	}
}

func (a *refusalSearch) route(to position, root *machine.Machine) string {
	var path []string
	for at := to; at.m != nil; at = a.from[at] {
		if at.state != nil && at.m == root {
			path = append(path, at.state.Name)
		} else if at.state != nil {
			path = append(path, at.m.Name+"."+at.state.Name)
		}
	}
	slices.Reverse(path)
	const mostShown = 40
	return text.Path(path, mostShown)
}

// writeOrApproval names a write or an approval that a state can bring about.
func writeOrApproval(s *machine.State) string {
	for _, t := range s.Tools {
		if s.Work != machine.Approve && writes(t) {
			return "the write " + t.Name
		}
	}
	if mayNeedApproval(s) || slices.ContainsFunc(s.Tools, func(t *machine.Tool) bool {
		return t.Machine != nil && slices.ContainsFunc(t.Machine.Family(), func(m *machine.Machine) bool { return slices.ContainsFunc(m.Order, mayNeedApproval) })
	}) {
		return "an approval"
	}
	return ""
}

// canObserveCalls reports whether the machine itself can tell how a tool loop's calls came out,
// by `calls` or by the result of the act. Rules count only if gates is set.
func canObserveCalls(act *machine.State, gates bool) bool {
	type step struct {
		state *machine.State
		// fresh says that `last` is still the act's.
		fresh bool
	}
	if _, after := reads(act, gates); act.Save != "" || readsPath(after, "calls") || readsPath(after, "last") {
		return true
	}
	seen := map[step]bool{}
	for queue := []step{{act, true}}; len(queue) > 0; queue = queue[1:] {
		for _, e := range queue[0].state.Edges() {
			before, after := reads(e.To, gates)
			next := step{e.To, queue[0].fresh && !e.To.Works()}
			if readsPath(before, "calls") || readsPath(after, "calls") || queue[0].fresh && readsPath(before, "last") || next.fresh && readsPath(after, "last") {
				return true
			} else if !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	return false
}

// reads lists what a state's decisions depend on, before its work and after it. It leaves
// out what is only shown to a model or an approver. It includes the conditions of rules
// only if gates is set.
func reads(s *machine.State, gates bool) (before, after []expr.Read) {
	for _, e := range s.Expressions() {
		switch {
		case e.Purpose == machine.IsShown, e.Purpose == machine.GatesCall && !gates:
		case e.Purpose == machine.ChecksReply, e.Purpose == machine.UpdatesData, e.Purpose == machine.PicksRoute:
			after = append(after, e.Reads()...)
		default:
			before = append(before, e.Reads()...)
		}
	}
	return before, after
}

func readsPath(reads []expr.Read, path ...string) bool {
	return slices.ContainsFunc(reads, func(r expr.Read) bool { return r.Path.Within(path) || expr.Path(path).Within(r.Path) })
}
