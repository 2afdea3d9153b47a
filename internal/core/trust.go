package core

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
	"github.com/pawl/pawl/internal/lang/trust"
)

// A run lists what it is given as its events are applied. The list only points at values that
// the run holds, and nothing reads it until a rule asks. So a rule that comes into force later,
// by the policy or an edit, is judged on the run's whole past.
//
// `data`, `let` and a model's reply are not in the list. They can only repeat what is, so a
// value that passes through them keeps its label and gains none.

const gatewayContext = "the agent's own context, which a gateway can't see"

// labels gives what the run has been given, as some declarations see it.
func (r *Run) labels(declared *trust.Declared) *trust.Labels {
	if r.labelled[declared] == nil {
		// The labels of an edit that has been replaced are let go.
		maps.DeleteFunc(r.labelled, func(other *trust.Declared, _ *trust.Labels) bool {
			return other != &r.m.Trust && declared != &r.m.Trust
		})
		if r.labelled == nil {
			r.labelled = map[*trust.Declared]*trust.Labels{}
		}
		r.labelled[declared] = trust.New(declared)
	}
	return r.labelled[declared].Follow(r.arrivals)
}

// labelsFor gives the labels by which a rule judges. An edit's go by what the edit trusts.
func (r *Run) labelsFor(rule *machine.Rule) *trust.Labels {
	if rule.From != machine.FromEdit {
		return r.labels(&r.m.Trust)
	}
	return r.labels(cmp.Or(r.load(rule.From, &rulebook{}).Declared(), &r.m.Trust))
}

// Tainted reports whether the run has been given any untrusted text.
func (r *Run) Tainted() bool { return r.labels(&r.m.Trust).Tainted(len(r.arrivals)) }

// chosenAt is how many arrivals could have steered a call. What comes after its admission
// can't, so its verdict does not depend on when its turn comes.
func (r *Run) chosenAt(p *proposal) int {
	if p.admitted != nil {
		return p.admitted.chosen
	}
	return len(r.arrivals)
}

func (r *Run) taintedFor(labels *trust.Labels, p *proposal) bool {
	return p.throughGateway || labels.Tainted(r.chosenAt(p))
}

// varsOf gives a rule the `tainted` of its own labels.
func (r *Run) varsOf(rule *machine.Rule, p *proposal, vars expr.Vars) expr.Vars {
	if rule.From != machine.FromEdit {
		return vars
	}
	return func(name string) any {
		if name == expr.Tainted {
			return r.taintedFor(r.labelsFor(rule), p)
		}
		return vars(name)
	}
}

// meetsTrust reports whether a call meets a rule's `trusted`.
func (r *Run) meetsTrust(rule *machine.Rule, p *proposal) bool {
	if len(rule.Trusted) == 0 {
		return true
	}
	labels := r.labelsFor(rule)
	return !r.taintedFor(labels, p) || labels.Trusted(r.trustQuestion(rule, p))
}

func (r *Run) trustQuestion(rule *machine.Rule, p *proposal) *trust.Question {
	return &trust.Question{
		Guards: rule.Trusted, From: rule.TrustedFrom, Args: p.args, Shape: p.tool.Args.Shape(), Fixed: r.fixedArguments(p), Chosen: r.chosenAt(p),
	}
}

// fixedArguments gives, by argument, the values that the machine's own file gives a call.
func (r *Run) fixedArguments(p *proposal) map[string][]any {
	templates, state := []*expr.Template{p.tool.Bind}, r.visit.state
	if p.admitted != nil {
		state = p.admitted.state
	}
	for _, own := range state.Calls {
		if own.Tool.Name == p.tool.Name {
			templates = append(templates, own.Args)
		}
	}
	fixed := map[string][]any{}
	for _, t := range templates {
		for name, part := range t.Fields() {
			fixed[name] = append(fixed[name], part.Constants()...)
		}
	}
	return fixed
}

// noteOrigin lists what a run has been given when it starts.
func (r *Run) noteOrigin(o *Origin) {
	// A session's input is pawl's own. A parent that says nothing of trust vouches for nothing.
	input := trust.Arrival{Kind: trust.Input, Value: o.Input, Partial: o.Session != nil, Handover: o.Trust}
	if o.Parent != "" && o.Trust == nil {
		input.Handover = &trust.Handover{Tainted: true, Opaque: true}
	}
	// The first release did not mark a gateway's runs.
	if o.Gateway || o.Semantics == semantics.First && r.m.Listens() {
		r.noteGateway()
	}
	r.arrivals = append(r.arrivals, input)
	if o.Session != nil {
		r.noteSession(o.Session)
	}
}

