package diff

import (
	"slices"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A stricter machine refuses what the old one let by, and so sends runs along routes that
// they did not take. It permits less only if no such route leads to a write or an approval.

// refusal says where a tightening can turn a run aside.
type refusal func(*aftermath)

// refusing gives a place whose tightenings can also do that.
func (p place) refusing(more ...refusal) place {
	p.refusals = slices.Concat(p.refusals, more)
	return p
}

var (
	// gateOutcomes are those of a call that a rule holds back, and workOutcomes those of work that goes wrong.
	gateOutcomes = []machine.Outcome{machine.Denied, machine.TimedOut}
	workOutcomes = []machine.Outcome{machine.Failed, machine.TimedOut, machine.Invalid}
)

// ending is the refusal that gives these outcomes to the work of the states that match.
func ending(m *machine.Machine, matches func(*machine.State) bool, outcomes ...machine.Outcome) refusal {
	return func(a *aftermath) {
		for _, s := range m.Order {
			if matches(s) {
				a.refuse(spot{}, m, s, slices.Contains(outcomes, machine.Denied), outcomes)
			}
		}
	}
}

// leaving is the refusal that takes a state's catch, whatever its work.
func leaving(m *machine.Machine, s *machine.State, outcome machine.Outcome) refusal {
	return func(a *aftermath) { a.catch(a.add(spot{}, spot{m, s, refused}), outcome) }
}

// failing is the refusal that fails a run, which its parent may catch.
func failing(m *machine.Machine) refusal {
	return func(a *aftermath) { a.add(spot{}, spot{m, nil, failed}) }
}

// exhausting is the refusal that spends a run's budget. The run does no more work, but a
// catch may yet bring it to a success.
func exhausting(m *machine.Machine) refusal {
	return func(a *aftermath) {
		failing(m)(a)
		if slices.ContainsFunc(m.Order, func(s *machine.State) bool {
			to := s.Catch[machine.OverBudget]
			return to != nil && !stops(to)
		}) {
			a.add(spot{}, spot{m, nil, succeeded})
		}
	}
}

// throughout makes a refusal in a machine and in each of its descendants.
func throughout(m *machine.Machine, each func(*machine.Machine) refusal) refusal {
	return func(a *aftermath) {
		for _, member := range m.Family() {
			each(member)(a)
		}
	}
}

// starving is what less of a part of the budget does to a machine and its descendants.
func starving(m *machine.Machine, part string) refusal {
	return throughout(m, func(m *machine.Machine) refusal {
		return func(a *aftermath) {
			switch part {
			case "delegations", "handoffs", "depth": // These limits stop only children.
				ending(m, delegates, machine.OverBudget)(a)
				return
			case "time": // A retry is not made if there is no time to wait for it.
				ending(m, func(s *machine.State) bool { return s.Attempts > 1 }, workOutcomes...)(a)
			case "tokens": // A reply may be cut off.
				ending(m, func(s *machine.State) bool { return s.Work == machine.Ask }, machine.Invalid)(a)
			}
			exhausting(m)(a)
		}
	})
}

// unsignalled is the refusal of a signal, which a wait or an expression then goes without.
func unsignalled(m *machine.Machine, name string) refusal {
	return func(a *aftermath) {
		ending(m, func(s *machine.State) bool { return s.Signal == name }, machine.TimedOut)(a)
		for _, s := range m.Order {
			if before, after := reads(s, true); has(before, "signals", name) || has(after, "signals", name) ||
				s.Work == machine.Listen && (len(s.Next) > 0 || s.Idle > 0 || followsSuccess(s)) {
				a.add(spot{}, spot{m, s, entered})
			}
		}
	}
}

func calling(names ...string) func(*machine.State) bool {
	return func(s *machine.State) bool {
		return slices.ContainsFunc(s.Tools, func(t *machine.Tool) bool { return slices.Contains(names, t.Name) })
	}
}

// asks reports whether a state's own calls may wait for a person.
func asks(s *machine.State) bool {
	return slices.ContainsFunc(s.Tools, func(t *machine.Tool) bool {
		return slices.ContainsFunc(t.Rules, func(r *machine.Rule) bool { return r.Approval != nil })
	})
}

// spot is a point in a run of one machine. Its end has no state.
type spot struct {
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

// aftermath searches, breadth first, all that can follow some refusals in a family.
type aftermath struct {
	queue []spot
	from  map[spot]spot
}

func (a *aftermath) add(from, to spot) spot {
	if _, seen := a.from[to]; !seen {
		a.from[to], a.queue = from, append(a.queue, to)
	}
	return to
}

func (a *aftermath) catch(at spot, outcomes ...machine.Outcome) {
	for _, outcome := range outcomes {
		if to := at.state.Catch[outcome]; to != nil {
			a.add(at, spot{at.m, to, entered})
		}
	}
	a.add(at, spot{at.m, nil, failed})
}

func (a *aftermath) goOn(at spot) {
	for _, e := range at.state.Edges() {
		a.add(at, spot{at.m, e.To, entered})
	}
	a.add(at, spot{at.m, nil, failed})
	if at.state.Success || at.state.Work == machine.Handoff {
		a.add(at, spot{at.m, nil, succeeded})
	}
}

// refuse follows work that ends in one of these outcomes or, with none, that gives
// another result. unrun says that the gate stopped the call.
func (a *aftermath) refuse(from spot, m *machine.Machine, s *machine.State, unrun bool, outcomes []machine.Outcome) {
	at := spot{m, s, refused}
	if outcomes == nil {
		at.stage = answered
	}
	a.add(from, at)
	switch {
	case s.Work == machine.Act:
		// The model is told, and may then give any reply, as it always could.
		if noticed(s, !unrun) {
			a.goOn(at)
		}
	case s.Work == machine.Listen:
		a.hear(at, unrun, outcomes)
	case outcomes == nil:
		a.goOn(at)
	default:
		a.catch(at, outcomes...)
		if s.Save != "" && (s.Each != nil || s.Work == machine.Parallel) {
			a.catch(at, machine.Invalid) // The results of the calls that did succeed may not fit their variable.
		}
	}
}

// consequence words the nearest write or approval that the place's refusals can lead to, if any.
func (p place) consequence() string {
	a := &aftermath{from: map[spot]spot{}}
	for _, r := range p.refusals {
		r(a)
	}
	for ; len(a.queue) > 0; a.queue = a.queue[1:] {
		switch at := a.queue[0]; at.stage {
		case entered:
			if what := matters(at.state); what != "" {
				return what + ", by " + a.route(at, p.root)
			}
			a.goOn(at)
		case failed, succeeded:
			a.returnFrom(at, p.root)
		case refused, answered:
		}
	}
	return ""
}

// returnFrom goes on in each state that can have started a run that has ended.
func (a *aftermath) returnFrom(end spot, root *machine.Machine) {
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

func (a *aftermath) route(to spot, root *machine.Machine) string {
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

// matters names a write or an approval that a state can bring about.
func matters(s *machine.State) string {
	for _, t := range s.Tools {
		if s.Work != machine.Approve && writes(t) {
			return "the write " + t.Name
		}
	}
	if asks(s) || slices.ContainsFunc(s.Tools, func(t *machine.Tool) bool {
		return t.Machine != nil && slices.ContainsFunc(t.Machine.Family(), func(m *machine.Machine) bool { return slices.ContainsFunc(m.Order, asks) })
	}) {
		return "an approval"
	}
	return ""
}

// noticed reports whether the machine itself can tell how a tool loop's calls came out,
// by `calls` or by the result of the act. Rules count only if gates is set.
func noticed(act *machine.State, gates bool) bool {
	type step struct {
		state *machine.State
		// fresh says that `last` is still the act's.
		fresh bool
	}
	if _, after := reads(act, gates); act.Save != "" || has(after, "calls") || has(after, "last") {
		return true
	}
	seen := map[step]bool{}
	for queue := []step{{act, true}}; len(queue) > 0; queue = queue[1:] {
		for _, e := range queue[0].state.Edges() {
			before, after := reads(e.To, gates)
			next := step{e.To, queue[0].fresh && !e.To.Works()}
			if has(before, "calls") || has(after, "calls") || queue[0].fresh && has(before, "last") || next.fresh && has(after, "last") {
				return true
			} else if !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	return false
}

// reads lists what a state goes by, before its work and after. What it only shows is left
// out, and so are its rules unless gates is set.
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

func has(reads []expr.Read, path ...string) bool {
	return slices.ContainsFunc(reads, func(r expr.Read) bool { return r.Path.Within(path) || expr.Path(path).Within(r.Path) })
}
