package timeline

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/inspect/calls"
	"github.com/pawl/pawl/internal/lang/machine"
)

// event describes one event. A kind that it has no words for is shown as it was recorded.
func (t *Teller) event(run *core.Run, entry *core.Entry, e *core.Event) {
	in, call := &entry.Input, t.callName(e.ID)
	switch e.Kind {
	case core.EventEnter:
		t.state, t.asked, t.names = run.Machine().States[e.State], false, nil
		t.say(Heading, e.State, "%s", t.text(e.Reason))
	case core.EventBar:
		t.say(Bad, "machine", "kept out of %s%s", e.State, t.detail(e.Error))
	case core.EventAsk:
		t.ask(run, e)
	case core.EventWait:
		what := cmp.Or(t.state.Signal, "a timer")
		if t.state.Work == machine.Listen {
			what = "a call or a signal"
		}
		t.say(Warn, "machine", "waits for %s%s", what, until(e.Until))
	case core.EventOutcome:
		if e.Outcome != machine.Succeeded {
			t.say(Bad, "machine", "the outcome is %s%s", e.Outcome, t.detail(e.Error))
		}
	case core.EventFault:
		t.say(Bad, "machine", "the outcome is %s%s", machine.Invalid, t.detail(e.Error))
	case core.EventEnd:
		t.end(e)
	case core.EventSet, core.EventAppend, core.EventMerge:
		what := "the result"
		if !e.Last {
			what = t.value(e.Value)
		}
		t.say(Plain, "data", "%s %s ← %s", e.Kind, e.Name, what)
	case core.EventReceive:
		t.say(Plain, "signal", "%s %s from %s", e.Name, t.value(in.Value), t.person(in))
	case core.EventStop:
		if e.Error != "" {
			t.say(Bad, "pawl", "stops the run%s", t.detail(e.Error))
		} else {
			t.say(Warn, "person", "cancelled by %s", t.person(in))
		}
	case core.EventUpgrade:
		t.say(Plain, "pawl", "moved the run to semantics %d", in.Semantics)
	case core.EventBlock:
		t.say(Warn, "pawl", "can't go on%s", t.detail(e.Reason))
	case core.EventUnblock:
		t.say(Plain, "pawl", "has what the run needs again")
	case core.EventMove:
		t.say(Warn, "pawl", "goes on in the folder %s, as its own has gone", t.text(e.Name))
	case core.EventShare:
		t.say(Plain, "pawl", "shares its writes with the live forks of %s, so that none is made twice", e.Name)
	case core.EventRefusal:
		t.say(Bad, "gate", "refused a decision by %s%s", in.By.ID, t.detail(e.Reason))
	case core.EventPause:
		if in.Pause && (in.Kind == core.InputStart || in.Kind.FromAgent()) {
			t.say(Plain, "pawl", "queued")
		} else if in.Pause {
			t.say(Warn, "pawl", "stopped")
		}

	case core.EventAdmit:
		t.admit(e)
		if tool := run.Machine().Tools[e.Tool]; tool != nil && tool.Undo != nil {
			t.keepName(e.ID, t.callName(e.ID))
		}
	case core.EventSkip:
		t.say(Plain, "gate", "told the model %s", t.value(e.Error))
	case core.EventDeny:
		t.deny(run, e)
	case core.EventInForce:
		t.followInForce(in.InForce)
	case core.EventHold:
		t.hold(e)
	case core.EventObserved:
		t.say(Warn, "gate", "only observes %s, which would have %s%s", run.Objector(e.Name, e.From), fmt.Sprintf(wouldHave[e.Would], call), t.detail(e.Reason))
	case core.EventRequest:
		t.request(run, e)
	case core.EventVote:
		t.say(Good, "person", "%s approved by %s", t.callName(e.Request), t.speaker(in, e))
	case core.EventAmend:
		t.amend(in, e, call)
	case core.EventEscalate:
		t.say(Warn, "gate", "escalated %s to the role %s", t.callName(e.Request), e.Name)
	case core.EventVeto:
		t.say(Bad, "person", "%s rejected by %s", t.callName(e.Request), t.person(in))
	case core.EventWithdraw:
		if e.Name != "" {
			t.say(Warn, "gate", "no longer counts the approval of %s by %s, whose token is revoked", t.callName(e.Request), t.text(e.Name))
		} else if in.Kind == core.InputWithdraw {
			t.say(Plain, "gate", "no longer asks about %s", t.callName(e.Request))
		} else {
			t.say(Warn, "gate", "withdrew the approval of %s, which must be given again%s", t.callName(e.Request), t.detail(e.Reason))
		}
	case core.EventAttest:
		t.say(Plain, "person", "%s is said to have %s, by %s", call, in.Outcome, t.speaker(in, e))
	case core.EventUse:
		t.say(Plain, "gate", "%s uses the approval %s", call, e.Request)
	case core.EventAwaitRoom:
		t.say(Warn, "gate", "%s waits for room in the limit %s%s%s", call, e.Name, until(e.Until), t.detail(e.Reason))
	case core.EventRoom:
		t.say(Plain, "gate", "%s may have room now", call)
	case core.EventTakeKey:
		t.say(Plain, "gate", "%s took its once key", call)

	case core.EventDispatch:
		t.shares(e, call)
		t.dispatch(in, e, call)
	case core.EventChildWaits:
		t.say(Warn, "tool", "%s waits; decisions on it are recorded in the run %s", call, core.ChildID(in.ID, in.Attempt))
	case core.EventRetry:
		if e.Until == 0 {
			t.say(Warn, "machine", "falls back to %s, after the outcome %s%s", t.text(e.Name), e.Outcome, t.detail(e.Error))
			return
		} else if e.ID != "" {
			t.retries[e.ID]++
		}
		pause := time.Duration(max(e.Until-in.At, 0)) * time.Millisecond
		t.say(Warn, "machine", "will try %s again in %s, after the outcome %s%s%s", call, text.Length(pause), e.Outcome, t.outcomeSource(in, e), t.detail(e.Error))
	case core.EventDefer:
		if pause := time.Duration(max(e.Until-in.At, 0)) * time.Millisecond; e.Error == "" {
			t.say(Warn, "tool", "%s waits %s, as its server has answered 429 to another call", call, pause)
		} else if e.Until == 0 {
			t.say(Plain, "tool", "%s goes again with a new token%s", call, t.detail(e.Error))
		} else {
			t.say(Warn, "tool", "%s goes again in %s, using no attempt%s", call, pause, t.detail(e.Error))
		}
	case core.EventUnknown:
		t.say(Warn, "tool", "%s is unknown%s", call, t.detail(e.Error))
	case core.EventReconcile:
		t.say(Plain, "tool", "%s started, to reconcile %s", t.nameCall(e.Name, e.Tool), call)
	case core.EventNotReconciled:
		t.say(Warn, "tool", "%s is still unknown%s%s", call, until(e.Until), t.detail(e.Error))
	case core.EventLost:
		t.say(Warn, "pawl", "%s was cut short, and is safe to take up again", call)
	case core.EventLate:
		t.say(Warn, "tool", "%s answered too late to count: %s", call, t.value(in.Result.Value))
	case core.EventSettle:
		t.settle(in, e, call)

	case core.EventDecline:
		t.say(Plain, "gate", "told the agent %s", t.value(e.Error))
	case core.EventSetAside:
		t.keepName(e.ID, call)
	case core.EventJoin:
		t.say(Warn, "gate", "that call waits for the same approval as %s", call)
	case core.EventAbandon:
		t.say(Plain, "gate", "the agent withdrew its call")
	case core.EventCarry:
		if !in.Unwatched {
			t.say(Warn, "machine", "goes on while the outcome of %s is unknown", call)
		}
	case core.EventUndoing:
		t.state = &machine.State{Work: machine.Call}
		t.say(Heading, "undo", "the run is to end as %s, so its calls are undone%s", e.Status, t.detail(e.Error))
	case core.EventUndone:
		t.say(Good, "machine", "%s is undone%s", call, t.detail(e.Reason))
	case core.EventUndoFailed:
		t.say(Bad, "machine", "could not undo %s, and waits for a person%s", call, t.detail(e.Reason))
	case core.EventUndoAgain:
		t.say(Plain, "person", "the undo of %s is to be tried again, says %s", call, t.person(in))
	case core.EventClose:
		t.say(Warn, "machine", "takes no more calls, and ends once none is unknown")
	case core.EventHear:
		if e.Name != "" {
			t.say(Plain, "machine", "heard the signal %s", e.Name)
		}

	case core.EventWake, core.EventChildReady, core.EventChildResumed, core.EventDetach:
		// These are bookkeeping. The lines of the input and of the next events say what happened.
	default:
		t.say(Warn, "pawl", "recorded an event of the kind %s: %s", e.Kind, t.value(e))
	}
}

