package prove_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// happening is a state entered, an attempt at a call started, or a call that succeeded.
type happening struct {
	name            string
	success, person bool
	// again marks a later attempt at an idempotent call.
	again bool
}

// made is a call that was tried.
type made struct {
	tool *machine.Tool
	args map[string]any
	// unasked says that an attempt which may have taken effect had no approval.
	unasked, didNothing, tried bool
}

// world drives a run of the real core, and its descendants, with replies, results and
// decisions drawn at random, and notes what they do. Its tools echo their arguments,
// in results and in errors.
type world struct {
	dice
	t   *testing.T
	now int64
	// mishaps is the odds against each thing going wrong.
	mishaps int

	history            []happening
	calls              []*made
	shown              strings.Builder
	modelCalls, output int64
}

// driver is one run's.
type driver struct {
	*world
	run    *core.Run
	flying []core.Effect
	agent  agent
	// bloated says that arguments have grown large: a loop that echoes `calls` doubles them.
	bloated bool
	// These are by a call's id. lost has "" for a request to a model.
	byID           map[string]*made
	approved, lost map[string]bool
	// asking gives the call that a request for approval is for.
	asking map[string]string
}

var somebody = &core.Person{ID: "pat", Via: core.Asserted}

// drive takes a run to its end. It gives an error if the run refuses its input.
func (w *world) drive(m *machine.Machine, id string, input any, allowance *machine.Budget) (*core.Run, error) {
	d := &driver{world: w, run: core.New(m), byID: map[string]*made{}, approved: map[string]bool{}, lost: map[string]bool{}, asking: map[string]string{}}
	err := d.give(core.Input{Kind: core.InputStart, Origin: &core.Origin{
		Run: id, Key: id, Definition: m.Hash, Format: journal.Format, Semantics: semantics.Present, Input: input, Allowance: allowance,
	}})
	const ample = 5000
	for i := 0; err == nil && slices.Contains([]core.Status{core.Running, core.Waiting}, d.run.Status()); i++ {
		if err := d.give(d.next()); err != nil || i == ample {
			w.t.Fatalf("the run %s is stuck in %s: %v", id, d.run.State().Name, err)
		}
	}
	return d.run, err
}

func (w *world) mishap() bool { return w.IntN(w.mishaps) == 0 }

func (d *driver) next() core.Input {
	waiting := d.run.View().Waiting
	switch {
	case (d.bloated || d.agent.made > mostProposals) && !d.run.Cancelling():
		return core.Input{Kind: core.InputCancel, By: somebody}
	case len(d.flying) > 0 && d.mishap() && d.IntN(2) == 0:
		d.flying = slices.DeleteFunc(d.flying, func(e core.Effect) bool { return e.Tool == nil || !e.Tool.External })
		return core.Input{Kind: core.InputResume}
	case len(d.run.Machine().Signals) > 0 && d.mishap() && d.IntN(3) == 0: // a rule reads these
		return core.Input{Kind: core.InputSignal, Name: "go", By: somebody}
	case d.run.Machine().Listens() && !d.run.Cancelling() && d.IntN(3) == 0:
		return d.propose()
	case len(d.flying) > 0 && (len(waiting) == 0 || d.IntN(2) == 0):
		i := d.IntN(len(d.flying))
		e := d.flying[i]
		d.flying = slices.Delete(d.flying, i, i+1)
		return d.perform(e)
	case d.run.NeedsTick():
		return core.Input{Kind: core.InputTick}
	case len(waiting) == 0 || d.mishap():
		d.now = max(d.now, d.run.Wake(d.now))
		return core.Input{Kind: core.InputTick}
	}
	switch w := pick(d.dice, waiting...); {
	case w.Kind == core.ForApproval && d.mishap():
		return core.Input{Kind: core.InputReject, ID: w.ID, By: somebody}
	case w.Kind == core.ForApproval:
		return core.Input{Kind: core.InputApprove, ID: w.ID, By: somebody}
	case w.Kind == core.ForUnknown:
		return core.Input{Kind: core.InputResolve, ID: w.ID, Outcome: pick(d.dice, machine.Succeeded, machine.Failed), By: somebody}
	case w.Kind == core.ForSignal:
		return core.Input{Kind: core.InputSignal, Name: w.ID, By: somebody}
	case w.Kind == core.ForAgent && w.Tool == "":
		return d.propose()
	}
	return core.Input{Kind: core.InputTick}
}

