package expr

import (
	"math/big"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"

	"github.com/pawl/pawl/internal/data/value"
)

// Bound says that a number is at most Max, or under it if Strict. The number is at
// Path or, if Calls is set, is how many calls of that tool `calls` holds. If Succeeded
// is set, it says only that `calls` holds a call of that tool which has succeeded.
type Bound struct {
	Path      Path
	Calls     string
	Max       *big.Rat
	Strict    bool
	Succeeded string
}

// [Bound.Calls] holds a tool's name or one of these.
const (
	AnyTool    = "\x00any"
	JudgedTool = "\x00tool" // the one that a rule is judging
)

// Whole is the greatest integer within the bound.
func (b Bound) Whole() *big.Int {
	floor := new(big.Int).Div(b.Max.Num(), b.Max.Denom())
	if b.Strict && b.Max.IsInt() {
		floor.Sub(floor, big.NewInt(1))
	}
	return floor
}

// Constant reports whether the expression is the literal true or false, and which.
func (e *Expr) Constant() (value, known bool) {
	if e == nil {
		return false, false
	}
	return e.Source == "true", e.Source == "true" || e.Source == "false"
}

// Bounds lists simple facts that follow when a condition comes out as given.
func (e *Expr) Bounds(given bool) []Bound {
	if e == nil {
		return nil
	}
	e.factOnce.Do(func() {
		for i := range e.facts {
			// Repeats are dropped, or the list would double with each let that uses another twice.
			for _, b := range e.bounds(e.tree().Expr(), i == 1) {
				if !slices.ContainsFunc(e.facts[i], b.same) {
					e.facts[i] = append(e.facts[i], b)
				}
			}
		}
	})
	if given {
		return slices.Clip(e.facts[1])
	}
	return slices.Clip(e.facts[0])
}

func (b Bound) same(other Bound) bool {
	return slices.Equal(b.Path, other.Path) && b.Calls == other.Calls && b.Succeeded == other.Succeeded &&
		b.Strict == other.Strict && (b.Succeeded != "" || b.Max.Cmp(other.Max) == 0)
}

func (e *Expr) bounds(n ast.Expr, given bool) []Bound {
	if let := e.lets[n.AsIdent()]; let != nil {
		return let.Bounds(given)
	} else if tool := e.selectedTool(n, false); tool != "" && !given {
		return []Bound{{Calls: tool, Max: new(big.Rat)}}
	} else if fields := e.foundCall(n); given && fields["status"] == "succeeded" && fields["tool"] != "" {
		return []Bound{{Succeeded: fields["tool"]}}
	}
	args := n.AsCall().Args()
	switch op := n.AsCall().FunctionName(); op {
	case operators.LogicalNot:
		return e.bounds(args[0], !given)
	case operators.LogicalAnd, operators.LogicalOr:
		if given == (op == operators.LogicalAnd) {
			return slices.Concat(e.bounds(args[0], given), e.bounds(args[1], given))
		}
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		lesser, greater := args[0], args[1]
		if given == (op == operators.Greater || op == operators.GreaterEquals) {
			lesser, greater = greater, lesser
		}
		return e.bound(lesser, greater, given == (op == operators.Less || op == operators.Greater))
	case operators.Equals:
		if given {
			return e.bound(args[0], args[1], false)
		}
	}
	return nil
}

func (e *Expr) bound(lesser, greater ast.Expr, strict bool) []Bound {
	b := Bound{Max: e.constantNumber(greater), Strict: strict}
	if call := lesser.AsCall(); call.FunctionName() == "size" {
		b.Calls = e.selectedTool(parts(lesser)[0], true)
	} else if path, tested := e.path(decimalOf(lesser)); !tested {
		b.Path = path
	}
	if b.Max == nil || b.Path == nil && b.Calls == "" {
		return nil
	}
	return []Bound{b}
}

