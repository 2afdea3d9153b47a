package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

// JSON Schema ignores a word that it does not know, so a misspelt limit would be no
// limit. A schema may therefore use only these.
var (
	holdSchema     = strings.Fields("items contains additionalProperties propertyNames unevaluatedItems unevaluatedProperties not if then else")
	holdSchemaList = strings.Fields("prefixItems allOf anyOf oneOf")
	holdSchemaMap  = strings.Fields("properties patternProperties dependentSchemas $defs definitions")
	keywords       = slices.Concat(holdSchema, holdSchemaList, holdSchemaMap, strings.Fields(`
		type enum const format pattern required dependentRequired uniqueItems multipleOf
		minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength
		minItems maxItems minContains maxContains minProperties maxProperties
		$ref $schema $comment title description default examples deprecated readOnly writeOnly`))
	typeNames = strings.Fields("null boolean integer number string array object " + fileType)
	formats   = strings.Fields(`date time date-time duration email hostname ipv4 ipv6 uri uri-reference uri-template
		iri iri-reference uuid regex json-pointer relative-json-pointer semver`)
)

// maxSchemas is the most schemas that one may contain. The library's time to compile them
// grows with the square of their number.
const maxSchemas = 20_000

const draft = "https://json-schema.org/draft/2020-12/schema"

// lint reports whether a schema is free of unknown words and broken references.
func lint(root *document.Node, report *document.Report) bool {
	l := linter{root: root, report: report, clean: true, seen: map[*document.Node]bool{}, counts: map[*document.Node]int{}}
	l.schema(root)
	return l.clean
}

type linter struct {
	root   *document.Node
	report *document.Report
	clean  bool
	seen   map[*document.Node]bool
	counts map[*document.Node]int // the results of applied
}

func (l *linter) addf(at document.Pos, format string, args ...any) {
	l.clean = false
	l.report.Addf(at, format, args...)
}

func (l *linter) schema(n *document.Node) {
	if l.seen[n] {
		return
	}
	l.seen[n] = true
	if len(l.seen) == maxSchemas+1 {
		l.addf(n.Pos, "the schema holds more than the limit of %d schemas; share repeated ones with $ref", maxSchemas)
	}
	if _, isBool := n.Scalar.(bool); n.Kind != document.Map && !isBool {
		l.addf(n.Pos, "expected a schema, such as {type: string}, not %s", n.Describe())
	}
	for _, f := range n.Fields {
		if l.report.Full() {
			return
		}
		l.keyword(f)
	}
}

func (l *linter) keyword(f document.Field) {
	for _, part := range subschemas(f) {
		l.schema(part)
	}
	switch v := f.Value; {
	case f.Key == "type" && v.Kind == document.List:
		for _, item := range v.Items {
			l.oneOf(item, "type", typeNames)
		}
	case f.Key == "type":
		l.oneOf(v, "type", typeNames)
	case f.Key == "format":
		l.oneOf(v, "format", formats)
	case f.Key == "$schema" && v.Scalar != draft:
		l.addf(v.Pos, "schemas are draft 2020-12; leave $schema out")
	case f.Key == "$ref":
		l.reference(v)
	case !slices.Contains(keywords, f.Key) && !strings.HasPrefix(f.Key, "x-"):
		l.addf(f.Pos, "unknown schema keyword %q%s", text.Clip(f.Key, 80), keywordHint(f))
	}
}

// subschemas lists the schemas that a keyword holds.
func subschemas(f document.Field) (parts []*document.Node) {
	switch {
	case slices.Contains(holdSchema, f.Key):
		return []*document.Node{f.Value}
	case slices.Contains(holdSchemaList, f.Key):
		return f.Value.Items
	case slices.Contains(holdSchemaMap, f.Key):
		for _, entry := range f.Value.Fields {
			parts = append(parts, entry.Value)
		}
	}
	return parts
}

func keywordHint(f document.Field) string {
	hint := text.Hint(f.Key, keywords)
	if named, _ := f.Value.Scalar.(string); slices.Contains(typeNames, named) && hint != `; did you mean "type"?` {
		return fmt.Sprintf("; write a field as `properties: {%s: {type: %s}}`", text.Clip(f.Key, 80), named)
	}
	if f.Value.Get("type") != nil || !strings.Contains(hint, "did you mean") {
		return `; an object's fields go under "properties"`
	}
	return hint
}

func (l *linter) oneOf(n *document.Node, what string, known []string) {
	name := value.Text(n.Value())
	if n.Kind == document.Scalar && n.Scalar == nil {
		l.addf(n.Pos, `expected the name of a %s; write "null" in quotes`, what)
	} else if !slices.Contains(known, name) {
		l.addf(n.Pos, "unknown %s %q%s", what, text.Clip(name, 80), text.Hint(name, known))
	}
}
