package core_test

import (
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

// tree is a run and its descendants, the root first. It holds them all to the
// root's budget, by counting their effects.
type tree struct {
	now    int64
	worlds []*world
	// due holds the latest effect for each call of a machine.
	due   map[string]core.Effect
	total machine.Budget
}

func (tr *tree) find(id string) *world {
	if i := slices.IndexFunc(tr.worlds, func(w *world) bool { return string(w.chain.Run) == id }); i >= 0 {
		return tr.worlds[i]
	}
	return nil
}

// child is that of a call's latest attempt, or nil until it has started.
func (tr *tree) child(call string) *world { return tr.find(core.ChildID(call, tr.due[call].Attempt)) }

// address begins a command for the run.
func (w *world) address() string {
	if w.parent == nil {
		return ""
	}
	return "@" + string(w.chain.Run) + " "
}

func (w *world) depth() int64 {
	if w.parent == nil {
		return 0
	}
	return w.parent.depth() + 1
}

// abandonChildren stops the drivers below a run, as a crash does.
func (w *world) abandonChildren() {
	for _, other := range w.worlds {
		if other.parent == w {
			other.driven = false
			other.abandonChildren()
		}
	}
}

// tend gives what a runner would do next between a call and its child, if anything.
func (w *world) tend(call string) string {
	c, child := w.witness.calls[call], w.child(call)
	switch {
	case !c.open:
	case c.flying && (child == nil || !child.driven):
		return "drive " + call
	case c.flying && child.run.Status() != core.Running:
		return "report " + call
	case !c.flying && child != nil && child.run.Status() != core.Waiting && !w.run.NeedsTick() && w.run.Status() == core.Waiting:
		return "stir " + call
	}
	return ""
}

func (w *world) seeInTree(d *core.Decision) {
	for _, e := range d.Events {
		if e.Kind == core.EventDefer && e.Error != "" {
			w.total.ToolCalls--
		}
	}
	for _, e := range d.Effects {
		switch before, again := w.due[e.ID]; {
		case w.witness.undoing:
		case e.Request != nil:
			w.total.ModelCalls++
		case e.Allowance == nil:
			w.total.ToolCalls++
		case again && before.Attempt == e.Attempt:
			w.witness.require(*before.Allowance == *e.Allowance, "the child of %s keeps its allowance", e.ID)
		case w.witness.state.Work == machine.Handoff:
			w.due[e.ID], w.total = e, sum(w.total, machine.Budget{ToolCalls: 1, Handoffs: 1})
		default:
			w.due[e.ID], w.total = e, sum(w.total, machine.Budget{ToolCalls: 1, Delegations: 1})
		}
	}
	b, total, require := w.worlds[0].m.Budget, w.total, w.witness.require
	require(total.ModelCalls <= b.ModelCalls && total.ToolCalls <= b.ToolCalls && total.Delegations <= b.Delegations && total.Handoffs <= b.Handoffs,
		"the tree has spent %+v, within %+v", total, b)
	require(w.depth() <= b.Depth && int64(len(w.run.Children())) <= b.Children, "the tree keeps to its depth and width")
	if w.run.Cancelling() && w.run.Status() == core.Waiting {
		for _, open := range w.run.Children() {
			require(w.find(open.Run).run.Cancelling() || w.find(open.Run).chain.Sealed, "the cancel has reached %s", open.Run)
		}
	}
}

// sum adds the parts that a tree spends together.
func sum(a, b machine.Budget) machine.Budget {
	a.Steps, a.Tokens = a.Steps+b.Steps, a.Tokens+b.Tokens
	a.ModelCalls, a.ToolCalls = a.ModelCalls+b.ModelCalls, a.ToolCalls+b.ToolCalls
	a.Delegations, a.Handoffs = a.Delegations+b.Delegations, a.Handoffs+b.Handoffs
	return a
}

// drive CALL starts its child, or takes it up again, and passes a cancel down. The
// calls of the child c-1 are c-1-1, c-1-2 and so on.
func driveChild(c *command) (said []string) {
	call := c.word()
	e, child, doomed := c.due[call], c.child(call), c.run.Cancelling()
	first := core.Input{Kind: core.InputResume}
	if child == nil {
		id := core.ChildID(call, e.Attempt)
		child, first = c.add(c.t, e.Tool.Machine, id), start(e.Tool.Machine, e.Args)
		first.Origin.Run, first.Origin.Key, first.Origin.Parent, first.Origin.Allowance = id, id, string(c.chain.Run), e.Allowance
		first.Origin.Resolvers, first.Origin.Trust = e.Resolvers, e.Trust
		first.Origin.Casting = c.run.Machine().ForChild(c.run.Origin().Casting, func(name string) string { return name })
	}
	child.parent, child.driven, c.world = c.world, true, child
	if doomed {
		c.options["pause"] = "true"
	}
	if said = c.give(first); doomed && !child.chain.Sealed {
		said = append(said, c.decide(core.Input{Kind: core.InputCancel})...)
	}
	return said
}

// report CALL gives the run the report of that call's child.
func reportChild(c *command) []string {
	call := c.word()
	child := c.child(call)
	report, result := child.run.Report(child.chain.Head)
	child.driven = false
	return c.give(core.Input{
		Kind: core.InputResult, ID: call, Attempt: c.due[call].Attempt, Child: report, Result: &tool.Result{End: tool.Answered, Value: result},
	})
}

// refuse CALL says that its child could not be started.
func refuseChild(c *command) []string {
	call := c.word()
	return c.give(core.Input{
		Kind: core.InputResult, ID: call, Attempt: c.due[call].Attempt,
		Child: &core.Report{Status: core.Failed}, Result: &tool.Result{End: tool.Refused, Error: "it could not start"},
	})
}
