package eval

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/runner"
)

var aString = schema.Of(schema.String)

// factShapes types what a dataset's expressions read. data and result are left
// dynamic: a machine that no longer gives them should fail its cases, not their loading.
func factShapes(m *machine.Machine, labels map[string]*schema.Shape) map[string]*schema.Shape {
	type shapes = map[string]*schema.Shape
	count, words := schema.Of(schema.Integer), schema.ArrayOf(aString)
	return shapes{
		"status": aString, "state": aString, "path": words, "cause": aString, "error": aString, "result": nil, "data": schema.Of(schema.Object),
		"calls": schema.ArrayOf(schema.ObjectOf(shapes{
			"tool": aString, "args": nil, "machine": aString, "state": aString, "status": aString, "outcome": aString,
			"result": nil, "error": aString, "attempts": count, "rules": words,
		})),
		"outcomes": schema.ArrayOf(schema.ObjectOf(shapes{"state": aString, "outcome": aString, "error": aString})),
		"waiting":  schema.ArrayOf(schema.ObjectOf(shapes{"kind": aString, "tool": aString})),
		"retries":  count, "model_calls": count, "tokens": count,
		"id": aString, "category": aString, "input": m.Input.Shape(), "labels": schema.ObjectOf(labels),
	}
}

// facts are the values of those names for one run.
type facts map[string]any

func (f facts) get(name string) any { return f[name] }

func (c *Case) facts(run *runner.Run, h *history) facts {
	view := run.View()
	waiting, calls := []any{}, []any{}
	for _, w := range view.Waiting {
		waiting = append(waiting, map[string]any{"kind": string(w.Kind), "tool": w.Tool})
	}
	for _, call := range h.calls {
		if !call.ahead || call.status == denied {
			calls = append(calls, map[string]any{
				"tool": call.tool, "args": call.args, "machine": call.machine, "state": call.state, "status": string(call.status),
				"outcome": string(call.outcome), "result": call.result, "error": call.problem, "attempts": call.attempts, "rules": list(call.rules),
			})
		}
	}
	return facts{
		"status": string(view.Status), "state": view.State, "path": list(view.Path), "cause": string(view.Cause), "error": view.Error,
		"result": view.Result, "data": run.Data(), "calls": calls, "outcomes": list(h.outcomes), "waiting": waiting,
		"retries": h.retries, "model_calls": view.Spent.ModelCalls, "tokens": view.Spent.Tokens,
		"id": c.ID, "category": c.Category, "input": c.input, "labels": c.labels,
	}
}

func list[T any](items []T) []any {
	out := make([]any, len(items))
	for i, item := range items {
		out[i] = item
	}
	return out
}

const denied = core.Status(machine.Denied)

type call struct {
	tool, machine, state string
	args                 map[string]any
	status               core.Status
	outcome              machine.Outcome
	result               any
	problem              string
	attempts             int64
	rules                []string
	// ahead says that an approve state gated it, and that it was never to run.
	ahead bool
}

// history is what a run's journal tells, beyond the run's own view.
type history struct {
	calls    []*call
	outcomes []any
	retries  int64
	children []journal.RunID

	state *machine.State
	byID  map[string]*call
	// proposed holds each thread's calls that have yet to reach the gate.
	proposed map[string][]model.Call
	// refused is the call whose objections are being read.
	refused *call
}

// readHistory reads a run, and adds the calls and retries of its descendants.
func readHistory(ctx context.Context, r *runner.Runner, id journal.RunID) (*runner.Run, *history, error) {
	h := &history{byID: map[string]*call{}, proposed: map[string][]model.Call{}}
	run, err := r.Load(ctx, id, func(run *runner.Run, entry *core.Entry) {
		for i := range entry.Events {
			h.note(run.Machine(), &entry.Input, &entry.Events[i])
		}
	})
	if err != nil {
		return nil, nil, err
	}
	for _, id := range h.children {
		_, child, err := readHistory(ctx, r, id)
		if errors.Is(err, journal.ErrNotFound) {
			continue // it was refused before it began
		} else if err != nil {
			return nil, nil, err
		}
		h.calls, h.retries = append(h.calls, child.calls...), h.retries+child.retries
	}
	return run, h, nil
}

