package fuzz

import (
	"fmt"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
)

// FuzzExpression checks that an expression is explained, or always gives the same value
// or error, which a record can hold. Where one is said to imply another, it must.
func FuzzExpression(f *testing.F) {
	for _, seed := range [][2]string{
		{`input.n > 2 && input.s in ['a', 'b']`, `input.n >= 1.5 || !(input.s != 'c')`},
		{`input.n <= 3 ? input.s == 'a' : has(input.x)`, `!(input.n < -1) && size(input.l) < 9`},
		{`input.l.map(x, {'k': x, string(x): [x]}).filter(m, m.exists(k, k.matches('^k+$')))`, `sum(input.l) / input.n % 2u`},
		{`cel.bind(a, input.?m.orValue({}), a.map(k, k).join(',').split('').slice(0, 1))`, `'%s %d %.2f'.format([input.m, 1, 2.0])`},
		{`mentionsId(fields('iban: DE 12', 'iban'), 'de12') && mentions(input, input.s)`, `lists.range(3).sortBy(x, -x).flatten().distinct().reverse()`},
		{`now + duration('1h') > timestamp('2026-01-01T00:00:00Z')`, `[now.getHours('+01:00'), b'\xff', type(1), 1e308 * 10.0, optional.none()]`},
		{`input.s.replace('', input.s).substring(1).charAt(0).upperAscii().indexOf('A')`, `int(input.s) + double(input.n) - dyn(input.big)`},
	} {
		f.Add(seed[0], seed[1], `{"n":3,"s":"a","l":[1,2.5],"m":{"b":1,"a":null},"big":123456789012345678901}`)
	}
	f.Fuzz(func(t *testing.T, p, q, inputText string) {
		input, err := value.Parse([]byte(inputText))
		if err != nil {
			return
		}
		vars := func(name string) any { return map[string]any{"input": input, "now": time.UnixMilli(1).UTC()}[name] }
		var conditions []*expr.Expr
		for _, source := range []string{p, q} {
			report := &document.Report{}
			scope := expr.NewScope(map[string]*schema.Shape{"input": nil, "now": schema.Of(schema.Timestamp)}, nil, report)
			n := &document.Node{Pos: document.Pos{Line: 1, Column: 1}, Scalar: source}
			if !utf8.ValidString(source) {
				return
			}
			template := scope.Template(n)
			if report.Len() > 0 {
				checkExplained(t, []byte(source), report.Err())
				continue
			}
			v, err := template.Eval(vars)
			if again, errAgain := template.Eval(vars); !value.Equal(v, again) || fmt.Sprint(err) != fmt.Sprint(errAgain) {
				t.Fatalf("%s gives %#v and %v, then %#v and %v", source, v, err, again, errAgain)
			} else if err != nil && !utf8.ValidString(err.Error()) {
				t.Fatalf("the error %q can't be recorded", err)
			} else if read, err := value.Parse(value.Canonical(v)); err != nil || !value.Equal(read, v) {
				t.Fatalf("%s gives %#v, which is read back as %#v: %v", source, v, read, err)
			}
			if e := scope.Expr(n, schema.Boolean); e != nil {
				conditions = append(conditions, e)
			}
		}
		if len(conditions) < 2 {
			return
		}
		var c expr.Comparer
		first, err := conditions[0].Test(vars)
		second, errSecond := conditions[1].Test(vars)
		if err == nil && errSecond == nil && c.When(conditions[0], first).Implies(c.When(conditions[1], !second)) {
			t.Errorf("%s is %t, which is said to imply that %s is %t", p, first, q, !second)
		}
	})
}
