package expr

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/schema"
)

func generatedCondition(r *rand.Rand, depth int) string {
	pick := func(words ...string) string { return words[r.IntN(len(words))] }
	term := func() string {
		return pick("input.a", "input.a", "input['a']", "input.b", "1", "2", "1.5", "1.50000000000000000001")
	}
	switch n := r.IntN(8); {
	case depth > 0 && n < 3:
		return "(" + generatedCondition(r, depth-1) + pick(" && ", " || ") + generatedCondition(r, depth-1) + ")"
	case depth > 0 && n == 3:
		return "!(" + generatedCondition(r, depth-1) + ")"
	case n == 4:
		return "input.a " + pick("in [1]", "in [1, 2]", "in [2, 3]", "== 1", "!= 1", "!= 2")
	}
	return term() + pick(" < ", " <= ", " > ", " >= ") + term()
}

// A condition that is said to imply another is never true where that one is false or errs.
func TestImpliesIsSound(t *testing.T) {
	r, report := rand.New(rand.NewPCG(1, 2)), &document.Report{}
	scope := NewScope(map[string]*schema.Shape{"input": nil}, nil, report)
	values := []any{int64(0), int64(1), value.Decimal("1.25"), value.Decimal("1.5"), value.Decimal("1.50000000000000000001"), int64(2), int64(3), "text", nil}
	var c Comparer
	var all []*Expr
	var truth [][]bool
	for range 300 {
		e := scope.Expr(&document.Node{Scalar: generatedCondition(r, 2)}, schema.Boolean)
		if e == nil {
			t.Fatal(report.Err())
		}
		var row []bool
		for _, a := range values {
			for _, b := range values {
				holds, _ := e.Test(func(string) any { return map[string]any{"a": a, "b": b} })
				row = append(row, holds)
			}
		}
		all, truth = append(all, e), append(truth, row)
	}
	implied := 0
	for i, p := range all {
		for j, q := range all {
			if !c.When(p, true).Implies(c.When(q, true)) {
				if i == j {
					t.Errorf("%s does not imply itself", p.Source)
				}
				continue
			}
			implied++
			for k := range truth[i] {
				if truth[i][k] && !truth[j][k] {
					t.Fatalf("%s is said to imply %s, and does not for %v and %v", p.Source, q.Source, values[k/len(values)], values[k%len(values)])
				}
			}
		}
	}
	if implied < 3*len(all) {
		t.Errorf("only %d pairs were found to imply", implied)
	}
}

func TestSameExpr(t *testing.T) {
	// Each let uses the one before twice, so none may be written out.
	lets := []document.Field{{Key: "x", Value: &document.Node{Scalar: "input.a"}}, {Key: "l0", Value: &document.Node{Scalar: "input.a"}}}
	for i := 1; i < 60; i++ {
		lets = append(lets, document.Field{Key: fmt.Sprint("l", i), Value: &document.Node{Scalar: fmt.Sprintf("l%d && l%[1]d", i-1)}})
	}
	report := &document.Report{}
	scope := NewScope(map[string]*schema.Shape{"input": nil}, lets, report)
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"input.all(i, i > x)", "input.all(j, j > input['a'])", true},
		{"input.all(x, x > 1)", "input.all(i, input.a > 1)", false},
		{"input.all(i, input.all(j, i > j))", "input.all(j, input.all(i, i > j))", false},
		{"has(input.a)", "input.a", false},
		{"[?input.?a]", "[input.?a]", false},
		{"'1'", "1", false},
		{"'a b'", "'a  b'", false},
		{"l59", "l58 && l58", true},
	} {
		a, b := scope.Expr(&document.Node{Scalar: c.a}, ""), scope.Expr(&document.Node{Scalar: c.b}, "")
		if report.Len() > 0 || new(Comparer).SameExpr(a, b) != c.same {
			t.Errorf("%s and %s: want the same to be %t (%v)", c.a, c.b, c.same, report.Err())
		}
	}
}

func TestComparerUsesTheArithmeticOfTheGate(t *testing.T) {
	report := &document.Report{}
	compile := func(kind schema.Type, source string) *Expr {
		shape := schema.ObjectOf(map[string]*schema.Shape{"a": schema.Of(kind)})
		return NewScope(map[string]*schema.Shape{"input": shape}, nil, report).Expr(&document.Node{Scalar: source}, schema.Boolean)
	}
	var c Comparer
	for _, pair := range []struct {
		a, b          *Expr
		same, implied bool
	}{
		{compile(schema.Number, "input.a <= 50"), compile(schema.Number, "input.a <= 50.00"), true, true},
		{compile(schema.Number, "input.a <= 0.1"), compile(schema.Number, "input.a <= 0.10000000000000001"), false, true},
		{compile(schema.Number, "input.a <= 0.10000000000000001"), compile(schema.Number, "input.a <= 0.1"), false, false},
		{compile(schema.Number, "!(input.a > 0.1)"), compile(schema.Number, "input.a <= decimal('0.10')"), false, true},
		{compile(schema.Integer, "input.a / 100 <= 5"), compile(schema.Number, "input.a / 100 <= 5"), false, false},
		{compile(schema.Integer, "input.a / 100 <= 5"), compile(schema.Integer, "input.a / 100.0 <= 5"), false, false},
	} {
		if err := report.Err(); err != nil {
			t.Fatal(err)
		}
		if same, implied := c.SameExpr(pair.a, pair.b), c.When(pair.a, true).Implies(c.When(pair.b, true)); same != pair.same || implied != pair.implied {
			t.Errorf("%s and %s: the same is %v, and implied is %v", pair.a.Source, pair.b.Source, same, implied)
		}
	}
}