func (h *history) note(m *machine.Machine, in *core.Input, e *core.Event) {
	add := func(id string) *call {
		c := &call{tool: e.Tool, machine: m.Name, state: h.state.Name, args: map[string]any{}, status: core.Pending, ahead: h.state.Work == machine.Approve}
		if h.state.Work == machine.Act && e.Kind != core.EventReconcile {
			c.tool, c.args = h.takeProposed()
		}
		maps.Copy(c.args, e.Args)
		if h.calls = append(h.calls, c); id != "" {
			h.byID[id] = c
		}
		return c
	}
	refused := h.refused
	h.refused = nil
	switch c := h.byID[e.ID]; {
	case e.Kind == core.EventEnter:
		h.state = m.States[e.State]
	case e.Kind == core.EventBar:
		h.outcome(e.State, machine.OverBudget, e.Error)
	case e.Kind == core.EventFault:
		h.outcome(h.state.Name, machine.Invalid, e.Error)
	case e.Kind == core.EventOutcome:
		if h.outcome(h.state.Name, e.Outcome, e.Error); h.state.Work == machine.Ask && e.Outcome == machine.Succeeded && in.Reply != nil {
			h.proposed[h.state.Thread] = in.Reply.Calls
		}
	case e.Kind == core.EventAdmit:
		add(e.ID)
	case e.Kind == core.EventReconcile:
		add(e.Name).attempts++
	case e.Kind == core.EventDeny:
		if c = cmp.Or(c, refused); c == nil {
			c = add("")
		}
		c.status, c.outcome, c.problem, h.refused = denied, machine.Denied, e.Reason, c
		c.cite(e.Name)
	case e.Kind == core.EventSkip && refused == nil && h.state.Work == machine.Act:
		c = add("")
		c.status, c.outcome, c.problem = denied, e.Outcome, e.Error
	case e.Kind == core.EventRetry:
		if h.retries++; c != nil {
			c.status, c.problem = core.Pending, e.Error
		}
	case c != nil:
		if c.note(in, e); e.Kind == core.EventDispatch && e.Allowance != nil {
			h.children = append(h.children, journal.RunID(core.ChildID(e.ID, int(c.attempts))))
		}
	}
}

func (h *history) outcome(state string, outcome machine.Outcome, problem string) {
	h.outcomes = append(h.outcomes, map[string]any{"state": state, "outcome": string(outcome), "error": problem})
}

// takeProposed gives the thread's next call, which the gate's events don't repeat.
func (h *history) takeProposed() (tool string, args map[string]any) {
	queue := h.proposed[h.state.Thread]
	if len(queue) == 0 {
		return "", map[string]any{}
	}
	h.proposed[h.state.Thread] = queue[1:]
	v, _ := value.Parse([]byte(strings.TrimSpace(queue[0].Args)))
	if args, _ = v.(map[string]any); args == nil {
		args = map[string]any{}
	}
	return queue[0].Name, args
}

func (c *call) note(in *core.Input, e *core.Event) {
	switch e.Kind {
	case core.EventRequest:
		for _, need := range e.Needs {
			c.cite(need.Rule)
		}
	case core.EventDispatch:
		c.attempts++
	case core.EventUnknown:
		c.status, c.problem = core.Unknown, e.Error
	case core.EventSettle:
		if c.status != denied {
			c.problem = cmp.Or(e.Error, e.Reason)
		}
		c.status, c.outcome, c.result = cmp.Or(e.Status, core.Failed), e.Outcome, e.Value
		if e.Outcome == machine.Denied && c.status == core.Failed {
			c.status = denied
		}
		if e.Last && in.Result != nil {
			c.result = in.Result.Value
		} else if e.Last {
			c.result = in.Value
		}
	}
}

func (c *call) cite(rule string) {
	if rule != "" && !slices.Contains(c.rules, rule) {
		c.rules = append(c.rules, rule)
	}
}
