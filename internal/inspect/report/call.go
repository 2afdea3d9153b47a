package report

import (
	"maps"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

// Call is how an outside agent's call stands.
type Call struct {
	Stage      core.Stage         `json:"stage" enum:"queued,approval,perform,running,unknown,done"`
	State      string             `json:"state" doc:"The state that the run is in now."`
	Call       string             `json:"call,omitzero" doc:"Its id, once it is admitted."`
	Args       map[string]any     `json:"args,omitzero" doc:"To perform it with."`
	Bound      map[string]any     `json:"bound,omitzero" doc:"Those of args that the machine set."`
	Corrected  map[string]any     `json:"corrected,omitzero" doc:"The arguments as a person corrected them. If the call ran, it ran with these. If it was denied, propose it with these."`
	Correction string             `json:"correction,omitzero" doc:"For a model: what a person changed in a call that ran."`
	Request    string             `json:"request,omitzero" doc:"The id to approve or reject."`
	Needs      []core.Need        `json:"needs,omitempty"`
	Until      time.Time          `json:"until,omitzero" doc:"When the request expires, or by when to report."`
	Outcome    machine.Outcome    `json:"outcome,omitzero" doc:"Set once it is done."`
	Status     core.Status        `json:"status,omitzero" doc:"If it ran, whether it took effect: succeeded, failed or unknown."`
	Result     any                `json:"result,omitzero"`
	Told       string             `json:"told,omitzero" doc:"All that a model may learn of a call that has not succeeded."`
	Objections []core.Objection   `json:"objections,omitempty" doc:"Why it was refused, for people. A reason quotes no value, and the role agent is given none."`
	Held       string             `json:"held,omitzero" doc:"Why a queued call waits, if an operator must let it go on."`
	Observed   []core.Observation `json:"observed,omitempty" doc:"The objections that were recorded, and not enforced."`
	Ended      *Ending            `json:"ended,omitzero" doc:"Set if the run has ended."`
}

// Ending is how a run ended.
type Ending struct {
	Status core.Status     `json:"status" enum:"succeeded,failed,cancelled"`
	Cause  machine.Outcome `json:"cause,omitzero" doc:"The outcome that nothing caught."`
	Error  string          `json:"error,omitzero" doc:"More about the cause, for people."`
}

// OfCall describes one of a run's answers. It quotes no value that the agent's model may not
// learn. Without reasons, it has none of the words that the machine keeps for people either.
func OfCall(run *runner.Run, a core.Answer, reasons bool) Call {
	a = run.Unquoted(a, reasons)
	out := Call{
		Stage: a.Stage, State: stateOf(run), Call: a.Call, Request: a.Request, Needs: a.Needs, Until: timeOf(a.Until),
		Outcome: a.Outcome, Status: a.Status, Result: a.Result, Told: a.Told, Objections: a.Objections, Observed: a.Observed, Held: a.Held,
		Corrected: a.Corrected, Correction: a.Correction,
	}
	if run.Ended() {
		v := run.Run.View()
		out.Ended = &Ending{Status: v.Status, Cause: v.Cause}
		if reasons && !run.Machine().Hides() { // An error may quote what an expression read.
			out.Ended.Error = v.Error
		}
	}
	if a.Stage == core.StagePerform {
		out.Args, out.Bound = a.Args, map[string]any{}
		for _, name := range run.ToolOf(a.Call).Bound {
			out.Bound[name] = a.Args[name]
		}
	}
	return out
}

// Offer is what an outside agent may call.
type Offer struct {
	State string        `json:"state"`
	Tools []OfferedTool `json:"tools"`

	Bound   map[string][]string `json:"bound,omitempty" doc:"The arguments that the machine sets, by tool, whatever the state."`
	Signals []string            `json:"signals,omitempty" doc:"Those that the machine declares."`
}

// Conversation is what became of a user's messages.
type Conversation struct {
	Sent int `json:"sent" doc:"How many of them were new to the run."`
}

// OfferedTool is a tool as a model may be shown it, and who performs it.
type OfferedTool struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Args        any            `json:"args" doc:"The JSON Schema of its arguments, without those that are bound."`
	Effect      machine.Effect `json:"effect"`
	External    bool           `json:"external" doc:"Whether the agent performs it."`
}

// OfOffer describes what a run offers now.
func OfOffer(run *runner.Run) Offer {
	out, tools := Offer{State: stateOf(run)}, run.Offered()
	for i, shown := range run.Offer(tools) {
		args, _ := value.Parse(shown.Args) // This can't fail, because the schema was written from a value.
		out.Tools = append(out.Tools, OfferedTool{shown.Name, shown.Description, args, tools[i].Effect, tools[i].Kind == machine.ExternalTool})
	}
	out.Bound, out.Signals = map[string][]string{}, slices.Sorted(maps.Keys(run.Machine().Signals))
	for name, t := range run.Machine().Tools {
		if len(t.Bound) > 0 {
			out.Bound[name] = t.Bound
		}
	}
	return out
}

func stateOf(run *runner.Run) string {
	if state := run.State(); state != nil {
		return state.Name
	}
	return ""
}
