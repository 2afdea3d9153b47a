package machine

import (
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
)

// Approval is what a rule or a limit asks of people.
type Approval struct {
	Role    string
	Count   int
	Expires time.Duration
	See     *expr.Template
	// By, unless nil, names the only people who may decide. Not names those who may not.
	By, Not *expr.Template
	// Amend names the arguments that an approver may correct.
	Amend    []string
	Escalate []Escalation
}

// Escalation lets a role decide too, once a request has stood for a time.
type Escalation struct {
	Role    string `json:"role"`
	AfterMS int64  `json:"after_ms"`
}

const (
	maxApprovers   = 100
	maxEscalations = 10
)

var (
	approvalKeys   = strings.Fields("role count expires see by not amend escalate")
	escalationKeys = strings.Fields("after role")
)

func (r reader) approval(n *node, scope *expr.Scope) *Approval {
	r.keys(n, "approval", approvalKeys)
	a := &Approval{
		Role:    r.name(n.Get("role"), "role"),
		Count:   int(r.count(n.Get("count"), "count", 1, 1, maxApprovers)),
		Expires: r.duration(n.Get("expires"), "expires", 0, time.Millisecond),
		See:     scope.Template(n.Get("see")),
		By:      r.people(n.Get("by"), "by", scope),
		Not:     r.people(n.Get("not"), "not", scope),
	}
	for _, item := range r.list(n.Get("amend"), "amend") {
		a.Amend = append(a.Amend, r.text(item, "an argument's name"))
	}
	steps := r.list(n.Get("escalate"), "escalate")
	if len(steps) > maxEscalations {
		r.Addf(n.Get("escalate").Pos, "escalate is limited to %d entries", maxEscalations)
	}
	for _, step := range steps {
		if r.keys(step, "an entry of escalate", escalationKeys) {
			a.Escalate = append(a.Escalate, r.escalation(step, a.Expires))
		}
	}
	return a
}

func (r reader) escalation(n *node, expires time.Duration) Escalation {
	const what = "an entry of escalate"
	after := r.duration(r.need(n, "after", what, "2d"), "after", 0, time.Millisecond)
	if expires > 0 && after >= expires {
		r.Addf(n.Get("after").Pos, "the request has expired by then; make after shorter than expires")
	}
	return Escalation{Role: r.name(r.need(n, "role", what, "manager"), "role"), AfterMS: after.Milliseconds()}
}

// people compiles a template that gives a name, or lists of names.
func (r reader) people(n *node, key string, scope *expr.Scope) *expr.Template {
	if n == nil {
		return nil
	}
	t := scope.Template(n)
	name := t.Shape()
	for name != nil && name.Type == schema.Array {
		name = name.Elem
	}
	switch {
	case n.Kind == document.Scalar && n.Scalar == nil, n.Kind == document.List && len(n.Items) == 0:
		r.Addf(n.Pos, "%s is empty; give an expression for a name or a list of names, or remove it", key)
	case !aString.Admits(name):
		r.Addf(n.Pos, "%s must give a name or a list of names, and this has a value of type %s", key, name.Type)
	}
	return t
}

// peopleLets gives the lets that say who may decide, as further parts of a version.
func (a *Approval) peopleLets() []any {
	if a == nil || a.By == nil && a.Not == nil {
		return nil
	}
	return []any{a.By.Lets(), a.Not.Lets()}
}

// markAmendable sets [Tool.Amendable], which the types of expressions depend on, before any is compiled.
func (l *loader) markAmendable(root *node) {
	for _, section := range []*node{root.Get("rules"), root.Get("limits")} {
		if section == nil {
			continue
		}
		for _, f := range section.Fields {
			if f.Value.Get("approval").Get("amend") == nil {
				continue
			}
			for _, t := range l.ruleTools(f.Value.Get("tools")) {
				t.Amendable = true
			}
		}
	}
}

// checkApproval holds the approval of a rule or a limit, if it has one, to the rest of the machine.
func (l *loader) checkApproval(a *Approval, f document.Field, tools []*Tool) {
	if a == nil {
		return
	}
	l.checkSigners(a, f.Pos)
	var known []string
	for _, t := range tools {
		known = append(known, t.Args.Shape().Names()...)
	}
	for i, name := range a.Amend {
		at := f.Value.Get("approval").Get("amend").Items[i].Pos
		binds := func(t *Tool) bool { return slices.Contains(t.Bound, name) }
		takes := func(t *Tool) bool { return !binds(t) && len(t.Args.Shape().Names()) == 0 }
		switch {
		case len(tools) == 0 || slices.ContainsFunc(tools, takes):
		case !slices.ContainsFunc(tools, func(t *Tool) bool { return !binds(t) }):
			l.Addf(at, "the tool binds %s, so nobody can correct it; remove it from amend", name)
		case !slices.Contains(known, name):
			l.missing(at, "argument", name, func() []string { return known })
		}
	}
}

// Deciders says who may decide and what they may correct, beyond the role and the count.
func (a *Approval) Deciders() string {
	var parts []string
	if a.By != nil {
		parts = append(parts, "only by "+a.By.Expanded())
	}
	if a.Not != nil {
		parts = append(parts, "never by "+a.Not.Expanded())
	}
	for _, step := range a.Escalate {
		parts = append(parts, "by "+step.Role+" too after "+text.Length(time.Duration(step.AfterMS)*time.Millisecond))
	}
	if len(a.Amend) > 0 {
		parts = append(parts, "who may correct "+strings.Join(a.Amend, " and "))
	}
	return strings.Join(parts, ", ")
}
