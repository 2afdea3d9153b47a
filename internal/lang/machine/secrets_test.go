package machine

import (
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/lang/semantics"
)

func TestSecretsOfAFamily(t *testing.T) {
	files := map[string]string{
		"top.yaml": `{pawl: 1, name: top, start: a, states: {a: {call: child, next: z}, z: {end: success}},
tools: {child: {machine: child.yaml}, own: {exec: [x], env: [TOP, {name: REGION, secret: false}]}},
rules: {r: {tools: [child], require: "args.stage != 'production'"}}}`,
		"child.yaml": `{pawl: 1, name: child, start: a, states: {a: {call: get, next: z}, z: {end: success}},
tools: {get: {http: {url: "https://example.com", headers: {Authorization: {env: TOKEN}, Accept: text/plain}}}}}`,
	}
	m, err := Open("top.yaml", func(name string) ([]byte, error) { return []byte(files[name]), nil }, nil)
	if err != nil {
		t.Fatal(err)
	}
	want := strings.Fields("ANTHROPIC_API_KEY DEEPSEEK_API_KEY OPENAI_API_KEY TOKEN TOP")
	if got := m.SecretVariables(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	old, err := m.Under(semantics.First)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range append(want, "REGION") {
		mark := "in [secret " + name + "]"
		vars := func(string) any { return map[string]any{"stage": mark} }
		_, ruleErr := m.Rules[0].Require.Test(vars)
		for _, v := range []any{mark, []any{map[string]any{"a": mark}}, map[string]any{mark: nil}} {
			switch err := m.CheckHidden(v); {
			case name == "REGION":
				if err != nil || ruleErr != nil {
					t.Errorf("REGION is no secret, but gives %v and %v", err, ruleErr)
				}
			case err == nil || ruleErr == nil || !strings.HasSuffix(ruleErr.Error(), err.Error()) || !strings.Contains(err.Error(), name):
				t.Errorf("%v gives %v, and the rule %v", v, err, ruleErr)
			}
		}
		if holds, err := old.Rules[0].Require.Test(vars); !holds || err != nil || old.CheckHidden(mark) != nil {
			t.Errorf("under the first semantics, %s gives %t and %v", mark, holds, err)
		}
	}
}
