package machine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
)

// Limit bounds what all the runs of a scope do together. Its totals are known by its name
// and the value of its key, so they outlast an edit of Max or Per.
type Limit struct {
	Name string
	Pos  document.Pos
	// From and Version are as in [Rule].
	From    From
	Version string
	// Tools names those whose calls it counts, in order. With AllTools, it counts those of any other too.
	Tools    []string
	AllTools bool
	// Key, unless nil, gives each of its values a total of its own. Sum gives a call's amount,
	// which is otherwise 1.
	Key, Sum *expr.Template
	Max      *apd.Decimal
	Per      Window
	// A call that does not fit waits for room, or needs the Approval, or else is denied.
	Waits    bool
	Approval *Approval
	// Observe has it count and record, and stop nothing.
	Observe bool
	// StoreWide gives it the same totals for every machine, whatever their scopes.
	StoreWide bool
	// Reason is for people. Tell is all that a model may learn.
	Reason, Tell string
}

// Covers reports whether the limit counts the calls of the tool with a name.
func (l *Limit) Covers(tool string) bool { return l.AllTools || slices.Contains(l.Tools, tool) }

// Else is the word for what becomes of a call that does not fit.
func (l *Limit) Else() string {
	switch {
	case l.Waits:
		return "wait"
	case l.Approval != nil:
		return "approve"
	}
	return "deny"
}

// Cap gives the most and its window in words, as in "100 in any 1d".
func (l *Limit) Cap() string { return l.Max.Text('f') + " " + l.Per.String() }

// String says what the limit allows.
func (l *Limit) String() string {
	what := "the number of calls"
	if l.Sum != nil {
		what = "the sum of " + l.Sum.Expanded() + " over calls"
	}
	words := what + " of " + cmp.Or(strings.Join(l.Tools, ", "), "any tool") + " is at most " + l.Cap()
	if l.Key != nil {
		words += ", for each " + l.Key.Expanded()
	}
	return words
}

var limitKeys = strings.Fields("tools key sum max per else approval observe reason tell")

func (l *loader) machineLimit(f document.Field) {
	what := "the limit " + f.Key
	if !l.keys(f.Value, what, limitKeys) {
		return
	}
	l.checkUnlikeRules(f, l.m.Rules)
	tools := l.ruleTools(l.need(f.Value, "tools", what, `[TOOL]`))
	limit := l.limit(f, l.sharedScope(tools))
	for _, t := range tools {
		t.Limits, limit.Tools = append(t.Limits, limit), append(limit.Tools, t.Name)
	}
	slices.Sort(limit.Tools)
	limit.AllTools = allTools(f.Value.Get("tools"))
	l.checkApproval(limit.Approval, f, tools)
	l.m.Limits = append(l.m.Limits, limit)
}

func (r reader) checkUnlikeRules(limit document.Field, rules []*Rule) {
	if slices.ContainsFunc(rules, func(rule *Rule) bool { return rule.Name == limit.Key }) {
		r.Addf(limit.Pos, "a rule is called %s too, and an approval for one must not count for the other; rename one", limit.Key)
	}
}

// limit reads all of a limit but its tools. scope has the names that its expressions may read.
func (r reader) limit(f document.Field, scope *expr.Scope) *Limit {
	n, what := f.Value, "the limit "+f.Key
	limit := &Limit{
		Name: f.Key, Pos: f.Pos,
		Key: scope.Template(n.Get("key")), Sum: scope.Template(n.Get("sum")),
		Max: r.amount(r.need(n, "max", what, "100"), "max"), Per: r.window(n.Get("per")),
		Observe: r.flag(n.Get("observe"), "observe", false),
		Reason:  r.text(n.Get("reason"), "reason"), Tell: r.text(n.Get("tell"), "tell"),
	}
	if sum := n.Get("sum"); sum != nil && value.TypeName(sum.Scalar) != "string" {
		r.amount(sum, "sum")
	} else if shape := limit.Sum.Shape(); !schema.Of(schema.Number).Admits(shape) {
		r.Addf(sum.Pos, "sum must give a number, and this is of type %s", shape.Type)
	}
	verdict := r.word(n.Get("else"), "else", "deny", "deny", "approve", "wait")
	limit.Waits = verdict == "wait"
	if approval := n.Get("approval"); verdict == "approve" {
		limit.Approval = r.approval(approval, scope)
	} else if approval != nil {
		r.Addf(approval.Pos, "%s asks nobody; give it `else: approve`", what)
	}
	limit.Version = versionOf(n, append([]any{limit.Key.Lets(), limit.Sum.Lets()}, limit.Approval.peopleLets()...)...)
	return limit
}

func (r reader) amount(n *node, what string) *apd.Decimal {
	amount := new(apd.Decimal)
	if n == nil {
		return amount
	}
	if _, isNumber := value.NumberText(n.Scalar); !isNumber || value.CompareNumbers(n.Scalar, int64(0)) < 0 {
		r.Addf(n.Pos, "%s must be a number from 0 up, not %s", what, n.Describe())
		return amount
	}
	_, _, _ = amount.SetString(value.Plain(n.Scalar)) // The text of a number is a decimal.
	return amount
}
