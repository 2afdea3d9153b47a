package check

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// Goals are what a batch of histories must reach, or it has tested too little.
var Goals = []string{
	"call", "call repeated", "write retried", "model request", "thread observation", "child", "grandchild", "handoff",
	"external call", "approval used", "approval by two", "approval given ahead", "approval expired", "rejection", "decision refused",
	"rule denied", "rule erred", "denied at dispatch", "once denied", "breaker open", "unknown", "reconciled", "resolved",
	"result ignored", "time-out", "timer", "signal", "child waited", "budget: steps", "budget: model_calls", "budget: tool_calls",
	"budget: tokens", "budget: time", "run succeeded", "run failed", "run cancelled",
}

// Stored checks a record at the instant that it is stored.
func (c *Checker) Stored(id string, seq int64, entry *core.Entry) {
	in := &entry.Input
	if seq == 0 {
		c.begin(id, in.Origin)
	}
	r := c.runs[id]
	r.seq, r.now, r.halted = seq, max(r.now, in.At), r.halted || in.Kind == core.InputSignal && in.Name == plan.Halt
	//exhaustive:ignore The checker learns of the other inputs from the world itself, not from records.
	switch in.Kind {
	case core.InputApprove, core.InputReject:
		c.answered(r, in)
	case core.InputCancel:
		r.cancelled = true
	case core.InputReply:
		r.tokens = append(r.tokens, r.tokens[len(r.tokens)-1]+int(in.Reply.Usage.Input+in.Reply.Usage.Output))
	default:
	}
	for i := range entry.Events {
		c.event(r, &entry.Events[i])
		if goal := goalOf(r, &entry.Events[i]); goal != "" {
			c.Reached[goal]++
		}
	}
}

// begin starts to follow a run. A child's start counts as an attempt at its parent's call.
func (c *Checker) begin(id string, origin *core.Origin) {
	r := &run{id: id, tokens: []int{0}, parent: c.runs[origin.Parent], proposed: map[proposal]bool{}, replies: map[string]string{}}
	args, _ := json.Marshal(origin.Input)
	_ = json.Unmarshal(args, &r.input) // Ran checks a child's input.
	if c.runs[id] = r; r.parent != nil {
		r.depth = r.parent.depth + 1
		call, attempt, retried := strings.Cut(id, ".")
		number := 1
		if retried {
			number, _ = strconv.Atoi(attempt)
		}
		c.Ran(r.parent.id, call, number, plan.Child, args)
		c.Reached[[]string{"", "child", "grandchild"}[r.depth]]++
	}
	r.machine = &c.family[r.depth]
}

func (c *Checker) event(r *run, e *core.Event) {
	//exhaustive:ignore The checker takes only these on trust, and works out the rest by itself.
	switch e.Kind {
	case core.EventEnter:
		c.checkWritesSettled(r)
		c.chargeStep(r)
		r.state = e.State
	case core.EventEnd:
		c.checkWritesSettled(r)
		r.ended = true
	case core.EventAsk:
		r.asks++
	case core.EventRequest:
		r.requests = append(r.requests, &request{id: e.Request, asked: r.now})
	case core.EventAdmit:
		c.admit(r, e.ID, e.Tool)
	case core.EventReconcile:
		c.admit(r, e.Name, e.Tool).attempts = []*attempt{{position: r.position}}
	case core.EventDispatch:
		call := c.calls[e.ID]
		if call.attempts = append(call.attempts, &attempt{position: r.position}); r.cancelled {
			c.Failf(Gated, "%s was dispatched after %s was cancelled", e.ID, r.id)
		}
	case core.EventSettle:
		c.calls[e.ID].settled = "dropped"
		if e.Status != "" {
			c.calls[e.ID].settled = string(e.Status)
		}
		c.checkStatus(c.calls[e.ID])
	default:
	}
}

func (c *Checker) admit(r *run, id, tool string) *call {
	c.calls[id] = &call{id: id, tool: tool, run: r, step: r.machine.Step(r.state)}
	r.calls = append(r.calls, c.calls[id])
	return c.calls[id]
}

func goalOf(r *run, e *core.Event) string {
	switch {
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
		return when(r.machine.Step(r.state).Kind == plan.Handoff, "handoff")
	}
	return goalOfKind[e.Kind]
}

var goalOfKind = map[core.EventKind]string{
	core.EventDeny: "rule denied", core.EventUse: "approval given ahead", core.EventVeto: "rejection", core.EventRefusal: "decision refused",
	core.EventUnknown: "unknown", core.EventLate: "result ignored", core.EventReceive: "signal", core.EventChildWaits: "child waited",
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}
