package core

import (
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/trust"
)

// Onlooker is shown what the gate's expressions read while a record is derived again. The
// names that it is given hold only until it returns, and it must not change their values.
type Onlooker struct {
	// Call, unless nil, is told of a call each time that it comes to its rules: to be
	// admitted, and then, with admitted set, to be dispatched.
	Call func(t *machine.Tool, vars expr.Vars, admitted bool)
	// Denial, unless nil, is told of each event by which a rule denies a call, with the
	// event's index in its record, and where the values came from that the rule guards.
	Denial func(event int, rule *machine.Rule, vars expr.Vars, findings []trust.Finding)

	// asked holds what each rule last read, by its name and where it is from.
	asked map[string]askedRule
}

type askedRule struct {
	rule *machine.Rule
	call *proposal
	vars expr.Vars
}

// Revisit is [Run.Restore], but derives the entry again in front of an onlooker. It fails
// unless that gives the same entry, and the run is then of no use.
func (r *Run) Revisit(e *Entry, o Onlooker) error {
	payload, err := e.Payload()
	if err != nil {
		return err
	}
	record := journal.Record{Payload: payload}
	record.Kinds = e.Kinds()
	if origin := e.Input.Origin; origin != nil {
		record.Run = journal.RunID(origin.Run)
	}
	o.asked = map[string]askedRule{}
	_, err = r.redecide(record, nil, &o)
	return err
}

// Vars gives what an expression would read now. With a tool, that includes a call's names.
func (r *Run) Vars(t *machine.Tool, args map[string]any) expr.Vars {
	if t == nil {
		return r.vars
	}
	return r.callVars(&proposal{tool: t, args: args}, r.ledger.entries)
}

// CallOf gives the tool and the arguments of a call that the run has admitted, or nil.
func (r *Run) CallOf(id string) (*machine.Tool, map[string]any) {
	if c := r.ledger.byID[id]; c != nil {
		return c.tool, c.args
	}
	return nil, nil
}

// Suppose gives a run that has been started and has done nothing, for its [Run.Vars] alone.
func Suppose(m *machine.Machine, input any, principal Person, at int64) *Run {
	r := New(m)
	r.origin, r.now, r.semantics = &Origin{Input: input, Principal: principal}, at, m.Semantics
	r.noteOrigin(r.origin)
	return r
}

func (s *step) showNewCall(p *proposal, history []any) {
	if o := s.onlooker; o != nil && o.Call != nil {
		o.Call(p.tool, s.callVars(p, history), false)
	}
}

func (s *step) showAdmittedCall(c *call, p *proposal) {
	if o := s.onlooker; o != nil && o.Call != nil {
		o.Call(p.tool, s.callVars(p, s.history(c)), true)
	}
}

func (s *step) showRule(rule *machine.Rule, p *proposal, vars expr.Vars) {
	if s.onlooker != nil {
		s.onlooker.asked[rule.Name+rule.From.Of()] = askedRule{rule, p, vars}
	}
}

// showDenial comes just before the event, while the run is as the rule saw it.
func (s *step) showDenial(rule string) {
	if o := s.onlooker; o != nil && o.Denial != nil && o.asked[rule].rule != nil {
		asked := o.asked[rule]
		o.Denial(len(s.Events), asked.rule, asked.vars, s.explainTrust(asked.rule, asked.call))
	}
}
