package provider_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/effect/model"
)

var used = model.Usage{Input: 11, Output: 7}

func TestStopReasons(t *testing.T) {
	chat := map[string]model.Stop{
		"stop": model.Done, "tool_calls": model.Done, "length": model.CutOff, "content_filter": model.Refused,
		"insufficient_system_resource": model.Failed, "aborted": model.Failed, "error": model.Failed, "abort": model.Failed,
		"end_turn": model.Done, "eos": model.Done, "STOP": model.Done, "": model.Done,
		"model_length": model.CutOff, "MAX_TOKENS": model.CutOff, "repetition": model.Malformed,
	}
	stops := map[string]map[string]model.Stop{
		"openai": chat, "deepseek": chat,
		"openai-responses": {
			"completed": model.Done, "incomplete": model.CutOff, "failed": model.Failed, "cancelled": model.Failed,
			"in_progress": model.Malformed, "": model.Malformed,
		},
		"ollama": {"stop": model.Done, "length": model.CutOff, "unload": model.Malformed, "": model.Malformed},
		"anthropic": {
			"end_turn": model.Done, "stop_sequence": model.Done, "tool_use": model.Done, "refusal": model.Refused,
			"max_tokens": model.CutOff, "model_context_window_exceeded": model.CutOff,
			"pause_turn": model.Malformed, "stop": model.Malformed, "": model.Malformed,
		},
	}
	eachProvider(t, func(t *testing.T, name string) {
		for reason, stop := range stops[name] {
			got := replyTo(t, name, answer(http.StatusOK, success(name, reason, `"so far"`)))
			expect(t, got, model.Reply{Stop: stop, Text: "so far", Usage: used, Error: explanations[stop]})
		}
	})
}

var explanations = map[model.Stop]string{
	model.CutOff: "truncated", model.Refused: "refused", model.Failed: "gave up", model.Malformed: "unknown stop reason",
}

func TestARefusalGivesItsReason(t *testing.T) {
	for name, body := range map[string]string{
		"openai":           finished("openai", `null,"refusal":"not that"`),
		"openai-responses": finished("openai-responses", `null,"refusal":"not that"`),
		"anthropic":        `{"stop_details":{"explanation":"not that"},` + success("anthropic", "refusal", `""`)[1:],
	} {
		expect(t, replyTo(t, name, answer(http.StatusOK, body)), model.Reply{Stop: model.Refused, Usage: used, Error: "not that"})
	}
}

func TestTextIsExactOrMalformed(t *testing.T) {
	broken := model.Reply{Stop: model.Malformed, Text: "a\uFFFDb", Error: "not Unicode"}
	eachProvider(t, func(t *testing.T, name string) {
		for content, want := range map[string]model.Reply{
			`"a\u0000b"`:            {Stop: model.Done, Text: "a\x00b"},
			`"\ud83d\ude00 \ufffd"`: {Stop: model.Done, Text: "😀 \uFFFD"},
			`"\\ud800"`:             {Stop: model.Done, Text: `\ud800`},
			`null`:                  {Stop: model.Done},
			`"a\ud800b"`:            broken,
			`"a\udc00b"`:            broken,
			"\"a\xffb\"":            broken,
		} {
			want.Usage = used
			expect(t, replyTo(t, name, answer(http.StatusOK, finished(name, content))), want)
		}
	})
}

func TestUsageCannotRefillABudget(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		for count, want := range map[string]int64{"-7": 0, "null": 0, "7.0": 7, "1e30": 1 << 40} {
			body := strings.Replace(finished(name, `"ok"`), ":7", ":"+count, 1)
			if got := replyTo(t, name, answer(http.StatusOK, body)); got.Stop != model.Done || got.Usage.Output != want {
				t.Errorf("a count of %s gives %+v", count, got)
			}
		}
	})
}
