package provider_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/backend/model/provider"
	"github.com/pawl/pawl/internal/effect/model"
)

var (
	providers = []string{"anthropic", "openai", "openai-responses", "deepseek", "ollama"}
	keys      = map[string]string{"anthropic": "sk-first/0001", "openai": "sk-second/0002", "deepseek": "sk-third/0003"}
	question  = model.Request{Instructions: "Decide.", See: []byte(`{"paid":5}`), MaxTokens: 100}
)

// received is a request as a server saw it.
type received struct {
	path   string
	header http.Header
	body   gjson.Result
}

// server stands in for every provider, on loopback.
type server struct {
	*httptest.Server
	mu       sync.Mutex
	requests []received
}

func serve(t *testing.T, handler http.HandlerFunc) *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.requests = append(s.requests, received{r.URL.Path, r.Header, gjson.ParseBytes(body)})
		s.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

// answer responds with a status, a body, and headers written "Name: value".
func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for _, header := range headers {
			name, v, _ := strings.Cut(header, ": ")
			w.Header().Set(name, v)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// success is a provider's reply of 7 tokens to 11, whose content is the JSON given.
func success(name, reason, content string) string {
	format := `{"choices":[{"finish_reason":"REASON","message":{"content":CONTENT}}],"usage":{"prompt_tokens":11,"completion_tokens":7}}`
	switch name {
	case "anthropic":
		format = `{"content":[{"type":"thinking","thinking":"hm"},{"type":"text","text":CONTENT}],"stop_reason":"REASON",
			"usage":{"input_tokens":11,"output_tokens":7}}`
	case "openai-responses":
		format = `{"status":"REASON","output":[{"type":"message","content":[{"type":"output_text","text":CONTENT}]}],"usage":{"input_tokens":11,"output_tokens":7}}`
	case "ollama":
		format = `{"message":{"content":CONTENT,"thinking":"hm"},"done":true,"done_reason":"REASON","prompt_eval_count":11,"eval_count":7}`
	}
	return strings.NewReplacer("REASON", reason, "CONTENT", content).Replace(format)
}

func finished(name, content string) string {
	switch name {
	case "anthropic":
		return success(name, "end_turn", content)
	case "openai-responses":
		return success(name, "completed", content)
	}
	return success(name, "stop", content)
}

// environment has every provider's key, and points every provider at address.
func environment(address string) map[string]string {
	env := map[string]string{"OLLAMA_HOST": address}
	for name, key := range keys {
		env[strings.ToUpper(name)+"_API_KEY"] = key
		env[strings.ToUpper(name)+"_BASE_URL"] = address
	}
	return env
}

func lookup(env map[string]string) func(string) string {
	return func(name string) string { return env[name] }
}

func tryOpen(name string, env map[string]string) (model.Model, error) {
	ref, err := model.Find(name, nil)
	if err != nil {
		return nil, err
	}
	return provider.Open(ref, lookup(env))
}

func open(t testing.TB, name string, env map[string]string) model.Model {
	t.Helper()
	m, err := tryOpen(name, env)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// only returns the one request that the server must have had.
func (s *server) only(t *testing.T) received {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.requests) != 1 {
		t.Fatalf("the server had %d requests, want 1", len(s.requests))
	}
	return s.requests[0]
}

// last returns the latest request.
func (s *server) last() received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests[len(s.requests)-1]
}

// replyTo gives what a provider's model makes of a response to its one request.
func replyTo(t *testing.T, name string, handler http.HandlerFunc) model.Reply {
	t.Helper()
	s := serve(t, handler)
	reply := open(t, name+"/small", environment(s.URL)).Ask(t.Context(), question)
	s.only(t)
	return reply
}

// sent gives what a provider receives for a request.
func sent(t *testing.T, name string, request model.Request) received {
	t.Helper()
	s := serve(t, answer(http.StatusOK, finished(name, `"ok"`)))
	if reply := open(t, name+"/small", environment(s.URL)).Ask(t.Context(), request); reply.Stop != model.Done {
		t.Fatalf("got %+v", reply)
	}
	return s.only(t)
}

// conversation lists the messages of a request as "ROLE: TEXT".
func (r received) conversation() []string {
	var messages []string
	for _, block := range r.body.Get("system").Array() {
		messages = append(messages, "system: "+block.Get("text").Str)
	}
	if instructions := r.body.Get("instructions"); instructions.Exists() {
		messages = append(messages, "system: "+instructions.Str)
	}
	for _, message := range r.body.Get("[messages,input].0").Array() {
		content := message.Get("content")
		messages = append(messages, message.Get("role").Str+": "+content.Str+content.Get("0.text").Str)
	}
	return messages
}

func eachProvider(t *testing.T, test func(t *testing.T, name string)) {
	for _, name := range providers {
		t.Run(name, func(t *testing.T) { test(t, name) })
	}
}

// expect compares replies, except that got's error need only contain want's.
func expect(t *testing.T, got, want model.Reply) {
	t.Helper()
	if want.Error != "" && strings.Contains(got.Error, want.Error) {
		want.Error = got.Error
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf(" got %.500s\nwant %.500s", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %v, want one with %q", err, want)
	}
}
