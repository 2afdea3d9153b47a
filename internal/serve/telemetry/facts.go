// Package telemetry observes a runner: OpenTelemetry spans, Prometheus metrics and
// logs. Unless content is asked for, all that leaves it is ids, numbers, fixed words
// and names from a machine's definition.
package telemetry

import (
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
)

// undeclared stands for any tool that a model made up. No tool can have this name.
const undeclared = "(undeclared)"

// The topics of facts.
const (
	ofGate     = "gate"
	ofApproval = "approval"
	ofUnknown  = "unknown"
	// An external call has no attempt in this process: it is entrusted, and then reported.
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
	if in := &entry.Input; in.Kind == core.InputReport && entry.Events[0].Kind != core.EventLate {
		facts = append(facts, fact{topic: ofExternal, what: reported, tool: run.ExternalTool(in.ID), id: in.ID, outcome: outcomeOf(in)})
	}
	for i, e := range entry.Events {
		f := fact{id: e.ID}
		switch e.Kind {
		case core.EventAdmit:
			f.topic, f.what, f.tool = ofGate, admitted, e.Tool
		case core.EventReconcile:
			f.topic, f.what, f.tool, f.id = ofGate, admitted, e.Tool, e.Name
		case core.EventDeny:
			if before := entry.Events[max(i-1, 0)]; i > 0 && before.Kind == core.EventDeny && before.ID == e.ID && before.Tool == e.Tool {
				f, facts = facts[len(facts)-1], facts[:len(facts)-1] // another rule's objection to the same call
			}
			if f.topic, f.what, f.tool = ofGate, "denied", e.Tool; run.Machine().Tools[e.Tool] == nil {
				f.tool = undeclared
			}
			if e.Name != "" {
				f.rules = append(f.rules, e.Name)
			}
		case core.EventRequest:
			f.topic, f.what, f.id = ofApproval, "requested", e.Request
			for _, need := range e.Needs {
				f.rules = append(f.rules, need.Rule)
			}
		case core.EventVote:
			f.topic, f.what, f.id = ofApproval, "approved", e.Request
		case core.EventVeto:
			f.topic, f.what, f.id = ofApproval, "rejected", e.Request
		case core.EventDispatch:
			if f.topic, f.what, f.tool = ofExternal, "entrusted", run.ExternalTool(e.ID); f.tool == "" {
				continue
			}
		case core.EventUnknown:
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
	provider, requested, _ = model.Split(name)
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
	fine    = "ok"
	stopped = "stopped"
)

// outcomeOf says what was seen of an attempt. Whether its result is of use is the core's to say.
func outcomeOf(in *core.Input) string {
	switch {
	case in == nil:
		return stopped
	case in.Reply != nil && in.Reply.Stop == model.Done:
		return fine
	case in.Reply != nil:
		return string(in.Reply.Stop)
	case in.Result.End != tool.Answered:
		return string(in.Result.End)
	case in.Result.IsError || in.Result.Exit != 0 || in.Result.Status >= 300 || in.Result.Unfit != "":
		return "error"
	}
	return fine
}
