package chat

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/backend/model/wire"
	"github.com/pawl/pawl/internal/effect/model"
)

// The fields in which servers return thinking. Each gets it back in the same one.
const (
	reasoningContent = "reasoning_content"
	reasoning        = "reasoning"
)

var stops = wire.Stops{
	"stop":           model.Done,
	"tool_calls":     model.Done,
	"length":         model.CutOff,
	"content_filter": model.Refused,
	// DeepSeek's own, which also arrive through gateways.
	"insufficient_system_resource": model.Failed,
	"aborted":                      model.Failed,
}

type response struct {
	threaded bool
	author   string

	Choices []struct {
		FinishReason string `json:"finish_reason"`
		Message      struct {
			Content          wire.Text      `json:"content"`
			Refusal          string         `json:"refusal"`
			ReasoningContent jsontext.Value `json:"reasoning_content"`
			Reasoning        jsontext.Value `json:"reasoning"`
			ToolCalls        []struct {
				ID       wire.Text `json:"id"`
				Function struct {
					Name      wire.Text      `json:"name"`
					Arguments jsontext.Value `json:"arguments"`
				} `json:"function"`
			} `json:"tool_calls"`
		} `json:"message"`
	} `json:"choices"`
	Usage struct {
		Prompt     float64 `json:"prompt_tokens"`
		Completion float64 `json:"completion_tokens"`
	} `json:"usage"`
}

func (r *response) Reply() model.Reply {
	usage := model.Usage{Input: wire.Tokens(r.Usage.Prompt), Output: wire.Tokens(r.Usage.Completion)}
	if len(r.Choices) == 0 {
		return model.Reply{Usage: usage}
	}
	said := r.Choices[0].Message
	content := wire.Content{Threaded: r.threaded}
	content.AddText(said.Content, wire.Label{})
	for _, call := range said.ToolCalls {
		content.AddCall(call.ID, call.Function.Name, wire.QuotedArgs(call.Function.Arguments), wire.Label{})
	}
	var thinking *wire.Thinking
	switch {
	case said.ReasoningContent.Kind() == '"':
		thinking = &wire.Thinking{By: r.author, Field: reasoningContent, Text: content.PlainThinking(wire.QuotedArgs(said.ReasoningContent))}
	case said.Reasoning.Kind() == '"':
		thinking = &wire.Thinking{By: r.author, Field: reasoning, Text: content.PlainThinking(wire.QuotedArgs(said.Reasoning))}
	}
	reply := stops.Reply(r.Choices[0].FinishReason, usage, &content, thinking)
	if said.Refusal != "" {
		return wire.Refusal(reply, said.Refusal)
	}
	return reply
}
