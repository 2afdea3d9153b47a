// Package provider turns a model's name into a model.
package provider

import (
	"fmt"

	"github.com/pawl/pawl/internal/model"
	"github.com/pawl/pawl/internal/model/script"
)

// Open returns the model called name: "PROVIDER/NAME" or "script:FILE". It makes
// no request, and reads settings through getenv alone. An error names the
// variable, or the script's file and line, that must change.
func Open(name string, getenv func(string) string) (model.Model, error) {
	provider, name, err := model.Split(name)
	if err != nil {
		return nil, err
	}
	if provider == model.Script {
		return script.Open(name)
	}
	return nil, fmt.Errorf("the provider %q is not supported", provider)
}
