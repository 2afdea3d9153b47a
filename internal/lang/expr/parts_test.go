package expr_test

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/testing/must"
)

// describeParts gives the lines that one of Expr's methods has for an expression.
func describeParts(t *testing.T, source string, method func(*expr.Expr, expr.Vars) []expr.Part) string {
	t.Helper()
	report := &document.Report{File: "m"}
	shape := schema.Compile(document.YAML([]byte(inputSchema), report), report).Shape()
	scope := expr.NewScope(map[string]*schema.Shape{"input": shape, "item": nil}, document.YAML([]byte(letSource), report).Fields, report)
	e := scope.Expr(&document.Node{Scalar: source}, "")
	must.NoError(t, report.Err())
	names := map[string]any{"input": must.Value(value.Parse([]byte(inputJSON))), "item": "outer"}
	var lines []string
	for _, part := range method(e, func(name string) any { return names[name] }) {
		lines = append(lines, part.Describe(30))
	}
	return strings.Join(lines, "; ")
}

func TestParts(t *testing.T) {
	for source, want := range map[string]string{
		"input.n":                          "",
		"input.n + input.n > 1":            "input.n + input.n is 6;   input.n is 3",
		"[input.n / 2, input.price]":       "input.n / 2 is 1;   input.n is 3; input.price is 5",
		"input.price / 2 > 0":              "input.price / 2 is 2.5;   input.price is 5",
		"input.?absent.orValue('b') > 'a'": `input.?absent.orValue('b') is "b";   input.?absent is null`,
		"more > 0":                         "more is 7;   double_n is 6;     input.n is 3",
		"a.total > 0":                      `a.total is 100;   a is {"far":1e+21,"huge":1e+999,"la…`,
		"input.n > 5 ? input.big : more":   "input.n > 5 is false;   input.n is 3; more is 7;   double_n is 6",
		"true || missing == 'é'":           "missing == 'é' can't be evaluated: no such key: absent;   missing can't be evaluated: no such key: absent",

		// A literal keeps every digit, inside a macro too.
		"[1].map(x, x * 0.10000000000000000001)[0] > 0": "[1].map(x, x * 0.10000000000000000001)[0] is 0.10000000000000000001;   [1].map(x, x * 0.10000000000000000001) is [0.10000000000000000001]",
		`size("it's\n") > 0`:                            `size("it's\n") is 5`,

		// A loop's variable has no one value, even if a name of the scope is spelt like it.
		"input.prices.exists(item, item > input.n)": "input.prices is [1,2.5]; input.n is 3",
		"cel.bind(item, input.n, item + 1) > 0":     "cel.bind(item, input.n, item + 1) is 4;   input.n is 3",
	} {
		if got := describeParts(t, source, (*expr.Expr).Parts); got != want {
			t.Errorf("%s:\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestCauses(t *testing.T) {
	for source, want := range map[string]string{
		"input.n > 0 && input.price > 9 && round(1.5) > 0": "input.price > 9 is false;   input.price is 5",
		"input.n > 9 || input.price > 9":                   "input.n > 9 is false;   input.n is 3; input.price > 9 is false;   input.price is 5",
		"!(input.n > 9 || input.price > 1)":                "input.n > 9 || input.price > 1 is true;   input.price > 1 is true;     input.price is 5",
		"input.n > 0 && input.absent == ''":                "input.absent == '' can't be evaluated: no such key: absent;   input.absent can't be evaluated: no such key: absent",
		"size(lists.range(input.n * 9000)) == 0":           "size(lists.range(input.n * 9000)) is 27000;   lists.range(input.n * 9000) is a list of 27000 items;     input.n * 9000 is 27000;       input.n is 3",
		"input.n > 9 && input.absent == ''":                "input.n > 9 is false;   input.n is 3",
	} {
		if got := describeParts(t, source, (*expr.Expr).Causes); got != want {
			t.Errorf("%s:\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestPartsAreBounded(t *testing.T) {
	var terms []string
	for i := range 900 {
		terms = append(terms, "input.n > "+value.Text(int64(i+9)))
	}
	if n := strings.Count(describeParts(t, strings.Join(terms, " || "), (*expr.Expr).Parts), ";") + 1; n != 60 {
		t.Errorf("there are %d parts", n)
	}
}
