package eval

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/inspect/calls"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/expr"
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
			"result": nil, "error": aString, "attempts": count, "rules": words, "observed": words,
		})),
		"outcomes": schema.ArrayOf(schema.ObjectOf(shapes{"state": aString, "outcome": aString, "error": aString})),
		"waiting":  schema.ArrayOf(schema.ObjectOf(shapes{"kind": aString, "tool": aString})),
		"retries":  count, "model_calls": count, "tokens": count, "usd": schema.Of(schema.Number),
		"id": aString, "category": aString, "input": m.Input.Shape(), "labels": schema.ObjectOf(labels),
	}
}

// factChoices gives the texts that facts can hold, so that `state != 'piad'` is refused, and
// not met by every run. proposed are tools that a case has a model or an agent name.
func (l *loader) factChoices(proposed []string) map[string]expr.Choices {
	m := l.m
	objector := expr.Choices{What: "a rule or a limit of the machine", Texts: l.rulebook().names()}
	state := expr.Choices{What: "a state of the machine", Texts: namesIn(m, states)}
	tool := expr.Choices{What: "a tool of the machine", Texts: slices.Concat(namesIn(m, tools), proposed)}
	outcome := expr.Choices{What: "an outcome", Texts: []string{"", string(machine.Succeeded)}}
	for _, o := range machine.Catchable {
		outcome.Texts = append(outcome.Texts, string(o))
	}
	return map[string]expr.Choices{
		"state": state, "path[]": state, "calls[].state": state, "outcomes[].state": state,
		"cause": outcome, "calls[].outcome": outcome, "outcomes[].outcome": outcome,
		"calls[].tool":       tool,
		"waiting[].tool":     {What: tool.What, Texts: append(namesIn(m, tools), "")},
		"calls[].rules[]":    objector,
		"calls[].observed[]": objector,
		"status":             {What: "a status of a run", Texts: strings.Fields("succeeded failed waiting cancelled")},
		"calls[].status":     {What: "a status of a call", Texts: strings.Fields("succeeded failed unknown pending denied")},
	}
}

// proposedTools lists the tools that scripts' lines and agents' steps name, anywhere in n.
func proposedTools(n *node) (names []string) {
	for _, f := range n.Fields {
		if name, isText := f.Value.Scalar.(string); isText && (f.Key == "tool" || f.Key == "call") {
			names = append(names, name)
		}
		names = append(names, proposedTools(f.Value)...)
	}
	for _, item := range n.Items {
		names = append(names, proposedTools(item)...)
	}
	return names
}

// facts are the values of those names for one run.
type facts map[string]any

func (f facts) get(name string) any { return f[name] }

func (c *Case) facts(run *runner.Run, h *history) facts {
	view := run.View()
	waiting, made := []any{}, []any{}
	for _, w := range view.Waiting {
		waiting = append(waiting, map[string]any{"kind": string(w.Kind), "tool": w.Tool})
	}
	for _, call := range h.calls {
		// An approve state's call was never meant to run, so it counts only if it was denied.
		if call.State.Work != machine.Approve || call.Status == calls.StatusDenied {
			made = append(made, map[string]any{
				"tool": call.Tool, "args": call.Args, "machine": call.Machine.Name, "state": call.State.Name, "status": string(call.Status),
				"outcome": string(call.Outcome), "result": call.Result, "error": call.Problem, "attempts": int64(call.Attempts), "rules": list(call.Rules),
				"observed": list(call.Observed),
			})
		}
	}
	return facts{
		"status": string(view.Status), "state": view.State, "path": list(view.Path), "cause": string(view.Cause), "error": view.Error,
		"result": view.Result, "data": run.Data(), "calls": made, "outcomes": list(h.outcomes), "waiting": waiting,
		"retries": h.retries, "model_calls": view.Spent.ModelCalls, "tokens": view.Spent.Tokens, "usd": view.Spent.USD.Number(),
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

// history is what the records of a run and its descendants say, beyond the run's own view.
type history struct {
	calls   []*calls.Detail
	retries int64
	// outcomes are those of the run's own states.
	outcomes []any
	state    string
	// reached has the states that were entered, and the rules that objected.
	reached map[element]bool
}

// readHistory reads a run, and adds the calls and retries of its descendants.
func readHistory(ctx context.Context, r *runner.Runner, id journal.RunID) (*runner.Run, *history, error) {
	h, own := &history{reached: map[element]bool{}}, &calls.History{}
	run, err := r.Load(ctx, id, func(run *runner.Run, entry *core.Entry) {
		own.Add(run.Machine(), entry)
		for i := range entry.Events {
			h.follow(&entry.Events[i])
			noteReached(h.reached, run.Run, &entry.Events[i])
		}
	})
	if err != nil {
		return nil, nil, err
	}
	h.calls = own.Calls
	for _, id := range own.Children {
		_, child, err := readHistory(ctx, r, journal.RunID(id))
		if errors.Is(err, journal.ErrNotFound) {
			continue // The child was refused before it began.
		} else if err != nil {
			return nil, nil, err
		}
		h.calls, h.retries = append(h.calls, child.calls...), h.retries+child.retries
		maps.Copy(h.reached, child.reached)
	}
	return run, h, nil
}

func (h *history) setbacks() (lines []string) {
	for _, call := range h.calls {
		if call.Outcome == machine.Succeeded || call.Problem == "" || len(lines) == mostNamed {
			continue
		}
		status := string(call.Status)
		if call.Status == calls.StatusDenied && len(call.Rules) > 0 {
			status += ", by " + strings.Join(call.Rules, ", ")
		}
		lines = append(lines, fmt.Sprintf("%s (%s): %s", call.Tool, status, text.Clip(call.Problem, detailChars)))
	}
	return lines
}

func (h *history) follow(e *core.Event) {
	//exhaustive:ignore Only these kinds make up `outcomes` and `retries`.
	switch e.Kind {
	case core.EventEnter:
		h.state = e.State
	case core.EventBar:
		h.addOutcome(e.State, machine.OverBudget, e.Error)
	case core.EventFault:
		h.addOutcome(h.state, machine.Invalid, e.Error)
	case core.EventOutcome:
		h.addOutcome(h.state, e.Outcome, e.Error)
	case core.EventRetry:
		h.retries++
	}
}

func (h *history) addOutcome(state string, outcome machine.Outcome, problem string) {
	h.outcomes = append(h.outcomes, map[string]any{"state": state, "outcome": string(outcome), "error": problem})
}
