// Package ollama asks an Ollama server through its own route, /api/chat.
package ollama

import (
	"bytes"
	"context"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/model"
	"github.com/pawl/pawl/internal/model/schema"
	"github.com/pawl/pawl/internal/model/wire"
)

var stops = wire.Stops{"stop": model.Done, "length": model.CutOff}

type client struct {
	server *wire.Server
	name   string
}

// Open returns the model called name.
func Open(name string, getenv func(string) string) (model.Model, error) {
	base, err := ParseHost(getenv("OLLAMA_HOST"))
	if err != nil {
		return nil, err
	}
	return &client{wire.New(base, "", getenv), name}, nil
}

type params struct {
	Model    string         `json:"model"`
	Messages []message      `json:"messages"`
	Format   jsontext.Value `json:"format,omitzero"`
	Options  struct {
		NumPredict int64 `json:"num_predict"`
	} `json:"options"`
	// Each of these is true unless it is sent. The last two drop the start of a
	// conversation that outgrows the context, and say nothing.
	Stream   bool `json:"stream"`
	Truncate bool `json:"truncate"`
	Shift    bool `json:"shift"`
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

func (c *client) Ask(ctx context.Context, request model.Request) model.Reply {
	p := params{Model: c.name, Format: schema.Reduce(request.Output, schema.Bounds).JSON}
	p.Options.NumPredict = request.MaxTokens
	// The format limits what the model can write, but the model never reads it.
	system, user := wire.Prompt(request, true)
	if system != "" {
		p.Messages = append(p.Messages, message{"system", system})
	}
	p.Messages = append(p.Messages, message{"user", user})
	return c.server.Ask(ctx, &response{}, func(exchange *wire.Exchange) error {
		body, err := json.Marshal(p)
		if err != nil {
			return err
		}
		post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.server.URL.JoinPath("api/chat").String(), bytes.NewReader(body))
		if err != nil {
			return err
		}
		post.Header.Set("Content-Type", "application/json")
		answer, err := exchange.Do(post)
		if err != nil {
			return err
		}
		return answer.Body.Close()
	})
}

type response struct {
	Message *struct {
		Content wire.Text `json:"content"`
	} `json:"message"`
	DoneReason      string  `json:"done_reason"`
	PromptEvalCount float64 `json:"prompt_eval_count"`
	EvalCount       float64 `json:"eval_count"`
}

func (r *response) Reply() model.Reply {
	usage := model.Usage{Input: wire.Tokens(r.PromptEvalCount), Output: wire.Tokens(r.EvalCount)}
	if r.Message == nil {
		return model.Reply{Usage: usage}
	}
	return stops.Reply(r.DoneReason, usage, r.Message.Content)
}
