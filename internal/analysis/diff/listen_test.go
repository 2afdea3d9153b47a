package diff

import (
	"strings"
	"testing"
)

func TestListenStates(t *testing.T) {
	const (
		signals  = "signals: {end: {maximum: 9}}\n"
		untilEnd = "next: [{if: size(signals.end) > 0, to: z}]"
	)
	state := func(keys string) string { return "states:\n  a: {" + keys + "}" }
	for _, c := range []struct{ machine, want string }{
		{state("listen: [look«→, pay»]"), "more state a: listen has more"},
		{state("listen: [look«, pay→»]"), "less state a: listen has fewer"},
		{state("listen: [«look, pay→pay, look»]"), ""},
		{state("listen: [pay], concurrency: «1→2»"), "more state a: concurrency rises"},
		{state("listen: [pay], idle: «1m→2m»"), "more state a: idle rises"},
		{state("listen: [pay]«, idle: 1m→»"), "more state a: idle is removed"},
		{state("listen: [pay], idle: «2m→1m»"), "less state a: idle falls"},
		{state("listen: [look], idle: «2m→1m», catch: {timeout: p}"), "more state a: it goes on to p sooner"},
		{state("listen: [pay], timeout: «1m→2m»"), "more state a: timeout rises"},
		{state("listen: [pay], timeout: «2m→1m»"), "less state a: timeout falls"},
		{"tools: {TOOLS, w: {«exec: [t]→external: true»}}\n" + state("listen: [w]"), "more tool w: what it runs is changed"},
		{"tools: {TOOLS, w: {«external: true→exec: [t]»}}\n" + state("listen: [w]"), "more tool w: what it runs is changed"},

		// With no route or catch, the agent goes on calling.
		{state("listen: [pay]«, next: z→»"), "more state a: next is removed"},
		{state("listen: [pay], next: [«{if: size(calls) > 3, to: f}, →»{if: size(calls) > 9, to: f}]"), "more state a: next is changed"},
		{state("listen: [pay], next: [{if: size(calls) > «3→9», to: z}]"), "more state a: next is changed"},
		{state("listen: [pay], next: [{if: size(calls) > «9→3», to: f}]"), "less state a: next is changed"},
		{state("listen: [pay]«→, next: f»"), "less state a: next is added"},
		{state("listen: [look], next: [{«→if: 'true', »to: p}]"), "more state a: next is changed"},
		{state("listen: [pay], next: [{«if: 'true', →»to: f}]"), "more state a: next is changed"},
		{state("listen: [pay], catch: {«denied: f, →»invalid: f}"), "more state a: the catch of denied is removed"},
		{state("listen: [pay], catch: «{denied: f, failed: f, invalid: f, timeout: f, budget: f}→f»"), "more state a: the catch of denied, failed is removed"},
		{state("listen: [pay], catch: {«→denied: f, »invalid: f}"), "less state a: the catch of denied is added"},

		// What is refused is followed.
		{"SHUT\n" + signals + state("listen: [look, pay], "+untilEnd), "less rule r"},
		{"SHUT\n" + state("listen: [look], catch: {denied: p}"), "can lead to the write pay, by a → p"},
		{"SHUT\n" + state("listen: [look], idle: 1m, catch: {timeout: p}"), "less rule r"},
		{"SHUT\n" + state("listen: [look], next: [{if: last.outcome != 'succeeded', to: p}]"), "can lead to the write pay, by a → p"},
		{"tools: {TOOLS, w: {external: true«→, result: {type: string}»}}\n" + state("listen: [w], next: z"), "can lead to the write w, by a → a"},
		{"signals: {end: {maximum: «9→5»}}\n" + state("listen: [pay], next: z"), "can lead to the write pay, by a"},
	} {
		r := compare(t, c.machine, "")
		more := strings.HasPrefix(c.want, "more") || strings.HasPrefix(c.want, "can lead")
		if got := lines(r); r.PermitsMore != more || !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s\nshould say %q:\n%s", c.machine, c.want, got)
		}
	}
}
