package core_test

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// witness holds a run to pawl's promises. It keeps books of its own from inputs,
// events and effects, and shares no logic with the core.
type witness struct {
	t         failer
	m         *machine.Machine
	now       int64
	calls     map[string]*seenCall
	approvals map[string]*seenApproval
	// spent includes the children that have ended.
	budget, spent machine.Budget
	state         *machine.State
	threads       map[string]*seenThread
	// asking says that a request to a model is out.
	asking, cancelled, exhausted bool
	// undoing says that the run has begun to undo its calls, which spends nothing of its budget.
	undoing bool
}

type seenCall struct {
	tool *machine.Tool
	args map[string]any
	key  string
	// approval is what it waits for or has, and lastUsed what its latest attempt ran on.
	approval, lastUsed *seenApproval
	attempts           int
	// mayHaveRun says that nothing has shown the latest attempt to have done nothing.
	mayHaveRun, flying, unknown, settled bool
	// entrusted says that an outside agent performs it, and shelved that it never runs.
	entrusted, shelved bool
	// ticket is its agent's name for it. carried says that the run goes on without it.
	ticket             string
	carried, unwatched bool
	// open says that it has a child, which has not reported its end.
	open bool
	// outcome and result are how it was settled.
	outcome machine.Outcome
	result  any
	// about is the call that a probe asks after.
	about *seenCall
}

type seenApproval struct {
	of, usedBy *seenCall
	needs      []core.Need
	until      int64
	people     []*core.Person
	rejected   bool
}

func newWitness(t failer, m *machine.Machine) *witness {
	return &witness{t: t, m: m, threads: map[string]*seenThread{}, calls: map[string]*seenCall{}, approvals: map[string]*seenApproval{}}
}

func (w *witness) require(holds bool, promise string, args ...any) {
	if !holds {
		w.t.Fatalf("broken promise: "+promise, args...)
	}
}

// see checks one committed decision. held is the run's keys in the store.
func (w *witness) see(d *core.Decision, run *core.Run, held map[core.OnceKey]bool) {
	if run.Origin().Audit || run.Origin().Semantics != semantics.Present {
		return // it promises nothing of calls that were made long ago, or under earlier semantics
	}
	w.now = max(w.now, d.Input.At)
	w.input(&d.Input)
	started := 0
	for _, e := range d.Events {
		w.event(&d.Input, e)
		w.followThread(&d.Input, e)
		if c := w.calls[e.ID]; e.Kind == core.EventDispatch && c.tool.External {
			// The agent is told to go on, which is this call's effect.
			w.require(e.Until > w.now, "%s has a time by which to be reported", e.ID)
			w.perform(core.Effect{ID: e.ID, Attempt: 1, Tool: c.tool, Args: c.args}, held)
			c.flying, c.entrusted = false, true
		} else if e.Kind == core.EventAsk || e.Kind == core.EventDispatch || e.Kind == core.EventReconcile || e.Kind == core.EventChildResumed {
			started++
		}
	}
	w.require(len(d.Effects) == started, "%d effects come of %d recorded decisions", len(d.Effects), started)
	w.require(started == 0 || d.Input.By == nil && !d.Input.Pause, "only a driver that is going on starts effects")
	for _, e := range d.Effects {
		w.require(e.Allowance != nil || e.Timeout > 0 && e.Timeout.Milliseconds() <= w.budget.TimeMS-run.View().Spent.TimeMS, "an effect ends within the time left")
		if e.Request != nil {
			w.require(e.Request.MaxTokens > 0 && w.spent.Tokens+e.Request.MaxTokens <= w.budget.Tokens, "a reply is limited to the tokens left")
			w.checkThread(e)
		} else if c := w.calls[e.ID]; c != nil && c.open {
			w.require(!c.flying && e.Attempt == c.attempts, "the child of %s has one driver", e.ID)
			c.flying = true
		} else {
			w.perform(e, held)
		}
	}
	w.checkBudget(run.View().Spent)
	w.checkProgress(run)
	for id, c := range w.calls {
		w.require(c.key == "" || !c.mayHaveRun || c.tool.Effect != machine.Write || held[c.claim()], "%s keeps its key unless it did nothing", id)
	}
}

func (c *seenCall) claim() core.OnceKey { return core.OnceKey{Tool: c.tool.Name, Key: c.key} }

