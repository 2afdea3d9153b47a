package machine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/lang/semantics"
)

// comparing gives a machine as JSON, with the condition in its rule for pay and the lets.
func comparing(condition, lets string) string {
	return fmt.Sprintf(`{"pawl": 1, "name": "m", "let": {%s}, "start": "a",
"tools": {"lookup": {"exec": ["x"]}, "pay": {"exec": ["x"]}, "wipe": {"exec": ["x"]}},
"rules": {"r": {"tools": ["pay"], "require": %q}},
"states": {"a": {"call": "pay", "next": "z"}, "z": {"end": "success"}}}`, lets, condition)
}

func TestNamesThatCannotOccur(t *testing.T) {
	const (
		noTool   = `"lookups" is not a tool of this machine, so it can never match; did you mean "lookup"?`
		noStatus = `"faild" is not a status of a call, so it can never match; did you mean "failed"?`
		notMine  = `"wipe" is not a tool that this applies to, so it can never match; expected one of: pay`
	)
	for _, c := range []struct{ condition, lets, want string }{
		{`!calls.exists(c, c.tool == 'lookups')`, ``, noTool},
		{`calls.all(c, 'lookups' != c['tool'])`, ``, noTool},
		{`calls.all(c, c.tool in ['pay', 'lookups'])`, ``, noTool},
		{`calls.all(c, c.tool in [input.other, 'lookups'])`, ``, noTool},
		{`calls.all(c, c.tool in {'lookups': 1})`, ``, noTool},
		{`'lookups' in calls.map(c, c.tool)`, ``, noTool},
		{`calls.map(c, c.status == 'failed', c.tool) == ['lookups']`, ``, noTool},
		{`['pay', 'lookups'].all(name, calls.exists(c, c.tool == name))`, ``, noTool},
		{`last.calls[0].tool == 'lookups'`, ``, noTool},
		{`calls[?0].tool.orValue('none') == 'lookups'`, ``, noTool},
		{`(calls + last.calls).reverse().first().value().tool == 'lookups'`, ``, noTool},
		{`cel.bind(c, calls[size(calls) - 1], c.status == 'faild')`, ``, noStatus},
		{`calls.filter(c, c.tool == 'pay').sortBy(c, c.tool)[0].status != 'faild'`, ``, noStatus},
		{`paid.exists(s, s == 'faild')`, `"paid": "calls.filter(c, c.tool == 'pay').map(c, c.status)"`, noStatus},
		{`!looked`, `"looked": "calls.exists(c, c.tool == 'lookups')"`, noTool},
		{`true`, `"unused": "calls.exists(c, c.tool == 'lookups')"`, noTool},
		{`calls.all(c, c.tool in reads)`, `"reads": "['lookups']"`, noTool},
		{`last.outcome != 'timedout'`, ``, `"timedout" is not an outcome, so it can never match; did you mean "timeout"?`},
		{`tool != 'wipe' || calls.exists(c, c.tool == 'wipe')`, ``, notMine},
		{`!wipes`, `"wipes": "tool == 'wipe'"`, notMine},
	} {
		source := comparing(c.condition, c.lets)
		if found := problems(t, source); len(found) != 1 || found[0].Message != c.want || found[0].Column == 0 {
			t.Errorf("%s\n got %v\nwant %s", c.condition, found, c.want)
		}
		if m, err := Stored([]byte(source)); err != nil || m.Semantics != semantics.First {
			t.Errorf("a stored definition with %s must load under the first semantics: %v", c.condition, err)
		}
	}
}

func TestNamesThatCanOccur(t *testing.T) {
	for _, condition := range []string{
		`tool == 'pay' && calls.all(c, c.tool in ['lookup', 'wipe', tool] && c.status in ['pending', 'running', 'succeeded', 'failed', 'unknown'])`,
		`last.outcome in ['', 'succeeded', 'denied', 'invalid', 'failed', 'timeout', 'budget']`,
		`calls.exists(c, c.args.tool == 'hammer' || c.result.status == 'open' || args.status == 'open')`,
		`['hammer'].exists(tool, tool == 'hammer') && cel.bind(calls, input.list, calls[0].tool == 'hammer')`,
		`calls[?0].tool.orValue('none') == 'none' || calls[?0].tool.orValue('none') == tool`,
		`tool + 's' == 'pays' || tool.reverse() == 'yap' || (input.on ? tool : tool + 's') == 'pays' || (input.on ? tool : input.x) == 'y'`,
		`calls.exists(c, c.tool == {'key': 'pay'}[input.key])`,
		`last.calls.exists(c, c.tool.matches('^invented$'))`,
	} {
		if _, err := Load("m.json", []byte(comparing(condition, "")), nil); err != nil {
			t.Errorf("%s: %v", condition, err)
		}
	}
}

func TestALetMayServeSeveralRules(t *testing.T) {
	source := comparing(`!wipes && tool in risky`, `"wipes": "'wipe' == tool", "risky": "['pay', 'wipe']"`)
	source = strings.Replace(source, `"rules": {`, `"rules": {"other": {"tools": ["wipe"], "require": "wipes && tool in risky"}, `, 1)
	if _, err := Load("m.json", []byte(source), nil); err != nil {
		t.Error(err)
	}
}

func TestNamesAreCheckedOutsideRules(t *testing.T) {
	for old, edit := range map[string]string{
		`"next": "z"`:      `"next": [{"if": "last.outcome == 'oops'", "to": "z"}, {"to": "z"}]`,
		`"call": "pay"`:    `"call": "pay", "each": "calls.filter(c, true)", "args": {"x": "item.status == 'oops'"}`,
		`"pay": {"exec"`:   `"pay": {"once": "tool == 'oops'", "exec"`,
		`"end": "success"`: `"end": "success", "result": "calls.filter(c, c.tool == 'oops')"`,
	} {
		found := problems(t, strings.Replace(comparing("true", ""), old, edit, 1))
		if len(found) != 1 || !strings.HasPrefix(found[0].Message, `"oops" is not`) {
			t.Errorf("%s gives %v", edit, found)
		}
	}
}
