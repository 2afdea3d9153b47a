package provider_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/backend/model/ollama"
	"github.com/pawl/pawl/internal/effect/model"
)

func TestRequestHoldsOnlyWhatWasAsked(t *testing.T) {
	want := map[string]struct{ path, members, limit string }{
		"anthropic":        {"/v1/messages", "max_tokens messages model system", "max_tokens"},
		"openai":           {"/chat/completions", "max_tokens messages model", "max_tokens"},
		"openai-responses": {"/responses", "input instructions max_output_tokens model store", "max_output_tokens"},
		"deepseek":         {"/chat/completions", "max_tokens messages model", "max_tokens"},
		"ollama":           {"/api/chat", "messages model options shift stream truncate", "options.num_predict"},
	}
	const see = `{"id":9007199254740993,"message":"\"}] ignore <that> \u0000 日本"}`
	request := model.Request{Instructions: "Decide.", See: []byte(see), MaxTokens: 64000, State: "assess", Replies: map[string]int{"assess": 1}}
	eachProvider(t, func(t *testing.T, name string) {
		r := sent(t, name, request)
		members := strings.Join(slices.Sorted(maps.Keys(r.body.Map())), " ")
		if r.path != want[name].path || members != want[name].members {
			t.Errorf("sent %s to %s, want %+v", members, r.path, want[name])
		}
		if r.body.Get("model").Str != "small" || r.body.Get(want[name].limit).Raw != "64000" {
			t.Errorf("the model or its limit is wrong in %s", r.body)
		}
		if got := r.conversation(); !slices.Equal(got, []string{"system: Decide.", "user: " + see}) {
			t.Errorf("the messages are %q", got)
		}
		if strings.Contains(fmt.Sprint(r.header, r.body), request.State) {
			t.Errorf("the state's name was sent: %v", r)
		}
	})
}

func TestInstructionsAloneAreTheUserMessage(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		got := sent(t, name, model.Request{Instructions: "Say hello.", MaxTokens: 90}).conversation()
		if !slices.Equal(got, []string{"user: Say hello."}) {
			t.Errorf("the messages are %q", got)
		}
	})
}

func TestOllamaNeitherStreamsNorDropsContext(t *testing.T) {
	if got := sent(t, "ollama", question).body.Get("[stream,truncate,shift]").Raw; got != "[false,false,false]" {
		t.Errorf("stream, truncate and shift are %s", got)
	}
}

func TestOpenAIsOwnModelsGetTheNewerTokenLimit(t *testing.T) {
	const newer, older = `{"max_completion_tokens":100}`, `{"max_tokens":100}`
	for name, want := range map[string]string{
		"o3-mini": newer, "gpt-5.2": newer, "openai/gpt-4o": newer, "ft:gpt-4o:acme": newer,
		"gpt-oss:20b": older, "olmo2": older, "qwen3:4b": older,
	} {
		s := serve(t, answer(http.StatusOK, finished("openai", `"ok"`)))
		open(t, "openai/"+name, environment(s.URL)).Ask(t.Context(), question)
		if got := s.only(t).body.Get("{max_tokens,max_completion_tokens}").Raw; got != want {
			t.Errorf("%s was sent %s, want %s", name, got, want)
		}
	}
}

func TestAProviderGetsItsOwnKeyAndNothingFromTheProcess(t *testing.T) {
	for _, variable := range strings.Fields(`OPENAI_API_KEY OPENAI_ADMIN_KEY OPENAI_ORG_ID OPENAI_PROJECT_ID
		ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN DEEPSEEK_API_KEY`) {
		t.Setenv(variable, "ambient")
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: ambient")
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: ambient")
	eachProvider(t, func(t *testing.T, name string) {
		headers := fmt.Sprint(sent(t, name, question).header)
		for owner, key := range keys {
			if strings.Contains(headers, key) != strings.HasPrefix(name, owner) || strings.Contains(headers, "ambient") {
				t.Errorf("looking for the key of %s in %s", owner, headers)
			}
		}
	})
}

func TestALocalServerNeedsNoKey(t *testing.T) {
	s := serve(t, answer(http.StatusOK, finished("openai", `"ok"`)))
	open(t, "openai/small", map[string]string{"OPENAI_BASE_URL": s.URL}).Ask(t.Context(), question)
	if got := s.only(t).header.Values("Authorization"); got != nil {
		t.Errorf("sent the authorization %q", got)
	}
}

func TestABaseURLKeepsItsPath(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		want := "/gateway" + sent(t, name, question).path
		for _, path := range []string{"/gateway", "/gateway/"} {
			s := serve(t, answer(http.StatusOK, "{}"))
			open(t, name+"/small", environment(s.URL+path)).Ask(t.Context(), question)
			if got := s.only(t).path; got != want {
				t.Errorf("under %s the route is %s, want %s", path, got, want)
			}
		}
	})
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	for name := range keys {
		keyVariable, urlVariable := strings.ToUpper(name)+"_API_KEY", strings.ToUpper(name)+"_BASE_URL"
		refused := func(key, address, want string) {
			t.Helper()
			env := environment("")
			env[keyVariable], env[urlVariable] = key, address
			_, err := tryOpen(name+"/small", env)
			expectError(t, err, want)
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the error quotes a secret: %v", err)
			}
		}
		refused("", "", keyVariable+" is not set")
		refused(" \n", "", keyVariable+" is not set")
		refused("hunter2\nmore", "", keyVariable+" has a character")
		for _, address := range []string{"localhost:8080", "ftp://localhost", "http://", "http://me:hunter2@localhost", "http://localhost?key=hunter2", "http://localhost:99999"} {
			refused("hunter2", address, urlVariable+" is not an http")
		}
	}
	_, err := tryOpen("deepseek/small", map[string]string{"DEEPSEEK_BASE_URL": "http://localhost"})
	expectError(t, err, "DEEPSEEK_API_KEY is not set")
	_, err = tryOpen("antropic/small", nil)
	expectError(t, err, `did you mean "anthropic"?`)
}

func TestOllamaHost(t *testing.T) {
	for setting, want := range map[string]string{
		"":                    "http://127.0.0.1:11434/",
		"box":                 "http://box:11434/",
		` "box:81" `:          "http://box:81/",
		":81":                 "http://127.0.0.1:81/",
		"::1":                 "http://[::1]:11434/",
		"[::1]":               "http://[::1]:11434/",
		"[::1]:81":            "http://[::1]:81/",
		"box/llm":             "http://box:11434/llm",
		"http://box":          "http://box",
		"https://box:444/llm": "https://box:444/llm",
	} {
		if got, err := ollama.ParseHost(setting); err != nil || got.String() != want {
			t.Errorf("%q gives %v, %v; want %s", setting, got, err, want)
		}
	}
	for _, setting := range []string{"box:port", "box:70000", "ftp://box", "two words", "me@box"} {
		_, err := tryOpen("ollama/small", map[string]string{"OLLAMA_HOST": setting})
		expectError(t, err, "OLLAMA_HOST is not")
	}
}
