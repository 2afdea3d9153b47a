package core

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
)

// The gate checks a call's arguments, then its rules, the budget, approval and
// `once`. All but the first are checked again whenever it is dispatched.

const notPermitted = "the call was not permitted"

// How the reason begins when a rule denies because it went wrong.
const (
	ruleErred = "it could not be evaluated: "
	seeErred  = "what the approver sees could not be evaluated: "
)

// proposal is a call at the gate.
type proposal struct {
	tool *machine.Tool
	// bound are those among args that the tool set itself.
	args, bound map[string]any

	// What the rules ask of people, and how long that may take.
	needs   []Need
	expires time.Duration
	claim   *OnceKey
}

// denial is why the gate refuses a call.
type denial struct {
	objections []Objection
	// told is all that a model may learn.
	told string
}

func denied(reason string) *denial {
	return &denial{objections: []Objection{{Reason: reason}}, told: notPermitted}
}

// deny records a refusal. id is empty unless the call had been admitted.
func (s *step) deny(id string, p *proposal, d *denial) {
	if id == "" {
		s.objections(id, p.tool.Name, p.args, d)
	} else {
		s.objections(id, p.tool.Name, nil, d)
	}
}

func (s *step) objections(id, tool string, args map[string]any, d *denial) {
	for _, o := range d.objections {
		s.emit(Event{Kind: EventDeny, ID: id, Tool: tool, Args: args, Name: o.Rule, Reason: o.Reason})
		args = nil
	}
}

// about gives the names that an expression on a call reads.
func (r *Run) about(p *proposal, history []any) expr.Vars {
	args := p.args
	return func(name string) any {
		switch name {
		case "args":
			return args
		case "tool":
			return p.tool.Name
		case "calls":
			return history
		}
		return r.vars(name)
	}
}

// examine binds a new call's arguments and checks all that needs no person.
// history is the calls before it.
func (r *Run) examine(p *proposal, history []any) *denial {
	if p.tool.Bind != nil {
		bound, err := p.tool.Bind.Eval(r.about(p, history))
		if err != nil {
			return denied("bind: " + err.Error())
		}
		p.bound, _ = bound.(map[string]any)
		p.args = maps.Clone(p.args)
		maps.Copy(p.args, p.bound)
	}
	if _, depth := value.Measure(p.args); depth >= value.MaxDepth {
		p.args = nil // it could not be read back
		return denied("the arguments are " + value.ErrTooDeep.Error())
	}
	if err := r.checkArgs(p.tool, p.args); err != nil {
		// The model may read what is wrong, unless that could quote a bound value.
		v, _ := errors.AsType[*schema.Violation](err)
		if p.tool.Bind == nil || v != nil && v.Spares(p.tool.Bound) {
			return mistaken("bad arguments: " + err.Error())
		}
		return denied("bad arguments: " + err.Error())
	}
	if d := r.checkRules(p, history); d != nil {
		return d
	}
	return r.keyOf(p, history)
}

// keyOf works out a call's `once` key, if its tool has one.
func (r *Run) keyOf(p *proposal, history []any) *denial {
	if p.tool.Once == nil {
		return nil
	}
	key, err := p.tool.Once.Eval(r.about(p, history))
	if err != nil {
		return denied("once: " + err.Error())
	}
	p.claim = &OnceKey{Tool: p.tool.Name, Key: string(value.Canonical(key))}
	return nil
}

// checkRules names every rule that denies a call, or sets what it needs of people.
func (r *Run) checkRules(p *proposal, history []any) *denial {
	p.needs, p.expires = nil, 0
	if len(p.tool.Rules) == 0 {
		return nil
	}
	var objections []Objection
	vars, told := r.about(p, history), notPermitted
	for _, rule := range p.tool.Rules {
		switch need, reason := askRule(rule, vars); {
		case need != nil:
			p.needs = append(p.needs, *need)
			p.expires = time.Duration(sooner(int64(p.expires), int64(rule.Approval.Expires)))
		case reason != "":
			//plant:sim rule-reason-told-to-model after $2 += $4
			objections, told = append(objections, Objection{rule.Name, reason}), joined(told, rule.Tell)
		}
	}
	//plant:lab rule_violation false
	if len(objections) > 0 {
		return &denial{objections, told}
	}
	return nil
}

// askRule gives what a rule needs of people, or why it denies, or neither. Nobody
// may approve what could not be evaluated.
func askRule(rule *machine.Rule, vars expr.Vars) (need *Need, denies string) {
	reason := cmp.Or(rule.Reason, "it applies to every call")
	if rule.Require != nil {
		holds, err := rule.Require.Test(vars)
		if err != nil {
			//plant:sim erring-rule-allows return
			return nil, ruleErred + err.Error()
		} else if holds {
			return nil, ""
		}
		reason = cmp.Or(rule.Reason, "it requires "+rule.Require.Brief())
	}
	if rule.Approval == nil {
		return nil, reason
	}
	see, err := rule.Approval.See.Eval(vars)
	if err != nil {
		return nil, seeErred + err.Error()
	}
	return &Need{Rule: rule.Name, Reason: reason, Role: rule.Approval.Role, Count: rule.Approval.Count, See: see}, ""
}

// checkOnce denies a call whose key another call holds.
func (s *step) checkOnce(claim *OnceKey) *denial {
	if claim == nil {
		return nil
	}
	// The store still shows a claim that this very step has dropped.
	if !s.claims[*claim] && (s.before[*claim] || !s.heldElsewhere(*claim)) {
		return nil
	}
	return repeated(claim)
}

func repeated(claim *OnceKey) *denial {
	return denied(fmt.Sprintf("once: there has been a call of %s with the key %s", claim.Tool, claim.Key))
}

// heldElsewhere asks once in a step about each claim. The record says only which were
// held, so it could not be derived again if an answer changed meanwhile.
func (s *step) heldElsewhere(claim OnceKey) bool {
	held, asked := s.answers[claim]
	if asked {
		return held
	}
	if s.answers == nil {
		s.answers = map[OnceKey]bool{}
	}
	held = s.held(claim)
	if s.answers[claim] = held; held {
		//plant:sim decision-on-unrecorded-input skip
		s.Input.Taken = append(s.Input.Taken, claim)
	}
	return held
}

// clear takes an admitted call through the rest of the gate as things stand now.
// If it reports false, the call has been settled or waits for people.
func (s *step) clear(c *call) bool {
	p := &proposal{tool: c.tool, args: c.args}
	//plant:sim gate-skipped-at-dispatch zero
	d := s.checkRules(p, s.history(c))
	if d == nil && !s.approved(c, p) {
		return false
	}
	if d == nil && !c.claimed {
		d = s.checkOnce(c.claim)
	}
	if d != nil {
		s.deny(c.id, p, d)
		s.drop(c, Event{Outcome: machine.Denied, Error: d.told})
	}
	return d == nil
}

// claim takes a call's `once` key, which checkOnce has found free.
func (s *step) claim(c *call) {
	if c.claim != nil && !c.claimed {
		s.touch(*c.claim)
		s.emit(Event{Kind: EventTakeKey, ID: c.id})
	}
}
