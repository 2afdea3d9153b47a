package expr_test

import (
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/testing/must"
)

// term is a generated expression, with the value that math/big gives it.
type term struct {
	source string
	value  *big.Rat // nil if it divides by zero
	// isInt says that it is an int at load.
	isInt bool
}

// generator writes expressions over input.i and input.j, which are whole, and input.x and input.y.
type generator struct {
	*rand.Rand
	typed bool
	input map[string]any
}

func (g generator) digits(most int) string {
	digits := fmt.Sprint(1 + g.IntN(9))
	for range g.IntN(most) {
		digits += fmt.Sprint(g.IntN(10))
	}
	return digits
}

func (g generator) whole() string {
	switch g.IntN(12) {
	case 0:
		return []string{"0", "1", "-1", "9223372036854775807", "-9223372036854775808", "4294967296", "3037000500"}[g.IntN(7)]
	case 1:
		return g.digits(18)
	case 2:
		return "-" + g.digits(4)
	}
	return g.digits(5)
}

func (g generator) amount() string {
	switch g.IntN(8) {
	case 0:
		return g.whole() + ".00"
	case 1:
		return g.whole() + "." + g.digits(28)
	case 2:
		return fmt.Sprintf("%se%d", g.digits(4), g.IntN(50)-25)
	}
	return fmt.Sprintf("%s.%02d%s", g.whole(), g.IntN(100), []string{"", "", "5"}[g.IntN(3)])
}

func rat(literal string) *big.Rat {
	r, _ := new(big.Rat).SetString(literal)
	return r
}

func power(exponent int) *big.Rat { return rat(fmt.Sprint("1e", exponent)) }

func truncated(r *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(r.Num(), r.Denom())) }

func rounded(r *big.Rat, places int) *big.Rat {
	scaled := new(big.Rat).Mul(r, power(places))
	scaled = truncated(scaled.Add(scaled, big.NewRat(int64(r.Sign()), 2)))
	return scaled.Quo(scaled, power(places))
}

func to34Digits(r *big.Rat) *big.Rat {
	size := new(big.Rat).Abs(r)
	wholeDigits := len(size.Num().String()) - len(size.Denom().String())
	if size.Cmp(power(wholeDigits)) >= 0 {
		wholeDigits++
	}
	return rounded(r, 34-wholeDigits)
}

func (g generator) leaf() term {
	switch name := []string{"i", "j", "x", "y"}[g.IntN(4)]; g.IntN(4) {
	case 0:
		literal := g.whole()
		return term{"(" + literal + ")", rat(literal), true}
	case 1:
		literal := g.amount()
		return term{"(" + literal + ")", rat(literal), false}
	default:
		return term{"input." + name, rat(value.Text(g.input[name])), g.typed && name < "x"}
	}
}

