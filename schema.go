package pawl

import (
	"encoding"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// schemaOf describes a type as encoding/json sees it.
func schemaOf(t reflect.Type) (*jsonschema.Schema, error) {
	special := map[reflect.Type]*jsonschema.Schema{}
	findSpecial(t, special, map[reflect.Type]bool{})
	return jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: special})
}

// findSpecial gives a schema to each type within t that has a JSON form of its own.
func findSpecial(t reflect.Type, special map[reflect.Type]*jsonschema.Schema, seen map[reflect.Type]bool) {
	if seen[t] {
		return
	}
	seen[t] = true
	switch kind, methods := t.Kind(), reflect.PointerTo(t); {
	case t == reflect.TypeFor[json.Number]():
		special[t] = &jsonschema.Schema{Type: "number"}
	case t == reflect.TypeFor[time.Time]():
		special[t] = &jsonschema.Schema{Type: "string", Format: "date-time"}
	case t == reflect.TypeFor[File]():
		special[t] = &jsonschema.Schema{Type: "file"}
	case methods.Implements(reflect.TypeFor[json.Marshaler]()):
		special[t] = &jsonschema.Schema{Types: strings.Fields("null boolean number string array object")}
	case methods.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		special[t] = &jsonschema.Schema{Type: "string"}
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		special[t] = &jsonschema.Schema{Types: []string{"null", "string"}, Description: "bytes, in base64"}
	case kind == reflect.Struct:
		for field := range t.Fields() {
			findSpecial(field.Type, special, seen)
		}
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map:
		findSpecial(t.Elem(), special, seen)
	}
}

// isMap tells a map's schema from a struct's, which allows no other properties.
func isMap(s *jsonschema.Schema) bool {
	return s.AdditionalProperties != nil && s.AdditionalProperties.Not == nil
}

// allowNilMaps lets each map in a result be null, which is how a nil one is written.
func allowNilMaps(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if isMap(s) && s.Type != "" {
		s.Type, s.Types = "", []string{"null", s.Type}
	}
	for _, inner := range append(slices.Collect(maps.Values(s.Properties)), s.Items, s.AdditionalProperties) {
		allowNilMaps(inner)
	}
}
