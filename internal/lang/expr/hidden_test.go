package expr_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/lang/semantics"
)

const (
	hiddenInput = `{"stage": "[secret STAGE]", "url": "https://[secret STAGE].example", "plain": "testing", "n": 2,
		"host": {"id": "h", "stage": "[secret STAGE]"}, "stages": ["testing", "[secret STAGE]"],
		"hosts": [{"id": "b", "stage": "[secret STAGE]"}, {"id": "a", "stage": "testing"}],
		"byStage": {"[secret STAGE]": 1, "testing": 2}, "clean": {"testing": 2}, "other": "[secret OTHER]"}`
	hiddenLets = `{stage: input.stage, live: "input.stage == 'production'", maybe: input.?byStage}`
	hiddenText = "the secret STAGE was hidden in a value, which therefore can't be acted on; " +
		"if it is no secret, list it under env as {name: STAGE, secret: false}"
)

func compileWithSecrets(t testing.TB, version semantics.Version, source string) *expr.Template {
	t.Helper()
	report := &document.Report{}
	settings := expr.Settings{Semantics: version, Secrets: &expr.Secrets{Variables: []string{"KEY", "STAGE"}}}
	scope := settings.NewScope(map[string]*schema.Shape{"input": nil}, document.YAML([]byte(hiddenLets), report).Fields, report)
	template := scope.Template(&document.Node{Scalar: source})
	if err := report.Err(); err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return template
}

func runOnHidden(t *testing.T, version semantics.Version, source string) string {
	t.Helper()
	input, err := value.Parse([]byte(hiddenInput))
	if err != nil {
		t.Fatal(err)
	}
	v, err := compileWithSecrets(t, version, source).Eval(func(string) any { return input })
	if err != nil {
		return err.Error()
	}
	return string(value.Canonical(v))
}

func TestHiddenValuesCannotBeComputedOn(t *testing.T) {
	for _, source := range []string{
		`input.stage != 'production'`, `!('production' == input.stage)`, `input.plain == input.url`, `input.stage < 'z'`, `input.stage > 5`,
		`input.stage == 123456`, `input.stage == []`, `stage != 'production'`, `!live`, `live ? 1 : 2`, `('x' + input.stage) == 'y'`,
		`input.stage in ['production']`, `'production' in input.stages`, `'admin' in input.stage`, `input.host in [input.clean]`,
		`input.url.contains('prod')`, `'production'.contains(input.stage)`, `input.url.startsWith('x')`, `input.url.endsWith('x')`,
		`input.url.matches('prod')`, `input.plain.matches(input.stage)`, `input.url.indexOf('p')`,
		`mentions(input.hosts, 'production')`, `mentionsId('text', input.stage)`, `fields(input.host, 'id')`, `fields(input.byStage, 'production')`,
		`input.stage.upperAscii()`, `input.stage.substring(1)`, `input.stage.split(' ')`, `input.stage.replace('[', '')`, `input.stage.trim()`,
		`input.stage.reverse()`, `input.stage.charAt(0)`, `strings.quote(input.stage)`, `size(input.stage)`, `type(input.stage) == string`,
		`int(input.stage)`, `bytes(input.stage)`, `timestamp(input.stage)`, `'%x'.format([input.stage])`, `input.url.format([])`,
		`input.host == {'id': 'h', 'stage': 'production'}`, `input.stages != ['testing', 'production']`, `[[input.stage]] == [['production']]`,
		`{'a': input.stage} == {'a': 'production'}`, `input.?stage == optional.of('production')`, `input.byStage == input.clean`,
		`input.stages.sort()`, `input.stages.distinct()`, `input.stages.flatten()`, `sum(input.stages)`, `input.hosts.sortBy(h, h.stage)`,
		`input.hosts.all(h, h.stage != 'production')`, `input.hosts.filter(h, h.stage == 'production')`, `input.stage.all(x, true)`,
		`{input.stage: 1}`, `input.clean[input.stage]`, `input.clean[?input.stage]`,
		`has(input.byStage.production)`, `'production' in input.byStage`, `input.plain + 'x' in input.byStage`, `input.byStage.map(k, k)`,
		`input.byStage.?production`, `input.byStage[?'production']`, `input.?byStage.production`, `maybe.production`, `maybe['production']`,
		`cel.bind(input, maybe, input.production)`, `has(input.stage.admin)`, `input.stage.?admin.orValue(false)`, `input.stage[?0]`,
		`input.?stage.orValue('') == 'production'`, `input.stages.last().value() == 'production'`, `input.stages.join() == 'production'`,
		`string(input.stage) == 'production'`, `'%s'.format([input.stage]) == 'production'`,
		`has(google.protobuf.Struct{fields: input.byStage}.production)`,
		// These fail anyway, and say why.
		`input.stage + 1`, `input.stage.admin`, `input.byStage.production`, `'%d'.format([input.stage])`,
	} {
		if got := runOnHidden(t, semantics.Present, source); !strings.HasSuffix(got, hiddenText) {
			t.Errorf("%s gives %s", source, got)
		}
		if got := runOnHidden(t, semantics.First, source); strings.Contains(got, "was hidden") {
			t.Errorf("under the first semantics, %s gives %s", source, got)
		}
	}
}

