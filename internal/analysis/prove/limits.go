package prove

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Together is the most that all runs together can do.
type Together struct {
	// Caps are the limits that are enforced.
	Caps []Cap `json:"caps"`
	// Unlimited names the tools that are no reads, can be called, and have no such limit.
	Unlimited []string `json:"unlimited"`
}

// Cap is what one limit lets through in a window.
type Cap struct {
	// Limit is its name. A descendant's has its machine's name and a dot before it.
	Limit string   `json:"limit"`
	Scope string   `json:"scope"`
	Tools []string `json:"tools"`
	// Sum is what it adds up, or empty if it counts calls. With a Key, Max holds for each of its values.
	Sum string `json:"sum,omitzero"`
	Key string `json:"key,omitzero"`
	Max any    `json:"max"`
	Per string `json:"per"`
	// Approvable says that people can let further calls through.
	Approvable bool `json:"approvable,omitzero"`
}

// together is given how many calls of each tool one run can make.
func (p *Prover) together(calls map[string]int64) Together {
	all, unlimited := Together{}, map[string]bool{}
	for _, m := range p.family() {
		for _, l := range m.Limits {
			most, _ := value.Number(l.Max.Text('f')) // It was read from a number.
			c := Cap{p.name(m, l.Name), m.Scope, l.Tools, l.Sum.Expanded(), l.Key.Expanded(), most, l.Per.String(), l.Approval != nil}
			if !l.Observe && !slices.ContainsFunc(all.Caps, func(other Cap) bool { return other.Limit == c.Limit }) {
				all.Caps = append(all.Caps, c)
			}
		}
		for name, t := range m.Tools {
			if calls[name] > 0 && t.Effect != machine.Read && t.Machine == nil && !t.Limited() {
				unlimited[name] = true
			}
		}
	}
	all.Unlimited = slices.Sorted(maps.Keys(unlimited))
	return all
}

// Lines describes it for people. It says nothing of a machine with no limits.
func (t Together) Lines() (lines []string) {
	for _, c := range t.Caps {
		line := grouped(c.Max) + " calls of "
		if grouped(c.Max) == "1" {
			line = "1 call of "
		}
		if c.Sum != "" {
			line = grouped(c.Max) + " " + c.Sum + " by calls of "
		}
		line += strings.Join(c.Tools, " and ") + " " + c.Per
		if c.Key != "" {
			line += ", for each " + c.Key
		}
		if c.Approvable {
			line += ", and more with approval"
		}
		lines = append(lines, fmt.Sprintf("%s (%s, in the scope %s)", line, c.Limit, c.Scope))
	}
	if len(t.Caps) > 0 && len(t.Unlimited) > 0 {
		lines = append(lines, "any number of calls of "+strings.Join(t.Unlimited, ", ")+", which no limit covers")
	}
	return lines
}

// warnOfEndlessWaits finds a limit that waits for room which time never brings. A run keeps its
// own limits, so no edit would free it either.
func warnOfEndlessWaits(m *machine.Machine, report *document.Report) {
	for _, l := range m.Limits {
		if l.Waits && l.Per.ForEver() && !l.Observe {
			report.Addf(l.Pos, "the limit %s waits and has no `per`, so once it is full a run may wait for ever, even if max is raised; give it a window, or use `else: approve`", l.Name)
		}
	}
}

// Disagreements finds limits of one name that machines of one scope define differently. Each
// machine is then held to its own definition, so neither bounds what both do.
func Disagreements(machines []*machine.Machine) (problems document.Problems) {
	type defined struct{ machine, form string }
	first := map[[2]string]defined{}
	for _, m := range machines {
		for _, l := range m.Limits {
			// Expressions are left out, as two tools can have other names for one thing.
			form := l.Cap()
			if l.Sum == nil {
				form += ", counting calls"
			}
			if l.Key != nil {
				form += ", by key"
			}
			if l.Observe {
				form += ", only observed"
			}
			id := [2]string{m.Scope, l.Name}
			if other, seen := first[id]; !seen {
				first[id] = defined{m.Name, form}
			} else if other.form != form {
				problems = append(problems, document.Problem{File: m.File, Pos: l.Pos, Message: fmt.Sprintf(
					"the machines %s and %s share the limit %s, and each is held only to its own form of it: %s, against %s; define it alike, or rename one",
					other.machine, m.Name, l.Name, other.form, form)})
			}
		}
	}
	return problems
}
