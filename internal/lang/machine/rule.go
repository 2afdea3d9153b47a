package machine

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
)

// Rule is a condition on calls. Without Require it objects to every one.
type Rule struct {
	Name    string
	Pos     document.Pos
	Require *expr.Expr
	// Approval is what lets through a call that the rule objects to. If nil,
	// nothing does.
	Approval *Approval
	// Reason is for people. Tell is all that a model may learn.
	Reason, Tell string
	// Observe says that its objections are recorded, and never enforced.
	Observe bool
}

// Approval is what a rule asks of people.
type Approval struct {
	Role    string
	Count   int
	Expires time.Duration
	See     *expr.Template
}

const maxApprovers = 100

var (
	ruleKeys     = strings.Fields("tools require else approval reason tell observe")
	approvalKeys = strings.Fields("role count expires see")
)

func (l *loader) rule(f document.Field) {
	n, what := f.Value, "the rule "+f.Key
	if !l.keys(n, what, ruleKeys) {
		return
	}
	r := &Rule{Name: f.Key, Pos: f.Pos, Reason: l.text(n.Get("reason"), "reason"), Tell: l.text(n.Get("tell"), "tell")}
	r.Observe = l.flag(n.Get("observe"), "observe", false)
	l.m.Rules = append(l.m.Rules, r)
	tools := l.ruleTools(l.need(n, "tools", what, `[TOOL]`))
	for _, t := range tools {
		if r.Observe {
			t.Observing = append(t.Observing, r)
		} else {
			t.Rules = append(t.Rules, r)
		}
	}
	scope := l.sharedScope(tools)
	r.Require = scope.Expr(l.countingMoves(n.Get("require"), tools), schema.Boolean)
	approval := n.Get("approval")
	if l.word(n.Get("else"), "else", "deny", "deny", "approve") == "deny" {
		if approval != nil {
			l.Addf(approval.Pos, "%s denies, so nobody is asked; add `else: approve`", what)
		}
		return
	}
	r.Approval = l.approval(approval, scope)
	l.checkSigners(r.Approval, f.Pos)
}

func (r reader) approval(n *node, scope *expr.Scope) *Approval {
	r.keys(n, "approval", approvalKeys)
	return &Approval{
		Role:    r.name(n.Get("role"), "role"),
		Count:   int(r.count(n.Get("count"), "count", 1, 1, maxApprovers)),
		Expires: r.duration(n.Get("expires"), "expires", 0, time.Millisecond),
		See:     scope.Template(n.Get("see")),
	}
}

// sharedScope is that of an expression about the calls of several tools.
func (l *loader) sharedScope(tools []*Tool) *expr.Scope {
	args := anObject
	for i, t := range tools {
		if i == 0 {
			args = l.args[t]
		}
		args = schema.Join(args, l.args[t])
	}
	return l.callScope(args, tools...)
}

func (l *loader) ruleTools(n *node) []*Tool {
	if n != nil && (n.Scalar == "*" || len(n.Items) == 1 && n.Items[0].Scalar == "*") {
		return slices.Collect(maps.Values(l.m.Tools))
	}
	var tools []*Tool
	for _, item := range l.list(n, `a rule's tools, unless "*",`) {
		if t := l.tool(item); t != nil && !slices.Contains(tools, t) {
			tools = append(tools, t)
		}
	}
	return tools
}