func TestHiddenValuesInFunctionsThatTheFirstSemanticsLack(t *testing.T) {
	for _, source := range []string{`decimal(input.stage)`, `round(input.stage)`, `max(input.stages)`, `input.url.replaceMatches('secret', '')`} {
		if got := runOnHidden(t, semantics.Present, source); !strings.HasSuffix(got, hiddenText) {
			t.Errorf("%s gives %s", source, got)
		}
	}
}

func TestHiddenValuesCanBePassedOn(t *testing.T) {
	for source, want := range map[string]string{
		`input.stage`:                         `"[secret STAGE]"`,
		`input.byStage`:                       `{"[secret STAGE]":1,"testing":2}`,
		`{'a': [stage]}`:                      `{"a":["[secret STAGE]"]}`,
		`input.n > 1 ? input.stage : 'x'`:     `"[secret STAGE]"`,
		`'at ' + string(input.stage)`:         `"at [secret STAGE]"`,
		`input.stages.join('/')`:              `"testing/[secret STAGE]"`,
		`'%s: %d'.format([input.stage, 1])`:   `"[secret STAGE]: 1"`,
		`input.?host.stage.orValue('none')`:   `"[secret STAGE]"`,
		`input.stages.reverse().slice(0, 1)`:  `["[secret STAGE]"]`,
		`input.hosts.sortBy(h, h.id)[1]`:      `{"id":"b","stage":"[secret STAGE]"}`,
		`[input.hosts].flatten().size()`:      `2`,
		`input.hosts.map(h, h.stage)`:         `["[secret STAGE]","testing"]`,
		`input.host.map(k, k)`:                `["id","stage"]`,
		`input.hosts.exists(h, h.id == 'a')`:  `true`,
		`has(input.stage) && stage != null`:   `true`,
		`null == input.host`:                  `false`,
		`has(input.host.absent)`:              `false`,
		`'stage' in input.host`:               `true`,
		`has(input.byStage.testing)`:          `true`,
		`size(input.byStage)`:                 `2`,
		`input.stages != []`:                  `true`,
		`input.stages[0] == 'testing'`:        `true`,
		`live || input.n == 2`:                `true`,
		`input.other.contains('secret OTHE')`: `true`,
	} {
		if got := runOnHidden(t, semantics.Present, source); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestMarksInLargeValuesAreFoundEachTime(t *testing.T) {
	long, wide := strings.Repeat("[", 1<<12), map[string]any{}
	for i := range 100 {
		wide[fmt.Sprint("key", i)] = true
	}
	input := map[string]any{"long": long, "marked": long + "[secret STAGE]", "wide": wide}
	for source, want := range map[string]string{
		`lists.range(3).all(i, input.long != 'x' && !(string(i) in input.wide))`:                                         "<nil>",
		`(input.marked == 'x' || true) && input.long != 'x' && input.marked != 'y'`:                                      hiddenText,
		"cel.bind(x, [input.wide], " + strings.Repeat("cel.bind(x, [x, x], ", 40) + "x == [1]" + strings.Repeat(")", 41): "costs more than the limit",
	} {
		_, err := compileWithSecrets(t, semantics.Present, source).Eval(func(string) any { return input })
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.80s gives %v, want %s", source, err, want)
		}
	}
}

// The first semantics make no search, so each pair shows what the searches cost.
func BenchmarkSearchForSecrets(b *testing.B) {
	input, _ := value.Parse([]byte(`{"plain": "testing", "n": 2, "calls": [{"tool": "a"}, {"tool": "b"}, {"tool": "c"}, {"tool": "pay"}]}`))
	for name, source := range map[string]string{
		"compare": `input.plain != 'production' && input.n < 5`,
		"has":     `has(input.absent)`,
		"guarded": `has(input.plain) && input.plain == 'testing'`,
		"history": `input.calls.exists(c, c.tool == 'pay')`,
	} {
		for _, version := range []semantics.Version{semantics.First, semantics.Present} {
			template := compileWithSecrets(b, version, source)
			b.Run(fmt.Sprint(name, "/", version), func(b *testing.B) {
				for b.Loop() {
					if _, err := template.Eval(func(string) any { return input }); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
