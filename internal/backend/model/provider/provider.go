// Package provider turns a model's name into a model.
package provider

import (
	"fmt"

	"github.com/pawl/pawl/internal/backend/model/anthropic"
	"github.com/pawl/pawl/internal/backend/model/deepseek"
	"github.com/pawl/pawl/internal/backend/model/ollama"
	"github.com/pawl/pawl/internal/backend/model/openai"
	"github.com/pawl/pawl/internal/backend/model/responses"
	"github.com/pawl/pawl/internal/backend/model/script"
	"github.com/pawl/pawl/internal/effect/model"
)

// Open returns the model called name: "PROVIDER/NAME" or "script:FILE". It makes
// no request, and reads settings through getenv alone. An error names the
// variable, or the script's file and line, that must change.
func Open(name string, getenv func(string) string) (model.Model, error) {
	provider, name, err := model.Split(name)
	if err != nil {
		return nil, err
	}
	switch provider {
	case model.Script:
		return script.Open(name)
	case model.Own:
		return nil, fmt.Errorf("the model %s/%s is not in this program; supply it through the Go API, or name another", provider, name)
	case "anthropic":
		return anthropic.Open(name, getenv)
	case "openai":
		return openai.Open(name, getenv)
	case "openai-responses":
		return responses.Open(name, getenv)
	case "deepseek":
		return deepseek.Open(name, getenv)
	case "ollama":
		return ollama.Open(name, getenv)
	}
	panic("provider: no back end for " + provider)
}
