package prove

import (
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

// warnOfMissingFloors finds an amount that is bounded only from above. A negative one passes
// every ceiling, and many services take it to move money the other way.
func warnOfMissingFloors(m *machine.Machine, report *document.Report) {
	for _, name := range slices.Sorted(maps.Keys(m.Tools)) {
		t := m.Tools[name]
		if t.Effect == machine.Read {
			continue
		}
		for _, arg := range slices.Sorted(maps.Keys(limits(t, true))) {
			if !hasFloor(m, t, strings.Split("args."+arg, ".")) {
				report.Addf(t.Pos, "args.%s of %s has a ceiling and no floor, so any negative amount passes; give it `minimum: 0` under the tool's `args`, or require args.%[1]s > 0",
					arg, name)
			}
		}
	}
}

func hasFloor(m *machine.Machine, t *machine.Tool, path expr.Path) bool {
	args := t.Args
	if args == nil && t.Machine != nil {
		args = t.Machine.Input
	}
	if args != nil {
		schema := args.Source
		for _, field := range path[1:] {
			schema = schema.Get("properties").Get(field)
		}
		if slices.ContainsFunc([]string{"minimum", "exclusiveMinimum", "enum", "const"}, func(key string) bool { return schema.Get(key) != nil }) {
			return true
		}
	}
	// A limit denies a negative amount.
	sumsIt := func(limit *machine.Limit) bool {
		return !limit.Observe && slices.Contains(limit.Tools, t.Name) && slices.ContainsFunc(limit.Sum.Reads(), func(r expr.Read) bool { return slices.Equal(r.Path, path) })
	}
	return slices.ContainsFunc(m.Limits, sumsIt) || slices.ContainsFunc(t.Rules, func(r *machine.Rule) bool { return r.Require.TestsFloor(path) })
}
