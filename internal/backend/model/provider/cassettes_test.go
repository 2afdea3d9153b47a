package provider_test

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"

	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/testing/must"
)

// kindsByPlace finds a recording's kind of server in its URL, or else in its file's path.
var kindsByPlace = [][2]string{
	{"groq", "groq"}, {"openrouter", "openrouter"}, {"api.mistral", "mistral"}, {"/mistral/", "mistral"}, {"azure", "azure"}, {"googleapis", "gemini"},
	{"together", "together"}, {"GPUSTACK", "vllm"}, {"llamacpp", "llama.cpp"}, {"api.deepseek", "deepseek"}, {"/deepseek/", "deepseek"},
}

// exchange is one recorded request to Chat Completions, with its answer.
type exchange struct {
	kind, model, body string
	status            int
}

// exchangesIn reads a cassette as vcrpy, Ruby's VCR or httpmock writes it. It leaves out streams.
func exchangesIn(file string) (all []exchange) {
	data, _ := os.ReadFile(file)
	for document := range strings.SplitSeq(string(data), "\n---\n") {
		var v any
		if yaml.Unmarshal([]byte(document), &v) != nil {
			continue
		}
		text, _ := json.Marshal(v)
		for _, e := range gjson.GetBytes(text, "[interactions,http_interactions,[@this]].0").Array() {
			place := e.Get("[request.uri,when.path].0").Str
			request := gjson.Parse(e.Get("[request.parsed_body,request.body.string,when.body].0").String())
			body := e.Get("[response.parsed_body,response.body.string,then.body].0").String()
			if !strings.Contains(place, "chat/completions") || request.Get("stream").Bool() || !gjson.Valid(body) {
				continue
			}
			if !strings.Contains(place, "://") && !strings.HasPrefix(place, "<") {
				place = file
			}
			kind := "openai"
			if i := slices.IndexFunc(kindsByPlace, func(k [2]string) bool { return strings.Contains(place, k[0]) }); i >= 0 {
				kind = kindsByPlace[i][1]
			}
			all = append(all, exchange{kind, cmp.Or(request.Get("model").Str, "m"), body, int(e.Get("[response.status.code,then.status].0").Int())})
		}
	}
	return all
}

// TestCassettes replays what other projects have recorded of real servers.
func TestCassettes(t *testing.T) {
	root := os.Getenv("PAWL_CASSETTES")
	if root == "" {
		t.Skip("PAWL_CASSETTES names no folder of recordings")
	}
	counts := map[string]int{}
	must.NoError(t, filepath.WalkDir(root, func(file string, _ fs.DirEntry, err error) error {
		for _, e := range exchangesIn(file) {
			counts[e.kind]++
			t.Run(e.kind+"/"+filepath.Base(file), e.check)
		}
		return err
	}))
	if t.Log(counts); len(counts) == 0 {
		t.Error("the folder has no recordings")
	}
}

func (e exchange) check(t *testing.T) {
	s, body := serve(t, answer(e.status, e.body)), gjson.Parse(e.body)
	c := converse(t, "openai", s)
	c.model, c.MaxTokens = openKind(t, e.kind, e.model, s), 1<<20
	got, message := c.model.Ask(t.Context(), c.Request), body.Get("choices.0.message")
	if e.status != http.StatusOK || !message.Exists() {
		cause := gjson.Get(body.Get("error.metadata.raw").Str, "error.message").Str
		cause, _, _ = strings.Cut(cmp.Or(cause, body.Get("[error.message,message].0").Str), "\n")
		if got.Stop == model.Done || !strings.Contains(got.Error, cause[:min(len(cause), 60)]) {
			t.Errorf("got %+v for %s", got, e.body)
		}
		return
	}
	if billed := body.Get("usage.total_tokens").Int(); got.Usage.Input+got.Usage.Output < billed {
		t.Errorf("counted %+v of %s", got.Usage, body.Get("usage"))
	}
	reasons := body.Get("choices.0.[finish_reason,native_finish_reason]").Raw
	if stopped := got.Stop != model.Done; stopped != (containsAny(strings.ToLower(reasons), "length", "max_", "filter", "refusal", "error") || message.Get("refusal").Str != "") {
		t.Fatalf("got %+v for %s", got, reasons)
	} else if stopped {
		return
	}
	said := message.Get("content").Str
	for _, part := range message.Get(`content.#(type=="text")#.text`).Array() {
		said += part.Str
	}
	if _, after, thought := strings.Cut(said, "</think>"); thought && strings.HasPrefix(strings.TrimSpace(said), "<think>") {
		said = after
	}
	if strings.TrimSpace(got.Text) != strings.TrimSpace(said) || len(got.Calls) != len(message.Get("tool_calls").Array()) {
		t.Errorf("got %.300v for %.300s", got, message.Raw)
	}
	c.ask()
	c.ask()
	for _, signature := range message.Get(`[reasoning_details.#.signature,reasoning_details.#.data,tool_calls.#.extra_content.google.thought_signature]|@flatten`).Array() {
		if signature.Str != "" && !holds(s.last().body, signature.Str) {
			t.Errorf("%.60q was not sent back", signature.Str)
		}
	}
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
