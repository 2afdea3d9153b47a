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

// warnOfUntypedKeys finds a `once` key that a caller can dodge by writing an argument as another
// type. An MCP tool's server has a schema of its own.
func warnOfUntypedKeys(m *machine.Machine, report *document.Report) {
	offered := map[*machine.Tool]bool{}
	for _, s := range m.Order {
		var tools []*machine.Tool
		if s.Work == machine.Listen {
			tools = s.Tools
		} else if s.Question != nil {
			tools = s.Question.Tools
		}
		for _, t := range tools {
			offered[t] = t.Kind != machine.MCPTool
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.Tools)) {
		t := m.Tools[name]
		var loose []string
		for _, r := range t.Once.Reads() {
			if !offered[t] || r.Path[0] != "args" || len(r.Path) > 1 && slices.Contains(t.Bound, r.Path[1]) {
				continue
			} else if !t.Args.FixesType(r.Path[1:]) && (t.Machine == nil || !t.Machine.Input.FixesType(r.Path[1:])) {
				loose = append(loose, strings.Join(r.Path, "."))
			}
		}
		slices.Sort(loose)
		if loose != nil {
			report.Addf(t.Pos, "the once key of %s reads %s, whose type no schema fixes, so 21 and [21] can be two keys; state the type under the tool's `args`",
				name, strings.Join(slices.Compact(loose), " and "))
		}
	}
}

// warnOfKeysOfLists finds a `once` that is meant to hold for each item of an argument.
func warnOfKeysOfLists(m *machine.Machine, report *document.Report) {
	for _, s := range m.Order {
		for _, t := range s.Tools {
			shapes := []*schema.Shape{t.Args.Shape()}
			for _, p := range s.Calls {
				if p.Tool == t {
					shapes = append(shapes, p.Args.Shape())
				}
			}
			for _, r := range t.Once.Reads() {
				isList := func(shape *schema.Shape) bool {
					for _, field := range r.Path[1:] {
						shape, _ = shape.Field(field)
					}
					return shape != nil && shape.Type == schema.Array
				}
				if r.Copied && r.Path[0] == "args" && slices.ContainsFunc(shapes, isList) {
					report.Addf(t.Pos, "the once key of %s has all of the list %s, so an item can come again in another list; to hold for each item, make a call for each", t.Name, strings.Join(r.Path, "."))
				}
			}
		}
	}
}

// warnOfKeysWithTimes finds a `once` that is meant to allow one call in each period.
func warnOfKeysWithTimes(m *machine.Machine, report *document.Report) {
	for _, name := range slices.Sorted(maps.Keys(m.Tools)) {
		if t := m.Tools[name]; slices.ContainsFunc(t.Once.Reads(), func(r expr.Read) bool { return r.Path[0] == "now" }) {
			report.Addf(t.Pos, "the once key of %s reads `now` when the call is admitted, and the call may run much later; for one call in each period, use a limit with `max: 1` and `per`", name)
		}
	}
}