func (t *Teller) ask(run *core.Run, e *core.Event) {
	defer t.cuts(run.Thread(t.state.Thread), e.Cuts)
	t.price = run.Price()
	name := run.Model()
	if model.Scripted(name) {
		name = "(scripted)"
	}
	if t.asked {
		t.say(Plain, "model", "%s was asked again", name)
		if told := run.Correction(); e.Corrects && told != nil {
			t.say(Plain, "model", "was told %s", t.value(told[len(told)-1].Text))
		}
		return
	}
	t.asked = true
	t.say(Plain, "model", "%s was asked %s", name, t.value(t.state.Question.Instructions))
	if t.state.Thread != "" {
		t.say(Plain, "model", "saw the thread %s%s", t.state.Thread, offered(t.state.Question.Tools))
	}
	for _, f := range e.Files {
		t.say(Plain, "model", "saw the file %s", f)
	}
	if t.state.Question.See != nil && !e.Last {
		t.say(Plain, "model", "saw %s", t.value(e.Value))
	}
}

func offered(tools []*machine.Tool) string {
	if len(tools) == 0 {
		return ""
	}
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
	}
	return ", and was offered " + strings.Join(names, ", ")
}

func (t *Teller) end(e *core.Event) {
	tone := Bad
	if e.Status == core.Succeeded {
		tone = Good
	}
	switch {
	case e.Outcome != "":
		t.say(tone, "end", "%s, with the cause %s%s", e.Status, e.Outcome, t.detail(e.Error))
	case e.Value != nil:
		t.say(tone, "end", "%s with %s", e.Status, t.value(e.Value))
	default:
		t.say(tone, "end", "%s", e.Status)
	}
}

