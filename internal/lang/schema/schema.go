// Package schema checks values against JSON Schemas (draft 2020-12), and gives
// the shapes that expressions are typed by.
package schema

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/semantics"
)

const location = "pawl:///schema"

// Schema is a compiled schema. A nil Schema accepts every value.
type Schema struct {
	// Source is the schema as written, with each `type: file` written out.
	Source    *document.Node
	semantics semantics.Version
	compiled  *jsonschema.Schema
	shape     *Shape
	quick     *quickCheck
	// checksWholeList says that a valid list may become invalid when a valid item is added.
	checksWholeList bool
	hasFiles        bool
}

// Compile is [CompileUnder] the present semantics.
func Compile(n *document.Node, report *document.Report) *Schema {
	return CompileUnder(semantics.Present, n, report)
}

// CompileUnder reads a schema. It returns nil if n is nil or it reported a problem.
func CompileUnder(version semantics.Version, n *document.Node, report *document.Report) *Schema {
	if n == nil || report.Full() || !lint(n, report) {
		return nil
	}
	written, problems := n, report.Len()
	if n = expandFiles(n, "", report); report.Len() > problems {
		return nil
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.AssertFormat()
	if !version.FirstLanguage() {
		compiler.UseRegexpEngine(compileEither)
	}
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	s := &Schema{Source: n, semantics: version, shape: shapeOf(n), hasFiles: n != written}
	s.checksWholeList = slices.ContainsFunc(n.Fields, func(f document.Field) bool { return !slices.Contains(perItemKeywords, f.Key) })
	err := compiler.AddResource(location, forLibrary(n.Value()))
	if err == nil {
		s.compiled, err = compiler.Compile(location)
	}
	if err == nil {
		s.quick = quickCheckOf(n.Value())
		return s
	}
	if meta, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		v := violation(meta.Err)
		report.Addf(n.Find(v.Path).Pos, "not a valid schema: %v", v)
		return nil
	}
	report.Addf(n.Pos, "not a valid schema: %s", text.Clip(err.Error(), 200))
	return nil
}

// forLibrary gives v with its numbers in a type that the library reads exactly.
func forLibrary(v any) any {
	return value.Rewrite(v, func(scalar any) any {
		switch number := scalar.(type) {
		case value.Big:
			return json.Number(number)
		case value.Decimal:
			return json.Number(number)
		}
		return scalar
	})
}

func fromLibrary(v any) any {
	return value.Rewrite(v, func(scalar any) any {
		if literal, ok := scalar.(json.Number); ok {
			scalar, _ = value.Number(string(literal)) // forLibrary made it from a number
		}
		return scalar
	})
}

// Shape is what the schema says of its values' types.
func (s *Schema) Shape() *Shape {
	if s == nil {
		return nil
	}
	return s.shape
}

// Check returns a [*Violation] unless v fits.
func (s *Schema) Check(v any) error {
	if s == nil || s.quick.passes(v) {
		return nil
	}
	return s.check(s.compiled, v)
}

func (s *Schema) check(part *jsonschema.Schema, v any) error {
	steps := stepCounter{countsPatterns: !s.semantics.FirstLanguage()}
	if steps.apply(part, v, 0); steps.taken > maxSteps {
		return errTooManySteps
	} else if err := part.Validate(forLibrary(v)); err != nil {
		return violation(err)
	}
	return nil
}

// perItemKeywords are those under which a valid list stays valid when a valid item is
// added, as long as it has room.
var perItemKeywords = []string{"type", "items", "minItems", "maxItems", "default", "$defs", "title", "description", "$comment", "examples"}

// CheckAppend is Check for a list that fits, with item added. Where the schema
// allows, its cost does not grow with the list.
func (s *Schema) CheckAppend(list []any, item any) error {
	if s == nil {
		return nil
	}
	hasRoom := s.compiled.MaxItems == nil || len(list) < *s.compiled.MaxItems
	if !s.checksWholeList && hasRoom && (s.compiled.Items2020 == nil || s.quick != nil && s.quick.items.passes(item) || s.check(s.compiled.Items2020, item) == nil) {
		return nil
	}
	return s.Check(append(slices.Clip(list), item))
}

var perMemberKeywords = []string{"type", "properties", "additionalProperties", "required", "default", "$defs", "title", "description", "$comment", "examples"}

// CheckMerge is Check for a value that fits, with another merged into it. Where the schema
// allows, its cost does not grow with the first.
func (s *Schema) CheckMerge(base, over any) error {
	if s == nil || s.fitsMerged(s.compiled, s.Source, base, over) {
		return nil
	}
	return s.Check(value.Merge(base, over))
}

func (s *Schema) fitsMerged(compiled *jsonschema.Schema, source *document.Node, base, over any) bool {
	into, _ := base.(map[string]any)
	from, _ := over.(map[string]any)
	if into == nil || from == nil || source.Kind != document.Map ||
		slices.ContainsFunc(source.Fields, func(f document.Field) bool { return !slices.Contains(perMemberKeywords, f.Key) }) {
		return s.check(compiled, value.Merge(base, over)) == nil
	}
	for name, member := range from {
		own, written := compiled.Properties[name], source.Get("properties").Get(name)
		if own == nil {
			own, _ = compiled.AdditionalProperties.(*jsonschema.Schema)
			written = source.Get("additionalProperties")
		}
		if own == nil && compiled.AdditionalProperties == false || own != nil && !s.fitsMerged(own, written, into[name], member) {
			return false
		}
	}
	return true
}

// Enumerates reports whether the schema of an object's property has v under enum or const.
func (s *Schema) Enumerates(property string, v any) bool {
	if s == nil {
		return false
	}
	n := follow(follow(s.Source, s.Source).Get("properties").Get(property), s.Source)
	if only := n.Get("const"); only != nil {
		return value.Equal(only.Value(), v)
	}
	enum := n.Get("enum")
	return enum != nil && slices.ContainsFunc(enum.Items, func(item *document.Node) bool { return value.Equal(item.Value(), v) })
}
