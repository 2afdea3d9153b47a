package core

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// An approver may correct a call that waits. The corrected call is put to the gate like a new one,
// and nothing changes unless it passes. It then keeps the call's id and place, and has a new request,
// so that no vote or signature for the old arguments counts for it.
//
// A call that was approved ahead never runs itself. The later call that it stands for takes over the
// correction, unless an outside agent would perform that: see [step.takeCorrection].

const (
	amendmentDomain = "pawl/amendment/1"
	// maxCorrections bounds what one call can add to a run's journal and memory.
	maxCorrections = 100
)

// correction is what a call keeps of its being corrected.
type correction struct {
	// proposed are the arguments that it had at first, and by made the latest correction.
	proposed map[string]any
	by       string
	count    int
	// since is when people were first asked. needs and expires are what they were last asked for.
	since   int64
	needs   []Need
	expires time.Duration
}

// AmendmentDigest is what a person signs to approve a request with other arguments.
func AmendmentDigest(request value.Digest, args any) value.Digest {
	return value.Sum(amendmentDomain, value.Canonical(map[string]any{"request": request.String(), "args": args}))
}

// unbound gives the arguments that a tool does not set itself.
func unbound(t *machine.Tool, args map[string]any) map[string]any {
	own := make(map[string]any, len(args))
	for name, arg := range args {
		if !slices.Contains(t.Bound, name) {
			own[name] = arg
		}
	}
	return own
}

// ChangedArgs names, in order, the arguments that differ between two calls, or that only one has.
func ChangedArgs(was, is map[string]any) []string {
	both := map[string]any{}
	maps.Copy(both, was)
	maps.Copy(both, is)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(name string) bool {
		a, inWas := was[name]
		b, inIs := is[name]
		return inWas == inIs && value.Equal(a, b)
	})
}

// amendable names the arguments that a person may correct, or with nil, that somebody may. A call
// that has been attempted has none, since its id may be a service's idempotency key.
func (q *request) amendable(p *Person) (names []string) {
	for _, need := range q.needs {
		if q.call.attempt.number == 0 && (p == nil || need.Admits(p)) {
			names = append(names, need.Amend...)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return slices.Contains(q.call.tool.Bound, name) })
}

// changesIn names the arguments that a person's correction changes. Those that the tool binds may be left out.
func (c *call) changesIn(args map[string]any) []string {
	return slices.DeleteFunc(ChangedArgs(c.args, args), func(name string) bool {
		_, given := args[name]
		return !given && slices.Contains(c.tool.Bound, name)
	})
}

// amend takes a correction, and counts it as its maker's vote. Otherwise it says why not.
func (s *step) amend(q *request, maker *Person, args map[string]any) (problem string) {
	c := q.call
	if problem := q.whyMayNotAmend(maker, args); problem != "" {
		return problem
	}
	p := &proposal{source: fromPerson, tool: c.tool, args: unbound(c.tool, args), amends: c}
	refused := s.admit(unstarted{}, p)
	if refused == nil {
		refused = s.keepMakersRules(q, maker, p)
	}
	if refused != nil || p.unjudged != "" {
		return fmt.Sprintf("the corrected call would be refused, so %s still waits as it was: %s", q.id, s.describeRefusal(refused, p))
	}
	due := sooner(q.until, q.nextEscalation())
	s.recordCorrection(c, p, Event{Request: q.id, Name: maker.ID})
	s.askPeople(c, p)
	q = c.request
	if len(q.helpedBy(maker)) > 0 {
		s.recordVote(q, maker)
	}
	// Only a driver's pass sets the timers of a parent, or of a cluster.
	if !q.granted() && sooner(due, sooner(q.until, q.nextEscalation())) != due {
		s.pause()
	}
	return ""
}

func (q *request) whyMayNotAmend(maker *Person, args map[string]any) string {
	c, allowed := q.call, q.amendable(maker)
	switch {
	case !Admitted(q.needs, maker):
		return fmt.Sprintf("a correction from %s does not count: %s needs %s", maker.ID, q.id, q.missing())
	case c.attempt.number > 0:
		return fmt.Sprintf("%s has been attempted already, so it can only be approved as it is, or rejected", c.id)
	case len(allowed) == 0:
		return fmt.Sprintf("no rule lets %s correct %s, so approve it as it is, or reject it", maker.ID, q.id)
	case c.correction != nil && c.correction.count >= maxCorrections:
		return fmt.Sprintf("%s has been corrected %d times, which is the limit", c.id, maxCorrections)
	}
	for _, name := range c.changesIn(args) {
		//plant:sim unlisted-argument-corrected true
		if slices.Contains(allowed, name) {
			continue
		}
		how := "changes"
		if _, given := args[name]; !given {
			how = "leaves out"
		} else if _, had := c.args[name]; !had {
			how = "adds"
		}
		return fmt.Sprintf("the correction %s %q, and %s may correct only %s; give the whole arguments, with the others as they are",
			how, text.Clip(name, maxToolChars), maker.ID, strings.Join(allowed, ", "))
	}
	return ""
}

// keepMakersRules has the rules that allow a correction ask one person about it, even if they
// no longer object. So a corrected call never runs without a vote that holds for its own arguments.
func (s *step) keepMakersRules(q *request, maker *Person, p *proposal) *refusal {
	changed := q.call.changesIn(p.args)
	for _, old := range q.needs {
		allows := old.Admits(maker) && slices.ContainsFunc(old.Amend, func(name string) bool { return slices.Contains(changed, name) })
		if !allows || slices.ContainsFunc(p.needs, old.sameRule) {
			continue
		}
		a := s.rulebookOf(p.tool).approvalFor(old)
		if a == nil {
			return denied(s.Objector(old.Rule, old.From) + " no longer allows a correction")
		}
		one := *a
		one.Count = 1
		need, denies := s.newNeed(old.Rule, old.From, old.Version, "a person corrected the call", &one, s.callVars(p, s.callsBefore(q.call)))
		if need == nil {
			return denial(notPermitted, Objection{old.Rule, old.From, denies})
		}
		p.addNeed(need, a)
	}
	return nil
}

