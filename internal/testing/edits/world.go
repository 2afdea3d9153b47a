package edits

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
	"github.com/pawl/pawl/internal/testing/must"
)

// World gives runs their inputs, replies, results and people's decisions. Each depends only
// on the seed and on what was asked, so two versions of a machine get the same.
type World struct {
	Seed int
	// Like, unless nil, is a trace whose refused replies and proposals the models and the
	// agent do not give here. They were always free to leave those out.
	Like *Trace
	// Start is when the next run starts, from a fixed time.
	Start time.Duration
	// Store keeps the runs, and the `once` keys that they hold.
	Store Store

	trace *Trace
	now   int64
}

// Write is a call that may have changed something, however many attempts it took.
type Write struct {
	// Call is the tool and the arguments.
	Call string
	// Group is shared by the writes of one visit to a state that runs its calls side by side.
	Group string
}

// Trace is what a run and its children did.
type Trace struct {
	Writes []Write
	// Ending is how the run ended.
	Ending string
	// started has the proposals whose calls were started, and refused the replies that were not taken.
	started, refused map[string]bool
}

// Refused is the [Trace.Ending] of a run whose input did not fit.
const Refused = "refused"

// Calls lists the writes without their groups.
func (t *Trace) Calls() (calls []string) {
	for _, w := range t.Writes {
		calls = append(calls, w.Call)
	}
	return calls
}

func (w *World) draw(n int, parts ...any) int {
	return draw(n, append([]any{w.Seed}, parts...)...)
}

func (w *World) pick(options string, parts ...any) any {
	all := strings.Fields(options)
	return must.Value(value.Parse([]byte(all[w.draw(len(all), parts...)])))
}

const (
	amounts = "10 10 10 55 55 55 99 99 99 100 150 20.5 -5"
	orders  = `"A" "A" "B" "C"`
)

// Run takes one run of a machine to its end, on an input that depends on the run's id.
func (w *World) Run(m *machine.Machine, id string) *Trace {
	w.trace, w.now = &Trace{started: map[string]bool{}, refused: map[string]bool{}}, 1e12+w.Start.Milliseconds()
	input := map[string]any{"order": w.pick(orders, id, "order"), "cents": w.pick(amounts, id, "cents"), "paid": w.pick("100 100 100 100 50 80.5", id, "paid")}
	w.trace.Ending = Refused
	if run := w.drive(m, &core.Origin{Run: id, Input: input}); run != nil {
		w.trace.Ending = fmt.Sprint(run.Status())
	}
	return w.trace
}

// driver drives one run.
type driver struct {
	*World
	*core.Run
	id       string
	flying   []core.Effect
	children map[string]*core.Run
	// counts has how often each question has been put to the world, and asked the requests that people have seen.
	counts map[string]int
	asked  map[string]bool
	// written has the ids of the writes that are in the trace.
	written map[string]bool
	queued  []core.Input
	// open is the agent's proposal that has no final answer yet.
	open *core.Input
}

// drive gives nil if the machine refuses the input.
func (w *World) drive(m *machine.Machine, origin *core.Origin) *core.Run {
	d := &driver{World: w, Run: core.New(m), id: origin.Run, children: map[string]*core.Run{}, counts: map[string]int{}, asked: map[string]bool{}, written: map[string]bool{}}
	origin.Key, origin.Definition, origin.Format, origin.Semantics = origin.Run, m.Hash, journal.Format, semantics.Present
	if _, err := d.give(core.Input{Kind: core.InputStart, Origin: origin}); err != nil {
		return nil
	}
	const ample = 300
	for i := 0; d.Status() == core.Running || d.Status() == core.Waiting; i++ {
		if !d.step() || i == ample {
			break // It waits for people who will never agree.
		}
	}
	return d.Run
}

func (d *driver) count(parts ...any) string {
	question := fmt.Sprint(parts...)
	d.counts[question]++
	return fmt.Sprint(question, "#", d.counts[question])
}

// step gives the run its next input, and reports whether there was one.
func (d *driver) step() bool {
	in, waiting := core.Input{Kind: core.InputTick}, d.View().Waiting
	unseen := slices.IndexFunc(waiting, func(w core.Waiter) bool {
		return (w.Kind == core.ForApproval || w.Kind == core.ForUnknown) && !d.asked[fmt.Sprint(w.Kind, w.ID, w.Attempt)]
	})
	switch {
	case len(d.queued) > 0:
		in, d.queued = d.queued[0], d.queued[1:]
	case len(d.flying) > 0:
		e := d.flying[0]
		if d.flying = d.flying[1:]; e.Request != nil {
			d.reply(e)
			return true
		}
		in = d.perform(e)
	case d.NeedsTick():
	case unseen >= 0:
		d.decide(waiting[unseen])
		return true
	case d.open == nil && d.State().Work == machine.Listen && d.counts[d.State().Name] < 4:
		name, args := d.proposal(d.count(d.State().Name))
		in = core.Input{Kind: core.InputPropose, Ticket: d.count("ticket"), Name: name, Args: args}
		d.open = &in
	case d.Wake(d.now) != 0:
		d.now = max(d.now, d.Wake(d.now))
	default:
		return false
	}
	_, _ = d.give(in) // An input that comes too late is refused, as it would be in life.
	if d.open != nil && d.Answer(d.open.Ticket).Stage == core.StageDone {
		d.open = nil
	}
	return true
}

