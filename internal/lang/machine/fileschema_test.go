package machine

import (
	"maps"
	"slices"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/schema"
)

func fileSchema(t *testing.T) *schema.Schema {
	t.Helper()
	report := &document.Report{File: "machine.schema.json"}
	s := schema.Compile(document.JSON([]byte(FileSchema), report), report)
	if s == nil {
		t.Fatal(report.Err())
	}
	return s
}

func sorted(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func TestFileSchemaHasTheLoadersKeys(t *testing.T) {
	root := fileSchema(t).Source
	var outcomes []string
	for _, outcome := range Catchable {
		outcomes = append(outcomes, string(outcome))
	}
	lists := map[string][]string{
		"": machineKeys, "budget": budgetKeys, "tool": toolKeys, "word": wordKeys, "env": envKeys, "http": httpKeys, "mcp": mcpKeys, "claim": claimKeys, "breaker": breakerKeys, "approver": approverKeys,
		"header": headerKeys, "rule": ruleKeys, "limit": limitKeys, "approval": approvalKeys, "call": parallelKeys, "wait": waitKeys,
		"undo": undoKeys, "auth": authKeys, "pages": pagesKeys, "variable": settingKeys, "httpHeader": httpHeaderKeys,
		"health": healthKeys, "sandbox": sandboxKeys,
		"trigger": triggerKeys, "webhook": webhookKeys,
		"trust": trustKeys, "price": priceKeys, "server": serverKeys, "serverVariable": serverVariableKeys,
		"route": routeKeys, "retry": retryKeys, "catch": outcomes, "state": slices.Concat(slices.Collect(maps.Values(stateKeys))...),
	}
	for _, def := range append([]document.Field{{Value: root}}, root.Get("$defs").Fields...) {
		properties := def.Value.Get("properties")
		if properties == nil {
			continue
		}
		var keys []string
		for _, f := range properties.Fields {
			keys = append(keys, f.Key)
			if f.Value.Get("description") == nil {
				t.Errorf("%s.%s has no description", def.Key, f.Key)
			}
		}
		if !slices.Equal(sorted(keys), sorted(lists[def.Key])) {
			t.Errorf("%q has the keys %v, and the loader takes %v", def.Key, sorted(keys), sorted(lists[def.Key]))
		}
		if others := def.Value.Get("additionalProperties"); others == nil || others.Scalar != false {
			t.Errorf("%q allows other keys", def.Key)
		}
		delete(lists, def.Key)
	}
	if len(lists) > 0 {
		t.Errorf("the schema lacks %v", lists)
	}
}

func TestFileSchemaHasTheLoadersWordsAndDefaults(t *testing.T) {
	defs := fileSchema(t).Source.Get("$defs")
	budget := load(t, minimal).Budget
	for path, want := range map[[3]string]any{
		{"tool", "effect", "enum"}:                effects,
		{"http", "method", "enum"}:                methods,
		{"budget", "steps", "default"}:            budget.Steps,
		{"budget", "steps", "maximum"}:            maxCount,
		{"budget", "model_calls", "default"}:      budget.ModelCalls,
		{"budget", "tool_calls", "default"}:       budget.ToolCalls,
		{"budget", "tokens", "default"}:           budget.Tokens,
		{"tool", "max_output_bytes", "default"}:   defaultOutputBytes,
		{"tool", "max_output_bytes", "maximum"}:   value.MaxBytes,
		{"state", "max_result_chars", "default"}:  defaultResultChars,
		{"state", "max_input_chars", "default"}:   defaultInputChars,
		{"state", "max_output_tokens", "default"}: defaultOutputTokens,
		{"state", "concurrency", "maximum"}:       maxConcurrency,
		{"retry", "attempts", "maximum"}:          maxAttempts,
		{"retry", "backoff", "default"}:           defaultBackoff.String(),
		{"approval", "count", "maximum"}:          maxApprovers,
	} {
		if got := defs.Find([]string{path[0], "properties", path[1], path[2]}).JSON(); string(got) != string(value.Canonical(want)) {
			t.Errorf("%v is %s, want %v", path, got, want)
		}
	}
}

func TestFileSchemaJudgesMachines(t *testing.T) {
	s := fileSchema(t)
	check := func(source string) error { return s.Check(tree(t, source).Value()) }
	for _, source := range []string{minimal, fixture(t, "refund"), fixture(t, "everything")} {
		if err := check(source); err != nil {
			t.Errorf("%.30q: %v", source, err)
		}
	}
	for _, edit := range [][2]string{
		{"pawl: 1", "pawl: 2"}, {"time: 5m", "time: 5"}, {"effect: read", "effect: reed"}, {"next: paid", "nxet: paid"},
		{"{to: declined}", "{}"}, {"anthropic/", ""}, {"exec: [./orders, get]", ""}, {"save: order", "see: {}"},
	} {
		if check(edited(t, "refund", edit[0], edit[1])) == nil {
			t.Errorf("the schema accepts %q in place of %q", edit[1], edit[0])
		}
	}
}
