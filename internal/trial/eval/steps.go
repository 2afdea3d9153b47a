package eval

import (
	"cmp"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

// byDataset is the [core.Person.Via] of the people whom a case plays.
const byDataset = "dataset"

// unnamed is who takes a step that names nobody.
const unnamed = "eval"

// verdict is what becomes of a step.
type verdict string

// A call is allowed, denied, held for a person or queued. A person's decision is accepted or refused.
const (
	allowed  verdict = "allowed"
	denied   verdict = "denied"
	held     verdict = "held"
	queued   verdict = "queued"
	accepted verdict = "accepted"
	refused  verdict = "refused"
)

// step is what a person or an outside agent does when a run waits. With no kind of input,
// they let time pass.
type step struct {
	line  int
	in    core.Input
	pause time.Duration
	// tool, unless empty, is the one whose request is answered.
	tool string
	// result, unless nil, stands in for an agent's call.
	result *tool.Result

	want verdict
	// by, unless nil, names in order all the rules and limits that must object.
	by []string
	// reason must be in what is said.
	reason string
}

// asserts reports whether the step holds the machine to anything but taking an answer.
func (s step) asserts() bool { return s.want != accepted }

// writesExternally reports whether the step has an agent perform a write itself.
func (s step) writesExternally(m *machine.Machine) bool {
	t := m.Tools[s.in.Name]
	return s.in.Kind == core.InputPropose && s.want == allowed && t != nil && t.External && t.Effect != machine.Read
}

var (
	stepKinds = map[string]core.InputKind{
		"approve": core.InputApprove, "reject": core.InputReject, "signal": core.InputSignal, "resolve": core.InputResolve,
		"cancel": core.InputCancel, "call": core.InputPropose,
	}
	kindKeys     = []string{"approve", "reject", "signal", "resolve", "wait", "call"}
	decisionKeys = []string{"as", "roles", "expect", "reason"}
	// stepKeys has the keys that may go with each of kindKeys.
	stepKeys = map[string][]string{
		"approve": append([]string{"args"}, decisionKeys...),
		"reject":  decisionKeys,
		"signal":  append([]string{"payload"}, decisionKeys...),
		"resolve": append([]string{"result"}, decisionKeys...),
		"wait":    {"as", "roles"},
		"call":    slices.Concat([]string{"args", "expect", "by", "reason"}, attemptKeys, codeKeys),
	}
)

// steps reads the steps of the case n, which may be written under either of two keys.
func (l *loader) steps(c *Case, n *node) {
	c.stepsKey = "steps"
	if people := n.Get("people"); people != nil && n.Get("steps") != nil {
		l.Addf(people.Pos, "the case has both steps and people; list them all under steps, in order")
	} else if people != nil {
		c.stepsKey = "people"
	}
	l.addSteps(c, n.Get(c.stepsKey))
}

// addSteps reads a list within the list too, so that an alias can stand for several steps.
func (l *loader) addSteps(c *Case, list *node) {
	for _, item := range l.items(list, c.stepsKey) {
		if item.Kind == document.List {
			l.addSteps(c, item)
		} else {
			c.steps = append(c.steps, l.step(item, "an entry of "+c.stepsKey))
		}
	}
}

func (l *loader) step(n *node, what string) step {
	by := &core.Person{ID: unnamed, Via: byDataset}
	s := step{in: core.Input{By: by}, line: n.Line, want: accepted}
	if n.Kind != document.Map {
		s.in.Kind = stepKinds[l.Word(n, what, "", "approve", "reject", "cancel")]
		return s
	}
	if !slices.ContainsFunc(kindKeys, func(key string) bool { return n.Get(key) != nil }) {
		l.Keys(n, what, slices.Concat(kindKeys, stepKeys["signal"], stepKeys["call"]))
	}
	key, v := l.oneOf(n, what, kindKeys)
	if key == "" {
		return s
	}
	l.Keys(n, "a step with `"+key+"`", append([]string{key}, stepKeys[key]...))
	s.in.Kind, s.reason = stepKinds[key], l.Text(n.Get("reason"), "reason")
	switch key {
	case "call":
		l.call(&s, n)
		return s
	case "approve", "reject":
		s.tool = known(l, "tool", l.Text(v, key), v.Pos, tools)
		if args := n.Get("args"); args != nil {
			s.in.Value = l.object(args, "args")
		}
	case "signal":
		s.in.Name = known(l, "signal", l.Text(v, key), v.Pos, signals)
		s.in.Value = l.withFiles(cmp.Or(n.Get("payload"), &node{Kind: document.Map}), l.payloadSchema(s.in.Name))
	case "resolve":
		s.in.Outcome = machine.Outcome(l.Word(v, key, "", string(machine.Succeeded), string(machine.Failed)))
		s.in.Value = cmp.Or(n.Get("result"), &node{}).Value()
	case "wait":
		var ok bool
		s.pause, ok = machine.ParseDuration(value.Text(v.Scalar))
		if !ok {
			l.Addf(v.Pos, "wait must be a length of time, such as 30s, 2h or 7d")
		}
	}
	by.ID, by.Roles = cmp.Or(l.Name(n.Get("as"), "as"), by.ID), l.roles(n.Get("roles"))
	s.want = verdict(l.Word(n.Get("expect"), "a decision's expect", string(accepted), string(accepted), string(refused)))
	if reason := n.Get("reason"); reason != nil && s.want == accepted {
		l.Addf(reason.Pos, "reason is what a refusal must say; add `expect: refused`")
	}
	return s
}

// call reads a call that an outside agent makes.
func (l *loader) call(s *step, n *node) {
	name := n.Get("call")
	if !l.m.Listens() {
		l.Addf(name.Pos, "the machine has no listen state, so no outside agent can call it; for a model's calls, use `script`")
	}
	s.in.Name, s.in.Args = l.Text(name, "call"), string(value.Canonical(l.object(n.Get("args"), "args")))
	s.want = verdict(l.Word(n.Get("expect"), "a call's expect", string(allowed), string(allowed), string(denied), string(held), string(queued)))
	// A misspelt tool is denied too, so a step that means an invented one must give the reason.
	if s.want != denied || s.reason == "" {
		known(l, "tool", s.in.Name, name.Pos, tools)
	}
	if by := n.Get("by"); by != nil {
		names := []*node{by}
		if by.Kind == document.List {
			names = l.List(by, "by")
		}
		for _, name := range names {
			s.by = append(s.by, l.Text(name, "by"))
			if err := allKnown("rule or limit", s.by[len(s.by)-1:], l.rulebook().names()); err != nil {
				l.Addf(name.Pos, "the machine has %v", err)
			}
		}
		slices.Sort(s.by)
	}
	if objection := cmp.Or(n.Get("by"), n.Get("reason")); objection != nil && (s.want == allowed || s.want == queued) {
		l.Addf(objection.Pos, "nothing objects to a call that is %s; write `expect: denied` or `expect: held`", s.want)
	}
	if slices.ContainsFunc(slices.Concat(attemptKeys, codeKeys), func(key string) bool { return n.Get(key) != nil }) {
		s.result = new(l.attempt(n, "a call's stand-in", s.in.Name))
	}
}
