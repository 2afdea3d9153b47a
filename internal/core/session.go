package core

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A coding agent's session is a run that a hook takes up again for each event. When its
// machine is edited, the session goes on in a new run, whose rules still see what has happened.

// Session is what a session did in its earlier runs.
type Session struct {
	Calls   []EarlierCall    `json:"calls,omitzero"`
	Signals map[string][]any `json:"signals,omitzero"`
	Tainted bool             `json:"tainted,omitzero"`
}

// EarlierCall is an item of `calls` that an earlier run admitted.
type EarlierCall struct {
	Tool   string         `json:"tool"`
	Args   map[string]any `json:"args"`
	Status Status         `json:"status"`
	Result any            `json:"result,omitzero"`
	At     int64          `json:"at"`
}

// SessionFor gives what the run's successor starts with. One record must hold it, so past a
// limit the oldest calls lose their arguments and results. A rule that reads those then denies.
func (r *Run) SessionFor(next *machine.Machine) *Session {
	s := &Session{Calls: make([]EarlierCall, r.ledger.started), Signals: map[string][]any{}, Tainted: r.Tainted()}
	room := value.MaxBytes
	for i, c := range slices.Backward(r.ledger.listed[:r.ledger.started]) {
		// No report will reach the new run.
		s.Calls[i] = EarlierCall{Tool: c.tool.Name, Args: map[string]any{}, Status: Unknown, At: c.admittedAt}
		if c.settled != nil {
			s.Calls[i].Status = c.settled.Status
		}
		size, _ := value.Measure([]any{c.args, c.result})
		if room -= size; room >= 0 {
			s.Calls[i].Args, s.Calls[i].Result = c.args, c.result
		}
	}
	for name := range next.Signals {
		s.Signals[name], _ = r.signals[name].([]any)
	}
	return s
}

// joinSession applies the start of a session's run.
func (r *Run) joinSession(s *Session) {
	r.budget = r.m.SessionBudget
	for _, earlier := range s.Calls {
		c := &call{
			tool: &machine.Tool{Name: earlier.Tool}, args: earlier.Args, source: fromAgent, admittedAt: earlier.At,
			phase: phaseSettled, settled: &Event{Status: earlier.Status}, result: earlier.Result,
		}
		r.ledger.list(c, r.newEntry(earlier.Tool, earlier.Args))
		r.ledger.markStarted(c)
		r.stamp(c.entry, earlier.At)
		c.entry["status"], c.entry["result"] = string(earlier.Status), earlier.Result
		r.hadUnknown = r.hadUnknown || earlier.Status == Unknown
	}
	for name, payloads := range s.Signals {
		r.signals[name] = append([]any{}, payloads...)
	}
}

// Proposed gives the call that an outside agent proposed under a ticket, if it has.
func (r *Run) Proposed(ticket string) (tool, args string, found bool) {
	if t := r.tickets[ticket]; t != nil {
		return t.tool, t.args, true
	}
	return "", "", false
}

// TicketsAsking lists the proposals that wait for people, oldest first.
func (r *Run) TicketsAsking() []string {
	if len(r.setAside) == 0 {
		return nil
	}
	asking := slices.DeleteFunc(slices.Collect(maps.Keys(r.tickets)), func(name string) bool { return r.Answer(name).Stage != StageApproval })
	slices.SortFunc(asking, func(a, b string) int {
		return cmp.Or(cmp.Compare(r.tickets[a].call.admittedAt, r.tickets[b].call.admittedAt), cmp.Compare(a, b))
	})
	return asking
}
