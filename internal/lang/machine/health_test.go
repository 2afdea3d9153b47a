package machine

import (
	"strings"
	"testing"
)

func TestHealthThresholds(t *testing.T) {
	set := load(t, edited(t, "refund", "start:", "health: {transition_entropy: 1, tool_churn: 0.75}\nstart:")).Health
	expect(t, set[TransitionEntropy], 1.0, set[ToolChurn], 0.75, set[PathVariance], 0.5)
	for edit, want := range map[string]string{
		"health: {tool_churn: 40}":   "tool_churn must be a number from 0 to 1",
		"health: {drift: -0.1}":      "drift must be a number",
		"health: {drift: high}":      "drift must be a number",
		"health: {tool_chrun: 0.1}":  `did you mean "tool_churn"?`,
		"health: 2.5":                "health must be a map",
		"let: {limit: health.drift}": "health",
	} {
		if _, err := Load("m.yaml", []byte(edited(t, "refund", "start:", edit+"\nstart:")), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", edit, err, want)
		}
	}
}

func TestFileSchemaHasTheThresholds(t *testing.T) {
	keys := fileSchema(t).Source.Find([]string{"$defs", "health", "properties"})
	for _, want := range thresholds {
		key := keys.Get(string(want.figure))
		expect(t, reader{}.number(key.Get("default"), "", -1, want.most), want.fallback, reader{}.number(key.Get("maximum"), "", -1, 1e9), want.most)
	}
}
