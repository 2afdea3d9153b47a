package chat

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/backend/model/dialect"
	"github.com/pawl/pawl/internal/backend/model/schema"
	"github.com/pawl/pawl/internal/effect/model"
)

// OpenAI's limits on a strict schema.
const (
	maxStrictDepth      = 10
	maxStrictProperties = 5000
	maxStrictEnumValues = 1000
)

// format is the form that a reply must take.
type format struct {
	Type   string `json:"type"`
	Schema Schema `json:"json_schema,omitzero"`
}

// Schema is an output schema, as OpenAI takes it.
type Schema struct {
	Name   string         `json:"name"`
	Schema jsontext.Value `json:"schema"`
	Strict bool           `json:"strict"`
}

// Output gives the schema to send, or nil, and says whether the model must also
// be shown the full one.
func Output(d dialect.Dialect, request model.Request) (send *Schema, show bool) {
	var reduced schema.Reduced
	if d.Has(dialect.PlainSchemas) {
		reduced = schema.ReducePlain(request.Output)
	} else {
		reduced = schema.Reduce(request.Output, schema.Bounds)
	}
	if !reduced.Object || len(request.Tools) > 0 && !d.Has(dialect.SchemaBesideTools) {
		return nil, true
	}
	return &Schema{Name: "reply", Schema: reduced.JSON, Strict: strict(reduced)}, reduced.Lossy || !strict(reduced)
}

// strict reports whether OpenAI can enforce s. An optional property rules that
// out: required, it would have to be invented, and null would not fit the full schema.
func strict(s schema.Reduced) bool {
	return s.Object && !s.Open && !s.Escapes && s.Optional == 0 &&
		s.Depth <= maxStrictDepth && s.Properties <= maxStrictProperties && s.EnumValues <= maxStrictEnumValues
}
