package check

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// Goals are what a batch of histories must reach, or it has tested too little.
var Goals = []string{
	"call", "call repeated", "write retried", "model request", "thread observation", "child", "grandchild", "handoff",
	"external call", "approval used", "approval by two", "approval given ahead", "approval expired", "rejection", "decision refused",
	"rule denied", "rule erred", "denied at dispatch", "once denied", "breaker open", "unknown", "reconciled", "resolved",
	"result ignored", "time-out", "timer", "signal", "child waited", "budget: steps", "budget: model_calls", "budget: tool_calls",
	"budget: tokens", "budget: time", "run succeeded", "run failed", "run cancelled", "reconcile too soon", "child failed after a write",
	"child's id taken", "key already asked for", "vote withdrawn", "resolver counted", "fork", "fork inherited a doubt", "fork's repeat denied",
	"call beside an unknown one", "repeat refused", "end put off", "request withdrawn", "rejection repeated", "settled before its timeout",
	"fork wrote", "restore lost a write", "objection observed", "call undone", "undo failed", "call corrected", "escalation",
	"held: paused", "held: rule", "denied by: policy", "denied by: edit", "approval under a new rule",
	"limit reached exactly", "limit denied at dispatch", "limit passed by approval", "share given back", "waited for room", "told of room",
}

// InjectedPanic is what the world's own panics say. Any other is a bug in pawl.
const InjectedPanic = "the simulated store panicked"

// Stored checks a record at the instant that it is stored.
func (c *Checker) Stored(id string, seq int64, entry *core.Entry) {
	in := &entry.Input
	if seq == 0 {
		c.begin(id, in.Origin)
	}
	r := c.runs[id]
	c.clock++
	halt := in.Kind == core.InputSignal && in.Name == plan.Halt
	r.position = position{seq: seq, now: max(r.now, in.At), halted: r.halted || halt, clock: c.clock, previous: r.clock}
	c.input(r, entry)
	c.checkTotals(r, entry)
	c.checkDollars(r, entry)
	for i := range entry.Events {
		c.event(r, in, &entry.Events[i])
		c.agentEvent(r, in, &entry.Events[i])
		if goal := goalOf(r, in, &entry.Events[i]); goal != "" {
			c.Reached[goal]++
		}
	}
	c.checkGoesOn(r, in)
}

// begin starts to follow a run.
func (c *Checker) begin(id string, origin *core.Origin) {
	r := &run{
		id: id, prefix: origin.Key, starter: origin.Principal.ID, parent: c.runs[origin.Parent],
		tokens: []int{0}, proposed: map[proposal]bool{}, replies: map[string]string{}, tickets: map[string]*call{},
	}
	r.top, r.original = r, r
	args, _ := json.Marshal(origin.Input)
	_ = json.Unmarshal(args, &r.input) // Ran checks a child's input.
	c.runs[id], c.started = r, append(c.started, r)
	if r.parent != nil {
		c.beginChild(r, args)
	} else if origin.Fork != nil {
		r.inheritFrom(c.runs[origin.Fork.Run])
	}
	r.machine = &c.family[r.depth]
}

// beginChild counts a child's start as an attempt at its parent's call.
func (c *Checker) beginChild(r *run, args []byte) {
	r.depth, r.top, r.original = r.parent.depth+1, r.parent.top, r.parent.original
	call, attempt, retried := strings.Cut(r.id, ".")
	number := 1
	if retried {
		number, _ = strconv.Atoi(attempt)
	}
	c.Ran(r.parent.id, call, number, plan.Child, args)
	if c.Violation == nil {
		r.caller = c.calls[call]
		r.caller.attempts[number-1].child = r
	}
	c.Reached[[]string{"", "child", "grandchild"}[r.depth]]++
}

