package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/lang/schema"
)

// sketch writes a shape with ? for dynamic, and … for an open object's other fields.
func sketch(s *schema.Shape) string {
	switch {
	case s == nil:
		return "?"
	case s.Type == schema.Array:
		return "[" + sketch(s.Item()) + "]"
	case s.Type != schema.Object:
		return string(s.Type)
	}
	var fields []string
	for _, name := range s.Names() {
		fields = append(fields, name+":"+sketch(s.Fields[name]))
	}
	if s.Open {
		fields = append(fields, "…")
	}
	return "{" + strings.Join(fields, " ") + "}"
}

func TestShape(t *testing.T) {
	for source, want := range map[string]string{
		`true`:                                 "?",
		`{type: [string, "null"]}`:             "?",
		`{enum: [a, b]}`:                       "string",
		`{enum: [a, 1]}`:                       "?",
		`{type: object}`:                       "{…}",
		`{type: array, items: {type: number}}`: "[number]",
		`{type: array, prefixItems: [{type: string}], items: {type: number}}`: "[?]",
		`{required: [b], properties: {a: {type: integer}}}`:                   "{a:integer b:?}",
		`{properties: {a: {}}, additionalProperties: true}`:                   "{a:? …}",
		`{properties: {next: {$ref: "#"}}}`:                                   "{next:{next:{next:?}}}",
	} {
		if got := sketch(compile(t, source).Shape()); got != want {
			t.Errorf("%s has the shape %s, want %s", source, got, want)
		}
	}
}

// Written out, this shape would have a billion fields.
func TestWideRecursiveShapeStaysSmall(t *testing.T) {
	source := "properties:\n"
	for i := range 1000 {
		source += fmt.Sprintf("  f%d: {$ref: '#'}\n", i)
	}
	a, b := compile(t, source).Shape(), compile(t, source).Shape()
	if got := schema.Join(a, b).Fields["f1"].Fields["f2"]; len(got.Fields) != 1000 {
		t.Errorf("the third level has %d fields", len(got.Fields))
	}
}

func TestJoin(t *testing.T) {
	for _, c := range []struct{ a, b, want string }{
		{`{type: string}`, `{type: string}`, "string"},
		{`{type: string}`, `{type: integer}`, "?"},
		{`{properties: {a: {type: string}, b: {type: string}}}`, `{properties: {a: {type: integer}}}`, "{a:? b:string}"},
		{`{properties: {a: {type: string}}}`, `{type: object}`, "{a:? …}"},
	} {
		a, b := compile(t, c.a).Shape(), compile(t, c.b).Shape()
		if ab, ba := sketch(schema.Join(a, b)), sketch(schema.Join(b, a)); ab != c.want || ba != c.want {
			t.Errorf("%s with %s is %s or %s, want %s", c.a, c.b, ab, ba, c.want)
		}
	}
}

func TestAdmits(t *testing.T) {
	for pair, want := range map[[2]schema.Type]bool{
		{schema.Integer, schema.Number}:   true,
		{schema.String, schema.Timestamp}: true,
		{schema.String, schema.Integer}:   false,
		{schema.Array, schema.Object}:     false,
	} {
		a, b := schema.Of(pair[0]), schema.Of(pair[1])
		if a.Admits(b) != want || b.Admits(a) != want || !a.Admits(nil) {
			t.Errorf("%v: want %v both ways", pair, want)
		}
	}
}
