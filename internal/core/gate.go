package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/machine"
	"github.com/pawl/pawl/internal/value"
)

// The gate checks a call's arguments, then its rules, the budget, approval and
// `once`. All but the first are checked again whenever it is dispatched.

const notPermitted = "the call was not permitted"

// proposal is a call at the gate.
type proposal struct {
	tool *machine.Tool
	args map[string]any

	// What the rules ask of people, and how long that may take.
	needs   []Need
	expires time.Duration
	claim   *Claim
}

// denial is why the gate refuses a call.
type denial struct {
	rule string
	// reason is for people. told is all that a model may learn.
	reason, told string
}

func (d *denial) event(id string, p *proposal) Event {
	return Event{Kind: Deny, ID: id, Tool: p.tool.Name, Args: p.args, Name: d.rule, Reason: d.reason}
}

func (p *proposal) names(history []any) map[string]any {
	return map[string]any{"args": p.args, "tool": p.tool.Name, "calls": history}
}

// examine binds a new call's arguments and checks all that needs no person.
// history is the calls before it.
func (r *Run) examine(p *proposal, history []any) *denial {
	if p.tool.Bind != nil {
		bound, err := p.tool.Bind.Eval(r.with(p.names(history)))
		if err != nil {
			return &denial{reason: "bind: " + err.Error(), told: notPermitted}
		}
		fields, _ := bound.(map[string]any)
		p.args = maps.Clone(p.args)
		maps.Copy(p.args, fields)
	}
	if _, depth := value.Measure(p.args); depth >= value.MaxDepth {
		p.args = nil // it could not be read back
		return &denial{reason: "the arguments are " + value.ErrTooDeep.Error(), told: notPermitted}
	}
	if err := p.tool.CheckArgs(p.args); err != nil {
		d := &denial{reason: "bad arguments: " + err.Error(), told: notPermitted}
		if p.tool.Bind == nil { // or else it might quote a bound value
			d.told = d.reason
		}
		return d
	}
	if d := r.checkRules(p, history); d != nil || p.tool.Once == nil {
		return d
	}
	key, err := p.tool.Once.Eval(r.with(p.names(history)))
	if err != nil {
		return &denial{reason: "once: " + err.Error(), told: notPermitted}
	}
	p.claim = &Claim{Tool: p.tool.Name, Key: string(value.Canonical(key))}
	return nil
}

// checkRules gives the first denial, or sets what the call needs of people.
func (r *Run) checkRules(p *proposal, history []any) *denial {
	p.needs, p.expires = nil, 0
	if len(p.tool.Rules) == 0 {
		return nil
	}
	vars := r.with(p.names(history))
	for _, rule := range p.tool.Rules {
		deny := func(reason string) *denial {
			return &denial{rule: rule.Name, reason: reason, told: joined(notPermitted, rule.Tell)}
		}
		reason := cmp.Or(rule.Reason, "it applies to every call")
		if rule.Require != nil {
			holds, err := rule.Require.Test(vars)
			if err != nil {
				return deny("it could not be evaluated: " + err.Error())
			} else if holds {
				continue
			}
			reason = cmp.Or(rule.Reason, "it requires "+rule.Require.Brief())
		}
		approval := rule.Approval
		if approval == nil {
			return deny(reason)
		}
		see, err := approval.See.Eval(vars)
		if err != nil {
			return deny("what the approver sees could not be evaluated: " + err.Error())
		}
		p.needs = append(p.needs, Need{Rule: rule.Name, Reason: reason, Role: approval.Role, Count: approval.Count, See: see})
		p.expires = time.Duration(sooner(int64(p.expires), int64(approval.Expires)))
	}
	return nil
}

// checkOnce denies a call whose key another call holds.
func (s *step) checkOnce(claim *Claim) *denial {
	if claim == nil {
		return nil
	}
	// The store still shows a claim that this very step has dropped.
	if _, own := s.before[*claim]; !s.claims[*claim] && (own || !s.heldElsewhere(*claim)) {
		return nil
	}
	return repeated(claim)
}

func repeated(claim *Claim) *denial {
	return &denial{reason: fmt.Sprintf("once: there has been a call of %s with the key %s", claim.Tool, claim.Key), told: notPermitted}
}

func (s *step) heldElsewhere(claim Claim) bool {
	if slices.Contains(s.Input.Taken, claim) {
		return true
	}
	held := s.held(claim)
	if held {
		s.Input.Taken = append(s.Input.Taken, claim)
	}
	return held
}

// clear takes an admitted call through the rest of the gate as things stand now.
// If it reports false, the call has been settled or waits for people.
func (s *step) clear(c *call) bool {
	p := &proposal{tool: c.tool, args: c.args}
	d := s.checkRules(p, s.history(c))
	if d == nil && !s.approved(c, p) {
		return false
	}
	if d == nil && !c.claimed {
		d = s.checkOnce(c.claim)
	}
	if d != nil {
		s.emit(d.event(c.id, p))
		s.drop(c, Event{Outcome: machine.Denied, Error: d.told})
	}
	return d == nil
}

// claim takes a call's `once` key, which checkOnce has found free.
func (s *step) claim(c *call) {
	if c.claim != nil && !c.claimed {
		s.touch(*c.claim)
		s.emit(Event{Kind: Hold, ID: c.id})
	}
}