func (d *driver) perform(e core.Effect) core.Input {
	if e.Request != nil {
		return core.Input{Kind: core.InputReply, Reply: d.reply(e.Request)}
	}
	in := core.Input{Kind: core.InputResult, ID: e.ID, Attempt: e.Attempt, Result: &tool.Result{End: tool.Answered, Value: e.Args}}
	if e.Tool.External {
		in.Kind = core.InputReport
	}
	switch echo := value.Text(e.Args); {
	case e.Tool.Machine != nil:
		if child, err := d.drive(e.Tool.Machine, core.ChildID(e.ID, e.Attempt), e.Args, e.Allowance); err != nil {
			in.Child, in.Result = &core.Report{Status: core.Failed}, &tool.Result{End: tool.Refused, Error: err.Error()}
		} else {
			in.Child, in.Result.Value = child.Report(value.Digest{})
		}
	case d.mishap():
		in.Result = pick(d.dice, &tool.Result{End: tool.Refused, Error: echo}, &tool.Result{End: tool.TimedOut},
			&tool.Result{End: tool.Broken, Error: echo}, &tool.Result{End: tool.Answered, Exit: 3, Log: echo})
	case e.Tool.Name == "check":
		in.Result.Value = map[string]any{"outcome": pick(d.dice, "succeeded", "failed", "unsure"), "result": e.Args}
	}
	return in
}

func (d *driver) reply(r *model.Request) *model.Reply {
	reply := &model.Reply{Stop: model.Done, Text: "plain", Usage: model.Usage{Input: 30, Output: r.MaxTokens}}
	if d.mishap() {
		reply.Stop = pick(d.dice, model.Failed, model.TimedOut, model.CutOff)
	}
	for n := d.IntN(4); n > 0 && len(r.Tools) > 0; n-- {
		reply.Calls = append(reply.Calls, model.Call{Name: pick(d.dice, r.Tools...).Name, Args: `{"k": ` + pick(d.dice, "1", "2", "3", `"x"`) + "}"})
	}
	d.output += r.MaxTokens
	return reply
}

func (d *driver) give(in core.Input) error {
	d.now += 1000 * int64(d.IntN(2))
	in.At = d.now
	decision, err := d.run.Step(in, core.Facts{})
	if err != nil {
		return err
	}
	for _, e := range decision.Effects {
		d.launched(e)
	}
	d.answers(decision.Events)
	for _, e := range decision.Events {
		d.note(e)
	}
	return nil
}

func (d *driver) launched(e core.Effect) {
	d.flying = append(d.flying, e)
	if e.Request != nil {
		fmt.Fprintf(&d.shown, "%s %+v\n", e.Request.See, e.Request.Thread)
	} else if d.byID[e.ID] == nil {
		d.byID[e.ID] = &made{tool: e.Tool, args: e.Args}
		size, _ := value.Measure(e.Args)
		d.calls, d.bloated = append(d.calls, d.byID[e.ID]), d.bloated || size > 4096
	}
}

func (d *driver) note(e core.Event) {
	c, repeat := d.byID[e.ID], d.lost[e.ID] // what a crash repeats is not counted
	//exhaustive:ignore Claims and exposure speak only of what these kinds record.
	switch e.Kind {
	case core.EventEnter:
		d.history, d.lost[""] = append(d.history, happening{name: e.State}), false
	case core.EventLost:
		d.lost[e.ID] = c == nil || c.tool.Machine == nil
	case core.EventAsk:
		d.lost[""] = false
		if !repeat {
			d.modelCalls++
		}
	case core.EventRequest:
		d.asking[e.Request], d.approved[e.ID] = e.ID, false
	case core.EventVote:
		d.approved[d.asking[e.Request]] = true
	case core.EventUse:
		d.approved[e.ID] = true
	case core.EventReconcile:
		d.history = append(d.history, happening{name: e.Tool})
	case core.EventDispatch:
		c.unasked = c.unasked || !d.approved[e.ID]
		d.lost[e.ID] = false
		if !repeat {
			d.history = append(d.history, happening{name: c.tool.Name, person: d.approved[e.ID], again: c.tried && c.tool.Effect == machine.Idempotent && c.tool.Machine == nil})
		}
		c.tried = true
	case core.EventRetry:
		if c != nil && c.tool.Effect == machine.Write {
			c.unasked, d.approved[e.ID] = false, false
		}
	case core.EventSettle:
		if c != nil && e.Status == core.Succeeded {
			d.history = append(d.history, happening{name: c.tool.Name, success: true})
		} else if c != nil {
			c.didNothing = e.Status == core.Failed
		}
	default:
	}
}
