package prove

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A hidden value is followed one place at a time. A place is a path that expressions
// can read, or a thread. Whatever reads a place that holds the value holds it too, so
// each place can be followed alone, breadth first, and the first leak is the nearest.

const (
	// threadRoot begins the place that stands for a thread.
	threadRoot = "thread"
	// maxPlaceDepth bounds the places that a loop can make. A deeper one is taken for
	// all of the field that holds it.
	maxPlaceDepth = 6
	// maxPlacesEach bounds the places within one variable, or one field of a child's input. Any
	// more are taken for all of it.
	maxPlacesEach = 32
)

type place = expr.Path

func key(p place) string { return strings.Join(p, "\x00") }

// flow gives the places under into that hold the value, once something that makes
// these reads is put there.
func flow(reads []expr.Read, held []place, into ...string) (out []place) {
	for _, read := range reads {
		for _, p := range held {
			if !p.Within(read.Path) && !read.Path.Within(p) {
				continue
			}
			to := slices.Concat(into, read.Into)
			if read.Copied && p.Within(read.Path) {
				to = append(to, p[len(read.Path):]...)
			}
			out = with(out, to[:min(len(to), maxPlaceDepth)])
		}
	}
	return out
}

func with(places []place, more ...place) []place {
	for _, p := range more {
		if !slices.ContainsFunc(places, p.Within) {
			places = append(slices.Clip(places), p)
		}
	}
	return places
}

func touches(reads []expr.Read, held []place) bool { return len(flow(reads, held, "")) > 0 }

func without(places []place, root ...string) []place {
	return slices.DeleteFunc(slices.Clone(places), func(p place) bool { return p.Within(root) })
}

// tracing says where a hidden part of a machine's input can go.
type tracing struct {
	leak *witness
	// returned says that the run's result may hold the value.
	returned bool
	// spends says that what the run spends may hold it.
	spends bool
}

type tracer struct {
	*Prover
	known map[*machine.Machine]map[string]*tracing
}

func (p *Prover) leak(hidden place) *witness {
	t := &tracer{p, map[*machine.Machine]map[string]*tracing{}}
	return t.trace(p.root, hidden).leak
}

// holding is one place that holds the value as one node is entered.
type holding struct {
	move
	held     place
	previous *holding
	steps    int64
}

func (t *tracer) trace(m *machine.Machine, source place) *tracing {
	if t.known[m] == nil {
		t.known[m] = map[string]*tracing{}
	} else if len(t.known[m]) >= maxPlacesEach && t.known[m][key(source)] == nil {
		source = source[:min(len(source), 2)]
	}
	if known := t.known[m][key(source)]; known != nil {
		return known
	}
	// A machine that recurs finds its own leaks, and must assume the worst of its result.
	t.known[m][key(source)] = &tracing{returned: true, spends: true}
	g, out := t.graphs[m], &tracing{}
	late := lateReads(g)
	seen, within, queue := map[string]map[int]bool{}, map[string]int{}, []*holding(nil)
	reach := func(from *holding, m move, held place) {
		steps := int64(1)
		if from != nil {
			steps += from.steps
		}
		if !g.mayRead(m.to, held) && !touches(late, []place{held}) || m.to%2 == 0 && steps > g.m.Budget.Steps {
			return
		}
		if seen[key(held)] == nil && held[0] != "input" && len(held) > 2 {
			within[key(held[:2])]++
			if within[key(held[:2])] > maxPlacesEach {
				held = held[:2]
			}
		}
		nodes := seen[key(held)]
		if nodes == nil {
			nodes = map[int]bool{}
			seen[key(held)] = nodes
		}
		if !nodes[m.to] && m.most > 0 {
			nodes[m.to], queue = true, append(queue, &holding{m, held, from, steps})
		}
	}
	for _, a := range g.starts {
		reach(nil, move{-1, a}, source)
		if source.Within(allowance) && a.to%2 == 1 {
			reach(nil, move{-1, a}, lastError)
		}
	}
	for ; len(queue) > 0 && out.leak == nil; queue = queue[1:] {
		at := queue[0]
		v := t.visit(g.state(at.to), at.held)
		out.spends = out.spends || v.spends
		out.returned = out.returned || v.returned
		if v.leak == nil && touches(late, with(v.halfway, at.held)) {
			v.leak = &witness{why: "the agent, when an unknown call of its is settled in " + g.state(at.to).Name}
		}
		if v.leak != nil {
			out.leak = t.explain(g, at, v.leak)
		}
		for _, a := range g.out[at.to] {
			for _, held := range v.after(a.caught) {
				reach(at, move{at.to, a}, held)
			}
			if at.held.Within(allowance) && (a.caught == machine.OverBudget || a.to%2 == 1) {
				reach(at, move{at.to, a}, lastError)
			}
		}
	}
	t.known[m][key(source)] = out
	return out
}

