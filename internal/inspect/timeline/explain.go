package timeline

import (
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/trust"
)

// explainer works out why rules denied calls. No record holds the values that a rule read,
// so it follows the run with a copy, on which it derives again each record that has a denial.
type explainer struct {
	copy *core.Run
	// lost says that a record did not come out as it was written, so the copy is of no use.
	lost bool
}

func deniesByRule(e core.Event) bool { return e.Kind == core.EventDeny && e.Name != "" }

// causes takes the run's next entry, and gives lines to follow some of its events, by their
// index. clip is as in [Teller].
func (x *explainer) causes(m *machine.Machine, entry *core.Entry, clip int) map[int][]string {
	if x.copy == nil {
		x.copy = core.New(m)
	}
	denial := slices.IndexFunc(entry.Events, deniesByRule)
	if denial < 0 {
		x.lost = x.lost || x.copy.Restore(entry) != nil
		return nil
	}
	lines := map[int][]string{}
	x.lost = x.lost || x.copy.Revisit(entry, core.Onlooker{Denial: func(event int, rule *machine.Rule, vars expr.Vars, findings []trust.Finding) {
		for _, f := range findings {
			lines[event] = append(lines[event], f.String())
		}
		if rule.Require == nil {
			return
		} else if holds, _ := rule.Require.Test(vars); holds {
			return // It denies for another cause, such as a call in doubt, which the reason gives.
		}
		for _, part := range rule.Require.Causes(vars) {
			lines[event] = append(lines[event], part.Describe(clip))
		}
	}}) != nil
	if x.lost {
		return map[int][]string{denial: {"what the rule read can't be worked out, as the run does not replay"}}
	}
	return lines
}
