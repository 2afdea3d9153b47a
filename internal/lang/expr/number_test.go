package expr_test

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/lang/semantics"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// In these tables `a` is dynamic, input.n is an integer and input.price is a number.

func TestArithmeticIsExact(t *testing.T) {
	for _, c := range [][2]string{
		{`[1.10 + 2.20 <= 3.30, 0.1 + 0.2 == 0.3, 0.1 < 0.10000000000000001]`, `[true,true,true]`},
		{`[int(19.99 * 100.0), int(-19.999), int(1e25), uint(2.5)]`, `[1999,-19,10000000000000000000000000,2]`},
		{`[a.rate, a.rate * 10, -a.rate]`, `[0.1234567890123456789012345678,1.234567890123456789012345678,-0.1234567890123456789012345678]`},
		{`[input.big + 1, input.odd * input.odd, -(-9223372036854775808), -9223372036854775808 / -1]`,
			`[10000000000000000000,81129638414606699710187514626049,9223372036854775808,9223372036854775808]`},
		{`[input.n * 1.5, input.price + 1, input.n > 2 ? 1 : 2.5, input.n in [1.5, 3.0], [1] + [2.5], 1u + 1]`, `[4.5,6,1,true,[1,2.5],2]`},
		{`[1.0 / 3, 2 / 3.0]`, `[0.3333333333333333333333333333333333,0.6666666666666666666666666666666667]`},
		{`[7 % 2, -7.5 % 2, a.part % 0.05, a.whole % 1 == 0]`, `[1,-1.5,0.01,true]`},
		{`[a.far == 1000000000000000000000.0, a.far in [1000000000000000000000.0], [a.far, a.far + 0].distinct()]`, `[true,true,[1e+21]]`},
		{`[9007199254740993 in [9007199254740992.0], [input.odd] == [9007199254740992.0], [2.0] == [2]]`, `[false,false,true]`},
		{`[string(a.far), string(0.00000015), string(1234567.5), string(a.total), '%s'.format([[a.far, {'k': 0.5}]])]`,
			`["1000000000000000000000","0.00000015","1234567.5","100","[1000000000000000000000, {k: 0.5}]"]`},
		{`'%.2f %.2f %f %d %.1e %x 5%%'.format([2.675, input.odd, 1, a.part, 1250, 255])`, `"2.68 9007199254740993.00 1.000000 99.01 1.3e+03 ff 5%"`},
		{`[round(2.5), round(-2.5), round(1.005, 2), round(1250, -2), round(0.004, 2), round(0.005, 2), round(99.995, 2)]`, `[3,-3,1.01,1300,0,0.01,100]`},
		{`[fixed(5, 2), fixed(-0.001, 2), fixed(2.5, 0), fixed(a.far, 1), fixed(0.5, 3)]`, `["5.00","0.00","3","1000000000000000000000.0","0.500"]`},
		{`[decimal('-0012.50'), decimal(a.large) > decimal(a.small), double('0.1') + double(2), int('99999999999999999999')]`, `[-12.5,true,2.1,99999999999999999999]`},
		{`[abs(-1.5), abs(2), min(1, 0.5, 2), max([1, 2.5]), input.prices.min(), sum([0.1, 0.2, 9223372036854775807])]`, `[1.5,2,0.5,2.5,1,9223372036854775807.3]`},
		{`[[3, 1.5, a.far, -2].sort(), [{'n': 2.5}, {'n': 1}].sortBy(x, x.n * 0.10)]`, `[[-2,1.5,3,1e+21],[{"n":1},{"n":2.5}]]`},
		{`[type(a.whole) == double, type(a.part) == double, type(a.whole) == int || type(a.whole) == double]`, `[true,true,true]`},
		{`[mentions('pay 0.00000015', 1.5e-7), mentions('pay 99.10', 99.1), mentions(a, 0.1234567890123456789012345679)]`, `[true,true,false]`},
		{`fields('{"r": 0.1234567890123456789012345678}', 'r') + fields('id: 0042', 'id')`, `[0.1234567890123456789012345678,"0042"]`},
		{"['é', - // a comment\n 0.10000000000000001, 'é' != '' ? .5 : 1e-400]", `["é",-0.10000000000000001,0.5]`},
		{"optional.of('😀' != '' ?\r\n 0.10000000000000001 : 2.5).optMap(x, x +\r\n 0.2)", `0.30000000000000001`},
		{`[[10, 20][a.total / 100], 'abc'.substring(1.0), [1, 2].exists_one(x, x == 1.0)]`, `[20,"bc",true]`},
		{`['2024-01-05' < '2024-10-01', 'b' > 'a', '2024' + '0105' < '2024' + '1001', ['b', '10', 'a'].sort()]`, `[true,true,true,["10","a","b"]]`},
		{`['a1b22'.replaceMatches('[0-9]+', '#'), 'ab'.replaceMatches('(a)(?P<x>b)', '${x}$1$$'), 'ab'.replaceMatches('', '-')]`, `["a#b#","ba$","-a-b-"]`},
	} {
		if got := run(t, c[0]); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestOnlyIntsAtLoadDropTheRemainder(t *testing.T) {
	for want, dividends := range map[string][]string{
		"1": {`3`, `3u`, `input.n`, `size('abc')`, `int(3.5)`, `-(-input.n)`, `(input.n + 1 - 1)`, `(double_n / 2)`, `(true ? 3 : input.n)`, `[3][0]`,
			`now.getHours()`, `'abcd'.indexOf('d')`, `lists.range(4)[3]`, `cel.bind(x, 3, x)`, `input.lines.map(l, l.cents + 2)[0]`, `[1, 3].filter(x, x > 1)[0]`},
		"1.5": {`3.0`, `(input.price - 2)`, `(a.whole - 96)`, `dyn(a.whole / 33)`, `decimal(3)`, `double(input.n)`, `round(3)`, `abs(3)`, `max(1, 3)`,
			`sum([1, 2])`, `(true ? 3 : a.part)`, `[3, a.part][0]`, `([3] + input.prices)[0]`, `input.?n.orValue(0)`, `(input.prices[0] + 2)`,
			`cel.bind(x, a.whole - 96, x)`, `[a.whole].map(double_n, double_n - 96)[0]`, `[1].map(x, x + a.whole - 97)[0]`},
	} {
		for _, dividend := range dividends {
			if got := run(t, dividend+" / 2"); got != want {
				t.Errorf("%s / 2 is %s, want %s", dividend, got, want)
			}
		}
	}
	if got := run(t, `[a.whole / a.total <= 0.5, a.part / a.total <= 0.5, input.prices.map(p, p / 2), -7 / 2]`); got != `[false,false,[0.5,1.25],-3]` {
		t.Errorf("got %s", got)
	}
}

func TestMistakesWithNumbers(t *testing.T) {
	const quotient, order = "write decimal(A) / B to keep the fraction", "convert the other side with decimal()"
	for _, c := range []struct{ source, when, want string }{
		{`input.n / 4 <= 0.5`, "load", quotient},
		{`1.0 == input.n / 4`, "load", quotient},
		{`input.n / 4 * 100 > input.price`, "load", quotient},
		{`input.n / 4 * 100.0`, "load", quotient},
		{`input.n * (1 + input.n / 100)`, "load", quotient},
		{`input.n / 100 * a.total`, "load", quotient},
		{`input.n / 100 <= a.total`, "load", quotient},
		{`input.price <= 1,000.00`, "load", "no separators"},
		{`input.price * 19%`, "load", "no separators"},
		{`max(input.price, 1,500.00)`, "load", "no separators"},
		{`third < 0.5`, "load", quotient},
		{`fixed(input.n / 100, 2)`, "load", quotient},
		{`'%d%% of %.2f'.format([1, input.n / 100])`, "load", quotient},
		{`double(input.n / 4)`, "load", quotient},
		{`min(input.n / 4, 0.5)`, "load", quotient},
		{`input.name <= '5000.00'`, "load", order},
		{`'$5,000' > a.large`, "load", order},
		{`a.large <= limit`, "load", order},
		{`0042`, "load", `for text write "'0042'"`},
		{`1234.50`, "load", `for text write "'1234.50'"`},
		{`1e3`, "load", `for text write "'1e3'"`},
		{`+4915112345678`, "load", `for text write "'+4915112345678'"`},
		{`0x1F`, "load", `for text write "'0x1F'"`},
		{`2024-11-15`, "load", `for text write "'2024-11-15'"`},
		{`555-1234`, "load", `for text write "'555-1234'"`},
		{`a.whole == 0047110815`, "load", `for text write '0047110815'`},
		{`a.far < 100000000000000000000`, "load", "with .0 after it"},
		{`1e-1000 > 0`, "load", "limit of 1000 digits"},
		{`type(a.whole) == int`, "load", "X % 1 == 0"},
		{`round(input.name)`, "load", "decimal()"},
		{`a.large <= a.small`, "run", "convert each with decimal()"},
		{`a.large + ' EUR' <= a.small + ' EUR'`, "run", "convert each with decimal()"},
		{`a.large + 'x' <= a.small`, "run", "convert each with decimal()"},
		{`'-' + a.small < '-6000.0' + '0'`, "run", "convert each with decimal()"},
		{`[a.large, a.small].sort()`, "run", "convert each with decimal()"},
		{`[a].sortBy(x, x.large) + [a.large, a.small].sortBy(x, x)`, "run", "convert each with decimal()"},
		{`a.large <= a.total`, "run", "can't compute string <= number"},
		{`a.part <= a.large`, "run", "can't compute number <= string"},
		{`max(a.large, a.small)`, "run", "convert text with decimal()"},
		{`[a.part, a.large].sort()`, "run", "can't compute number < string"},
		{`1.0 / 0.0 > 1`, "run", "division by zero"},
		{`a.part % 0`, "run", "division by zero"},
		{`decimal('1,000')`, "run", "is not a plain number"},
		{`double('NaN' + '')`, "run", "is not a plain number"},
		{`int(a.small)`, "run", "decimal() reads a fraction"},
		{`round(a.part, 0.5)`, "run", "whole number of places"},
		{`fixed(a.part, 101)`, "run", "0 to 100 places"},
		{`min([])`, "run", "an empty list"},
		{`'%x'.format([a.part])`, "run", "can't format the number 99.01"},
		{`'a'.replaceMatches('(a)', '$1x')`, "run", "$1x in the replacement names no group"},
		{`'a'.replaceMatches('(', '')`, "run", "lacks a closing )"},
	} {
		if got := run(t, c.source); !strings.HasPrefix(got, c.when) || !strings.Contains(got, c.want) {
			t.Errorf("%s\n got %s\nwant %s: …%s…", c.source, got, c.when, c.want)
		}
	}
	for _, source := range []string{`42`, `-19.99`, `7/2`, `'%d at %.2f'.format([input.n / 2, 0.5])`, `int(input.n / 4) <= 0.5`, `input.n / 4 <= 1`, `int(input.n / 4) * 4`, `max(1, 500)`, `input.name < '2024-01-05'`} {
		if got := run(t, source); strings.HasPrefix(got, "load") || strings.HasPrefix(got, "run") {
			t.Errorf("%s gives %s", source, got)
		}
	}
}

func TestLongNumbersStopAtALimit(t *testing.T) {
	testenv.Slow(t)
	const digits, cost = "more than the limit of 1000 digits", "costs more than the limit"
	squared := "cel.bind(x, 1.1, " + strings.Repeat("cel.bind(x, x * x, ", 20) + "x" + strings.Repeat(")", 21)
	many := func(body string) string { return "cel.bind(l, lists.range(9000).map(i, a.huge), " + body + ")" }
	for source, want := range map[string]string{
		squared:                             digits,
		`a.huge * 10`:                       digits,
		`a.huge + 0.1`:                      digits,
		`1 / a.huge / 10`:                   digits,
		many(`l.all(x, l.all(y, x == y))`):  cost,
		many(`l.all(x, !(x + 1 in l))`):     cost,
		many(`l.all(x, l == l)`):            cost,
		many(`l.all(x, min(l) > 0)`):        cost,
		many(`l.sort()`):                    cost,
		many(`l.distinct()`):                cost,
		many(`l.all(x, !mentions(l, 'a'))`): cost,
		`cel.bind(s, lists.range(90000).map(i, 'a').join(), s.replaceMatches('a*b|a', ''))`: cost,
	} {
		if got := run(t, source); !strings.Contains(got, want) {
			t.Errorf("%.80s\n got %.300s\nwant …%s…", source, got, want)
		}
	}
}

// Each result is that of the release which wrote semantics 1.
func TestSemanticsOneKeepsItsFloats(t *testing.T) {
	for source, want := range map[string]string{
		`[1.10 + 2.20, int(19.99 * 100.0), a.whole / a.total, 1.0 / 3.0]`:      `[3.3000000000000003,1998,0,0.3333333333333333]`,
		`[a.large <= '5000.00', input.n / 4 <= 0.5, type(a.whole) == int]`:     `[true,true,true]`,
		`[string(1234567.5), '%.2f'.format([2.675])]`:                          `["1.2345675e+06","2.67"]`,
		`fields('id: 0042', 'id') + fields('{"r": 0.10000000000000001}', 'r')`: `[42,0.1]`,
		`0042`:                      `42`,
		`input.big + 1`:             `run: input.big + 1: an integer past 64 bits can be compared and passed on, but not computed with`,
		`0.0 / 0.0 != 1.0`:          `run: 0.0 / 0.0 != 1.0: NaN can't be compared`,
		`1.0 / (input.price - 5.0)`: `run: 1.0 / (input.price - 5.0): the result is not a finite number`,
		`a.large < a.part`:          `run: a.large < a.part: can't compute string < double`,
	} {
		if got := runUnder(t, semantics.First, source); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}
