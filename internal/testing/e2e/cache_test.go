package e2e

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

// These follow Anthropic's documentation of prompt caching.
const (
	mostBreakpoints   = 4
	lookBackBlocks    = 20
	leastCachedTokens = 1024
	// The prices are in cents for a million tokens.
	inputPrice, outputPrice, readPrice, writePrice = 300, 1500, inputPrice / 10, inputPrice * 5 / 4
)

// billingProvider is a scripted server of Anthropic's Messages API, which caches and bills. It
// takes four bytes for a token. Nothing expires, as no test takes five minutes.
type billingProvider struct {
	turns, callsPerTurn int

	cache    map[[sha256.Size]byte]bool
	requests int
	// paid is the bill, and uncached what it would be with no breakpoints, in millionths of a cent.
	paid, uncached int64
	// misses counts the requests that could not read all of the one before from the cache.
	misses, lastInput int
}

// promptBlock is one block of a prompt, and stands for all up to its end.
type promptBlock struct {
	prefix     [sha256.Size]byte
	tokens     int
	breakpoint bool
}

// promptBlocks lists a request's tools, system text and messages, in that order.
func promptBlocks(body []byte) (blocks []promptBlock, err error) {
	type object = map[string]json.RawMessage
	var request struct {
		Tools, System []object
		Messages      []struct{ Content []object }
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	all := slices.Concat(request.Tools, request.System)
	for _, m := range request.Messages {
		all = append(all, m.Content...)
	}
	var b promptBlock
	for _, block := range all {
		b.breakpoint = string(block["cache_control"]) == `{"type":"ephemeral"}`
		delete(block, "cache_control")
		text, _ := json.Marshal(block)
		b.prefix, b.tokens = sha256.Sum256(append(b.prefix[:], text...)), b.tokens+len(text)/4
		blocks = append(blocks, b)
	}
	return blocks, nil
}

// useCache reads the longest prefix that some breakpoint can find, and writes at each breakpoint.
func (s *billingProvider) useCache(blocks []promptBlock) (read, written int, err error) {
	var breakpoints []promptBlock
	for i, b := range blocks {
		if !b.breakpoint {
			continue
		}
		breakpoints = append(breakpoints, b)
		for _, earlier := range blocks[max(i+1-lookBackBlocks, 0) : i+1] {
			if s.cache[earlier.prefix] {
				read = max(read, earlier.tokens)
			}
		}
	}
	if len(breakpoints) > mostBreakpoints {
		return 0, 0, fmt.Errorf("it has %d breakpoints", len(breakpoints))
	}
	for _, b := range breakpoints {
		if b.tokens >= leastCachedTokens {
			s.cache[b.prefix], written = true, max(b.tokens-read, 0)
		}
	}
	return read, written, nil
}

func (s *billingProvider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	blocks, err := promptBlocks(body)
	read, written, refusal := s.useCache(blocks)
	if err := cmp.Or(err, refusal); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.requests++
	content, stop := []string{`{"type":"text","text":"` + strings.Repeat("I will read on. ", 20) + `"}`}, "end_turn"
	for i := 0; i < s.callsPerTurn && s.requests < s.turns; i++ {
		content, stop = append(content, fmt.Sprintf(`{"type":"tool_use","id":"t%d_%d","name":"read","input":{"page":%[1]d}}`, s.requests, i)), "tool_use"
	}
	reply := strings.Join(content, ",")
	input, output := blocks[len(blocks)-1].tokens, len(reply)/4
	s.paid += int64((input-read-written)*inputPrice + read*readPrice + written*writePrice + output*outputPrice)
	s.uncached += int64(input*inputPrice + output*outputPrice)
	if read < s.lastInput && s.lastInput >= leastCachedTokens {
		s.misses++
	}
	s.lastInput = input
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"content":[%s],"stop_reason":%q,"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":%d}}`,
		reply, stop, input-read-written, read, written, output)
}

func dollars(millionthsOfACent int64) *big.Rat { return big.NewRat(millionthsOfACent, 100_000_000) }

func TestALongThreadIsCached(t *testing.T) {
	for name, c := range map[string]struct {
		callsPerTurn, resultChars, maxInputChars int
		// mostPercent bounds the bill, against that of the same requests with no cache.
		mostMisses, mostPercent int64
	}{
		"50 turns":                        {1, 2000, 4_000_000, 0, 25},
		"more blocks than it looks back":  {12, 200, 4_000_000, 0, 25},
		"a thread that drops old results": {1, 4000, 100_000, 4, 35},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			model := &billingProvider{turns: 50, callsPerTurn: c.callsPerTurn, cache: map[[sha256.Size]byte]bool{}}
			server := httptest.NewServer(model)
			p.env = append(p.env, "ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_API_KEY=made-up-key")
			p.write("machine.yaml", fmt.Sprintf(`pawl: 1
name: reader
model: anthropic/test
prices: {anthropic/test: {input: 3, output: 15, cached_input: 0.30}}
budget: {tokens: 100000000}
tools:
  read: {mcp: {command: [mcpserver], tool: big}, effect: read, bind: {bytes: %d}, args: {type: object}}
start: think
states:
  think:
    ask: Read the book.
    see: input
    thread: chat
    tools: [read]
    max_input_chars: %d
    next: [{if: size(last.calls) > 0, to: work}, {to: done}]
  work: {act: chat, next: think}
  done: {end: success}
`, c.resultChars, c.maxInputChars))
			out := p.pawl(0, "run", "machine.yaml", "--id", "one", "--json").stdout.String()
			server.Close()
			var run struct{ Spent struct{ USD json.Number } }
			must.NoError(t, json.Unmarshal([]byte(out), &run))

			t.Logf("%d requests cost $%s, and $%s with no cache: %.1f%%, with %d misses", model.requests, dollars(model.paid).FloatString(4),
				dollars(model.uncached).FloatString(4), 100*float64(model.paid)/float64(model.uncached), model.misses)
			if model.requests != model.turns || 100*model.paid > c.mostPercent*model.uncached || int64(model.misses) > c.mostMisses {
				t.Errorf("want %d requests, at most %d%%, and at most %d misses", model.turns, c.mostPercent, c.mostMisses)
			}
			if spent, ok := new(big.Rat).SetString(string(run.Spent.USD)); !ok || spent.Cmp(dollars(model.paid)) != 0 {
				t.Errorf("spent.usd is %q, and the bill is %s", run.Spent.USD, dollars(model.paid).FloatString(8))
			}
			p.pawl(0, "replay", "one")
		})
	}
}