// approvalFor finds what made a need, unless the rule or the limit has since been changed.
func (b rulebook) approvalFor(need Need) *machine.Approval {
	made := func(name string, from machine.From, version string) bool {
		return need.Rule == name && need.From == from && (from == "" || need.Version == version)
	}
	for _, rule := range b.enforced {
		if made(rule.Name, rule.From, rule.Version) {
			return rule.Approval
		}
	}
	for _, limit := range b.limits {
		if made(limit.Name, limit.From, limit.Version) {
			return limit.Approval
		}
	}
	return nil
}

func (s *step) describeRefusal(r *refusal, p *proposal) string {
	if r == nil {
		return p.unjudged
	}
	var reasons []string
	for _, o := range r.objections {
		if o.Rule != "" {
			o.Reason = s.Objector(o.Rule, o.From) + ": " + o.Reason
		}
		reasons = append(reasons, o.Reason)
	}
	return cmp.Or(strings.Join(reasons, "; "), r.outcome.Error)
}

// callsBefore gives the calls that the rules saw, or would now see, on admitting a call that has not started.
func (r *Run) callsBefore(c *call) []any {
	if c.entry == nil {
		return slices.Clip(r.ledger.entries)
	}
	return slices.Clip(r.ledger.entries[:c.index])
}

// recordCorrection gives a call the arguments and the key that the gate has passed.
func (s *step) recordCorrection(c *call, p *proposal, e Event) {
	e.Kind, e.ID, e.Args = EventAmend, c.id, p.args
	if p.onceKey != nil {
		e.Value = p.onceKey.Key
	}
	s.emit(e)
}

func (r *Run) applyAmend(c *call, e *Event) error {
	q := r.requests[e.Request]
	if q == nil || c.attempt.number > 0 || q.call != c && q.call.correction == nil {
		return errors.New("there is no correction to make")
	}
	corrected := *cmp.Or(q.call.correction, &correction{proposed: c.args})
	if q.call == c {
		corrected.by, corrected.count, corrected.since = e.Name, corrected.count+1, q.since
		q.amended = true
	} else {
		corrected.proposed = c.args
	}
	r.freeKeys(c)
	c.args, c.correction, c.request, c.onceKey = e.Args, &corrected, nil, nil
	if c.entry != nil {
		c.entry["args"] = c.args
	}
	//plant:sim correction-drops-its-key false
	if key, has := e.Value.(string); has {
		c.onceKey = &OnceKey{Tool: c.tool.Name, Key: key}
		c.onceIdentity = r.identity(*c.onceKey)
	}
	c.followRequest()
	return nil
}

// correctedFrom reports whether a call is a correction of one with those arguments.
func (c *call) correctedFrom(tool string, args map[string]any) bool {
	return c.correction != nil && c.tool.Name == tool && value.Equal(unbound(c.tool, c.correction.proposed), unbound(c.tool, args))
}

// standsFor reports whether the request of a call that is set aside is the one to answer a proposal.
func (c *call) standsFor(p *proposal) bool {
	return c.same(p.tool, p.args) || c.correctedFrom(p.tool.Name, p.args)
}

// takeCorrection gives a new call the arguments with which it was approved ahead, if people corrected it.
// An outside agent that performs the call itself might not use them, so it is told to make the corrected call.
// earlier are the calls before it in its batch.
func (s *step) takeCorrection(p *proposal, earlier []*proposal) *refusal {
	if len(s.grants) == 0 || p.args == nil || s.visit.state.Work == machine.Approve || p.source != fromState && !p.source.proposes() {
		return nil
	}
	name := p.name
	if p.tool != nil {
		name = p.tool.Name
	}
	for _, q := range slices.Backward(slices.Clone(s.grants)) {
		c := q.call
		own := unbound(c.tool, c.args)
		switch {
		case c.tool.Name != name || passed(q.until, s.now) || slices.ContainsFunc(earlier, func(other *proposal) bool { return other.grant == q }):
		case value.Equal(own, unbound(c.tool, p.args)):
			if c.correction != nil && s.stillGranted(q) {
				p.grant, p.proposed = q, p.args
			}
			return nil
		case !c.correctedFrom(name, p.args) || !s.stillGranted(q):
		case c.tool.External && p.source == fromAgent:
			refused := deniedOpenly(correctedByPerson + string(value.Canonical(own)))
			refused.outcome.Args = own
			return refused
		default:
			p.grant, p.proposed, p.args = q, p.args, own
			return nil
		}
	}
	return nil
}

const correctedByPerson = "the call has not run, as a person corrected it; they have approved it with exactly these arguments: "

// correctionNote says, for the model that proposed a call, what people changed in it. It is empty if they
// changed nothing. It quotes only what a person wrote.
func (c *call) correctionNote() string {
	if c.correction == nil {
		return ""
	}
	var changes []string
	for _, name := range ChangedArgs(unbound(c.tool, c.correction.proposed), unbound(c.tool, c.args)) {
		if arg, kept := c.args[name]; kept {
			changes = append(changes, name+" is "+string(value.Canonical(arg)))
		} else {
			changes = append(changes, name+" is left out")
		}
	}
	if len(changes) == 0 {
		return ""
	}
	return "A person corrected this call's arguments: " + strings.Join(changes, ", ") + "."
}
