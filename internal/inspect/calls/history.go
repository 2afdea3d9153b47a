package calls

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
)

// StatusDenied is the status of a call that the gate or a person refused.
const StatusDenied = core.Status(machine.Denied)

// Detail is all that a run's records say of one call.
type Detail struct {
	Call
	Machine *machine.Machine
	State   *machine.State
	// Args has what was proposed, as people corrected it, and what the tool binds.
	Args    map[string]any
	Status  core.Status
	Outcome machine.Outcome
	Result  any
	// Problem says why the call was refused, or what last went wrong with it.
	Problem string
	// Rules names each rule that denied the call or held it for approval.
	Rules []string
	// Observed names each rule or limit that objected to it, and only observes.
	Observed []string
}

// History keeps every call of one run, whether or not it was admitted. It must be given
// each of the run's entries, from the first. The zero History is ready for use.
type History struct {
	// Calls are in the order in which they reached the gate.
	Calls []*Detail
	// Children has the id of the run for each attempt at a call of a machine.
	Children []string

	tracker Tracker
	machine *machine.Machine
	state   *machine.State
	byID    map[string]*Detail
	// proposed holds, for each thread, the calls that have yet to reach the gate.
	proposed map[string][]model.Call
	// denied is the call that the previous event denied, if any.
	denied *Detail
}

// Add takes the next entry of a run of m.
func (h *History) Add(m *machine.Machine, entry *core.Entry) {
	if h.machine == nil {
		h.machine, h.byID, h.proposed = m, map[string]*Detail{}, map[string][]model.Call{}
	}
	for i := range entry.Events {
		h.followState(&entry.Input, &entry.Events[i])
		h.followCall(&entry.Input, &entry.Events[i])
	}
}

// followState keeps track of the state, and of the calls that a model has proposed.
func (h *History) followState(in *core.Input, e *core.Event) {
	switch {
	case e.Kind == core.EventEnter:
		h.state = h.machine.States[e.State]
	case e.Kind == core.EventUndoing:
		h.state = &machine.State{Name: h.state.Name, Work: machine.Call}
	case e.Kind == core.EventOutcome && e.Outcome == machine.Succeeded && h.state.Work == machine.Ask && in.Reply != nil:
		h.proposed[h.state.Thread] = in.Reply.Calls
	case e.Kind == core.EventSkip && h.state.Work == machine.Act && h.denied == nil:
		// No rule objected to this call, but the budget had no room for it.
		d := h.begin(Call{}, in, e)
		d.Status, d.Outcome, d.Problem = StatusDenied, e.Outcome, e.Error
	}
}

func (h *History) followCall(in *core.Input, e *core.Event) {
	call, change := h.tracker.Follow(e)
	d := h.byID[call.ID]
	switch {
	case change == DeniedAgain:
		d = h.denied
	case change == Admitted, change == Reconciling, change == Denied && d == nil:
		d = h.begin(call, in, e)
	}
	h.denied = nil
	if d == nil {
		return
	}
	for _, rule := range Rules(e) {
		if !slices.Contains(d.Rules, rule) {
			d.Rules = append(d.Rules, rule)
		}
	}
	switch change {
	case Denied, DeniedAgain:
		d.Status, d.Outcome, d.Problem = StatusDenied, machine.Denied, e.Reason
		h.denied = d
	case Amended:
		d.Args = e.Args
	case Observed:
		d.Observed = append(d.Observed, e.Name)
	case Started:
		d.Attempts = call.Attempts
		if e.Allowance != nil {
			h.Children = append(h.Children, core.ChildID(call.ID, call.Attempts))
		}
	case Retrying:
		d.Status, d.Problem = core.Pending, e.Error
	case Unknown:
		d.Status, d.Problem = core.Unknown, e.Error
	case Settled:
		d.settle(in, e)
	default:
	}
}

// begin adds a call that has just reached the gate.
func (h *History) begin(call Call, in *core.Input, e *core.Event) *Detail {
	d := &Detail{Call: call, Machine: h.machine, State: h.state, Args: map[string]any{}, Status: core.Pending}
	// The gate's events do not repeat what a model proposed. An act state gates all the
	// proposed calls before it starts any, so none is left when a read comes to reconcile.
	if queue := h.proposed[h.state.Thread]; h.state.Work == machine.Act && len(queue) > 0 {
		h.proposed[h.state.Thread] = queue[1:]
		d.Tool = queue[0].Name
		maps.Copy(d.Args, proposedArgs(queue[0].Args))
	} else if in.Ticket != "" && in.Name == call.Tool && e.Kind != core.EventReconcile {
		maps.Copy(d.Args, proposedArgs(in.Args))
	}
	maps.Copy(d.Args, e.Args)
	h.Calls = append(h.Calls, d)
	if call.ID != "" {
		h.byID[call.ID] = d
	}
	return d
}

// proposedArgs reads JSON text. Arguments that are no object count as none.
func proposedArgs(written string) map[string]any {
	parsed, _ := value.Parse([]byte(strings.TrimSpace(written)))
	args, _ := parsed.(map[string]any)
	return args
}

func (d *Detail) settle(in *core.Input, e *core.Event) {
	if d.Status != StatusDenied {
		d.Problem = cmp.Or(e.Error, e.Reason)
	}
	d.Status, d.Outcome, d.Result = cmp.Or(e.Status, core.Failed), e.Outcome, Result(in, e)
	if e.Outcome == machine.Denied && d.Status == core.Failed {
		d.Status = StatusDenied
	}
}
