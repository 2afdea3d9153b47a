package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

func (p *pair) states(was, is object) {
	for _, name := range allKeys(p.was.States, p.is.States) {
		switch at, a, b := p.at("state", name), p.was.States[name], p.is.States[name]; {
		case b == nil:
			at.note(Less, "it is removed", workText(a), "")
		case a == nil && endsInFailure(b):
			at.note(Same, "it is added", "", workText(b))
		case a == nil:
			at.note(More, "it is added", "", workText(b))
		case a.Work != b.Work:
			at.withRefusals(failingRun(p.is)).note(lessIf(endsInFailure(b)), "it does something else", workText(a), workText(b))
		default:
			at.state(a, b, was.at(name), is.at(name))
		}
	}
}

// endsInFailure reports whether a run that comes to a state does no more, and fails.
func endsInFailure(s *machine.State) bool { return s.Work == machine.End && !s.Success }

func workText(s *machine.State) string {
	switch s.Work {
	case machine.NoWork:
		return "no work"
	case machine.Ask:
		return "ask, seeing " + cmp.Or(s.Question.See.Expanded(), "nothing")
	case machine.Wait:
		return "wait " + s.Awaited()
	case machine.End:
		if s.Success {
			return "end: success"
		}
		return "end: failure"
	default:
		return string(s.Work) + " " + strings.Join(toolNames(s.Tools), ", ")
	}
}

func toolNames(tools []*machine.Tool) (names []string) {
	for _, t := range tools {
		names = append(names, t.Name)
	}
	return names
}

func (p place) state(a, b *machine.State, was, is object) {
	if b.Work == machine.Ask {
		p.question(a.Question, b)
		p.endingIn(b, machine.Invalid).schema("output", was["output"], is["output"])
	}
	if b.Work == machine.Listen {
		p.listen(a, b)
	}
	p.calls(a, b)
	p.template(More, "each", a.Each, b.Each)
	p.template(More, "result", a.Result, b.Result)
	p.updates("set", a.Set, b.Set)
	p.updates("append", a.Append, b.Append)
	p.updates("merge", a.Merge, b.Merge)
	if b.Work == machine.Wait || b.Work == machine.End {
		at := p
		if endsInFailure(b) {
			at = p.withRefusals(failingRun(p.is))
		}
		at.text(lessIf(endsInFailure(b) || a.Timer > 0 && b.Timer > a.Timer), string(b.Work), workText(a), workText(b))
	}
	if (a.Each == nil) == (b.Each == nil) {
		compareLimit(p, "concurrency", a.Concurrency, b.Concurrency)
	}
	compareLimit(p.endingIn(b, workOutcomes...).savingBudget(b), "retry.attempts", a.Attempts, b.Attempts)
	if a.Attempts > 1 && b.Attempts > 1 {
		p.text(Same, "retry.backoff", text.Length(a.Backoff), text.Length(b.Backoff))
	}
	p.timeout(a, b)
	compareOptionalLimit(p.withRefusals(takingCatch(p.is, b, machine.OverBudget)), "max_visits", a.MaxVisits, b.MaxVisits)
	p.next(a, b)
	p.catch(a, b)
	p.asWritten(was, is, "act", "save", "thread")
}

// endingIn gives a place whose tightenings can end a state's work in these outcomes.
func (p place) endingIn(s *machine.State, outcomes ...machine.Outcome) place {
	return p.withRefusals(func(a *refusalSearch) { a.refuse(position{}, p.is, s, false, outcomes) })
}

// savingBudget gives a place whose tightenings try a call fewer times. A tool loop and a listen
// state go on after that, with budget left for writes that they could not have made.
func (p place) savingBudget(s *machine.State) place {
	if s.Work != machine.Act && s.Work != machine.Listen {
		return p
	}
	return p.withRefusals(func(a *refusalSearch) { a.add(position{}, position{p.is, s, entered}) })
}

func (p place) timeout(a, b *machine.State) {
	// A wait that goes on when no signal comes is a time in which to object.
	if to := b.Catch[machine.TimedOut]; b.Work == machine.Wait && to != nil && !endsInFailure(to) && b.Timeout > 0 && (a.Timeout == 0 || b.Timeout < a.Timeout) {
		p.note(More, "it goes on to "+to.Name+" sooner, with no signal", "", text.Length(b.Timeout))
		return
	}
	p = p.endingIn(b, machine.TimedOut)
	for _, t := range b.Tools {
		if t.Machine != nil {
			p = p.withRefusals(loweringBudget(t.Machine, "time"))
		} else if t.Effect != machine.Read { // A call that times out is unknown, and may prove to have failed.
			p = p.endingIn(b, machine.Failed)
		}
	}
	compareOptionalLimit(p, "timeout", a.Timeout, b.Timeout)
	if delegates(b) && (a.Deadline == 0) != (b.Deadline == 0) {
		compareOptionalLimit(p, "the timeout of a child", a.Deadline, b.Deadline)
	}
}