func (d *driver) decide(w core.Waiter) {
	d.asked[fmt.Sprint(w.Kind, w.ID, w.Attempt)] = true
	if w.Kind == core.ForUnknown {
		outcome := []machine.Outcome{machine.Succeeded, machine.Failed}[d.draw(2, "resolve", w.Tool, w.Args)]
		for _, in := range d.votes(w) {
			in.Kind, in.Outcome = core.InputResolve, outcome
			d.queued = append(d.queued, in)
		}
		return
	}
	d.now += []int64{0, 0, 0, 300_000}[d.draw(4, "delay", w.Tool, w.Args)]
	d.queued = append(d.queued, d.votes(w)...)
}

// proposal gives a model's or an agent's call. Its argument n tells it from all others.
func (d *driver) proposal(n string) (name, args string) {
	n = d.Machine().Name + n
	name = d.pick(`"pay" "pay" "note" "look"`, n, "tool").(string)
	if d.Like != nil && !d.Like.started[n] {
		name = "absent"
	}
	return name, value.Text(map[string]any{"n": n, "order": d.pick(orders, n, "order"), "cents": d.pick(amounts, n, "cents"), "paid": int64(100)})
}

func (d *driver) reply(e core.Effect) {
	turn := d.count(d.Machine().Name, e.State.Name)
	reply := &model.Reply{Stop: model.Done, Text: value.Text(map[string]any{"cents": d.pick(amounts, turn)}), Usage: model.Usage{Input: 10, Output: 10}}
	for i := 0; len(e.Request.Tools) > 0 && i <= d.draw(3, turn, "calls"); i++ {
		name, args := d.proposal(fmt.Sprint(turn, ".", i))
		reply.Calls = append(reply.Calls, model.Call{Name: name, Args: args})
	}
	if d.Like != nil && d.Like.refused[turn] {
		reply.Stop = model.CutOff
	}
	events, _ := d.give(core.Input{Kind: core.InputReply, Reply: reply})
	d.trace.refused[turn] = len(events) > 0 && events[0].Outcome == machine.Invalid || slices.ContainsFunc(events, func(e core.Event) bool { return e.Kind == core.EventRetry })
}

func (d *driver) perform(e core.Effect) core.Input {
	in := core.Input{Kind: core.InputResult, ID: e.ID, Attempt: e.Attempt, Result: &tool.Result{End: tool.Answered}}
	if e.Tool.Machine != nil {
		origin := &core.Origin{Run: core.ChildID(e.ID, e.Attempt), Input: e.Args, Allowance: e.Allowance, Parent: d.id, Approvers: d.Approvers(), Resolvers: e.Resolvers}
		if d.children[origin.Run] == nil { // One that waits is asked about again.
			d.children[origin.Run] = d.drive(e.Tool.Machine, origin)
		}
		if child := d.children[origin.Run]; child == nil {
			in.Child, in.Result = &core.Report{Status: core.Failed}, &tool.Result{End: tool.Refused, Error: "refused"}
		} else {
			in.Child, in.Result.Value = child.Report(value.Digest{})
		}
		return in
	}
	call := fmt.Sprint(e.Tool.Name, value.Text(e.Args), e.Attempt)
	in.Result.Value = map[string]any{"cents": d.pick(amounts, e.Tool.Name, e.Args)}
	switch luck := d.draw(16, call); {
	case e.Reconciles:
		in.Result.Value = map[string]any{"outcome": d.pick(`"succeeded" "failed"`, e.Args["args"]), "result": map[string]any{"cents": int64(10)}}
	case luck == 0 && e.Timeout < time.Minute: // It takes effect, but slowly.
		in.Result = &tool.Result{End: tool.TimedOut}
	case luck == 0:
		d.now += time.Minute.Milliseconds()
	case luck == 1 || luck == 2:
		in.Result = &tool.Result{End: tool.Refused, Error: "refused"}
	case luck == 3:
		in.Result = &tool.Result{End: tool.Answered, Exit: 3}
	}
	if e.Tool.Effect != machine.Read && in.Result.End != tool.Refused && !d.written[e.ID] {
		write := Write{Call: e.Tool.Name + " " + value.Text(e.Args)}
		if d.State().Concurrency > 1 {
			write.Group = fmt.Sprint(d.id, d.counts["visits"])
		}
		d.trace.Writes, d.written[e.ID] = append(d.trace.Writes, write), true
	}
	return in
}

func (d *driver) give(in core.Input) ([]core.Event, error) {
	in.At = d.now
	decision, err := d.Step(in, d.Store.facts(d.Machine()))
	if err != nil {
		return nil, err
	}
	d.Store.commit(d.Run, decision)
	for _, e := range decision.Events {
		if e.Kind == core.EventEnter {
			d.counts["visits"]++
		}
	}
	for _, e := range decision.Effects {
		if d.flying = append(d.flying, e); e.Request != nil {
			continue
		} else if n, proposed := e.Args["n"].(string); proposed {
			d.trace.started[n] = true
		}
	}
	return decision.Events, nil
}

// Within reports whether another trace has each of t's writes, in the same order but for
// those that the other ran side by side.
func (t *Trace) Within(other *Trace) bool {
	left := slices.Clone(other.Writes)
	for _, w := range t.Writes {
		i := slices.IndexFunc(left, func(o Write) bool { return o.Call == w.Call })
		if i < 0 {
			return false
		}
		group := left[i].Group
		beside := slices.DeleteFunc(slices.Clone(left[:i]), func(o Write) bool { return group == "" || o.Group != group })
		left = append(beside, left[i+1:]...)
	}
	return true
}