func (t *tracer) explain(g *graph, at *holding, leak *witness) *witness {
	var moves []move
	var chain []string
	for ; at != nil; at = at.previous {
		moves = append(moves, at.move)
		if len(chain) == 0 || chain[len(chain)-1] != strings.Join(at.held, ".") {
			chain = append(chain, strings.Join(at.held, "."))
		}
	}
	slices.Reverse(moves)
	slices.Reverse(chain)
	const mostPlaces = 12
	w := t.witness(g, moves).then(leak)
	w.why = fmt.Sprintf("%s reaches %s", text.Path(chain, mostPlaces), leak.why)
	return w
}

// visit is what one visit to a state does with the value.
type visit struct {
	tracing
	// held are the places that hold it after a success, and failed those after work that
	// did not succeed. halfway adds those of every update: one may be made before the next
	// is invalid, and all before the budget bars the next state.
	held, failed, halfway []place
	// An error may quote what was read. errs says that last.error may hold the value after
	// any other outcome, and faults that it may after `invalid`.
	errs, faults bool
}

func (v *visit) after(caught machine.Outcome) []place {
	places := v.failed
	switch caught {
	case "":
		return v.held
	case machine.Invalid, machine.OverBudget:
		places = v.halfway
	default:
	}
	if v.errs || v.faults && caught == machine.Invalid {
		return with(places, lastError, lastDenial)
	}
	return places
}

var (
	lastResult   = place{"last", "result"}
	lastError    = place{"last", "error"}
	lastDenial   = place{"last", "denial", "note"}
	lastResponse = place{"last", "response"}
	callsPlace   = place{"calls"}
	// spent stands for the budget that is left, which reveals the length of a list once a
	// call is made for each item. No expression reads it, but a child's allowance is cut
	// from it, and the child's errors quote that.
	spent     = place{"the budget left"}
	allowance = place{"its budget"}
)

func (t *tracer) visit(s *machine.State, from place) *visit {
	if s.Work == machine.Listen {
		return t.visitListen(s, from)
	}
	return t.workAndUpdate(s, from)
}

// workAndUpdate follows the value through a state's work and its updates, once.
func (t *tracer) workAndUpdate(s *machine.State, from place) *visit {
	v, before := &visit{}, []place{from}
	v.held = before
	if s.Works() {
		v.held = without(before, "last")
	}
	switch q := s.Question; s.Work {
	case machine.End:
		v.returned = s.Success && touches(s.Result.Reads(), before)
	case machine.Ask:
		if touches(q.See.Reads(), before) || touches(q.Attach.Reads(), before) || from.Within(place{threadRoot, s.Thread}) {
			v.leak = &witness{why: "the model in " + s.Name}
		}
		v.faults = touches(q.Require.Reads(), v.held)
	case machine.Wait:
		v.faults = touches(s.Until.Reads(), before)
	default:
		t.calls(s, before, v)
	}
	v.failed, v.halfway = v.held, v.held
	change := func(replaces bool, name string, reads []expr.Read, kept []place) {
		added := flow(reads, kept, "data", name)
		if replaces {
			v.held = without(v.held, "data", name)
		}
		v.held, v.halfway, v.faults = with(v.held, added...), with(v.halfway, added...), v.faults || len(added) > 0
	}
	if s.Save != "" {
		change(true, s.Save, []expr.Read{{Path: lastResult, Copied: true}}, v.held)
		if s.Each != nil || s.Work == machine.Parallel { // The results of the calls that did succeed are saved.
			v.failed = v.halfway
		}
	}
	for i, updates := range [][]machine.Update{s.Set, s.Append, s.Merge} {
		kept := v.held
		for _, u := range updates {
			reads := u.Value.Reads()
			if i == 1 { // This is `append`, and a list's items have no paths.
				reads = whole(reads)
			}
			if i > 0 { // A variable that no longer fits its schema may be quoted.
				v.faults = v.faults || touches([]expr.Read{{Path: place{"data", u.Name}}}, kept)
			}
			change(i == 0, u.Name, reads, kept)
		}
	}
	for _, route := range s.Next {
		v.faults = v.faults || touches(route.If.Reads(), v.held)
	}
	return v
}

