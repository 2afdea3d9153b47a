// Package provider turns a model's name into a model.
package provider

import (
	"cmp"
	"fmt"

	"github.com/pawl/pawl/internal/backend/model/anthropic"
	"github.com/pawl/pawl/internal/backend/model/chat"
	"github.com/pawl/pawl/internal/backend/model/dialect"
	"github.com/pawl/pawl/internal/backend/model/ollama"
	"github.com/pawl/pawl/internal/backend/model/responses"
	"github.com/pawl/pawl/internal/backend/model/script"
	"github.com/pawl/pawl/internal/backend/model/wire"
	"github.com/pawl/pawl/internal/effect/model"
)

var (
	openAI = wire.Settings{KeyVariable: "OPENAI_API_KEY", URLVariable: "OPENAI_BASE_URL", DefaultURL: "https://api.openai.com/v1", KeylessElsewhere: true}

	builtIn = map[string]wire.Settings{
		"openai":           openAI,
		"openai-responses": openAI,
		"anthropic":        {KeyVariable: "ANTHROPIC_API_KEY", URLVariable: "ANTHROPIC_BASE_URL", DefaultURL: "https://api.anthropic.com"},
		"deepseek":         {KeyVariable: "DEEPSEEK_API_KEY", URLVariable: "DEEPSEEK_BASE_URL", DefaultURL: "https://api.deepseek.com"},
	}
)

// Open returns a model that [model.Find] has found. It makes no request, and reads
// settings through getenv alone. An error names the variable, or the script's file and
// line, that must change.
func Open(ref model.Ref, getenv func(string) string) (model.Model, error) {
	provider, name := model.Split(ref.Name)
	switch provider {
	case model.Script:
		return script.Open(name)
	case model.Own:
		return nil, fmt.Errorf("the model %s is not in this program; supply it through the Go API, or name another", ref.Name)
	}
	server, err := locate(provider, ref.Server, getenv)
	if err != nil {
		return nil, err
	}
	kind := cmp.Or(ref.Server.Kind, provider)
	endpoint := wire.Endpoint{Server: server, Name: name, Author: ref.Name, Dialect: dialect.For(kind, server.URL.Hostname(), name)}
	if provider == "deepseek" { // Its models read each other's reasoning.
		endpoint.Author = provider
	}
	adapt := chat.New
	switch kind {
	case "anthropic":
		adapt = anthropic.New
	case "openai-responses":
		adapt = responses.New
	case "ollama":
		adapt = ollama.New
	}
	return endpoint.FitFiles(adapt(endpoint), kind == "anthropic" || kind == "openai-responses"), nil
}

func locate(provider string, declared model.Server, getenv func(string) string) (*wire.Server, error) {
	if declared != (model.Server{}) {
		return wire.Settings{KeyVariable: declared.KeyVariable, URLVariable: declared.URLVariable, DefaultURL: declared.URL}.Open(getenv)
	} else if provider != "ollama" {
		return builtIn[provider].Open(getenv)
	}
	base, err := ollama.ParseHost(getenv("OLLAMA_HOST"))
	if err != nil {
		return nil, err
	}
	return wire.New(base, "", getenv), nil
}
