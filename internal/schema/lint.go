package schema

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/document"
	"github.com/pawl/pawl/internal/text"
	"github.com/pawl/pawl/internal/value"
)

// JSON Schema ignores what it does not know, so that a misspelt limit would be
// no limit. These are the words that mean something.
var (
	holdSchema     = strings.Fields("items contains additionalProperties propertyNames unevaluatedItems unevaluatedProperties not if then else")
	holdSchemaList = strings.Fields("prefixItems allOf anyOf oneOf")
	holdSchemaMap  = strings.Fields("properties patternProperties dependentSchemas $defs definitions")
	keywords       = slices.Concat(holdSchema, holdSchemaList, holdSchemaMap, strings.Fields(`
		type enum const format pattern required dependentRequired uniqueItems multipleOf
		minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength
		minItems maxItems minContains maxContains minProperties maxProperties
		$ref $schema $comment title description default examples deprecated readOnly writeOnly`))
	typeNames = strings.Fields("null boolean integer number string array object")
	formats   = strings.Fields(`date time date-time duration email hostname ipv4 ipv6 uri uri-reference uri-template
		iri iri-reference uuid regex json-pointer relative-json-pointer semver`)
)

const draft = "https://json-schema.org/draft/2020-12/schema"

// lint reports whether a schema is free of unknown words and broken references.
func lint(root *document.Node, report *document.Report) bool {
	l := linter{root: root, report: report, clean: true}
	l.schema(root)
	return l.clean
}

type linter struct {
	root   *document.Node
	report *document.Report
	clean  bool
}

func (l *linter) addf(at document.Pos, format string, args ...any) {
	l.clean = false
	l.report.Addf(at, format, args...)
}

func (l *linter) schema(n *document.Node) {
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
	switch v := f.Value; {
	case slices.Contains(holdSchema, f.Key):
		l.schema(v)
	case slices.Contains(holdSchemaList, f.Key):
		for _, item := range v.Items {
			l.schema(item)
		}
	case slices.Contains(holdSchemaMap, f.Key):
		for _, entry := range v.Fields {
			l.schema(entry.Value)
		}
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
	case f.Key == "$ref" && target(v, l.root) == nil:
		l.addf(v.Pos, `$ref must point into this schema, as "#/$defs/NAME" does; share a schema with a YAML anchor`)
	case !slices.Contains(keywords, f.Key) && !strings.HasPrefix(f.Key, "x-"):
		l.addf(f.Pos, "unknown schema keyword %q%s", text.Clip(f.Key, 80), keywordHint(f))
	}
}

func keywordHint(f document.Field) string {
	hint := text.Hint(f.Key, keywords)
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

// target is the schema that a $ref points to, or nil.
func target(ref, root *document.Node) *document.Node {
	pointer, _ := ref.Scalar.(string)
	steps := strings.Split(pointer, "/")
	if steps[0] != "#" {
		return nil
	}
	for _, step := range steps[1:] {
		root = root.Get(strings.NewReplacer("~1", "/", "~0", "~").Replace(step))
	}
	return root
}

// follow gives the schema that n refers to, or else n.
func follow(n, root *document.Node) *document.Node {
	if ref := n.Get("$ref"); ref != nil && n.Get("type") == nil && n.Get("properties") == nil {
		return target(ref, root)
	}
	return n
}
