package expr

import (
	"math/big"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/pawl/pawl/internal/data/value"
)

// Condition says that expressions come out a certain way, and give no error.
type Condition struct {
	kind  conditionKind
	parts []*Condition
	// subject identifies the value that is tested. negated turns an opaque test, or one
	// among values, into its opposite.
	subject value.Digest
	negated bool
	limit   *big.Rat
	strict  bool
	values  []value.Digest
}

// conditionKind says what a Condition asserts, and so which of its fields are used.
type conditionKind int

const (
	allOf    conditionKind = iota // every one of parts holds
	anyOf                         // at least one of parts holds
	opaque                        // subject is true
	ordered                       // subject is a pair, whose first is less than its second
	atMost                        // subject is at most limit
	atLeast                       // subject is at least limit
	among                         // subject is one of values
	present                       // subject gives no error
	numeric                       // subject is a number
	testable                      // the opaque or ordered test of subject gives no error
)

type outcome struct {
	e     *Expr
	holds bool
}

// All holds when every part does, and so always if there is none.
func All(parts ...*Condition) *Condition { return &Condition{kind: allOf, parts: parts} }

// Any holds when some part does, and so never if there is none.
func Any(parts ...*Condition) *Condition { return &Condition{kind: anyOf, parts: parts} }

// When is the condition that e is true or, unless holds is set, false.
func (c *Comparer) When(e *Expr, holds bool) *Condition {
	if c.conditions == nil {
		c.conditions = map[outcome]*Condition{}
	}
	key := outcome{e, holds}
	if c.conditions[key] == nil {
		c.conditions[key] = c.condition(e, e.tree().Expr(), holds)
	}
	return c.conditions[key]
}

func (c *Comparer) condition(e *Expr, n ast.Expr, holds bool) *Condition {
	if let := e.lets[n.AsIdent()]; let != nil {
		return c.When(let, holds)
	} else if b, ok := n.AsLiteral().(types.Bool); ok && bool(b) == holds {
		return All()
	} else if ok {
		return Any()
	}
	args := n.AsCall().Args()
	switch op := n.AsCall().FunctionName(); op {
	case operators.LogicalNot:
		return c.condition(e, args[0], !holds)
	case operators.LogicalAnd, operators.LogicalOr:
		both := []*Condition{c.condition(e, args[0], holds), c.condition(e, args[1], holds)}
		if holds == (op == operators.LogicalAnd) {
			return All(both...)
		}
		return Any(both...)
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		lesser, greater := args[0], args[1]
		if holds == (op == operators.Greater || op == operators.GreaterEquals) {
			lesser, greater = greater, lesser
		}
		t := &Condition{strict: holds == (op == operators.Less || op == operators.Greater)}
		if t.limit = e.constantNumber(greater); t.limit != nil {
			t.kind, t.subject = atMost, c.node(e, lesser, nil)
		} else if t.limit = e.constantNumber(lesser); t.limit != nil {
			t.kind, t.subject = atLeast, c.node(e, greater, nil)
		} else {
			t.kind, t.subject = ordered, digest(c.node(e, lesser, nil), c.node(e, greater, nil))
		}
		return t
	case operators.Equals, operators.NotEquals:
		for i, side := range args {
			if _, v := e.resolve(side); v.Kind() == ast.LiteralKind {
				values := []value.Digest{c.node(e, side, nil)}
				return &Condition{kind: among, subject: c.node(e, args[1-i], nil), negated: holds == (op == operators.NotEquals), values: values}
			}
		}
	case operators.In:
		if values, ok := c.literals(e.resolve(args[1])); ok {
			return &Condition{kind: among, subject: c.node(e, args[0], nil), negated: !holds, values: values}
		}
	}
	return &Condition{kind: opaque, subject: c.node(e, n, nil), negated: !holds}
}

// resolve follows a let to what it stands for.
func (e *Expr) resolve(n ast.Expr) (*Expr, ast.Expr) {
	if let := e.lets[n.AsIdent()]; let != nil {
		return let.resolve(let.tree().Expr())
	}
	return e, n
}

func (c *Comparer) literals(e *Expr, list ast.Expr) (values []value.Digest, ok bool) {
	for _, item := range list.AsList().Elements() {
		if item.Kind() != ast.LiteralKind {
			return nil, false
		}
		values = append(values, c.node(e, item, nil))
	}
	return values, len(values) > 0
}

// Implies reports whether q must hold when p does. It gives false when in doubt.
func (p *Condition) Implies(q *Condition) bool {
	stepsLeft := 100_000
	return p.implies(q, &stepsLeft)
}

func (p *Condition) implies(q *Condition, stepsLeft *int) bool {
	if *stepsLeft--; *stepsLeft < 0 {
		return false
	}
	switch {
	case q.kind == allOf:
		return !slices.ContainsFunc(q.parts, func(part *Condition) bool { return !p.implies(part, stepsLeft) })
	case p.kind == anyOf:
		return !slices.ContainsFunc(p.parts, func(part *Condition) bool { return !part.implies(q, stepsLeft) })
	case p.kind == allOf || q.kind == anyOf:
		return q.kind == anyOf && slices.ContainsFunc(q.parts, func(part *Condition) bool { return p.implies(part, stepsLeft) }) ||
			p.kind == allOf && slices.ContainsFunc(p.parts, func(part *Condition) bool { return part.implies(q, stepsLeft) })
	case q.kind == present || q.kind == numeric || q.kind == testable:
		return p.subject == q.subject && (p.precondition() == q.kind || p.precondition() == numeric && q.kind == present)
	case p.kind != q.kind || p.subject != q.subject:
		return false
	case p.kind == opaque:
		return p.negated == q.negated
	case p.kind == among:
		fewer, more := p.values, q.values
		if p.negated {
			fewer, more = more, fewer
		}
		return p.negated == q.negated && !slices.ContainsFunc(fewer, func(v value.Digest) bool { return !slices.Contains(more, v) })
	}
	slack := 0
	switch p.kind {
	case atMost:
		slack = q.limit.Cmp(p.limit)
	case atLeast:
		slack = p.limit.Cmp(q.limit)
	default:
	}
	return slack > 0 || slack == 0 && (p.strict || !q.strict)
}