func (g generator) number(depth int) term {
	if depth == 0 {
		return g.leaf()
	}
	a, b, places := g.number(depth-1), g.number(g.IntN(depth)), g.IntN(7)-2
	x, y, ints := a.value, b.value, a.isInt && b.isInt
	binary := func(layout string, isInt bool, result func() *big.Rat) term {
		made := term{source: fmt.Sprintf(layout, a.source, b.source), isInt: isInt}
		divides := strings.Contains(layout, " / ") || strings.Contains(layout, " %% ")
		if x != nil && y != nil && (y.Sign() != 0 || !divides) {
			made.value = result()
		}
		return made
	}
	unary := func(layout string, isInt bool, result func() *big.Rat) term {
		made := term{source: fmt.Sprintf(layout, a.source), isInt: isInt}
		if x != nil {
			made.value = result()
		}
		return made
	}
	r := new(big.Rat)
	switch g.IntN(14) {
	case 0, 1:
		return binary("(%s + %s)", ints, func() *big.Rat { return r.Add(x, y) })
	case 2:
		return binary("(%s - %s)", ints, func() *big.Rat { return r.Sub(x, y) })
	case 3, 4:
		return binary("(%s * %s)", ints, func() *big.Rat { return r.Mul(x, y) })
	case 5, 6:
		if ints { // int() changes no value here, and lets the quotient stand beside a decimal
			return binary("int(%s / %s)", true, func() *big.Rat { return truncated(r.Quo(x, y)) })
		}
		return binary("(%s / %s)", false, func() *big.Rat { return to34Digits(r.Quo(x, y)) })
	case 7:
		return binary("(%s %% %s)", ints, func() *big.Rat { return r.Sub(x, r.Mul(y, truncated(r.Quo(x, y)))) })
	case 8:
		return binary("sum([%s, %s])", false, func() *big.Rat { return r.Add(x, y) })
	case 9:
		return binary("(max(%[1]s, 0) - min([0, %[2]s]))", false, func() *big.Rat {
			if x.Sign() > 0 {
				r.Add(r, x)
			}
			if y.Sign() < 0 {
				r.Sub(r, y)
			}
			return r
		})
	case 10:
		return unary(fmt.Sprintf("round(%%s, %d)", places), false, func() *big.Rat { return rounded(x, places) })
	case 11:
		return unary("decimal(fixed(%s, 2))", false, func() *big.Rat { return rat(x.FloatString(2)) })
	case 12:
		return unary("int(%s)", true, func() *big.Rat { return truncated(x) })
	}
	return unary("(-abs(%s))", false, func() *big.Rat { return r.Neg(r.Abs(x)) })
}

func inFull(r *big.Rat) string {
	places, _ := r.FloatPrec()
	return r.FloatString(places)
}

// expression gives a source, and the text that it evaluates to.
func (g generator) expression() (source, want string) {
	a := g.number(1 + g.IntN(2))
	if g.IntN(3) > 0 {
		if a.value == nil {
			return a.source, "division by zero"
		}
		return "string(" + a.source + ")", inFull(a.value)
	}
	b := g.leaf()
	if a.value != nil && g.IntN(2) == 0 {
		b = term{source: fmt.Sprintf("decimal('%s')", inFull(a.value)), value: a.value}
	}
	operator := strings.Fields("== != < <= > >=")[g.IntN(6)]
	if source = a.source + operator + b.source; a.value == nil {
		return source, "division by zero"
	}
	holdsFor := map[int]string{-1: "!= < <=", 0: "== <= >=", 1: "!= > >="}[a.value.Cmp(b.value)]
	return source, fmt.Sprint(slices.Contains(strings.Fields(holdsFor), operator))
}

func TestArithmeticAgreesWithMathBig(t *testing.T) {
	count := 100_000
	if testing.Short() {
		count = 2000
	}
	integer, number := schema.Of(schema.Integer), schema.Of(schema.Number)
	for name, shape := range map[string]*schema.Shape{
		"with a schema": schema.ObjectOf(map[string]*schema.Shape{"i": integer, "j": integer, "x": number, "y": number}),
		"with none":     nil,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			report := &document.Report{}
			scope := expr.NewScope(map[string]*schema.Shape{"input": shape}, nil, report)
			g := generator{Rand: rand.New(rand.NewPCG(17, uint64(len(name)))), typed: shape != nil}
			for range count / 2 {
				input, err := value.Parse(fmt.Appendf(nil, `{"i":%s,"j":%s,"x":%s,"y":%s}`, g.whole(), g.whole(), g.amount(), g.amount()))
				must.NoError(t, err)
				g.input = input.(map[string]any)
				source, want := g.expression()
				template := scope.Template(&document.Node{Scalar: source})
				must.NoError(t, report.Err())
				got, err := template.Eval(func(string) any { return input })
				if failed, ok := errors.AsType[*expr.Error](err); ok {
					got = failed.Reason
				}
				if value.Text(got) != want {
					t.Fatalf("%s\nwith %s\n got %v\nwant %s", source, value.Text(input), got, want)
				}
			}
		})
	}
}
