package core

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
)

// Every call passes the gate twice, whatever its source:
//
//	admit      offered → arguments → rules → budget → keys and limits (looked at) → ask people
//	dispatch                         rules → budget → approval used → keys and limits (taken) → run
//
// The first pass sees to it that nobody is asked about a call that can't go ahead. The
// second catches what has changed since. This file has the first.

const (
	notPermitted = "the call was not permitted"
	maxToolChars = 100
)

// proposal is a call at the gate.
type proposal struct {
	source source
	// A source that proposes gives the name of a tool, and those that it could choose
	// among. Any other gives the tool itself.
	name    string
	offered []*machine.Tool
	tool    *machine.Tool
	// args is nil if they could not be read, and unreadable then says why. bound are those
	// among them that the tool set itself.
	args, bound map[string]any
	unreadable  error
	// amends is the call that a person corrects. grant is a correction that was approved ahead, which
	// has put args in place of those that were proposed.
	amends   *call
	grant    *request
	proposed map[string]any

	// The gate fills in what the rules ask of people, how long that may take, and the key.
	needs   []Need
	expires time.Duration
	onceKey *OnceKey
	// charges are what it would add to its limits, and waitsFor is one that has no room yet.
	charges  []*charge
	waitsFor *charge
	// unjudged says why a rule from outside the run's definition has no verdict. The call is then held.
	unjudged string
	// admitted is the call, once it is in the ledger. throughGateway says that a gateway brings it.
	admitted       *call
	throughGateway bool
}

// again gives the same call with no verdict, to be judged afresh.
func (p *proposal) again() *proposal {
	return &proposal{tool: p.tool, args: p.args, admitted: p.admitted, throughGateway: p.throughGateway}
}

// refusal is why the gate does not let a call through.
type refusal struct {
	// outcome is `denied` or `budget`. Its Error is all that a model may learn.
	outcome Event
	// objections are for people, and are about the call that is refused.
	objections []Objection
	refused    *proposal
	// by is as [Event.Denier].
	by machine.Denier
}

// denied is a refusal whose reason is kept from the model.
func denied(reason string) *refusal { return denial(notPermitted, Objection{Reason: reason}) }

// deniedOpenly is a refusal whose reason gives nothing away, so the model may read it.
func deniedOpenly(reason string) *refusal { return denial(reason, Objection{Reason: reason}) }

func denial(told string, objections ...Objection) *refusal {
	return &refusal{outcome: Event{Outcome: machine.Denied, Error: told}, objections: objections}
}

// of says which call a refusal, if there is one, is about.
func (r *refusal) of(p *proposal) *refusal {
	if r != nil {
		r.refused = p
	}
	return r
}

// admit puts calls to the gate in order, and gives the first refusal. Without one, all of
// them may be let in. It changes no call. others are the calls that have been
// admitted and have yet to start.
func (s *step) admit(others unstarted, batch ...*proposal) *refusal {
	// Spare room in the ledger's list is borrowed here, and written again on admission.
	history := s.ledger.entries
	if len(batch) == 1 && batch[0].source == fromReconcile { // it starts at once
		history = s.history(nil)
	} else if len(batch) == 1 && batch[0].amends != nil {
		history = s.callsBefore(batch[0].amends)
	}
	// No call changes meanwhile, so what a rule has worked out for one of them holds for the next.
	// A new memory must first read the history, which pays only for a batch that is large beside it.
	const manyCalls = 16
	if len(batch) >= manyCalls && len(batch)*manyCalls > len(history) {
		s.batchMemory = &expr.Memory{Signals: s.signals}
		defer func() { s.batchMemory = nil }()
	}
	for i, p := range batch {
		if s.batchMemory != nil {
			s.batchMemory.Calls = history
		}
		if refused := s.takeCorrection(p, batch[:i]); refused != nil {
			return refused.of(p)
		}
		if refused := s.examine(p, history); refused != nil {
			return refused.of(p)
		}
		if others.add(p.tool); i+1 < len(batch) {
			history = append(history, s.newEntry(p.tool.Name, p.args))
		}
	}
	switch {
	case len(batch) == 0:
		return nil
	case s.semantics.UnorderedChecks() && batch[0].source.proposes():
		if refused := s.checkNewKeys(batch); refused != nil {
			return refused
		}
		return s.checkBudget(others)
	}
	if refused := s.checkBudget(others); refused != nil {
		return refused
	} else if refused := s.checkNewKeys(batch); refused != nil {
		return refused
	}
	return s.lookAtLimits(batch, history)
}

