package prove

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Warnings lists what is allowed in the machine and its descendants, but is likely a mistake.
func (p *Prover) Warnings() (all document.Problems) {
	for _, m := range p.family() {
		report := &document.Report{File: m.File}
		p.warnOfUncovered(p.graphs[m], report)
		p.warnOfUnsavedReads(p.graphs[m], report)
		warnOfUnlistedFields(m, report)
		warnOfOptionalInput(m, report)
		warnOfGrowingSets(m, report)
		warnOfIdleListens(p.graphs[m], report)
		warnOfMissingTimeouts(m, report)
		warnOfPlaceholders(m, report)
		warnOfListenRoutes(m, report)
		warnOfUntypedKeys(m, report)
		warnOfKeysWithTimes(m, report)
		warnOfKeysOfLists(m, report)
		warnOfMissingFloors(m, report)
		warnOfEndlessWaits(m, report)
		warnOfComputedRoles(m, report)
		warnOfUnknownGuards(m, report)
		found, _ := errors.AsType[document.Problems](report.Err())
		all = slices.Concat(all, m.Doubts, found)
	}
	return append(all, Disagreements(p.family())...)
}

// warnOfUncovered finds writes with no rule, and rules with no call.
func (p *Prover) warnOfUncovered(g *graph, report *document.Report) {
	gated, undoing := map[*machine.Tool]bool{}, g.m.UndoTools()
	for _, node := range g.reached {
		s := g.state(node)
		for _, t := range slices.Concat(s.Tools, callable(s)) {
			gated[t] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(g.m.Tools)) {
		t := g.m.Tools[name]
		unguarded := gated[t] && len(t.Rules) == 0 && !t.Limited() && t.Effect != machine.Read && t.Machine == nil && !slices.Contains(undoing, t)
		if unguarded && len(t.Observing) > 0 {
			report.Addf(t.Pos, "the rules on the %s tool %s only observe, so none of them stops a call", t.Effect, name)
		} else if unguarded {
			report.Addf(t.Pos, "no rule covers the %s tool %s; add one or, if it changes nothing, give it `effect: read`", t.Effect, name)
		}
		for _, bound := range t.Bound {
			if _, listed := t.Args.Shape().Field(bound); !listed {
				report.Addf(t.Pos, "the tool %s binds %q, which its args do not list%s", name, bound, text.Hint(bound, t.Args.Shape().Names()))
			}
		}
	}
	triggered := map[*machine.Rule]bool{}
	for t := range gated {
		for _, rule := range slices.Concat(t.Rules, t.Observing) {
			triggered[rule] = true
		}
	}
	for _, rule := range g.m.Rules {
		if !triggered[rule] && rule.Pos.Included == "" {
			report.Addf(rule.Pos, "no state can trigger the rule %s, as none calls its tools", rule.Name)
		}
	}
}

// warnOfUnlistedFields finds a hidden field that the input's schema does not list. If its
// name were misspelt, the claim would be proved all the same.
func warnOfUnlistedFields(m *machine.Machine, report *document.Report) {
	for _, c := range m.Claims {
		shape := m.Input.Shape()
		for _, field := range c.Hidden[min(1, len(c.Hidden)):] {
			if shape == nil || !slices.Contains(shape.Names(), field) {
				report.Addf(c.Pos, "the claim %s hides %s, which the input's schema does not list, so a misspelling would be proved too; list it under `properties`",
					c.Name, strings.Join(c.Hidden, "."))
				break
			}
			shape = shape.Fields[field]
		}
	}
}

// warnOfOptionalInput finds a read of a field that a run's input may lack. A test for it counts
// if it is in the same expression, or in a condition, which may keep a run from the read.
func warnOfOptionalInput(m *machine.Machine, report *document.Report) {
	optional := func(r expr.Read) string {
		if m.Input == nil || r.Path[0] != "input" {
			return ""
		}
		return strings.Join(m.Input.FirstOptional(r.Path[1:]), ".")
	}
	heeded := map[string]bool{"": true}
	for _, s := range m.Order {
		for _, e := range s.Expressions() {
			for _, r := range e.Condition.Reads() {
				heeded[optional(r)] = heeded[optional(r)] || r.Tested
			}
		}
	}
	for _, s := range m.Order {
		for _, e := range s.Expressions() {
			for _, r := range e.Reads() {
				name := optional(r)
				// An expression that reads the whole object may test it with `in`.
				guards := func(other expr.Read) bool {
					return slices.Equal(other.Into, r.Into) && (other.Tested && optional(other) == name || len(other.Path) < len(r.Path) && r.Path.Within(other.Path))
				}
				if !heeded[name] && !slices.ContainsFunc(e.Reads(), guards) {
					heeded[name] = true
					report.Addf(s.Pos, "the state %s, or a rule on its calls, reads input.%s, which is not required, so a run without it fails there; list it under `required`, or test it with has()", s.Name, name)
				}
			}
		}
	}
}

// warnOfGrowingSets finds a list that is set to itself and more.
func warnOfGrowingSets(m *machine.Machine, report *document.Report) {
	for _, s := range m.Order {
		for _, update := range s.Set {
			if strings.HasPrefix(strings.ReplaceAll(update.Value.Expanded(), " ", ""), "data."+update.Name+"+[") {
				report.Addf(s.Pos, "the state %s records all of data.%s again to add to it; `append` records only the new item", s.Name, update.Name)
			}
		}
	}
}

// warnOfMissingTimeouts finds a wait that is ready for a timeout, and has none.
func warnOfMissingTimeouts(m *machine.Machine, report *document.Report) {
	for _, s := range m.Order {
		// A catch of everything is not meant for timeouts in particular.
		if s.Signal != "" && s.Timeout == 0 && s.Catch[machine.TimedOut] != nil && len(s.Catch) < len(machine.Catchable) {
			report.Addf(s.Pos, "the state %s catches timeout and has none, so it waits for %s for ever; add, for example, `timeout: 7d`", s.Name, s.Signal)
		}
	}
}

var placeholder = regexp.MustCompile(`\{\s*((?:input|data)\.[\w.]+)\s*\}`)

// warnOfPlaceholders finds instructions that are written as if values were filled in.
func warnOfPlaceholders(m *machine.Machine, report *document.Report) {
	for _, s := range m.Order {
		if s.Question == nil {
			continue
		}
		if match := placeholder.FindStringSubmatch(s.Question.Instructions); match != nil {
			report.Addf(s.Pos, "the ask of %s is sent as it is written, so %s is not filled in; list it under `see`", s.Name, match[1])
		}
	}
}

// warnOfUnsavedReads finds a variable that is read, with no has(), on a path that has not saved it.
func (p *Prover) warnOfUnsavedReads(g *graph, report *document.Report) {
	bit := map[string]int{}
	for _, s := range g.m.Order {
		if _, known := bit[s.Save]; s.Save != "" && g.m.Data[s.Save] == nil && !known {
			bit[s.Save] = len(bit)
		}
	}
	// saved has, for each node, the variables that every path to it has saved.
	saved, queue := map[int]*big.Int{}, []int(nil)
	arrive := func(node int, have *big.Int) {
		if before := saved[node]; before != nil {
			have = new(big.Int).And(before, have)
			if have.Cmp(before) == 0 {
				return
			}
		}
		saved[node], queue = have, append(queue, node)
	}
	// A run that is out of budget can miss any save, which is no mistake of the author's.
	usual := func(a arc) bool {
		return a.to%2 == 0 && a.full == nil && a.caught != machine.OverBudget && a.most > 0
	}
	arrive(g.node(g.m.Start, false), new(big.Int))
	for ; len(queue) > 0; queue = queue[1:] {
		for _, a := range g.out[queue[0]] {
			have := saved[queue[0]]
			for _, name := range savedOnArc(g.state(queue[0]), a) {
				if i, undeclared := bit[name]; undeclared {
					have = new(big.Int).SetBit(have, i, 1)
				}
			}
			if usual(a) {
				arrive(a.to, have)
			}
		}
	}
	for _, node := range g.reached {
		s := g.state(node)
		for _, name := range untestedReads(s) {
			if i, undeclared := bit[name]; undeclared && saved[node] != nil && saved[node].Bit(i) == 0 && !report.Full() {
				_, via := g.search(g.starts, func(m move) bool {
					return usual(m.arc) && (m.from < 0 || !slices.Contains(savedOnArc(g.state(m.from), m.arc), name))
				})
				const mostShown = 12
				path := text.Path(p.witness(g, pathTo(via, node)).path, mostShown)
				report.Addf(s.Pos, "%s", fmt.Sprintf("the state %s reads data.%s, which is not saved on the path %s; test it with has()", s.Name, name, path))
			}
		}
	}
}

// savedOnArc names the variables that a run has once it takes an arc: the state's own, and
// any that a condition on the way has tested for.
func savedOnArc(s *machine.State, a arc) (names []string) {
	if updated(s, a) || s.Each != nil || s.Work == machine.Parallel {
		names = append(names, s.Save)
	}
	for _, route := range s.Next[:a.route+1] {
		_, tested := variables(route.If.Reads())
		names = append(names, tested...)
	}
	return names
}

// untestedReads names the variables that a state reads and does not test for.
func untestedReads(s *machine.State) []string {
	read, tested := variables(readsOf(s))
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(read))), func(name string) bool { return slices.Contains(tested, name) })
}

func variables(reads []expr.Read) (read, tested []string) {
	for _, r := range reads {
		if len(r.Path) < 2 || r.Path[0] != "data" {
			continue
		} else if r.Tested {
			tested = append(tested, r.Path[1])
		} else {
			read = append(read, r.Path[1])
		}
	}
	return read, tested
}

var readsValue = regexp.MustCompile(`^[${]*(input|data|args|principal|last)[.\[]`)

// warnOfComputedRoles finds a role that is written as if it were evaluated.
func warnOfComputedRoles(m *machine.Machine, report *document.Report) {
	warn := func(at document.Pos, name string, a *machine.Approval) {
		if a == nil {
			return
		}
		roles := []string{a.Role}
		for _, step := range a.Escalate {
			roles = append(roles, step.Role)
		}
		if i := slices.IndexFunc(roles, readsValue.MatchString); i >= 0 {
			report.Addf(at, "the role %s of %s is a fixed name, and is not evaluated; to name people by an expression, use `by`", roles[i], name)
		}
	}
	for _, rule := range m.Rules {
		warn(rule.Pos, rule.Name, rule.Approval)
	}
	for _, limit := range m.Limits {
		warn(limit.Pos, limit.Name, limit.Approval)
	}
}
