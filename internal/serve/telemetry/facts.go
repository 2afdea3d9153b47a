// Package telemetry observes a runner: OpenTelemetry spans, Prometheus metrics and
// logs. Unless content is asked for, all that leaves it is ids, numbers, fixed words
// and names from a machine's definition.
package telemetry

import (
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/inspect/calls"
)

// undeclared stands for any tool that a model made up. No tool can have this name.
const undeclared = "(undeclared)"

// The topics of facts.
const (
	ofGate     = "gate"
	ofApproval = "approval"
	ofUnknown  = "unknown"
	ofObserved = "observed"
	// An external call has no attempt in this process: the agent is let perform it, and then reports.
	ofExternal = "external"
)

const (
	// admitted is the gate's usual decision.
	admitted = "admitted"
	reported = "reported"
)

// fact is one thing decided about a call.
type fact struct {
	topic, what string
	// tool is set for external calls and the gate's decisions, and rules for its denials and requests.
	tool, id string
	rules    []string
	// outcome is set for a report.
	outcome string
}

func factsOf(run *core.Run, entry *core.Entry) (facts []fact) {
	if in := &entry.Input; in.Kind == core.InputReport && !slices.Contains(entry.Kinds(), string(core.EventLate)) {
		facts = append(facts, fact{topic: ofExternal, what: reported, tool: run.ExternalTool(in.ID), id: in.ID, outcome: outcomeOf(in)})
	}
	// An observer may first see a run in its middle, so each entry is read by itself.
	var tracker calls.Tracker
	for i := range entry.Events {
		e := &entry.Events[i]
		call, change := tracker.Follow(e)
		f := fact{id: call.ID, rules: calls.Rules(e)}
		switch change {
		case calls.Admitted, calls.Reconciling:
			f.topic, f.what, f.tool = ofGate, admitted, call.Tool
		case calls.Denied:
			f.topic, f.what, f.tool = ofGate, "denied", call.Tool
			if run.Machine().Tools[call.Tool] == nil {
				f.tool = undeclared
			}
		case calls.DeniedAgain:
			denial := &facts[len(facts)-1]
			denial.rules = append(denial.rules, f.rules...)
			continue
		case calls.Observed:
			f.topic, f.what, f.tool, f.rules = ofObserved, e.Would, call.Tool, []string{e.Name + e.From.Of()}
		case calls.Held:
			f.topic, f.what, f.id = ofApproval, "requested", e.Request
		case calls.Approved:
			f.topic, f.what, f.id = ofApproval, "approved", e.Request
		case calls.Rejected:
			f.topic, f.what, f.id = ofApproval, "rejected", e.Request
		case calls.Started:
			f.topic, f.what, f.tool = ofExternal, "entrusted", run.ExternalTool(call.ID)
			if f.tool == "" {
				continue
			}
		case calls.Unknown:
			f.topic, f.what = ofUnknown, "call"
		default:
			continue
		}
		facts = append(facts, f)
	}
	return facts
}

// modelOf gives a provider by its name in the GenAI conventions, and leaves out a script's path.
func modelOf(name string) (provider, requested string) {
	provider, requested = model.Split(name)
	switch provider {
	case model.Script:
		requested = model.Script
	case "openai-responses":
		provider = "openai"
	}
	return provider, requested
}

// The words for how an attempt ended, beside those of [model.Stop] and [tool.End].
const (
	outcomeOK      = "ok"
	outcomeStopped = "stopped"
)

// outcomeOf says what was seen of an attempt. Whether its result is of use is the core's to say.
func outcomeOf(in *core.Input) string {
	switch {
	case in == nil:
		return outcomeStopped
	case in.Reply != nil && in.Reply.Stop == model.Done:
		return outcomeOK
	case in.Reply != nil:
		return string(in.Reply.Stop)
	case in.Result.End != tool.Answered:
		return string(in.Result.End)
	case in.Result.IsError || in.Result.Exit != 0 || in.Result.Status >= 300 || in.Result.Unfit != "":
		return "error"
	}
	return outcomeOK
}