// examine checks what concerns one call alone: its tool, its arguments and its rules.
// history is the calls before it.
func (s *step) examine(p *proposal, history []any) *refusal {
	if refused := s.checkOffered(p); refused != nil {
		return refused
	}
	if refused := s.checkArguments(p, history); refused != nil {
		return refused
	}
	s.showNewCall(p, history)
	if refused := s.checkRepeat(p.tool, p.args); refused != nil {
		return refused
	}
	if refused := s.checkRules(p, history); refused != nil {
		return refused
	}
	return s.workOutOnceKey(p, history)
}

// checkOffered finds the tool that a model or an agent named.
func (s *step) checkOffered(p *proposal) *refusal {
	if !p.source.proposes() {
		return nil
	}
	//plant:sim unoffered-tool-accepted after $1 = max($1, 0)
	i := slices.IndexFunc(p.offered, func(t *machine.Tool) bool { return t.Name == p.name })
	if i < 0 {
		return deniedOpenly(fmt.Sprintf("no tool %q is offered here", text.Clip(p.name, maxToolChars)))
	}
	p.tool = p.offered[i]
	return nil
}

// checkArguments adds the arguments that the tool binds, and holds the whole to its schema.
func (s *step) checkArguments(p *proposal, history []any) *refusal {
	if p.unreadable != nil {
		return deniedOpenly("bad arguments: " + s.explain(p.unreadable))
	}
	if p.tool.Bind != nil {
		bound, err := p.tool.Bind.Eval(s.callVars(p, history))
		if err != nil {
			return denied("bind: " + s.explain(err))
		}
		p.bound, _ = bound.(map[string]any)
		p.args = maps.Clone(p.args)
		maps.Copy(p.args, p.bound)
	}
	if _, depth := value.Measure(p.args); depth >= value.MaxDepth {
		p.args = nil // a record that held them could not be read back
		return denied("the arguments are " + value.ErrTooDeep.Error())
	}
	err := s.checkArgs(p.tool, p.args)
	if err == nil {
		return nil
	}
	// The model may read what is wrong, unless that could quote a bound value.
	if v, _ := errors.AsType[*schema.Violation](err); p.tool.Bind == nil || v != nil && v.Spares(p.tool.Bound) {
		return deniedOpenly("bad arguments: " + s.explain(err))
	}
	return denied("bad arguments: " + s.explain(err))
}

// refuse records the objections to a call that was not admitted, and gives its outcome.
func (s *step) refuse(r *refusal) Event {
	switch p := r.refused; {
	case p == nil:
	case p.source.proposes():
		s.object(Event{Tool: text.Clip(p.name, maxToolChars)}, r)
	default:
		s.object(Event{Tool: p.tool.Name, Args: p.args}, r)
	}
	return r.outcome
}

// object records each of a refusal's objections. about names the call.
func (s *step) object(about Event, r *refusal) {
	if !s.semantics.FirstLanguage() {
		about.Denier = r.by
	}
	for _, o := range r.objections {
		about.Kind, about.Name, about.From, about.Reason = EventDeny, o.Rule, o.From, o.Reason
		s.showDenial(o.Rule + o.From.Of())
		s.emit(about)
		about.Args = nil
	}
}

// letIn records a call that [step.admit] has passed, and asks people if its rules say so.
func (s *step) letIn(p *proposal) *call {
	c := s.enterInLedger(p)
	if p.grant != nil {
		s.recordCorrection(c, p, Event{Request: p.grant.id})
	}
	// A call that waits for a person holds no key meanwhile.
	if p.unjudged == "" && s.approved(c, p) && s.visit.state.Work != machine.Approve {
		s.takeOnceKey(c)
	}
	return c
}

func (s *step) enterInLedger(p *proposal) *call {
	e := Event{Kind: EventAdmit, ID: s.nextCallID(), Tool: p.name, Args: p.bound}
	if !p.source.proposes() {
		e.Tool, e.Args = p.tool.Name, p.args
		if p.grant != nil {
			e.Args = p.proposed
		}
	}
	if p.onceKey != nil {
		e.Name = p.onceKey.Key
	}
	s.emit(e)
	return s.ledger.byID[e.ID]
}

func (r *Run) nextCallID() string {
	return r.origin.Key + "-" + strconv.Itoa(len(r.ledger.byID)+1)
}
