package machine

import (
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/lang/trust"
)

// Rule is a condition on calls. Without Require or Trusted it objects to every one.
type Rule struct {
	Name string
	Pos  document.Pos
	From From
	// Version is the same for rules that object to the same calls, and ask the same of people.
	Version string
	// Tools names those whose calls it judges. With AllTools, it judges those of any other too.
	Tools    []string
	AllTools bool
	Require  *expr.Expr
	// Trusted are the arguments whose values must have come from a trusted place, once the run is
	// tainted. TrustedFrom, unless empty, names the only sources that count.
	Trusted     []trust.Guard
	TrustedFrom []string
	// Approval is what lets through a call that the rule objects to. If nil,
	// nothing does.
	Approval *Approval
	// Reason is for people. Tell is all that a model may learn.
	Reason, Tell string
	// Observe says that its objections are recorded, and never enforced.
	Observe bool
}

const versionChars = 32

var ruleKeys = strings.Fields("tools require trusted from else approval reason tell observe")

// Covers reports whether the rule judges the calls of the tool with a name.
func (r *Rule) Covers(tool string) bool { return r.AllTools || slices.Contains(r.Tools, tool) }

func (l *loader) machineRule(f document.Field) {
	what := "the rule " + f.Key
	if !l.keys(f.Value, what, ruleKeys) {
		return
	}
	named := l.need(f.Value, "tools", what, `[TOOL]`)
	tools := l.ruleTools(named)
	r := l.rule(f, l.countingMoves(f.Value.Get("require"), tools), l.sharedScope(tools))
	l.checkGuards(r, f.Value, tools)
	if l.m.Trust.Any() && (len(r.Trusted) > 0 || r.ReadsTaint()) { // It objects to other calls when other sources are trusted.
		r.Version = versionOf(f.Value, r.Version, string(value.Canonical(l.m.Trust)))
	}
	r.AllTools, l.m.Rules = allTools(named), append(l.m.Rules, r)
	for _, t := range tools {
		r.Tools = append(r.Tools, t.Name)
		if r.Observe {
			t.Observing = append(t.Observing, r)
		} else {
			t.Rules = append(t.Rules, r)
		}
	}
	slices.Sort(r.Tools)
	l.checkApproval(r.Approval, f, tools)
}

// rule reads all of a rule but its tools. scope has the names that its expressions may read.
func (r reader) rule(f document.Field, require *node, scope *expr.Scope) *Rule {
	n := f.Value
	rule := &Rule{
		Name: f.Key, Pos: f.Pos, Reason: r.text(n.Get("reason"), "reason"), Tell: r.text(n.Get("tell"), "tell"),
		Observe: r.flag(n.Get("observe"), "observe", false), Require: scope.Expr(require, schema.Boolean),
	}
	if approval := n.Get("approval"); r.word(n.Get("else"), "else", "deny", "deny", "approve") == "approve" {
		rule.Approval = r.approval(approval, scope)
	} else if approval != nil {
		r.Addf(approval.Pos, "the rule %s denies, so nobody is asked; add `else: approve`", f.Key)
	}
	r.guards(rule, n)
	rule.Version = versionOf(n, append([]any{rule.Require.Lets()}, rule.Approval.peopleLets()...)...)
	return rule
}

// versionOf names what a rule or a limit does to a call that it covers, however it explains
// that. lets are those that its expressions use. Records hold it, so it is part of the semantics.
func versionOf(n *node, lets ...any) string {
	written := n.Without("tools", "observe", "reason", "tell")
	return value.Sum("pawl/rule/1", value.Canonical(append(lets, written.Value()))).String()[:versionChars]
}

func allTools(n *node) bool {
	return n != nil && (n.Scalar == "*" || len(n.Items) == 1 && n.Items[0].Scalar == "*")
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
	if allTools(n) {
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
