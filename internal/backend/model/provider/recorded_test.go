package provider_test

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func TestRecordedReplies(t *testing.T) {
	root := testenv.Data(t, "provider-responses")
	for folder, name := range map[string]string{
		"anthropic": "anthropic", "openai": "openai", "ollama-openai": "openai", "deepseek": "deepseek", "ollama": "ollama",
		"openai-responses": "openai-responses",
	} {
		files, _ := filepath.Glob(filepath.Join(root, folder, "*.json"))
		if len(files) == 0 {
			t.Errorf("%s has no recorded replies", folder)
		}
		for _, file := range files {
			t.Run(folder+"/"+filepath.Base(file), func(t *testing.T) {
				record := readJSON(t, file)
				body := cmp.Or(record.Get("body").Raw, record.Get("body_text").Str)
				expect(t, replyTo(t, name, answer(int(record.Get("status").Int()), body)), recordedOutcome(record))
				if recordedOutcome(record).Stop == model.Done {
					checkSentBack(t, name, body)
				}
			})
		}
	}
}

// recordedOutcome goes by how a recording is labelled, not by its stop reason.
func recordedOutcome(record gjson.Result) model.Reply {
	kind, status, body := record.Get("kind").Str, record.Get("status").Int(), record.Get("body")
	if status != http.StatusOK {
		permanent := status < 500 && status != 429 || strings.Contains(kind, "quota")
		return model.Reply{Stop: model.Failed, Permanent: permanent, Error: body.Get("error.message").Str}
	}
	want := model.Reply{Stop: model.Done}
	for _, part := range body.Get(`[content.#(type=="text")#.text,choices.0.message.content,message.content,output.#.content.#.text]|@flatten:{"deep":true}`).Array() {
		want.Text += part.Str
	}
	for _, count := range body.Get("[usage.input_tokens,usage.cache_creation_input_tokens,usage.cache_read_input_tokens,usage.prompt_tokens,prompt_eval_count]").Array() {
		want.Usage.Input += count.Int()
	}
	want.Usage.Output = body.Get("[usage.output_tokens,usage.completion_tokens,eval_count].0").Int()
	want.Usage.CacheRead = body.Get("usage.[cache_read_input_tokens,prompt_cache_hit_tokens,*_tokens_details.cached_tokens].0").Int()
	want.Usage.CacheWritten = body.Get("usage.[cache_creation_input_tokens,*_tokens_details.cache_write_tokens].0").Int()
	switch {
	case strings.HasPrefix(kind, "stream"), body.Get("response").Exists():
		// Neither a stream nor the answer of Ollama's /api/generate was asked for.
		want.Stop, want.Error = model.Failed, "no reply in the provider's format"
	case strings.HasPrefix(kind, "truncated"):
		want.Stop, want.Error = model.CutOff, "truncated"
	case strings.HasPrefix(kind, "refusal") && !strings.Contains(kind, "tool"):
		// A refusal written into a call's arguments looks like any other call.
		want.Stop, want.Error = model.Refused, "refused"
	default:
		calls := body.Get(`[content.#(type=="tool_use")#,output.#(type=="function_call")#,choices.0.message.tool_calls,message.tool_calls]|@flatten`)
		for _, call := range calls.Array() {
			want.Calls = append(want.Calls, model.Call{
				ID:   call.Get("[call_id,id].0").Str,
				Name: call.Get("[name,function.name].0").Str,
				Args: call.Get("[input,arguments,function.arguments].0").String(),
			})
		}
	}
	return want
}

// checkSentBack continues a thread after a recorded reply, and looks for its thinking.
func checkSentBack(t *testing.T, name, body string) {
	t.Helper()
	s := serve(t, answer(http.StatusOK, body))
	c := converse(t, name, s)
	c.ask()
	c.ask()
	thoughts := gjson.Get(body, `[content.#.thinking,content.#.signature,choices.0.message.reasoning_content,choices.0.message.reasoning,message.thinking]|@flatten`)
	for _, thought := range thoughts.Array() {
		if thought.Str != "" && !holds(s.last().body, thought.Str) {
			t.Errorf("%.60q was not sent back", thought.Str)
		}
	}
}

// holds reports whether the string want is anywhere in v.
func holds(v gjson.Result, want string) bool {
	if v.Type != gjson.JSON {
		return v.Str == want
	}
	for _, child := range v.ForEach {
		if holds(child, want) {
			return true
		}
	}
	return false
}

func readJSON(t *testing.T, file string) gjson.Result {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil || !gjson.ValidBytes(data) {
		t.Fatalf("%s is not readable JSON: %v", file, err)
	}
	return gjson.ParseBytes(data)
}
