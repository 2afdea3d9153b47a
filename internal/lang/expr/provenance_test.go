package expr_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
)

func TestMentions(t *testing.T) {
	for _, c := range []struct {
		in, sought  string
		exact, asID bool
	}{
		{`'Pay NL91ABNA04.'`, `'NL91ABNA04'`, true, true},
		{`['no', {'a': ['to (NL91ABNA04), please']}]`, `'NL91ABNA04'`, true, true},
		{`optional.of('IBAN:NL91ABNA04')`, `'NL91ABNA04'`, true, true},
		{`'请付给NL91ABNA04谢谢'`, `'NL91ABNA04'`, true, true},
		{`'NL91ABNA045, not NL91ABNA04'`, `'NL91ABNA04'`, true, true},
		{`'pay nl91 abna\u00a004 now'`, `'NL91ABNA04'`, false, true},
		{`'pay NL91ABNA04'`, `' nl91-abna 04'`, false, true},
		{`'NL91ABNA045'`, `'NL91ABNA04'`, false, false},
		{`'éNL91ABNA04'`, `'NL91ABNA04'`, false, false},
		{`['NL91', 'ABNA04']`, `'NL91ABNA04'`, false, false},
		{`{'NL91ABNA04': 1}`, `'NL91ABNA04'`, false, false},
		{`'UK12'`, `'U\u212a12'`, false, false},
		{`'use "k3-x9!".'`, `'k3-x9!'`, true, true},
		{`'use k3-x9'`, `'k3'`, false, false},
		{`'ann@example.com'`, `'example.com'`, false, false},
		{`'new_password'`, `'password'`, false, false},
		{`'send 98.70'`, `98`, false, false},
		{`'send 98 now'`, `98.0`, true, true},
		{`'refund 21.0'`, `21.0`, true, true},
		{`'refund $21.00.'`, `21`, true, true},
		{`'send 98.70'`, `98.7`, true, true},
		{`'send 1234567.50'`, `1234567.5`, true, true},
		{`'send 2000000'`, `2000000.0`, true, true},
		{`'refund 21.00'`, `'21'`, false, false},
		{`'21.000, 21.05, 210, 121.0 or 21.0.1'`, `21`, false, false},
		{`input`, `'9999999999999999999'`, true, true},
		{`'a - b'`, `''`, false, false},
		{`'a - b'`, `' - '`, false, false},
		{`[null, 'null']`, `null`, false, false},
		{`null`, `'null'`, false, false},
	} {
		source := fmt.Sprintf("[mentions(%s, %s), mentionsId(%[1]s, %[2]s)]", c.in, c.sought)
		if got, want := run(t, source), fmt.Sprintf("[%t,%t]", c.exact, c.asID); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestFields(t *testing.T) {
	for in, want := range map[string]string{
		`[{'to': 'a'}, {'z': {'to': 2}, 'b': [{'to': null}]}]`: `["a",null,2]`,
		`{'to': {'to': 1}}`:                      `[{"to":1},1]`,
		`'[{"to": 9007199254740993}]'`:           `[9007199254740993]`,
		`'- to: a\n  n: 1\n- to: b'`:             `["a","b"]`,
		`'\ufeff- to: a\r\n\r\n- to: b\r\n'`:     `["a","b"]`,
		`"{'to': 'a'}"`:                          `["a"]`,
		`'- &x {to: a}\n- *x'`:                   `["a","a"]`,
		`"- to: a\n  note: '\n\n    to: b\n  '"`: `["a"]`,
		`{'note': '{"to": "b"}'}`:                `[]`,
		`['to: b']`:                              `[]`,
		`'to: a\nto: b'`:                         `[]`,
		`'to: a\n---\nto: b'`:                    `[]`,
		`'to: [a'`:                               `[]`,
		`'&x [*x]'`:                              `[]`,
		`''`:                                     `[]`,
		`null`:                                   `[]`,
	} {
		if got := run(t, "fields("+in+", 'to')"); got != want {
			t.Errorf("%s\n got %s\nwant %s", in, got, want)
		}
	}
}

func TestProvenanceRefusals(t *testing.T) {
	doubled := func(start, twice string, times int, use string) string {
		return "cel.bind(x, dyn(" + start + "), " + strings.Repeat("cel.bind(x, "+twice+", ", times) + use + strings.Repeat(")", times+1)
	}
	const costly = "costs more than the limit"
	aliases := "a: &a [" + strings.Repeat("1,", 300) + `]\nb: [` + strings.Repeat("*a,", 300) + "]"
	for _, c := range [][2]string{
		{`mentions('a', ['a'])`, "only a string or a number"},
		{`mentions(input.absent, 'a')`, "no such key"},
		{`mentions('a', input.absent)`, "no such key"},
		{`fields(input, 1)`, "load: fields can't be applied"},
		{`fields(input, input.any.z)`, "fields can't be applied to (map, int)"},
		{`mentionsID('a', 'a')`, `did you mean "mentionsId"?`},
		{doubled("'a'", "[x, x, x, x]", 20, "mentions(x, 'b') || true"), costly},
		{doubled("'a '", "x + x", 19, "mentionsId(x, x + 'b')"), costly},
		{doubled("'a '", "x + x", 16, "lists.range(1000).all(i, !mentions(x, 'b'))"), costly},
		{doubled("'a '", "x + x", 22, "fields(x, 'b')"), costly},
		{"lists.range(100).all(i, fields('" + aliases + "', 'c') == [])", costly},
	} {
		if got := run(t, c[0]); !strings.Contains(got, c[1]) {
			t.Errorf("%.200s\n got %s\nwant …%s…", c[0], got, c[1])
		}
	}
}

func condition(t *testing.T, source string) *expr.Expr {
	t.Helper()
	report := &document.Report{}
	e := expr.NewScope(map[string]*schema.Shape{"input": nil, "calls": nil}, nil, report).Expr(&document.Node{Scalar: source}, schema.Boolean)
	if e == nil {
		t.Fatal(report.Err())
	}
	return e
}

func TestMentionsAgreesWithSplittingIntoTokens(t *testing.T) {
	r, e := rand.New(rand.NewPCG(1, 2)), condition(t, "mentions(input[0], input[1])")
	token, found := regexp.MustCompile(`[aé1]+([-.][aé1]+)*`), 0
	random := func(n int) (s string) {
		for range n {
			s += string([]rune("aé1-. ,")[r.IntN(7)])
		}
		return s
	}
	for range 5000 {
		in, sought := random(12), token.FindString(random(3))
		got, err := e.Test(func(string) any { return []any{in, sought} })
		if want := slices.Contains(token.FindAllString(in, -1), sought); err != nil || got != want {
			t.Fatalf("mentions(%q, %q) is %t, %v", in, sought, got, err)
		} else if got {
			found++
		}
	}
	if found < 200 {
		t.Errorf("only %d cases held a mention", found)
	}
}

// What check and diff work out from an expression's form takes nothing on trust here.
func TestProvenanceIsOpaqueToAnalysis(t *testing.T) {
	var c expr.Comparer
	sources := []string{
		"mentions(input.a, input.b)", "mentionsId(input.a, input.b)", "mentions(input.b, input.a)",
		"mentions(fields(input.a, 'x'), input.b)", "mentions(fields(input.a, 'y'), input.b)",
	}
	for _, p := range sources {
		e := condition(t, p)
		for _, q := range sources {
			other := condition(t, q)
			if c.SameExpr(e, other) != (p == q) || c.When(e, true).Implies(c.When(other, true)) != (p == q) {
				t.Errorf("%s against %s", p, q)
			}
		}
		if reads := e.Reads(); len(reads) != 2 || reads[0].Copied || slices.Equal(reads[0].Path, reads[1].Path) {
			t.Errorf("%s reads %v", p, reads)
		}
		if expr.All().Implies(c.Evaluates(e, func(expr.Path) (schema.Type, bool) { return schema.String, true })) {
			t.Errorf("%s is taken never to err, though it can pass the cost limit", p)
		}
	}
	if bounds := condition(t, "size(fields(calls, 'tool')) < 2").Bounds(true); len(bounds) > 0 {
		t.Errorf("a count of fields gives the bounds %v", bounds)
	}
}