func (w *witness) input(in *core.Input) {
	switch c := w.calls[in.ID]; {
	case in.Kind == core.InputStart:
		w.budget = *cmp.Or(in.Origin.Allowance, &w.m.Budget)
	case in.Kind == core.InputResume:
		w.asking = false
		for _, c := range w.calls {
			c.flying = false
		}
	case in.Kind == core.InputReply:
		w.asking = false
		w.spent.Tokens += in.Reply.Usage.Input + in.Reply.Usage.Output
	case in.Kind == core.InputCancel:
		w.cancelled = true
	case in.Kind == core.InputWithdraw:
		for _, c := range w.calls {
			c.mayHaveRun = c.mayHaveRun && (c.ticket != in.Ticket || !c.entrusted || c.unknown || c.settled)
		}
	case c == nil:
	case c.tool.Machine != nil:
		if in.Child != nil && in.Attempt == c.attempts && c.open {
			c.flying, c.open = false, in.Child.Status == core.Waiting
			w.spent = sum(w.spent, in.Child.Spent)
		}
	case in.Kind == core.InputResolve && (c.unknown || c.entrusted && !c.settled) && in.Outcome == machine.Failed:
		c.mayHaveRun = false
	case in.Kind == core.InputResult && in.Attempt == c.attempts, in.Kind == core.InputReport:
		answer, _ := in.Result.Value.(map[string]any)
		if c.about != nil && c.flying && c.about.unknown && answer["outcome"] == "failed" {
			c.about.mayHaveRun = false
		}
		c.flying, c.mayHaveRun = false, c.mayHaveRun && !c.mayBeRefusal(in.Result)
	}
}

// mayBeRefusal takes any answer to a tool with `failed_if` as one: the witness
// evaluates no expression.
func (c *seenCall) mayBeRefusal(r *tool.Result) bool {
	refusedByServer := slices.Contains([]int{400, 404, 422, 429}, r.Status)
	return r.End == tool.Refused || r.End == tool.Answered && (refusedByServer || c.tool.FailedIf != nil)
}

func (w *witness) event(in *core.Input, e core.Event) {
	//exhaustive:ignore The witness follows only what its promises speak of.
	switch c := w.calls[e.ID]; e.Kind {
	case core.EventEnter:
		w.state = w.m.States[e.State]
		w.spent.Steps++
		w.require(!w.exhausted || !w.m.States[e.State].Works(), "%s does no work after a budget is spent", e.State)
		w.require(w.exhausted || w.spent.Steps <= w.budget.Steps, "%s is within the steps", e.State)
		w.require(!w.cancelled, "a cancelled run enters no state")
		w.checkSettled(false)
	case core.EventEnd:
		w.checkSettled(true)
	case core.EventUndoing:
		w.checkSettled(true)
		w.undoing, w.cancelled, w.state = true, false, &machine.State{Tools: w.m.UndoTools()}
	case core.EventAmend:
		w.require(c.attempts == 0, "%s is corrected only before its first attempt", e.ID)
		c.args = e.Args
	case core.EventDefer:
		if e.Error != "" {
			c.approval, w.spent.ToolCalls = c.lastUsed, w.spent.ToolCalls-1
		}
	case core.EventCarry:
		w.require(c.unknown || c.unwatched, "%s is carried only if nothing more is awaited of it", e.ID)
		c.carried = true
	case core.EventAsk:
		w.require(!w.asking && !w.cancelled, "one request is out at a time, and none after a cancel")
		w.asking = true
		w.spent.ModelCalls++
	case core.EventAdmit:
		w.require(c == nil, "the id %s is new", e.ID)
		w.calls[e.ID] = &seenCall{tool: w.m.Tools[e.Tool], args: e.Args, key: e.Name}
		if w.state.Work == machine.Listen {
			args, _ := value.Parse([]byte(cmp.Or(in.Args, "{}")))
			w.require(in.Kind == core.InputPropose && in.Name == e.Tool, "%s is what the agent proposed", e.ID)
			w.calls[e.ID].args = args.(map[string]any)
			maps.Copy(w.calls[e.ID].args, e.Args)
			w.calls[e.ID].ticket, w.calls[e.ID].unwatched = in.Ticket, in.Unwatched && w.m.Tools[e.Tool].External
		}
	case core.EventSetAside:
		c.shelved = true
	case core.EventDecline, core.EventJoin, core.EventAbandon:
		if w.spent.Steps < w.budget.Steps {
			w.spent.Steps++
		}
	case core.EventReconcile:
		w.require(c.unknown && w.calls[e.Name] == nil, "%s is reconciled only while unknown", e.ID)
		w.calls[e.Name] = &seenCall{tool: c.tool.Reconcile, args: e.Args, about: c}
	case core.EventRequest:
		w.require(w.approvals[e.Request] == nil, "the id %s is new", e.Request)
		c.approval = &seenApproval{of: c, needs: e.Needs, until: e.Until}
		w.approvals[e.Request] = c.approval
	case core.EventUse:
		c.approval = w.approvals[e.Request]
	case core.EventVote:
		w.require(in.Kind == core.InputApprove && (in.ID == e.Request || in.Value != nil), "an approval comes from a person")
		w.approvals[e.Request].people = append(w.approvals[e.Request].people, in.By)
	case core.EventWithdraw:
		a := w.approvals[e.Request]
		a.people = slices.DeleteFunc(a.people, func(p *core.Person) bool { return e.Name == "" || p.ID == e.Name })
	case core.EventVeto:
		w.approvals[e.Request].rejected = true
	case core.EventDispatch:
		w.require(!w.cancelled, "the run is not cancelled when %s starts", e.ID)
		w.require(c != nil && !c.shelved && slices.Contains(w.state.Tools, c.tool), "%s was admitted, is among the state's tools, and is not shelved", e.ID)
	case core.EventUnknown:
		w.require(c.tool.Machine == nil, "the child of %s is never unknown", e.ID)
		c.unknown = true
	case core.EventRetry:
		if c != nil {
			c.unknown = false
		}
	case core.EventSettle:
		w.require(e.Status != core.Unknown || c.tool.Machine != nil || c.unwatched, "%s is not left in doubt", e.ID)
		w.require(!c.flying || c.tool.Effect == machine.Read, "%s is not abandoned in flight", e.ID)
		w.require(!c.entrusted || c.tool.Effect != machine.Write || !c.mayHaveRun || e.Status != core.Failed, "%s is not written off while its agent has it", e.ID)
		w.require(!c.open, "%s is not settled while its child goes on", e.ID)
		if c.settled, c.unknown, c.outcome, c.result = true, false, e.Outcome, e.Value; e.Last && in.Result != nil {
			c.result = in.Result.Value
		} else if e.Last {
			c.result = in.Value
		}
	}
	w.exhausted = w.exhausted || e.Limit != ""
}

