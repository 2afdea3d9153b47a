package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// Action is what an operator does. Saved scenarios hold these texts.
type Action string

// The actions.
const (
	SetPolicy   Action = "set the policy"
	ClearPolicy Action = "clear the policy"
	Pause       Action = "pause"
	Unpause     Action = "unpause"
	// Edit serves the family with one more rule, and Revert serves it as it was.
	Edit   Action = "serve an edit"
	Revert Action = "serve the original"
)

// Outside is the name of every rule that an order brings.
const Outside = "outside"

// Order is one change to what is in force. It begins AfterMS after the one before has returned.
type Order struct {
	Action  Action
	AfterMS int
	// Machine is the one that is edited. Machine and Tool narrow a pause, unless they are empty.
	Machine, Tool string
	// Rule is the policy's, or the one that the edit adds.
	Rule Rule
}

// Lifts reports whether an order takes the place of an earlier one.
func (o Order) Lifts(earlier Order) bool {
	return slices.Contains(map[Action][]Action{
		SetPolicy: {SetPolicy, ClearPolicy}, Pause: {Unpause}, Edit: {Edit, Revert},
	}[earlier.Action], o.Action)
}

// Policy gives the file that the order sets.
func (o Order) Policy() string {
	return fmt.Sprintf("pawl: 1\nrules:\n  %s: {%s}\n", Outside, o.Rule.source())
}

// Edited gives the family as an order serves it.
func (f Family) Edited(o Order) Family {
	f = slices.Clone(f)
	for i, m := range f {
		// A simpler family may have lost the tool.
		if m.Name == o.Machine && slices.ContainsFunc(m.Tools, func(t Tool) bool { return t.Name == o.Rule.Tool }) {
			f[i].Rules = append(slices.Clone(m.Rules), o.Rule)
		}
	}
	return f
}

// Orders gives what the operator of a seed does. The last ones let every run go on.
func (f Family) Orders(seed uint64) (orders []Order) {
	g := generator{rand.New(rand.NewPCG(seed, 1))}
	m := oneOf(g, f[0], oneOf(g, f...))
	called := []string{m.Tools[0].Name}
	for _, s := range m.Steps {
		called = append(called, s.Tools...)
	}
	tool := oneOf(g, called...)
	for range 2 + g.IntN(5) {
		o := Order{Action: oneOf(g, SetPolicy, SetPolicy, SetPolicy, ClearPolicy, Pause, Pause, Unpause, Edit, Edit), AfterMS: g.IntN(oneOf(g, 5, 100, 600))}
		switch o.Action {
		case Pause:
			o.Machine, o.Tool = oneOf(g, "", f[0].Name, m.Name), oneOf(g, "", "", tool)
		case Edit:
			o.Machine = m.Name
			fallthrough
		case SetPolicy:
			o.Rule = Rule{Name: Outside, Tool: tool, Test: oneOf(g, Never, Never, AtMost, Errs), Limit: 2 + g.IntN(6)}
			if o.Action == Edit && g.percent(50) {
				o.Rule.Test = Errs
			}
			if o.Rule.Test != Errs && g.percent(70) {
				o.Rule.Count, o.Rule.Role = oneOf(g, 1, 2), oneOf(g, "", "ops", "finance")
			}
		default:
		}
		orders = append(orders, o)
	}
	return append(orders, Order{Action: Unpause, AfterMS: g.IntN(1500)}, Order{Action: Revert})
}
