// Package report holds the JSON that the command line and the HTTP API both give.
// Programs rely on these fields, so none is ever renamed or removed.
package report

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/trust"
	"github.com/pawl/pawl/internal/runner"
)

// Statuses are all that a run can have.
var Statuses = []string{string(core.Running), string(core.Waiting), string(core.Succeeded), string(core.Failed), string(core.Cancelled)}

// Run is how a run stands.
type Run struct {
	Run        string            `json:"run"`
	Status     core.Status       `json:"status"`
	State      string            `json:"state"`
	Path       []string          `json:"path"`
	Result     any               `json:"result"`
	Cause      *machine.Outcome  `json:"cause"`
	Waiting    []Waiter          `json:"waiting"`
	Approved   []Approval        `json:"approved,omitempty" doc:"The approvals in force that no call has used."`
	Machine    string            `json:"machine"`
	Parent     string            `json:"parent,omitzero"`
	Fork       string            `json:"fork_of,omitzero"`
	Cancelling bool              `json:"cancelling,omitzero"`
	Undo       core.UndoStage    `json:"undo,omitzero" enum:"undoing,undone" doc:"Set once it has begun to undo its calls."`
	Dry        bool              `json:"dry,omitzero"`
	Observe    bool              `json:"observe,omitzero" doc:"Whether the rules and limits of its machine only observe."`
	Observed   int               `json:"observed,omitzero" doc:"How many objections were recorded, and not enforced."`
	Scripted   bool              `json:"scripted"`
	Error      string            `json:"error,omitzero"`
	Denied     string            `json:"denied,omitzero"`
	Why        string            `json:"why,omitzero" doc:"What made it fail, or who cancelled it."`
	Labels     map[string]string `json:"labels,omitempty" doc:"Those of its machine's labels that have a value."`
	Trial      bool              `json:"trial,omitzero" doc:"Whether it is no part of the real work, as a test or a fork that is not live."`
	Spent      machine.Budget    `json:"spent"`
	Erased     *Erasure          `json:"erased,omitzero"`
	Pruned     bool              `json:"pruned,omitzero" doc:"Set in a batch's output, for a run of which only the id is left."`
}

// Waiter is one thing that a run waits for.
type Waiter struct {
	ID        string         `json:"id"`
	Kind      core.WaitKind  `json:"kind"`
	Tool      string         `json:"tool"`
	Args      map[string]any `json:"args"`
	Run       string         `json:"run,omitzero"`
	Attempt   int            `json:"attempt,omitzero"`
	Limit     string         `json:"limit,omitzero" doc:"The limit in which the call waits for room."`
	Undoes    string         `json:"undoes,omitzero" doc:"The tool whose call this one is to undo."`
	Rivals    []string       `json:"also_wanted_by,omitempty" doc:"Up to 10 other waiting runs that want the call's once key. The first to take it has the other requests withdrawn."`
	Offers    []string       `json:"offers,omitempty"`
	Until     time.Time      `json:"until,omitzero"`
	Reason    string         `json:"reason,omitzero"`
	Needs     []core.Need    `json:"needs,omitempty"`
	Approvers []string       `json:"approvers,omitempty"`
	Digest    value.Digest   `json:"digest,omitzero"`
	Signed    bool           `json:"signed,omitzero"`

	Provenance  []trust.Finding `json:"provenance,omitempty" doc:"With an approval, where each value that a rule guards first appeared."`
	Amend       []string        `json:"amend,omitempty" doc:"The arguments that an approver may correct."`
	AmendedBy   string          `json:"amended_by,omitzero" doc:"Who last corrected the call. An approval must then give this id."`
	AmendedFrom map[string]any  `json:"amended_from,omitzero" doc:"The arguments before anyone corrected them."`
	Escalates   time.Time       `json:"escalates,omitzero" doc:"When another role may decide too."`

	Unknown     []core.UnknownCall `json:"unknown,omitempty" doc:"With an approval, the run's latest calls that may have taken effect, and are not settled."`
	MoreUnknown int                `json:"more_unknown,omitzero" doc:"How many earlier such calls there are."`
}

// Approval is one that has been given, and lets one identical call through.
type Approval struct {
	ID        string         `json:"id"`
	Tool      string         `json:"tool"`
	Args      map[string]any `json:"args"`
	Approvers []string       `json:"approvers"`
	Until     time.Time      `json:"until,omitzero"`
}

// OfRun describes a run with its open descendants.
func OfRun(run *runner.Run) Run {
	v := run.ViewForPeople()
	out := Run{
		Run: string(run.ID()), Status: v.Status, State: v.State, Path: v.Path, Result: v.Result,
		Machine: run.Machine().Name, Scripted: run.Scripted(), Error: v.Error, Denied: v.Denied, Spent: v.Spent,
		Cancelling: v.Cancelling, Observed: v.Observed, Undo: v.Undo, Why: run.Why(), Labels: run.Labels(),
	}
	if origin := run.Origin(); origin != nil {
		out.Parent, out.Dry, out.Fork = origin.Parent, origin.Dry, cmp.Or(origin.Fork, &core.Fork{}).Run
		out.Observe, out.Trial = origin.Observe, origin.Trial
	}
	if v.Cause != "" {
		out.Cause = &v.Cause
	}
	for _, w := range v.Waiting {
		out.Waiting = append(out.Waiting, OfWaiter(w))
	}
	for _, g := range run.Granted() {
		out.Approved = append(out.Approved, Approval{g.ID, g.Tool, g.Args, g.Approvers, timeOf(g.Until)})
	}
	return out
}

