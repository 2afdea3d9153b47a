package anthropic

import (
	"github.com/pawl/pawl/internal/model"
	"github.com/pawl/pawl/internal/model/wire"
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
	Content []struct {
		Type string    `json:"type"`
		Text wire.Text `json:"text"`
	} `json:"content"`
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
	}
	if r.Content == nil && r.StopReason == "" {
		return model.Reply{Usage: usage}
	}
	var parts []wire.Text
	for _, block := range r.Content {
		if block.Type == "text" {
			parts = append(parts, block.Text)
		}
	}
	reply := stops.Reply(r.StopReason, usage, parts...)
	if reply.Stop == model.Refused && r.StopDetails.Explanation != "" {
		reply.Error += ": " + r.StopDetails.Explanation
	}
	return reply
}
