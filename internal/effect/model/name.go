package model

import (
	"fmt"
	"strings"

	"github.com/pawl/pawl/internal/data/text"
)

// Own is the provider of a model that a Go program supplies.
const Own = "go"

// Script is the provider of a scripted model.
const Script = "script"

var providers = []string{"anthropic", "openai", "openai-responses", "deepseek", "ollama", Own}

// KeyVariables are the environment variables that hold providers' keys.
var KeyVariables = []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "DEEPSEEK_API_KEY"}

// Split gives the two parts of "PROVIDER/NAME" or "script:FILE".
func Split(model string) (provider, name string, err error) {
	if file, ok := strings.CutPrefix(model, Script+":"); ok && file != "" {
		return Script, file, nil
	}
	provider, name, _ = strings.Cut(model, "/")
	if name == "" {
		return "", "", fmt.Errorf("the model %q is not PROVIDER/NAME or script:FILE; the providers are %s",
			model, strings.Join(providers, ", "))
	}
	for _, known := range providers {
		if provider == known {
			return provider, name, nil
		}
	}
	return "", "", fmt.Errorf("no model provider %q%s", provider, text.Hint(provider, providers))
}

// Scripted reports whether model names a script.
func Scripted(model string) bool { return strings.HasPrefix(model, Script+":") }