// decimalOf gives X for decimal(X), and otherwise n.
func decimalOf(n ast.Expr) ast.Expr {
	if function := n.AsCall().FunctionName(); function == decimalName || function == overloads.TypeConvertDouble {
		return n.AsCall().Args()[0]
	}
	return n
}

// constantNumber gives the value of a number literal, or of a let that is one, and otherwise nil.
func (e *Expr) constantNumber(n ast.Expr) *big.Rat {
	if let := e.lets[n.AsIdent()]; let != nil {
		return let.constantNumber(let.tree().Expr())
	}
	if v := n.AsLiteral(); isNumber(v) {
		return value.Rat(v.Value())
	}
	if converted := decimalOf(n); converted != n && converted.Kind() == ast.LiteralKind {
		return value.Rat(toDecimal(converted.AsLiteral()).Value())
	}
	return nil
}

// selectedTool gives T for calls.filter(c, c.tool == 'T') if filter is set, and otherwise for
// calls.exists(c, c.tool == 'T').
func (e *Expr) selectedTool(n ast.Expr, filter bool) string {
	if let := e.lets[n.AsIdent()]; let != nil {
		return let.selectedTool(let.tree().Expr(), filter)
	} else if n.AsIdent() == "calls" && filter {
		return AnyTool
	} else if fields, more := callTest(n, filter); len(fields) == 1 && !more {
		return fields["tool"]
	}
	return ""
}

// foundCall gives the text in each field of a call that there must be if n is true, where n is
// calls.exists(c, …) or calls.filter(c, …).exists(…). The filter may be a let.
func (e *Expr) foundCall(n ast.Expr) map[string]string {
	if fields, _ := callTest(n, false); fields != nil {
		return fields
	}
	if n.Kind() != ast.ComprehensionKind || n.AsComprehension().LoopStep().AsCall().FunctionName() != operators.LogicalOr {
		return nil
	}
	list := n.AsComprehension().IterRange()
	for e.lets[list.AsIdent()] != nil {
		e = e.lets[list.AsIdent()]
		list = e.tree().Expr()
	}
	fields, _ := callTest(list, true)
	return fields
}

// callTest reads the test in calls.filter(c, …) if filter is set, and otherwise in
// calls.exists(c, …). It gives the text that each field of c must equal, and whether
// the test asks for more than that.
func callTest(n ast.Expr, filter bool) (fields map[string]string, more bool) {
	if n.Kind() != ast.ComprehensionKind || n.AsComprehension().IterRange().AsIdent() != "calls" {
		return nil, false
	}
	return itemTest(n.AsComprehension(), filter)
}

// itemTest is callTest for any list.
func itemTest(c ast.ComprehensionExpr, filter bool) (fields map[string]string, more bool) {
	var tests []ast.Expr
	switch step := c.LoopStep().AsCall(); {
	case filter && step.FunctionName() == operators.Conditional && c.AccuInit().Kind() == ast.ListKind:
		tests = append(tests, step.Args()[0])
	case !filter && step.FunctionName() == operators.LogicalOr:
		tests = append(tests, step.Args()[1])
	}
	for fields = map[string]string{}; len(tests) > 0; tests = tests[1:] {
		switch test := tests[0].AsCall(); test.FunctionName() {
		case operators.LogicalAnd:
			tests = append(tests, test.Args()...)
		case operators.Equals:
			left, right := test.Args()[0].AsSelect(), test.Args()[1]
			wanted, _ := right.AsLiteral().(types.String)
			if right.AsIdent() == "tool" && c.IterVar() != "tool" {
				wanted = JudgedTool
			} else if strings.HasPrefix(string(wanted), "\x00") {
				wanted = ""
			}
			if wanted == "" || left.IsTestOnly() || left.Operand().AsIdent() != c.IterVar() || fields[left.FieldName()] != "" {
				more = true
			} else {
				fields[left.FieldName()] = string(wanted)
			}
		default:
			more = true
		}
	}
	return fields, more
}
