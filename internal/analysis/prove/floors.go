package prove

import (
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
)

// warnOfMissingFloors finds an amount that is bounded only from above. A negative one passes
// every ceiling, and many services take it to move money the other way.
func warnOfMissingFloors(m *machine.Machine, report *document.Report) {
	for _, name := range slices.Sorted(maps.Keys(m.Tools)) {
		t := m.Tools[name]
		if t.Effect == machine.Read {
			continue
		}
		for _, arg := range capped(t) {
			if !hasFloor(m, t, strings.Split("args."+arg, ".")) {
				report.Addf(t.Pos, "args.%s of %s has a ceiling and no floor, so any negative amount passes; give it `minimum: 0` under the tool's `args`, or require args.%[1]s > 0",
					arg, name)
			}
		}
	}
}

// capped names the arguments that have a ceiling: a constant, or a value of the run's.
func capped(t *machine.Tool) []string {
	names := slices.Collect(maps.Keys(limits(t, true)))
	for _, rule := range t.Rules {
		for _, read := range rule.Require.Reads() {
			if len(read.Path) != 2 || read.Path[0] != "args" || !rule.Require.TestsCeiling(read.Path) {
				continue
			}
			if shape, _ := t.Args.Shape().Field(read.Path[1]); shape == nil || shape.Type != schema.String {
				names = append(names, read.Path[1])
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func hasFloor(m *machine.Machine, t *machine.Tool, path expr.Path) bool {
	args := t.Args
	if args == nil && t.Machine != nil {
		args = t.Machine.Input
	}
	if hasMinimum(args, path[1:]) || comesWithFloor(m, t, path[1:]) {
		return true
	}
	// A limit denies a negative amount.
	sumsIt := func(limit *machine.Limit) bool {
		return !limit.Observe && slices.Contains(limit.Tools, t.Name) && slices.ContainsFunc(limit.Sum.Reads(), func(r expr.Read) bool { return slices.Equal(r.Path, path) })
	}
	return slices.ContainsFunc(m.Limits, sumsIt) || slices.ContainsFunc(t.Rules, func(r *machine.Rule) bool { return r.Require.TestsFloor(path) })
}

func hasMinimum(s *schema.Schema, fields []string) bool {
	if s == nil {
		return false
	}
	n := s.Source
	for _, field := range fields {
		n = n.Get("properties").Get(field)
	}
	return slices.ContainsFunc([]string{"minimum", "exclusiveMinimum", "enum", "const"}, func(key string) bool { return n.Get(key) != nil })
}

// comesWithFloor reports whether only the machine gives an argument, and always as a constant
// or as a field of its input that has a minimum.
func comesWithFloor(m *machine.Machine, t *machine.Tool, fields []string) bool {
	isSafe := func(given *expr.Template) bool {
		for _, field := range fields {
			given = given.Fields()[field]
		}
		path := strings.Split(given.Expanded(), ".")
		return given != nil && (len(given.Reads()) == 0 || path[0] == "input" && hasMinimum(m.Input, path[1:]))
	}
	if slices.Contains(t.Bound, fields[0]) {
		return isSafe(t.Bind)
	}
	return !t.Amendable && !slices.ContainsFunc(m.Order, func(s *machine.State) bool {
		return takesProposals(s) && slices.Contains(s.Tools, t) || slices.ContainsFunc(s.Calls, func(c machine.Proposal) bool { return c.Tool == t && !isSafe(c.Args) })
	})
}
