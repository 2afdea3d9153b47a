package provider_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/backend/model/provider"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/testing/must"
)

// openKind opens a model on a server that a machine declares.
func openKind(t *testing.T, kind, name string, s *server) model.Model {
	t.Helper()
	m, err := provider.Open(model.Ref{Name: "own/" + name, Server: model.Server{URL: s.URL, Kind: kind}}, lookup(nil))
	must.NoError(t, err)
	return m
}

func TestEachServerIsSentWhatItAccepts(t *testing.T) {
	const settings = "{max_tokens,max_completion_tokens,temperature,reasoning_effort,reasoning,thinking,chat_template_kwargs}"
	for given, want := range map[string]string{
		"openai gpt-4o low":            `{"max_completion_tokens":100,"temperature":0.2}`,
		"openai gpt-5-mini none":       `{"max_completion_tokens":100,"reasoning_effort":"minimal"}`,
		"openai gpt-5.6 none":          `{"max_completion_tokens":100,"temperature":0.2,"reasoning_effort":"none"}`,
		"openai o3 max":                `{"max_completion_tokens":100,"reasoning_effort":"high"}`,
		"azure my-deployment high":     `{"max_completion_tokens":100,"reasoning_effort":"high"}`,
		"gemini gemini-3-pro medium":   `{"max_tokens":100,"temperature":0.2,"reasoning_effort":"high"}`,
		"openrouter z-ai/glm-5 low":    `{"max_tokens":100,"temperature":0.2,"reasoning":{"effort":"low"}}`,
		"groq llama-3.3-70b high":      `{"max_tokens":100,"temperature":0.2}`,
		"groq qwen/qwen3-32b low":      `{"max_tokens":100,"temperature":0.2,"reasoning_effort":"default"}`,
		"mistral mistral-large high":   `{"max_tokens":100,"temperature":0.2}`,
		"mistral mistral-small low":    `{"max_tokens":100,"temperature":0.2,"reasoning_effort":"high"}`,
		"together Qwen/Qwen3 none":     `{"max_tokens":100,"temperature":0.2,"reasoning":{"enabled":false}}`,
		"vllm Qwen/Qwen3 none":         `{"max_tokens":100,"temperature":0.2,"chat_template_kwargs":{"enable_thinking":false}}`,
		"llama.cpp local low":          `{"max_tokens":100,"temperature":0.2,"chat_template_kwargs":{"enable_thinking":true,"reasoning_effort":"low"}}`,
		"deepseek deepseek-flash none": `{"max_tokens":100,"temperature":0.2,"thinking":{"type":"disabled"}}`,
	} {
		s, words, request := serve(t, answer(http.StatusOK, finished("openai", `"ok"`))), strings.Fields(given), question
		request.Effort, request.Temperature = words[2], "0.2"
		openKind(t, words[0], words[1], s).Ask(t.Context(), request)
		if got := s.only(t).body.Get(settings).Raw; got != want {
			t.Errorf("%s is sent %s, want %s", given, got, want)
		}
	}
}

func TestAModelThatRefusesToolsWhileReasoningIsToldNotToReason(t *testing.T) {
	for given, want := range map[string]string{"openai gpt-6-luna": "none", "openai gpt-5.5": "", "openai gpt-6-astra": "", "openrouter openai/gpt-6-luna": ""} {
		s, words, request := serve(t, answer(http.StatusOK, finished("openai", `"ok"`))), strings.Fields(given), question
		request.Tools = []model.Tool{{Name: "pay", Args: []byte(`{"type":"object"}`)}}
		openKind(t, words[0], words[1], s).Ask(t.Context(), request)
		if got := s.only(t).body.Get("reasoning_effort").Str; got != want {
			t.Errorf("%s is sent the effort %q, want %q", given, got, want)
		}
	}
}

func TestEachServerGetsBackWhatItNeeds(t *testing.T) {
	const call = `"tool_calls":[{"id":"call_with_a_long_id","function":{"name":"pay","arguments":"{}"}`
	for kind, c := range map[string]struct{ message, path, want string }{
		"gemini":     {call + `,"extra_content":{"google":{"thought_signature":"sig"}}}]`, "tool_calls.0.extra_content.google.thought_signature", "sig"},
		"openrouter": {call + `}],"reasoning_details":[{"type":"reasoning.encrypted","data":"sealed"}]`, "reasoning_details.0.data", "sealed"},
		"mistral":    {call + `}],"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]}]`, "content.0.thinking.0.text", "hm"},
		"groq":       {call + `}],"reasoning":"hm"`, "reasoning", ""},
		"vllm":       {call + `}],"reasoning":"hm"`, "reasoning", "hm"},
		"llama.cpp":  {call + `}],"content":"<think>hm</think>So."`, "content", "<think>hm</think>So."},
	} {
		s := serve(t, answer(http.StatusOK, `{"choices":[{"finish_reason":"tool_calls","message":{`+c.message+`}}]}`))
		thread := converse(t, "openai", s)
		thread.model = openKind(t, kind, "m", s)
		if reply := thread.ask(); strings.Contains(reply.Text, "hm") {
			t.Errorf("%s: thinking is in the text %q", kind, reply.Text)
		}
		thread.ask()
		messages := s.last().body.Get("messages").Array()
		reply, result := messages[len(messages)-2], messages[len(messages)-1]
		id := reply.Get("tool_calls.0.id").Str
		if reply.Get(c.path).Str != c.want || id != result.Get("tool_call_id").Str || kind == "mistral" && len(id) != 9 {
			t.Errorf("%s is sent %s and %s", kind, reply, result)
		}
	}
}

func TestAFailureGivesItsRealCause(t *testing.T) {
	inner := gjson.AppendJSONString(nil, `{"error":{"message":"the context is too long"}}`)
	routed := replyTo(t, "openai", answer(http.StatusOK, `{"error":{"code":400,"message":"Provider returned error","metadata":{"raw":`+string(inner)+`}}}`))
	if routed.Stop != model.Failed || !strings.Contains(routed.Error, "the context is too long") {
		t.Errorf("an error under HTTP 200 gives %+v", routed)
	}
	malformed := replyTo(t, "openai", answer(http.StatusBadRequest, `{"error":{"code":"tool_use_failed","message":"Failed to call a function."}}`))
	if malformed.Stop == model.Done || malformed.Permanent {
		t.Errorf("a malformed call, which is worth another attempt, gives %+v", malformed)
	}
}
