package chat

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/backend/model/wire"
	"github.com/pawl/pawl/internal/effect/model"
)

// The fields in which servers return thinking. Each gets it back in the same one.
const (
	reasoningContent = "reasoning_content"
	reasoning        = "reasoning"
)

const length = "length"

// stops has every server's words, in lower case, since any of them can be behind a proxy.
var stops = wire.Stops{
	"stop": model.Done, "tool_calls": model.Done, "tool_use": model.Done, "end_turn": model.Done, "stop_sequence": model.Done,
	"eos": model.Done, "eos_token": model.Done, "": model.Done,

	length: model.CutOff, "max_tokens": model.CutOff, "max_output_tokens": model.CutOff,
	"model_length": model.CutOff, "model_context_window_exceeded": model.CutOff,

	"content_filter": model.Refused, "refusal": model.Refused, "safety": model.Refused,

	"error": model.Failed, "abort": model.Failed, "aborted": model.Failed, "insufficient_system_resource": model.Failed,
}

type response struct {
	threaded bool
	author   string
	// limit is the request's limit on tokens.
	limit         int64
	reportsCutOff bool

	Choices []choice `json:"choices"`
	Usage   struct {
		Prompt     float64          `json:"prompt_tokens"`
		Completion float64          `json:"completion_tokens"`
		Total      float64          `json:"total_tokens"`
		Cache      wire.CacheCounts `json:"prompt_tokens_details"`
		// These are DeepSeek's, Mistral's and Together's names for the tokens read from a cache.
		CacheHit  float64 `json:"prompt_cache_hit_tokens"`
		NumCached float64 `json:"num_cached_tokens"`
		Cached    float64 `json:"cached_tokens"`
	} `json:"usage"`
}

type choice struct {
	FinishReason string `json:"finish_reason"`
	// NativeReason is what the server behind a gateway said.
	NativeReason string  `json:"native_finish_reason"`
	Error        any     `json:"error"`
	Message      *answer `json:"message"`
}

type answer struct {
	Content          parts          `json:"content"`
	Refusal          string         `json:"refusal"`
	ReasoningContent jsontext.Value `json:"reasoning_content"`
	Reasoning        jsontext.Value `json:"reasoning"`
	Details          jsontext.Value `json:"reasoning_details"`
	Extra            jsontext.Value `json:"extra_content"`
	ToolCalls        []answerCall   `json:"tool_calls"`
}

type answerCall struct {
	ID       wire.Text `json:"id"`
	Function struct {
		Name      wire.Text      `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
	} `json:"function"`
	Extra jsontext.Value `json:"extra_content"`
}

// parts is a message's content, which comes as a string, a list of parts, or one part.
type parts []wire.Raw[struct {
	Type    string    `json:"type"`
	Text    wire.Text `json:"text"`
	Refusal string    `json:"refusal"`
}]

// UnmarshalJSON implements json.Unmarshaler.
func (p *parts) UnmarshalJSON(data []byte) error {
	switch jsontext.Value(data).Kind() {
	case '"':
		*p = make(parts, 1)
		return (*p)[0].Value.Text.UnmarshalJSON(data)
	case '{':
		*p = make(parts, 1)
		return (*p)[0].UnmarshalJSON(data)
	}
	type list parts
	var read wire.Raw[list]
	err := read.UnmarshalJSON(data)
	*p = parts(read.Value)
	return err
}

func (r *response) Reply() model.Reply {
	u := r.Usage
	usage := wire.Counts{
		Input: u.Prompt, Output: u.Completion, Total: u.Total,
		CacheRead: max(u.Cache.Read, u.CacheHit, u.NumCached, u.Cached), CacheWritten: u.Cache.Written,
	}.Usage()
	if len(r.Choices) == 0 || r.Choices[0].Error != nil || r.Choices[0].Message == nil && r.Choices[0].FinishReason == "" {
		return model.Reply{Usage: usage}
	}
	said := cmp.Or(r.Choices[0].Message, &answer{})
	content, thinking, refusal := r.read(said)
	reply := stops.Reply(r.reason(said, usage), usage, content, thinking)
	if refusal != "" {
		return wire.Refusal(reply, refusal)
	}
	return reply
}

// reason gives why the reply ended. Some servers report calls that were cut off as whole ones,
// and some report nothing, so their word for a normal stop is checked.
func (r *response) reason(said *answer, usage model.Usage) string {
	reason, native := strings.ToLower(r.Choices[0].FinishReason), strings.ToLower(r.Choices[0].NativeReason)
	brokenCall := func(call answerCall) bool {
		args := wire.QuotedArgs(call.Function.Arguments).String
		return args != "" && !jsontext.Value(args).IsValid()
	}
	switch {
	case stops[reason] != model.Done:
	case stops[native] != model.Done && stops[native] != "":
		return native
	case reason == "" && (usage.Output >= r.limit || slices.ContainsFunc(said.ToolCalls, brokenCall)),
		!r.reportsCutOff && len(said.ToolCalls) > 0 && usage.Output == r.limit:
		return length
	}
	return reason
}

// read parts what the model said from its thinking, which is nil if it has none.
func (r *response) read(said *answer) (content *wire.Content, thinking *wire.Thinking, refusal string) {
	content, refusal = &wire.Content{Threaded: r.threaded}, said.Refusal
	kept := wire.Thinking{Details: content.Keep(said.Details), Extra: content.Keep(said.Extra)}
	hasThoughts := false
	for i, part := range said.Content {
		switch text := part.Value.Text; part.Value.Type {
		case "", "text", "output_text":
			if i == 0 {
				kept.Block, text = wire.CutThinkBlock(text)
			}
			content.AddText(text, wire.Label{})
		case "thinking", "redacted_thinking", reasoning:
			content.AddThought(part.JSON)
			hasThoughts = true
		case "refusal":
			refusal += part.Value.Refusal
		}
	}
	for i, call := range said.ToolCalls {
		content.AddCall(call.ID, call.Function.Name, wire.QuotedArgs(call.Function.Arguments), wire.Label{})
		if extra := content.Keep(call.Extra); extra != nil {
			kept.CallExtras = append(append(kept.CallExtras, make([]jsontext.Value, i-len(kept.CallExtras))...), extra)
		}
	}
	if hasThoughts {
		kept.Slots = content.Slots()
	}
	if said.ReasoningContent.Kind() == '"' {
		kept.Field, kept.Text = reasoningContent, content.PlainThinking(wire.QuotedArgs(said.ReasoningContent))
	} else if said.Reasoning.Kind() == '"' {
		kept.Field, kept.Text = reasoning, content.PlainThinking(wire.QuotedArgs(said.Reasoning))
	}
	if reflect.ValueOf(kept).IsZero() {
		return content, nil, refusal
	}
	kept.By = r.author
	return content, &kept, refusal
}