// whole forgets which part of a value each read goes to.
func whole(reads []expr.Read) []expr.Read {
	out := make([]expr.Read, len(reads))
	for i, read := range reads {
		out[i].Path = read.Path
	}
	return out
}

// calls follows the value into a state's calls. All that a tool gives back is taken to
// come from all of its arguments.
func (t *tracer) calls(s *machine.State, before []place, v *visit) {
	proposals := s.Calls
	if takesProposals(s) {
		for _, tool := range s.Tools {
			proposals = append(proposals, machine.Proposal{Tool: tool})
		}
	}
	budgeted := before[0].Within(spent) || before[0].Within(allowance)
	if before[0].Within(allowance) && s.Work == machine.Act { // The model is told why a call is refused.
		v.held = with(v.held, place{threadRoot, s.Thread})
	}
	// during is what a tool's own expressions can read: `calls` has this state's by then.
	during := before
	if touches(s.Each.Reads(), before) { // The number of calls gives away the number of items.
		before, during = with(before, place{"item"}), with(before, place{"item"}, callsPlace)
		v.held, v.errs, v.spends, budgeted = with(v.held, lastResult, callsPlace), true, true, true
	}
	for _, c := range proposals {
		if s.Work != machine.Approve && (len(arguments(c, before, before)) > 0 || reconciles(c.Tool, before)) {
			during, v.held = with(during, callsPlace), with(v.held, callsPlace)
		}
	}
	for _, c := range proposals {
		args := arguments(c, before, during)
		if onlyTool(s) != nil {
			args = arguments(c, before, before)
		}
		returned := len(args) > 0 || reconciles(c.Tool, during)
		// The gate, or a child that refuses its input, may quote an argument.
		quoted := returned || touches(verdictReads(c.Tool), during)
		if s.Work == machine.Approve {
			returned = false
		} else if c.Tool.Machine != nil {
			returned = t.child(c.Tool.Machine, args, budgeted, v)
			if returned {
				v.held = with(v.held, callsPlace)
			}
			quoted = quoted || budgeted
		}
		v.errs, v.returned = v.errs || quoted, v.returned || returned && s.Work == machine.Handoff
		if returned && s.Work == machine.Parallel {
			v.held = with(v.held, append(slices.Clip(lastResult), c.Name))
		} else if returned {
			v.held = with(v.held, lastResult)
		}
		if returned {
			v.held = with(v.held, lastResponse)
		}
		if quoted && s.Work == machine.Act {
			v.held = with(v.held, place{threadRoot, s.Thread})
		} else if quoted && takesProposals(s) {
			v.leak = &witness{why: "the agent in " + s.Name}
		}
	}
	if v.spends {
		v.held = with(v.held, spent)
	}
}

// verdictReads lists what is read to judge an attempt at a call of t.
func verdictReads(t *machine.Tool) []expr.Read {
	return slices.Concat(t.FailedIf.Reads(), t.SucceededIf.Reads())
}

// arguments gives the places among a call's arguments that hold the value. The state's
// `args` read what is held before, and the tool's `bind` what is held during its calls.
func arguments(c machine.Proposal, before, during []place) []place {
	given := flow(c.Args.Reads(), before, "args")
	bound := flow(c.Tool.Bind.Reads(), with(during, given...), "args")
	return with(given, bound...)
}

func reconciles(t *machine.Tool, held []place) bool {
	return t.Reconcile != nil && touches(t.Reconcile.Bind.Reads(), held)
}

// child follows the value into a child's input and, if budgeted is set, its allowance.
func (t *tracer) child(m *machine.Machine, args []place, budgeted bool, v *visit) (returned bool) {
	var sources []place
	for _, arg := range args {
		sources = append(sources, append(place{"input"}, arg[1:]...))
	}
	if budgeted {
		sources = append(sources, allowance)
	}
	for _, source := range sources {
		below := t.trace(m, source)
		v.spends = v.spends || below.spends
		returned = returned || below.returned
		if below.leak != nil {
			v.leak = shorter(v.leak, withReason(below.leak, "the machine %s, where %s", m.Name, below.leak.why))
		}
	}
	return returned
}
