package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// strictProvider is a scripted server of Chat Completions. Like the real ones, it
// rejects a thread unless each call has one result, straight after its reply.
type strictProvider struct {
	mu       sync.Mutex
	requests []chatRequest
}

type chatRequest struct {
	body     string
	Messages []struct {
		Role, Content string
		Calls         []struct{ ID string } `json:"tool_calls"`
		Answers       string                `json:"tool_call_id"`
	}
}

// observations lists what the model is told of its calls.
func (r chatRequest) observations() (told []string) {
	for _, m := range r.Messages {
		if m.Role == "tool" {
			told = append(told, m.Content)
		}
	}
	return told
}

func (r chatRequest) paired() bool {
	var open, seen []string
	for _, m := range r.Messages {
		if m.Role == "tool" && len(open) > 0 && open[0] == m.Answers {
			open = open[1:]
		} else if m.Role == "tool" || len(open) > 0 {
			return false
		}
		for _, c := range m.Calls {
			if slices.Contains(seen, c.ID) {
				return false
			}
			open, seen = append(open, c.ID), append(seen, c.ID)
		}
	}
	return len(open) == 0
}

// provide serves the model openai/scripted. answer is given each request's number,
// from 1, and gives pairs of a tool and its arguments, or none for a last word. Every
// call has the same id.
func (p *project) provide(answer func(n int, r chatRequest) []string) *strictProvider {
	s := &strictProvider{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, from *http.Request) {
		body, err := io.ReadAll(from.Body)
		if err != nil {
			return // pawl was killed as it asked
		}
		r := chatRequest{body: string(body)}
		if err := json.Unmarshal(body, &r); err != nil || !r.paired() {
			p.t.Errorf("the provider rejects %s (error: %v)", body, err)
			http.Error(w, "unpaired calls", http.StatusBadRequest)
			return
		}
		s.mu.Lock()
		s.requests = append(s.requests, r)
		n := len(s.requests)
		s.mu.Unlock()
		calls, stop := []any{}, "stop"
		for call := range slices.Chunk(answer(n, r), 2) {
			stop, calls = "tool_calls", append(calls, map[string]any{
				"id": "same", "type": "function", "function": map[string]string{"name": call[0], "arguments": call[1]},
			})
		}
		encoded, _ := json.Marshal(calls)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"choices":[{"finish_reason":%q,"message":{"role":"assistant","content":"So.","tool_calls":%s}}],`+
			`"usage":{"prompt_tokens":10,"completion_tokens":10}}`, stop, encoded)
	}))
	p.t.Cleanup(server.Close)
	p.env = append(p.env, "OPENAI_BASE_URL="+server.URL, "OPENAI_API_KEY=made-up-key")
	return s
}

func TestADollarBudgetBindsAModelThatReportsNoUsage(t *testing.T) {
	p := newProject(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"choices":[{"finish_reason":"stop","message":{"content":"Once again."}}]}`)
	}))
	defer server.Close()
	p.env = append(p.env, "OPENAI_BASE_URL="+server.URL)
	p.write("m.yaml", `{pawl: 1, name: m, model: openai/m, prices: {openai/m: {input: 1000, output: 1000}}, budget: {usd: 0.02},
		start: s, states: {s: {ask: Go on., next: [{if: visits.s < 9, to: s}, {to: done}]}, done: {end: success}}}`)
	p.pawl(1, "run", "m.yaml", "--id", "r").stdout.mentions(t, "usd: $0.02")
	p.pawl(0, "show", "r").stdout.mentions(t, "estimated")
}

func (s *strictProvider) received() []chatRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}