func (r *Run) noteGateway() {
	if !r.behindGateway {
		r.behindGateway, r.arrivals = true, append(r.arrivals, trust.Arrival{Kind: trust.Unseen, Name: gatewayContext})
	}
}

// noteSession lists what a session was given in its earlier runs.
func (r *Run) noteSession(s *Session) {
	if s.Tainted {
		r.arrivals = append(r.arrivals, trust.Arrival{Kind: trust.Unseen, Name: "what the session read before its machine was edited"})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Signals)) {
		for _, payload := range s.Signals[name] {
			r.arrivals = append(r.arrivals, trust.Arrival{Kind: trust.Signal, Name: name, Value: payload})
		}
	}
	for _, earlier := range s.Calls {
		t := r.m.Tools[earlier.Tool]
		a := trust.Arrival{Kind: trust.Started, Name: earlier.Tool, Args: earlier.Args, Chosen: len(r.arrivals), Write: t == nil || isWrite(t)}
		a.Opaque = len(a.Args) == 0 || r.keepsLessThanWritten(a.Args)
		r.arrivals = append(r.arrivals, a)
		a.Kind, a.Opaque, a.Value, a.Partial = trust.Result, false, earlier.Result, earlier.Result == nil
		if earlier.Status == Failed {
			a.Kind = trust.Failure
		}
		r.arrivals = append(r.arrivals, a)
	}
}

// keepsLessThanWritten reports whether a hook has recorded what a call does in place of its arguments.
func (r *Run) keepsLessThanWritten(args map[string]any) bool {
	return r.origin.Session != nil && args["does"] != nil
}

// noteArrival lists what an event gives the run. It comes before the event is applied.
func (r *Run) noteArrival(in *Input, e *Event) {
	//exhaustive:ignore The other events give a run nothing from outside.
	switch e.Kind {
	case EventReceive:
		r.arrivals = append(r.arrivals, trust.Arrival{Kind: trust.Signal, Name: e.Name, Value: in.Value})
	case EventAdmit:
		if in.Transient { // A gateway may take up a run that it did not start.
			r.noteGateway()
		}
	case EventAmend:
		if c := r.openCall(e.ID); c != nil && e.Name != "" {
			typed := maps.Clone(e.Args)
			maps.DeleteFunc(typed, func(name string, v any) bool { return value.Equal(v, c.args[name]) })
			r.arrivals = append(r.arrivals, trust.Arrival{Kind: trust.Typed, Name: e.Name, Value: typed})
		}
	case EventDispatch:
		if c := r.openCall(e.ID); c != nil && (isWrite(c.tool) || c.tool.External) {
			a := c.arrival(trust.Started)
			a.Opaque = r.keepsLessThanWritten(c.args)
			r.arrivals = append(r.arrivals, a)
		}
	case EventSettle, EventRetry, EventUnknown:
		if c := r.openCall(e.ID); c != nil && in.ID == c.id {
			r.noteOutcome(c, in, e)
		}
	}
}

func (c *call) arrival(kind trust.Kind) trust.Arrival {
	return trust.Arrival{Kind: kind, Name: c.tool.Name, Call: c.id, Args: c.args, Chosen: c.chosen, Write: isWrite(c.tool), External: c.tool.External}
}

// noteOutcome lists what a tool, a child or a person has said of a call.
func (r *Run) noteOutcome(c *call, in *Input, e *Event) {
	a, result := c.arrival(trust.Result), in.Result
	switch {
	case in.Kind == InputResolve && in.Value != nil:
		a.Value, a.Partial = in.Value, c.tool.External
	case result == nil:
		return
	case e.Outcome == machine.Succeeded:
		a.Value, a.Opaque = result.Value, r.m.UsesTrust && r.besideWriter(c, false)
		a.Partial = c.tool.External && result.Value == nil || r.saysMore(c, result.Raw)
	case result.End == tool.TimedOut && result.Log == "" && result.Value == nil && result.Raw == nil:
		return
	default:
		a.Kind, a.Value = trust.Failure, []any{result.Error, result.Log, result.Value}
	}
	if in.Child != nil && c.child != nil && !childRefused(in) {
		a.Handover = cmp.Or(in.Child.Trust, &trust.Handover{Tainted: true, Opaque: true})
	}
	r.arrivals = append(r.arrivals, a)
}