func (c *Checker) input(r *run, entry *core.Entry) {
	in := &entry.Input
	if in.Panic != "" {
		r.panicked, r.cancelled = true, true
		if in.Panic != InjectedPanic {
			c.Failf(Finishes, "deciding on %s panicked: %s", r.id, in.Panic)
		}
	}
	//exhaustive:ignore The checker learns of the other inputs from the world itself, not from records.
	switch call := c.calls[in.ID]; in.Kind {
	case core.InputApprove, core.InputReject:
		r.answered(entry)
	case core.InputResolve:
		if call != nil {
			call.resolutions = append(call.resolutions, in)
		}
	case core.InputResult:
		if in.Child != nil && !r.inheriting {
			c.checkOwnChild(call, in)
		}
		// The result of the attempt in flight is never thrown away, even by a run that panics.
		awaited := call != nil && call.open && !call.unknown && in.Attempt == len(call.attempts)
		if awaited && !slices.ContainsFunc(entry.Events, func(e core.Event) bool { return e.ID == in.ID }) {
			c.Failf(Recovered, "the result of %s was recorded, and changed nothing", in.ID)
		}
	case core.InputCancel:
		r.cancelled, r.keepsCalls = true, r.keepsCalls || c.unreviewed || r.caller != nil && r.caller.run.keepsCalls
	case core.InputReply:
		r.tokens = append(r.tokens, r.tokens[len(r.tokens)-1]+int(in.Reply.Usage.Input+in.Reply.Usage.Output))
	default:
	}
}

// checkOwnChild checks that a report is from the child that the call started.
func (c *Checker) checkOwnChild(call *call, in *core.Input) {
	switch {
	case call.attempts[in.Attempt-1].child != nil:
	case in.Result.End == tool.Refused:
		c.Reached["child's id taken"]++
	default:
		c.Failf(Gated, "%s took the report of a run that it did not start", call.id)
	}
}

func (c *Checker) event(r *run, in *core.Input, e *core.Event) {
	//exhaustive:ignore The checker takes only these on trust, and works out the rest by itself.
	switch e.Kind {
	case core.EventEnter:
		c.checkWritesSettled(r, false)
		c.chargeStep(r)
		r.state = e.State
	case core.EventEnd:
		c.checkWritesSettled(r, true)
		c.checkUndone(r, e.Status)
		if r.panicked && !r.undoing && (e.Status != core.Failed || !strings.Contains(e.Error, InjectedPanic)) {
			c.Failf(Finishes, "deciding on %s panicked, and it ended as %s with the error %q", r.id, e.Status, e.Error)
		}
	case core.EventAsk:
		r.asks++
	case core.EventReceive:
		c.checkSignal(r, in.Ticket)
	case core.EventUndoing:
		r.undoing = true
	case core.EventVeto:
		c.checkVeto(r, e.Request, in.By)
	case core.EventDetach:
		r.detach()
	case core.EventAdmit:
		c.admit(r, e.ID, e.Tool).onceKey = strings.Trim(e.Name, `"`)
	case core.EventReconcile:
		c.admit(r, e.Name, e.Tool).attempts = []*attempt{{position: r.position}}
	default:
		if call := c.calls[e.ID]; call != nil {
			c.callEvent(call, in, e)
			c.limitEvent(call, e)
		}
	}
}

func (c *Checker) callEvent(call *call, in *core.Input, e *core.Event) {
	r := call.run
	//exhaustive:ignore The others change nothing that the checker follows.
	switch e.Kind {
	case core.EventRequest:
		c.checkWorthAsking(call)
		r.requested(call, e)
	case core.EventAmend:
		c.amended(call, in, e)
	case core.EventUndone, core.EventUndoFailed:
		c.undoEvent(call, in, e)
	case core.EventDispatch:
		a := &attempt{position: r.position, request: e.Request, outOfOrder: outOfOrder(call), inherited: r.inheriting}
		call.attempts, call.open = append(call.attempts, a), true
		c.checkUnpaused(call)
		if r.cancelled && call.tool != plan.Revoke {
			c.Failf(Gated, "%s was dispatched after %s was cancelled", e.ID, r.id)
		}
	case core.EventObserved:
		if e.Name == plan.Trial {
			call.observed++
		}
	case core.EventUnknown:
		call.open, call.unknown = true, true
	case core.EventLost:
		call.open = call.tool == plan.Child // The same child goes on.
	case core.EventRetry, core.EventSettle, core.EventDefer:
		if call.unknown && in.Kind == core.InputResolve && in.ID == call.id && !r.inheriting {
			c.checkResolvers(call, in)
		}
		call.open, call.unknown = false, false
		if e.Kind == core.EventDefer && e.Error != "" {
			c.deferred(call, in)
		}
		if e.Kind == core.EventSettle {
			call.settled = cmp.Or(string(e.Status), "dropped")
			c.checkStatus(call)
		}
	default:
	}
}

