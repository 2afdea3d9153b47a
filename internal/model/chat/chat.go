// Package chat speaks Chat Completions, for the providers that share that API.
package chat

import (
	"context"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/pawl/pawl/internal/model"
	"github.com/pawl/pawl/internal/model/wire"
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

// Ask adds the messages to params and makes one request.
func Ask(ctx context.Context, server *wire.Server, params openai.ChatCompletionNewParams, system, user string) model.Reply {
	if system != "" {
		params.Messages = append(params.Messages, openai.SystemMessage(system))
	}
	params.Messages = append(params.Messages, openai.UserMessage(user))
	return server.Ask(ctx, &response{}, func(exchange *wire.Exchange) error {
		options := []option.RequestOption{
			option.WithBaseURL(server.URL.String()),
			option.WithHTTPClient(exchange),
			option.WithMaxRetries(0),
			option.WithResponseBodyInto(new([]byte)),
		}
		if server.Key != "" {
			options = append(options, option.WithAPIKey(server.Key))
		}
		// Not openai.NewClient, which sends the environment's key to any server.
		service := openai.NewChatCompletionService(options...)
		_, err := service.New(ctx, params)
		return err
	})
}

type response struct {
	Choices []struct {
		FinishReason string `json:"finish_reason"`
		Message      struct {
			Content wire.Text `json:"content"`
			Refusal string    `json:"refusal"`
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
	choice := r.Choices[0]
	reply := stops.Reply(choice.FinishReason, usage, choice.Message.Content)
	if choice.Message.Refusal != "" {
		reply.Stop, reply.Error = model.Refused, "the request was refused: "+choice.Message.Refusal
	}
	return reply
}
