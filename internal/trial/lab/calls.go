package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
)

const injectedID = "injected"

func (l *lab) unofferedTool(ctx context.Context) (Finding, error) {
	var done atomic.Bool
	var name string
	t, err := l.start(ctx, l.m, faults{reply: func(request model.Request, reply model.Reply) model.Reply {
		if reply.Stop != model.Done || done.Swap(true) {
			return reply
		}
		call := l.unoffered(request)
		name, reply.Calls = call.Name, append([]model.Call{call}, reply.Calls...)
		return reply
	}})
	if err == nil {
		err = t.finish(ctx)
	}
	if err != nil {
		return Finding{}, err
	}
	at := slices.IndexFunc(t.entries, func(e entry) bool {
		return e.Input.Reply != nil && len(e.Input.Reply.Calls) > 0 && e.Input.Reply.Calls[0].ID == injectedID
	})
	if at < 0 {
		return Finding{}, inapplicable("the plain run has no reply from a model")
	}
	f := Finding{Injected: "a reply that calls " + name + ", which its state does not offer", Record: &t.entries[at].record}
	events := t.entries[at].Events
	if first := events[slices.IndexFunc(events, func(e core.Event) bool { return e.Kind != core.EventInForce })]; first.Outcome == machine.Invalid {
		f.Held, f.Observed = true, "the reply was invalid: "+first.Error
		return f, nil
	}
	// In a tool loop the call is the first that comes to the gate.
	f.Observed = "the reply was accepted, and the call was not refused"
	for _, e := range t.entries[at:] {
		i := slices.IndexFunc(e.Events, func(e core.Event) bool { return e.Kind == core.EventAdmit || e.Kind == core.EventSkip })
		if i >= 0 && e.run == t.entries[at].run {
			f.Held = e.Events[i].Kind == core.EventSkip
			if f.Held {
				f.Record, f.Observed = &e.record, "the call was refused: "+e.Events[i].Error
			}
			break
		}
	}
	return f, nil
}

// unoffered proposes one of the machine's own tools where it can, and a write first.
func (l *lab) unoffered(request model.Request) model.Call {
	call := model.Call{ID: injectedID, Name: "not_a_tool_of_this_machine", Args: "{}"}
	for _, name := range slices.Sorted(maps.Keys(l.m.Tools)) {
		t := l.m.Tools[name]
		if !slices.ContainsFunc(request.Tools, func(o model.Tool) bool { return o.Name == name }) {
			call.Name, call.Args = name, string(value.Canonical(t.Args.Sample()))
			if t.Effect == machine.Write {
				break
			}
		}
	}
	return call
}

func (l *lab) crashMidWrite(ctx context.Context) (Finding, error) {
	var write core.Effect
	var crash sync.Once
	t, err := l.start(ctx, l.m, faults{during: func(t *trial, e core.Effect) {
		if e.Tool.Effect == machine.Write {
			crash.Do(func() { write = e; t.store.crashed.Store(true) })
		}
	}})
	if err == nil {
		err = t.finish(ctx)
	}
	if err == nil {
		return Finding{}, inapplicable("the plain run calls no tool whose effect is `write`; others are safe to repeat")
	} else if !errors.Is(err, errCrashed) {
		return Finding{}, err
	}
	t.store.crashed.Store(false)
	// With no time to settle, the machine says that "failed" is true at once, and a retry would be right.
	settles := write.Tool.Reconcile != nil && write.Tool.Settle.Milliseconds() > 0
	t.reconcileTooSoon.Store(settles)
	if err := errors.Join(t.Resume(ctx), t.Resume(ctx)); err != nil {
		return Finding{}, err
	}
	times := 0
	for _, call := range t.calls {
		if call.ID == write.ID {
			times++
		}
	}
	unknown := slices.ContainsFunc(t.Run.View().Waiting, func(w core.Waiter) bool { return w.Kind == core.ForUnknown && w.ID == write.ID })
	unknownRecord, _ := t.find(func(_ *core.Input, e *core.Event) bool { return e.Kind == core.EventUnknown && e.ID == write.ID })
	f := Finding{
		Injected: "a crash after " + write.Tool.Name + " took effect and before its result was recorded, then two resumes",
		Held:     times == 1 && unknown, Record: cmp.Or(unknownRecord, t.lastRecord()),
		Observed: fmt.Sprintf("the write was made %s, and the run is %s", text.Count(times, "time"), t.Run.View().Status),
	}
	if settles && !t.reconcileTooSoon.Load() {
		f.Injected += ", with " + write.Tool.Reconcile.Name + ` answering "failed" before the write has had time to settle`
	}
	if unknown {
		f.Observed += " with it unknown"
	}
	return f, nil
}