// nameCall gives a call a short name: its tool, and its number in the run.
func (t *Teller) nameCall(id, tool string) string {
	if t.names == nil {
		t.names, t.retries = map[string]string{}, map[string]int{}
	}
	t.names[id] = tool + " #" + id[strings.LastIndexByte(id, '-')+1:]
	return t.names[id]
}

// callName finds the short name of a call, from its id or that of its request.
func (t *Teller) callName(id string) string {
	id, _, _ = strings.Cut(id, ".")
	return cmp.Or(t.names[id], t.setAside[id], id, "the request")
}

func (t *Teller) admit(e *core.Event) {
	switch name := t.nameCall(e.ID, e.Tool); {
	case t.state.Work != machine.Act && t.state.Work != machine.Listen:
		t.say(Plain, "gate", "admitted %s %s", name, t.value(e.Args))
	case len(e.Args) > 0:
		t.say(Plain, "gate", "admitted %s, and bound %s", name, t.value(e.Args))
	default:
		t.say(Plain, "gate", "admitted %s", name)
	}
}

func (t *Teller) deny(run *core.Run, e *core.Event) {
	what := e.Tool
	if e.ID != "" {
		what = t.callName(e.ID)
	} else if e.Args != nil {
		what += " " + t.value(e.Args)
	}
	if e.Name != "" {
		what += ", by " + run.Objector(e.Name, e.From)
	}
	t.say(Bad, "gate", "denied %s%s", what, t.detail(e.Reason))
}