func (w *witness) checkSettled(ends bool) {
	for id, c := range w.calls {
		w.require(c.settled || c.about != nil || c.shelved || c.carried && !ends, "%s is settled before the run moves on", id)
	}
}

func (w *witness) perform(e core.Effect, held map[core.OnceKey]bool) {
	c := w.calls[e.ID]
	w.require(c != nil && c.tool.Name == e.Tool.Name && value.Equal(c.args, e.Args), "%s runs as it was admitted", e.ID)
	w.require(!c.settled && !c.flying && !c.unknown && e.Attempt == c.attempts+1, "%s is due another attempt", e.ID)
	w.require(c.tool.Effect != machine.Write || !c.mayHaveRun, "the write %s is repeated only if it did nothing", e.ID)
	w.require(c.key == "" || held[c.claim()], "%s holds its key", e.ID)
	for id, other := range w.calls {
		repeats := other.ticket != "" && other.unknown && other.tool == c.tool && value.Equal(other.args, c.args)
		w.require(!repeats, "%s does not repeat %s, which is unknown", e.ID, id)
	}
	for _, rule := range c.tool.Rules {
		w.require(rule.Require != nil || c.approval.names(rule.Name), "%s is approved under %s", e.ID, rule.Name)
	}
	if a := c.approval; a != nil && a.usedBy == nil {
		w.require(a.granted() && (a.until == 0 || w.now < a.until), "%s has an approval in force", e.ID)
		w.require(a.of.tool == c.tool && value.Equal(a.of.args, c.args), "%s is the very call that was approved", e.ID)
		a.usedBy = c
	} else if a != nil {
		w.require(a.usedBy == c, "%s uses no other call's approval", e.ID)
	}
	c.lastUsed = c.approval
	if c.open = c.tool.Machine != nil; c.tool.Effect == machine.Write || c.open {
		c.approval = nil
	}
	c.attempts, c.flying, c.mayHaveRun = e.Attempt, true, !c.open
	if !w.undoing {
		w.spent.ToolCalls++
	}
	if c.open && w.state.Work == machine.Handoff {
		w.spent.Handoffs++
	} else if c.open {
		w.spent.Delegations++
	}
}

func (a *seenApproval) names(rule string) bool {
	return a != nil && slices.ContainsFunc(a.needs, func(need core.Need) bool { return need.Rule == rule })
}

func (a *seenApproval) granted() bool {
	for _, need := range a.needs {
		distinct := map[string]bool{}
		for _, p := range a.people {
			if need.Role == "" || slices.Contains(p.Roles, need.Role) {
				distinct[p.ID] = true
			}
		}
		if len(distinct) < need.Count {
			return false
		}
	}
	return !a.rejected
}

func (w *witness) checkBudget(reported machine.Budget) {
	b := w.budget
	w.spent.TimeMS, w.spent.Cost = reported.TimeMS, reported.Cost // The simulator keeps the bill.
	w.require(w.spent == reported, "the run reports %+v, and has spent %+v", reported, w.spent)
	w.require(w.spent.ModelCalls <= b.ModelCalls && w.spent.ToolCalls <= b.ToolCalls, "%+v is within %+v", w.spent, b)
	w.require(w.spent.Delegations <= b.Delegations && w.spent.Handoffs <= b.Handoffs, "%+v is within %+v", w.spent, b)
	w.require(w.m.May.Delegate || w.m.May.HandOff || w.spent.Steps <= b.Steps+int64(len(w.m.States)), "a spent run soon ends")
}

// checkProgress requires that something can move the run on.
func (w *witness) checkProgress(run *core.Run) {
	flying := w.asking
	for _, c := range w.calls {
		flying = flying || c.flying && !c.settled // a cancel abandons reads
	}
	switch view := run.View(); view.Status {
	case core.Running:
		w.require(flying || run.NeedsTick() || run.Wake(0) != 0, "a running run has something in flight or due")
	case core.Waiting:
		blocked, _ := run.Blocked()
		w.require(len(view.Waiting) > 0 && (!flying || blocked != ""), "a waiting run waits for something, with nothing in flight")
	}
}