// OfRunForAgent names a run to an agent that may not read it.
func OfRunForAgent(run *runner.Run) Run {
	return Run{Run: string(run.ID()), Status: run.Status(), State: stateOf(run), Machine: run.Machine().Name}
}

// OfWaiter describes one wait.
func OfWaiter(w core.Waiter) Waiter {
	return Waiter{
		ID: w.ID, Kind: w.Kind, Tool: w.Tool, Args: w.Args, Run: w.Run, Attempt: w.Attempt, Limit: w.Limit, Rivals: w.Rivals, Offers: w.Offers, Until: timeOf(w.Until),
		Reason: w.Reason, Needs: w.Needs, Approvers: w.Approvers, Digest: w.Digest, Signed: w.Signed, Unknown: w.Unknown, MoreUnknown: w.MoreUnknown,
		Provenance: w.Provenance, Undoes: w.Undoes,
		Amend: w.Amend, AmendedBy: w.AmendedBy, AmendedFrom: w.AmendedFrom, Escalates: timeOf(w.Escalates),
	}
}

// timeOf keeps zero, which stands for no time, as zero.
func timeOf(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}

// OfErased describes what is left of a run that has been erased.
func OfErased(run journal.Run, e *journal.Erasure) Run {
	out := Run{
		Run: string(run.ID), Status: core.Status(run.Status), State: run.State, Machine: run.Machine, Parent: string(run.Parent),
		Scripted: run.Scripted, Erased: ofErasure(e), Spent: machine.Budget{Cost: machine.DecodeCost(run.Cost)},
	}
	if run.Cause != "" {
		out.Cause = new(machine.Outcome(run.Cause))
	}
	return out
}

// Listed is a run in a list.
type Listed struct {
	Run      journal.RunID     `json:"run"`
	Machine  string            `json:"machine"`
	Status   string            `json:"status"`
	State    string            `json:"state"`
	Cause    *string           `json:"cause"`
	Why      string            `json:"why,omitzero" doc:"What made it fail, or who cancelled it."`
	Labels   map[string]string `json:"labels,omitempty" doc:"Those of its machine's labels that have a value."`
	Trial    bool              `json:"trial,omitzero" doc:"Whether it is no part of the real work, as a test or a fork that is not live."`
	Held     core.WaitKind     `json:"held,omitzero" enum:"paused,rule,limit" doc:"Set if something from outside its definition holds a call of its own."`
	Subject  string            `json:"subject,omitzero"`
	Parent   journal.RunID     `json:"parent,omitzero"`
	Starter  string            `json:"starter,omitzero"`
	Erased   bool              `json:"erased,omitzero"`
	Fork     journal.RunID     `json:"fork_of,omitzero"`
	Scripted bool              `json:"scripted"`
	Spent    machine.Cost      `json:"spent,omitzero" doc:"Its cost when it last started, stopped or ended."`
	Started  time.Time         `json:"started"`
	Updated  time.Time         `json:"updated"`
}

// ListAsNow is [List], with the present state of each running run, and the hold on each waiting one.
func ListAsNow(ctx context.Context, store journal.Store, runs []journal.Run) ([]Listed, error) {
	list := List(runs)
	for i, run := range runs {
		list[i].State = runner.PresentState(ctx, store, run)
	}
	if !slices.ContainsFunc(runs, func(run journal.Run) bool { return run.Status == string(core.Waiting) }) {
		return list, nil
	}
	held, err := runner.HeldRuns(ctx, store)
	for i, run := range runs {
		if run.Status == string(core.Waiting) {
			list[i].Held = held[run.ID]
		}
	}
	return list, err
}

// List describes runs as a store lists them.
func List(runs []journal.Run) []Listed {
	list := make([]Listed, len(runs))
	for i, run := range runs {
		list[i] = Listed{
			Run: run.ID, Machine: run.Machine, Status: run.Status, State: run.State, Subject: run.Subject, Parent: run.Parent, Fork: run.Source,
			Starter: run.Starter, Erased: run.Erased, Scripted: run.Scripted, Started: run.Started.UTC(), Updated: run.Updated.UTC(),
			Spent: machine.DecodeCost(run.Cost), Why: run.Why, Trial: run.Trial,
		}
		if run.Labels != "" {
			_ = json.Unmarshal([]byte(run.Labels), &list[i].Labels) // Damaged labels are left out.
		}
		if run.Cause != "" {
			list[i].Cause = &run.Cause
		}
	}
	return list
}