// saysMore reports whether a model may read more of a result than the value in which some
// fields are trusted. An MCP result has blocks beside its structured content.
func (r *Run) saysMore(c *call, raw *tool.Raw) bool {
	return raw != nil && raw.MCP != "" && len(r.m.Trust.Tools[c.tool.Name]) > 0 && raw.ForModel() != raw.Output()
}

// besideWriter reports whether another run of the family may write while a call is open, unseen
// by it. A child also sees nothing of its parent's other calls.
func (r *Run) besideWriter(c *call, asChild bool) bool {
	if !r.m.May.Delegate || c.state.Concurrency == 1 && c.state.Work == machine.Call {
		return false
	}
	writes := func(t *machine.Tool) bool {
		return asChild && isWrite(t) || t.Machine != nil && slices.ContainsFunc(t.Machine.Family(), hasWrites)
	}
	if asChild && r.listening() {
		return c.state.Concurrency > 1 && slices.ContainsFunc(c.state.Tools, writes)
	}
	for other := r.visit.from(0, asChild); other != nil; other = r.visit.from(other.position+1, asChild) {
		if other != c && !other.in(phaseSettled) && (asChild || other.child != nil) && writes(other.tool) {
			return true
		}
	}
	return false
}

// handOverTo says what a call's child is told of its input, if the family uses trust. It is
// the same whenever it is asked.
func (r *Run) handOverTo(c *call) *trust.Handover {
	if !c.child.labelled {
		return nil
	}
	fixed := slices.Concat(slices.Collect(maps.Values(r.fixedArguments(c.proposal())))...)
	h := r.labels(&r.m.Trust).HandOver(c.args, fixed, c.chosen, c.child.arrivalsAtStart, 0)
	h.Opaque, h.Private = h.Opaque || c.child.besideWriter, r.private()
	return h
}

// handBack says what a child's parent is told of its result, if the parent told it of its input.
func (r *Run) handBack() *trust.Handover {
	if r.origin.Trust == nil {
		return nil
	}
	fixed := []any{}
	if result := r.visit; result != nil && result.state.Result != nil {
		fixed = result.state.Result.Constants()
	}
	return r.labels(&r.m.Trust).HandOver(r.end.Value, fixed, len(r.arrivals), len(r.arrivals), 1)
}

func (r *Run) private() bool { return r.m.Hides() || r.origin.Trust != nil && r.origin.Trust.Private }

// explainTrust says where the values came from that a rule guards in a call, or else what
// tainted the run. It gives nothing for a rule that is not about trust, or a run that is clean.
func (r *Run) explainTrust(rule *machine.Rule, p *proposal) (findings []trust.Finding) {
	if len(rule.Trusted) == 0 && !rule.ReadsTaint() {
		return nil
	}
	labels := r.labelsFor(rule)
	if !r.taintedFor(labels, p) {
		return nil
	}
	findings = labels.Explain(r.trustQuestion(rule, p))
	if rule.ReadsTaint() && labels.Tainted(r.chosenAt(p)) {
		findings = append(findings, labels.ExplainTaint(r.chosenAt(p)))
	}
	if r.private() { // A result may repeat the hidden field.
		for i := range findings {
			findings[i].Passage = ""
		}
	}
	return findings
}

// Provenance says where the guarded values came from in the call that a request is for. It is
// for people alone.
func (r *Run) Provenance(request string) (findings []trust.Finding) {
	q := r.requests[request]
	if q == nil {
		return nil
	}
	for _, rule := range (&step{Run: r}).rulebookOf(q.call.tool).enforced {
		if !slices.ContainsFunc(q.needs, func(need Need) bool { return need.Rule == rule.Name && need.From == rule.From }) {
			continue
		}
		for _, f := range r.explainTrust(rule, q.call.proposal()) {
			if !slices.Contains(findings, f) {
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// proposal gives an admitted call as the gate judges it again.
func (c *call) proposal() *proposal {
	return &proposal{source: c.source, tool: c.tool, args: c.args, onceKey: c.onceKey, admitted: c}
}
