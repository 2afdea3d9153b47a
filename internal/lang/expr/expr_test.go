package expr_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/lang/semantics"
	"github.com/pawl/pawl/internal/testing/testenv"
)

const inputSchema = `
properties:
  n: {type: integer}
  odd: {type: integer}
  big: {type: integer}
  price: {type: number}
  prices: {type: array, items: {type: number}}
  name: {type: string}
  absent: {type: string}
  lines: {type: array, items: {properties: {cents: {type: integer}}}}
  any: {type: object}
  amounts: {type: object}
`

const inputJSON = `{"n": 3, "odd": 9007199254740993, "big": 9999999999999999999, "price": 5, "prices": [1, 2.5], "name": "a\u0000é",
	"lines": [{"cents": 1}, {"cents": 20}], "any": {"z": 1, "b": 2.5, "m": "x", "a": null},
	"amounts": {"whole": 99.00, "total": 100.00, "part": 99.01, "rate": 0.1234567890123456789012345678, "far": 1e21, "huge": 1e999,
		"large": "12000.00", "small": "5000.00"}}`

const letSource = `{double_n: input.n * 2, more: double_n + 1, missing: input.absent, mine: args.x, dear: "input.lines.filter(l, l.cents > 5)",
	third: input.n / 9, limit: "'5000.00'", a: input.amounts}`

// run gives an expression's value as JSON, or "load: " or "run: " and its error.
func run(t *testing.T, source string) string {
	t.Helper()
	return runUnder(t, semantics.Present, source)
}

func runUnder(t *testing.T, version semantics.Version, source string) string {
	t.Helper()
	report := &document.Report{File: "m"}
	shape := schema.Compile(document.YAML([]byte(inputSchema), report), report).Shape()
	scope := expr.Settings{Semantics: version}.NewScope(map[string]*schema.Shape{"input": shape, "now": schema.Of(schema.Timestamp)},
		document.YAML([]byte(letSource), report).Fields, report)
	template := scope.Template(&document.Node{Scalar: source})
	if err := report.Err(); err != nil {
		return "load: " + strings.TrimPrefix(err.Error(), "m: ")
	}
	input, err := value.Parse([]byte(inputJSON))
	if err != nil {
		t.Fatal(err)
	}
	v, err := template.Eval(func(name string) any {
		return map[string]any{"input": input, "now": time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)}[name]
	})
	if err != nil {
		return "run: " + err.Error()
	}
	return string(value.Canonical(v))
}

// Inside a list, an expression is always CEL's to evaluate.
func TestShortCutsGiveWhatCELDoes(t *testing.T) {
	testenv.Slow(t)
	terms := strings.Fields(`input.n input.odd input.big input.price input.name input.absent input.any.z input.any.b input.any.m
		input.any.a input.any.z.z input.any.none has(input.any.z) input.any now double_n 3 -1 1.5`)
	sources := slices.Clone(terms)
	for i, a := range terms {
		for j, b := range terms {
			sources = append(sources, a+strings.Fields("== != < <= > >=")[(i+j)%6]+b)
		}
	}
	for _, operator := range strings.Fields("== != < <= > >=") {
		sources = append(sources, "input.n"+operator+"2", "input.n"+operator+"3", "input.n"+operator+"4")
	}
	for _, source := range sources {
		got, want := run(t, source), run(t, "["+source+"][0]")
		if want = strings.Replace(want, "["+source+"][0]", source, 1); got != want {
			t.Errorf("%s gives %s, and CEL %s", source, got, want)
		}
	}
}