var wouldHave = map[string]string{core.WouldDeny: "denied %s", core.WouldApprove: "held %s for approval", core.WouldWait: "had %s wait"}

func (t *Teller) request(run *core.Run, e *core.Event) {
	for _, need := range e.Needs {
		t.say(Warn, "gate", "held %s for approval, by %s%s", t.callName(e.ID), run.Objector(need.Rule, need.From), t.detail(need.Reason))
		if need.See != nil {
			t.say(Plain, "gate", "showed the approver %s", t.value(need.See))
		}
	}
	if t.Explain {
		for _, f := range run.Provenance(e.Request) {
			t.say(Plain, "gate", "  %s", f)
		}
	}
}

func (t *Teller) amend(in *core.Input, e *core.Event, call string) {
	if in.Kind == core.InputApprove {
		t.say(Warn, "person", "%s corrected by %s to %s", call, t.text(e.Name), t.value(e.Args))
	} else {
		t.say(Plain, "gate", "%s takes the arguments that were approved in %s: %s", call, e.Request, t.value(e.Args))
	}
}

// speaker names the signer of a vote or a statement, or else whoever gave it.
func (t *Teller) speaker(in *core.Input, e *core.Event) string {
	if e.Name != "" {
		return e.Name + " (signed)" + t.detail(in.Note)
	}
	return t.person(in)
}

func (t *Teller) shares(e *core.Event, call string) {
	for _, share := range e.Shares {
		key := ""
		if share.Key != "" {
			key = " for " + t.text(share.Key)
		}
		t.say(Plain, "gate", "%s took %s of the limit %s%s", call, share.Amount, share.Limit, key)
	}
}

func (t *Teller) dispatch(in *core.Input, e *core.Event, call string) {
	approval := ""
	if e.Request != "" && e.Request != e.ID {
		approval = ", on the approval " + e.Request
	}
	switch {
	case e.Allowance != nil:
		t.say(Plain, "tool", "%s started%s, as the run %s", call, approval, core.ChildID(e.ID, t.retries[e.ID]+1))
	case e.Until != 0 && in.Unwatched:
		t.say(Plain, "gate", "let the agent perform %s%s", call, approval)
	case e.Until != 0:
		t.say(Plain, "gate", "let the agent perform %s%s, and waits for its report%s", call, approval, until(e.Until))
	default:
		t.say(Plain, "tool", "%s started%s", call, approval)
	}
}

// outcomeSource says who or what gave an attempt's outcome, where the attempt itself did not.
func (t *Teller) outcomeSource(in *core.Input, e *core.Event) string {
	if in.Kind == core.InputResolve && in.Signature != "" && e.Reason != "" { // It names the signers.
		return ", " + e.Reason + t.detail(in.Note)
	} else if in.Kind == core.InputResolve {
		return ", resolved by " + t.person(in)
	}
	if e.Reason != "" {
		return ", " + e.Reason
	}
	return ""
}

func (t *Teller) settle(in *core.Input, e *core.Event, call string) {
	how := t.outcomeSource(in, e)
	if in.Result != nil && in.Result.StandIn && in.ID == e.ID {
		how += ", by a stand-in"
	}
	if in.Kind == core.InputReport && in.ID == e.ID {
		how += ", by the agent's report"
	}
	if in.Child != nil && in.ID == e.ID && e.Outcome != machine.Succeeded {
		how += " (see the run " + core.ChildID(in.ID, in.Attempt) + ")"
	}
	result := calls.Result(in, e)
	switch {
	case in.Kind == core.InputReject:
	case e.Outcome != machine.Succeeded:
		t.say(Bad, "tool", "%s ended as %s%s%s", call, e.Outcome, how, t.detail(e.Error))
	case t.state.Work == machine.Approve:
		t.say(Good, "gate", "%s may run", call)
	case result == nil:
		t.say(Good, "tool", "%s succeeded%s", call, how)
	default:
		t.say(Good, "tool", "%s succeeded%s: %s", call, how, t.value(result))
	}
}

func until(ms int64) string {
	if ms == 0 {
		return ""
	}
	return ", until " + Time(ms)
}
