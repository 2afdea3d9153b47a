package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// Revoke is the tool that undoes every other.
const Revoke = "revoke"

// Named are the people whom a rule's `by` names.
var Named = []string{"a", "b", "e"}

// Barred is the person whom a rule's `not` names, and Escalated the role that `escalate` brings in.
const Barred, Escalated = "d", "ops"

// addUndo gives some families writes that are undone, and approvals that say more of who decides.
func (f Family) addUndo(seed uint64) {
	g := generator{rand.New(rand.NewPCG(seed, 24))}
	undoes, corrects := g.percent(30), g.percent(35)
	for i := range f {
		m := &f[i]
		for j := range m.Tools {
			if t := &m.Tools[j]; undoes && (t.Effect == Write || t.Effect == Idempotent) {
				t.Final = i == 0 && g.percent(25)
				t.Undo = !t.Final
				t.FreesOnce, t.FreesLimits = t.Undo && t.Once && g.percent(40), t.Undo && g.percent(40)
			}
		}
		if undoes {
			m.Tools, m.Fails = append(m.Tools, Tool{Name: Revoke, Effect: Write}), m.Fails || g.percent(60)
		}
		listens := slices.ContainsFunc(m.Steps, func(s Step) bool { return s.Kind == Listen })
		for j := range m.Rules {
			if r := &m.Rules[j]; corrects && r.Count > 0 {
				r.Amend, r.By, r.Not = !listens && g.percent(80), g.percent(30), g.percent(40)
				if r.ExpiresMS == 0 {
					r.EscalateMS = oneOf(g, 0, 100, 5000)
				}
			}
		}
	}
}

func (t *Tool) undoSource() string {
	frees := "[" + when(t.FreesOnce && t.Once, "once, ") + when(t.FreesLimits, "limits") + "]"
	return when(t.Final, ", final: true") +
		when(t.Undo, ", undo: {tool: "+Revoke+", retry: {attempts: 2, backoff: 50ms}, timeout: 700ms"+when(frees != "[]", ", frees: "+frees)+"}")
}

func (r *Rule) decidersSource() string {
	return when(r.Amend, ", amend: [n, key]") + when(r.By, `, by: "['a', 'b', 'e']"`) + when(r.Not, `, not: "'`+Barred+`'"`) +
		when(r.EscalateMS > 0, fmt.Sprintf(", escalate: [{after: %dms, role: %s}]", r.EscalateMS, Escalated))
}