func TestValues(t *testing.T) {
	for source, want := range map[string]string{
		`input.n + 1`:                                                            `4`,
		`input['n'] == input.n`:                                                  `true`,
		`input.price / 2.0`:                                                      `2.5`,
		`input.prices.map(p, p / 2.0)`:                                           `[0.5,1.25]`,
		`input.n == 3.0 && input.price == 5`:                                     `true`,
		`input.n < 3.5 && input.price >= input.n`:                                `true`,
		`input.odd`:                                                              `9007199254740993`,
		`input.odd > 9007199254740992.0`:                                         `true`,
		`input.odd == 9007199254740992.0`:                                        `false`,
		`[input.big, string(input.big)]`:                                         `[9999999999999999999,"9999999999999999999"]`,
		`input.big > input.odd && 1 < input.big`:                                 `true`,
		`input.big == 9999999999999999999u`:                                      `true`,
		`input.any.z + input.any.b`:                                              `3.5`,
		`input.any.a == null && input.name != null`:                              `true`,
		`input.any.map(k, k)`:                                                    `["a","b","m","z"]`,
		`{'y': 1, 'c': 2, 'x': 3}.filter(k, true)`:                               `["c","x","y"]`,
		`sum(input.lines.map(l, l.cents))`:                                       `21`,
		`[input.prices.sum(), sum([])]`:                                          `[3.5,0]`,
		`has(input.absent) || !has(input.name)`:                                  `false`,
		`input.?absent.orValue('none')`:                                          `"none"`,
		`input.?n.optMap(x, x + 1)`:                                              `4`,
		`input.name.upperAscii()`:                                                `"A\u0000é"`,
		`['a', 'b'].join('-').replace('-', '+')`:                                 `"a+b"`,
		`'%d of %s'.format([input.n, 'x'])`:                                      `"3 of x"`,
		`cel.bind(l, input.lines[1], l.cents * 2)`:                               `40`,
		`input.lines.sortBy(l, -l.cents)[0].cents`:                               `20`,
		`input.lines.exists_one(l, l.cents == 20)`:                               `true`,
		`lists.range(20000).map(i, i).size()`:                                    `20000`,
		`['ab'.matches('^a'), matches('ab', '^b'), 'x'.matches(input.any.m)]`:    `[true,false,true]`,
		`[[1] in [[input.n], [1]], input.any == input.any, [input.n] != [3]]`:    `[true,true,false]`,
		`[[1, [input.n]].flatten(), [input.n, 3].distinct(), ['a', 'b'].join()]`: `[[1,3],[3],"ab"]`,
		`'n' in input && input.n in [1, 3]`:                                      `true`,
		`now + duration('1h')`:                                                   `"2030-01-02T04:04:05Z"`,
		`[now.getHours(), now.getHours('+02:00')]`:                               `[3,5]`,
		`[more, dear[0].cents]`:                                                  `[7,20]`,
		`has(input.absent) ? missing : 'not needed'`:                             `"not needed"`,
		`[1].map(more, more + 1)`:                                                `[2]`,
		`type(input.n) == double`:                                                `true`,
	} {
		if got := run(t, source); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for source, want := range map[string][2]string{
		`input.nmae`:                    {"load", `input has no field "nmae"; did you mean "name"?`},
		`input['nmae']`:                 {"load", `did you mean "name"?`},
		`has(input.nmae)`:               {"load", `did you mean "name"?`},
		`input.lines.all(l, l.cent>0)`:  {"load", `l has no field "cent"; did you mean "cents"?`},
		`dear[0].cent`:                  {"load", `did you mean "cents"?`},
		`[1].any(c, c > 0)`:             {"load", `unknown function "any"; did you mean "exists"?`},
		`rond(1.5)`:                     {"load", `unknown function "rond"; did you mean "round"?`},
		`math.round(1.5)`:               {"load", `unknown function "math.round"; did you mean "round"?`},
		`float(input.name)`:             {"load", `did you mean "decimal"?`},
		`regex.replace('a', 'a', 'b')`:  {"load", `did you mean "replaceMatches"?`},
		`[1].filtr(x, x > 0)`:           {"load", `unknown function "filtr"; did you mean "filter"?`},
		`not_strictly_false(true)`:      {"load", `unknown function "not_strictly_false"; docs/reference/expressions.md lists them all`},
		`input.price.round()`:           {"load", `round can't be called on number with (); docs/reference/expressions.md shows how`},
		`inptu.n`:                       {"load", `unknown name "inptu"; did you mean "input"?`},
		`approved`:                      {"load", `literal text needs quotes`},
		`two words`:                     {"load", `is not an expression`},
		`input.name.x`:                  {"load", `is of type string`},
		`input.name + 1`:                {"load", `+ can't be applied to (string, number)`},
		`input.n == '3'`:                {"load", `a number never equals a string`},
		`input.name.startswith('a')`:    {"load", `did you mean "startsWith"?`},
		`'a'.matches(input.name + '(')`: {"run", `lacks a closing )`},
		`input.any.z.matches('a')`:      {"run", `needs two strings`},
		`input.name.matches('(')`:       {"load", `invalid`},
		`mine`:                          {"load", `in let mine: "args" can't be read here`},
		`input.absent`:                  {"run", `no such key: absent`},
		`missing`:                       {"run", `no such key: absent`},
		`input.any.m < 1`:               {"run", `can't compute string < number`},
		`input.any.m + 1`:               {"run", `can't compute string + number`},
		`1.0 / (input.price - 5.0)`:     {"run", `division by zero`},
		`0.0 / 0.0 != 1.0`:              {"run", `division by zero`},
		`sum(['a'])`:                    {"run", `sum needs numbers`},
		`{1: 2}`:                        {"run", `is not JSON`},
		`cel.bind(l, lists.range(9000), l.all(a, !(-1 in l)))`:                {"run", `costs more than the limit`},
		`cel.bind(s, lists.range(9000).map(i, 'a').join(), s.replace('', s))`: {"run", `limit of 16 MiB`},
	} {
		if got := run(t, source); !strings.HasPrefix(got, want[0]) || !strings.Contains(got, want[1]) {
			t.Errorf("%s\n got %s\nwant %s: …%s…", source, got, want[0], want[1])
		}
	}
}

func TestDoublingStopsAtTheCostLimit(t *testing.T) {
	for _, start := range []string{"dyn('aaaaaaaa')", "dyn([1, 2, 3, 4, 5, 6, 7, 8])"} {
		source := "cel.bind(x, " + start + ", " + strings.Repeat("cel.bind(x, x + x, ", 28) + "size(x)" + strings.Repeat(")", 29)
		if got := run(t, source); !strings.Contains(got, "costs more than the limit") {
			t.Errorf("%s: %s", start, got)
		}
	}
}

func TestLetThatNamesItself(t *testing.T) {
	report := &document.Report{File: "m"}
	expr.NewScope(map[string]*schema.Shape{}, document.YAML([]byte("{a: b + 1, b: a + 1, data: '1'}"), report).Fields, report)
	for _, want := range []string{`"a" is defined by itself`, `"data" can't name a let`} {
		if err := report.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
