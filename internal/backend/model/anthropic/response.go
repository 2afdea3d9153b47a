package anthropic

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/backend/model/wire"
	"github.com/pawl/pawl/internal/effect/model"
)

var stops = wire.Stops{
	"end_turn":                      model.Done,
	"stop_sequence":                 model.Done,
	"tool_use":                      model.Done,
	"max_tokens":                    model.CutOff,
	"model_context_window_exceeded": model.CutOff,
	"refusal":                       model.Refused,
}

type response struct {
	threaded bool
	before   prefix

	Content []wire.Raw[struct {
		Type  string         `json:"type"`
		Text  wire.Text      `json:"text"`
		ID    wire.Text      `json:"id"`
		Name  wire.Text      `json:"name"`
		Input jsontext.Value `json:"input"`
	}] `json:"content"`
	StopReason  string `json:"stop_reason"`
	StopDetails struct {
		Explanation string `json:"explanation"`
	} `json:"stop_details"`
	Usage struct {
		Input        float64 `json:"input_tokens"`
		CacheWritten float64 `json:"cache_creation_input_tokens"`
		CacheRead    float64 `json:"cache_read_input_tokens"`
		Output       float64 `json:"output_tokens"`
	} `json:"usage"`
}

func (r *response) Reply() model.Reply {
	usage := model.Usage{
		Input:  wire.Tokens(r.Usage.Input, r.Usage.CacheWritten, r.Usage.CacheRead),
		Output: wire.Tokens(r.Usage.Output),

		CacheRead:    wire.Tokens(r.Usage.CacheRead),
		CacheWritten: wire.Tokens(r.Usage.CacheWritten),
	}
	if r.Content == nil && r.StopReason == "" {
		return model.Reply{Usage: usage}
	}
	content := wire.Content{Threaded: r.threaded}
	for _, block := range r.Content {
		switch b := block.Value; b.Type {
		case "text":
			content.AddText(b.Text, wire.Label{})
		case "tool_use":
			content.AddCall(b.ID, b.Name, wire.UnquotedArgs(b.Input), wire.Label{})
		case "thinking", "redacted_thinking":
			content.AddThought(block.JSON)
		}
	}
	reply := stops.Reply(r.StopReason, usage, &content, r.before.bind(content.Slots()))
	if reply.Stop == model.Refused && r.StopDetails.Explanation != "" {
		reply.Error += ": " + r.StopDetails.Explanation
	}
	return reply
}