func delegates(s *machine.State) bool {
	for _, t := range s.Tools {
		if t.Machine != nil {
			return true
		}
	}
	return false
}

func (p place) question(a *machine.Question, s *machine.State) {
	b, invalid := s.Question, p.endingIn(s, machine.Invalid)
	// What a machine permits holds for every reply, whatever the model was asked.
	p.text(Same, "the text of ask", a.Instructions, b.Instructions)
	if !p.covers(a.See, b.See) {
		p.note(More, "more may be shown to the model", a.See.Expanded(), b.See.Expanded())
	} else if !p.covers(b.See, a.See) {
		p.note(Less, "less is shown to the model", a.See.Expanded(), b.See.Expanded())
	}
	if !p.Same(a.Attach, b.Attach) { // Even to attach less may let a run go on, where it lacked a file.
		p.differs(More, "attach", a.Attach.Expanded(), b.Attach.Expanded())
	}
	if was, is := p.holds(a.Require), p.holds(b.Require); !p.SameExpr(a.Require, b.Require) && (!is.Implies(was) || !was.Implies(is)) {
		invalid.differs(lessIf(is.Implies(was)), "require", a.Require.Expanded(), b.Require.Expanded())
	}
	p.text(More, "model", strings.Join(a.Model, ", "), strings.Join(b.Model, ", "))
	p.text(Same, "reasoning_effort", a.Effort, b.Effort)
	p.text(Same, "temperature", a.Temperature, b.Temperature)
	answers := func(act *machine.State) bool { return act.Work == machine.Act && act.Thread == s.Thread }
	p.withRefusals(endingWork(p.is, answers, machine.Denied)).set("tools", toolNames(a.Tools), toolNames(b.Tools))
	p.set("choose", stateNames(a.Choose), stateNames(b.Choose))
	compareLimit(p.endingIn(s, machine.OverBudget), "max_input_chars", a.MaxInputChars, b.MaxInputChars)
	compareLimit(p, "max_result_chars", a.MaxResultChars, b.MaxResultChars)
	compareLimit(invalid, "max_output_tokens", a.MaxOutputTokens, b.MaxOutputTokens)
	if len(b.Tools) > 0 {
		compareLimit(invalid, "max_calls", a.MaxCalls, b.MaxCalls)
		compareLimit(invalid, "max_args_bytes", a.MaxArgsBytes, b.MaxArgsBytes)
	}
}

func (p *pair) holds(e *expr.Expr) *expr.Condition {
	if e == nil {
		return expr.All()
	}
	return p.When(e, true)
}

func stateNames(states []*machine.State) (names []string) {
	for _, s := range states {
		names = append(names, s.Name)
	}
	return names
}

func (p place) calls(a, b *machine.State) {
	was, is := map[string]machine.Proposal{}, map[string]machine.Proposal{}
	for _, c := range a.Calls {
		was[c.Name] = c
	}
	for _, c := range b.Calls {
		is[c.Name] = c
	}
	spelt := func(c machine.Proposal) string {
		if c.Tool == nil {
			return ""
		}
		return c.Tool.Name + " " + c.Args.Expanded()
	}
	// Calls are admitted and started in the order in which they are written.
	if before, after := callNames(a), callNames(b); !slices.Equal(before, after) && missing(before, after)+missing(after, before) == "" {
		p.note(More, "its calls start in another order", strings.Join(before, ", "), strings.Join(after, ", "))
	}
	for _, name := range allKeys(was, is) {
		// Even to drop one call of several may drop a check that the others relied on.
		if x, y := was[name], is[name]; x.Tool == nil || y.Tool == nil || x.Tool.Name != y.Tool.Name || !p.Same(x.Args, y.Args) {
			p.differs(More, strings.TrimSpace("the call "+name), spelt(x), spelt(y))
		}
	}
}

func callNames(s *machine.State) (names []string) {
	for _, c := range s.Calls {
		names = append(names, c.Name)
	}
	return names
}

// updates compares `set`, `append` or `merge`. Any change may permit more, because a rule
// or a model may read the variable.
func (p place) updates(key string, a, b []machine.Update) {
	was, is := map[string]*expr.Template{}, map[string]*expr.Template{}
	for _, u := range a {
		was[u.Name] = u.Value
	}
	for _, u := range b {
		is[u.Name] = u.Value
	}
	for _, name := range allKeys(was, is) {
		p.template(More, key+" "+name, was[name], is[name])
	}
}