func (c *Checker) admit(r *run, id, tool string) *call {
	admitted := &call{id: id, tool: tool, run: r, step: r.machine.Step(r.state)}
	if r.inheriting {
		admitted.source = c.calls[r.source.prefix+strings.TrimPrefix(id, r.prefix)]
	}
	c.calls[id], r.calls = admitted, append(r.calls, admitted)
	return admitted
}

// checkSignal checks that a signal with an id counts once. The world gives no two signals one id.
func (c *Checker) checkSignal(r *run, id string) {
	if id == "" || r.inheriting {
		return
	}
	if c.signals[id] {
		c.Failf(Recovered, "the signal %q counted twice", id)
	}
	c.signals[id] = true
}

func goalOf(r *run, in *core.Input, e *core.Event) string {
	switch {
	case e.Kind == core.EventUnknown && in.Kind == core.InputFork:
		return "fork inherited a doubt"
	case r.inheriting:
		return ""
	case e.Kind == core.EventHold:
		return "held: " + e.Name
	case e.Kind == core.EventDeny && e.From != "":
		return "denied by: " + string(e.From)
	case e.Kind == core.EventNotReconciled:
		return when(e.Until != 0, "reconcile too soon")
	case e.Kind == core.EventSettle && in.Child != nil && e.Status == core.Unknown:
		return "child failed after a write"
	case e.Kind == core.EventDeny && strings.Contains(e.Reason, "live fork"):
		return "fork's repeat denied"
	case e.Kind == core.EventDeny && strings.Contains(e.Reason, "already been asked"):
		return "key already asked for"
	case e.Kind == core.EventDeny && strings.Contains(e.Reason, "identical call"):
		return "repeat refused"
	case e.Kind == core.EventDeny && strings.Contains(e.Reason, "rejected by"):
		return "rejection repeated"
	case e.Kind == core.EventUnknown && in.Kind == core.InputResolve:
		return "settled before its timeout"
	case e.Limit != "":
		return "budget: " + e.Limit
	case e.Kind == core.EventEnd:
		return "run " + string(e.Status)
	case e.Kind == core.EventDeny && e.Name == "":
		return when(strings.HasPrefix(e.Reason, "once"), "once denied")
	case e.Kind == core.EventDeny && e.ID != "":
		return "denied at dispatch"
	case e.Kind == core.EventDeny && strings.Contains(e.Reason, "could not be evaluated"):
		return "rule erred"
	case e.Kind == core.EventSettle:
		texts := []string{"reconciled", "resolved", "approval expired", "breaker"}
		if i := slices.IndexFunc(texts, func(s string) bool { return strings.Contains(e.Reason, s) || strings.Contains(e.Error, s) }); i >= 0 {
			return texts[i] + when(i == 3, " open")
		}
		return when(e.Outcome == "timeout", "time-out")
	case e.Kind == core.EventWait:
		return when(r.machine.Step(r.state).Kind == plan.Timer, "timer")
	case e.Kind == core.EventDispatch:
		return when(r.state != "done" && r.machine.Step(r.state).Kind == plan.Handoff, "handoff")
	}
	return goalOfKind[e.Kind]
}

var goalOfKind = map[core.EventKind]string{
	core.EventDeny: "rule denied", core.EventUse: "approval given ahead", core.EventVeto: "rejection", core.EventRefusal: "decision refused",
	core.EventUnknown: "unknown", core.EventLate: "result ignored", core.EventReceive: "signal", core.EventChildWaits: "child waited",
	core.EventWithdraw: "vote withdrawn", core.EventAttest: "resolver counted", core.EventDetach: "fork", core.EventClose: "end put off",
	core.EventEscalate: "escalation",
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}
