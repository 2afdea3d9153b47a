// Package schema reduces a JSON Schema to the keywords that providers accept.
// A reduced schema only steers a model: the core checks replies against the full one.
package schema

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// maxInlinedBytes bounds the work on references that multiply.
const maxInlinedBytes = 1 << 20

const escaped = "\"\n\r"

// Reduced is a reduced schema, with the facts that decide how a provider can take it.
type Reduced struct {
	JSON jsontext.Value
	// Object says that the root is an object and nothing else.
	Object bool
	// Open says that some value has no fixed shape, which strict modes refuse.
	Open bool
	// Lossy says that something was left out that the model should know.
	Lossy bool
	// Escapes says that a name or an enum value holds a quote or a line break, which strict modes refuse.
	Escapes bool
	// Providers limit these counts. Depth is in levels of nested schemas.
	Properties, Optional, Unions, EnumValues, Depth int
}

// AcceptsBound reports whether a provider accepts a bound, such as "minimum", with that value.
type AcceptsBound func(keyword string, bound float64) bool

var (
	// ignoredKeywords say nothing about a reply.
	ignoredKeywords = []string{"$schema", "$id", "$comment", "$anchor", "$defs", "definitions"}
	labels          = []string{"title", "description"}
	// structuralKeywords are what a reduced schema is rebuilt from.
	structuralKeywords = []string{"type", "properties", "required", "additionalProperties", "items", "enum", "const"}
	bounds             = []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems"}
	// conditions apply further schemas to the same value, and so can ask for more properties.
	conditions = []string{"$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "if", "then", "else", "dependentSchemas", "dependentRequired", "dependencies"}
)

type reducer struct {
	Reduced
	root         gjson.Result
	keep         AcceptsBound
	plain        bool
	following    []string // the references being inlined
	inlinedBytes int
}

// Reduce keeps of a valid schema its types, properties, items, enums, unions and
// labels, and the bounds that keep accepts. References are inlined. An object
// that lists its properties is closed to others, and no property becomes
// required or nullable. Whatever can't be said that way allows more, and sets Open.
// No schema reduces to the zero value.
func Reduce(full []byte, keep AcceptsBound) Reduced { return (&reducer{keep: keep}).run(full) }

// ReducePlain is [Reduce] for a server that takes only plain schemas.
func ReducePlain(full []byte) Reduced { return (&reducer{keep: Bounds, plain: true}).run(full) }

func (r *reducer) run(full []byte) Reduced {
	if full == nil {
		return Reduced{}
	}
	r.root = gjson.ParseBytes(full)
	data, err := json.Marshal(r.reduce(r.root, 1))
	if err != nil { // Inlining went deeper than JSON can be written.
		return Reduced{Open: true, Lossy: true}
	}
	r.JSON, r.Object = data, gjson.GetBytes(data, "type").Str == "object"
	return r.Reduced
}

func (r *reducer) reduce(schema gjson.Result, depth int) object {
	r.Depth = max(r.Depth, depth)
	keywords := schema.Map()
	if ref := keywords["$ref"]; ref.Exists() && !describesContents(keywords) {
		return r.inline(schema, ref.Str, depth)
	}
	for _, union := range []string{"anyOf", "oneOf"} {
		if keywords[union].Exists() && !describesContents(keywords) && !slices.ContainsFunc(keywords[union].Array(), leavesTypeToParent) {
			return r.union(schema, union, depth)
		}
	}
	kinds := types(keywords)
	if len(kinds) == 0 {
		return r.anything()
	}
	out := object{{"type", kinds[0]}}
	if len(kinds) > 1 {
		out = object{{"type", kinds}}
		r.Unions++
	}
	r.enum(&out, allowed(keywords))
	if slices.Contains(kinds, "object") {
		r.object(&out, keywords, depth)
	}
	if slices.Contains(kinds, "array") {
		out.add("items", r.items(keywords, depth))
	}
	for keyword, v := range schema.ForEach {
		if slices.Contains(bounds, keyword.Str) && r.keep(keyword.Str, v.Num) {
			out.add(keyword.Str, verbatim(v))
		} else if !slices.Contains(structuralKeywords, keyword.Str) {
			r.label(&out, keyword.Str, v)
		}
	}
	if r.plain {
		return out.plain(&r.Lossy)
	} else if len(kinds) > 1 && out.get("enum") != nil { // Anthropic refuses that pair.
		r.Depth = max(r.Depth, depth+1)
		return out.splitByType()
	}
	return out
}

// describesContents reports whether a schema spells out its own contents.
func describesContents(keywords map[string]gjson.Result) bool {
	return keywords["properties"].Exists() || keywords["items"].Exists() || len(allowed(keywords)) > 0
}

// leavesTypeToParent reports whether a branch of a union leaves its type to its parent.
func leavesTypeToParent(branch gjson.Result) bool {
	keywords := branch.Map()
	return len(types(keywords)) == 0 && !keywords["$ref"].Exists()
}

// label carries a title or description over, and notes the loss of anything else.
func (r *reducer) label(out *object, keyword string, v gjson.Result) {
	switch {
	case slices.Contains(ignoredKeywords, keyword):
	case slices.Contains(labels, keyword) && !slices.ContainsFunc(*out, func(m member) bool { return m.name == keyword }):
		out.add(keyword, verbatim(v))
	default:
		r.Lossy = true
	}
}

// labelFromSiblings gives out the title and description that stand beside the keyword
// that it was made from.
func (r *reducer) labelFromSiblings(out object, schema gjson.Result, madeFrom string) object {
	for keyword, v := range schema.ForEach {
		if keyword.Str != madeFrom {
			r.label(&out, keyword.Str, v)
		}
	}
	return out
}

func (r *reducer) anything() object {
	r.Open, r.Lossy = true, true
	return object{}
}

func (r *reducer) inline(schema gjson.Result, ref string, depth int) object {
	if r.inlinedBytes > maxInlinedBytes || slices.Contains(r.following, ref) {
		return r.anything()
	}
	target := resolve(r.root, ref)
	r.inlinedBytes += len(target.Raw)
	r.following = append(r.following, ref)
	out := r.reduce(target, depth)
	r.following = r.following[:len(r.following)-1]
	return r.labelFromSiblings(out, schema, "$ref")
}

func (r *reducer) union(schema gjson.Result, keyword string, depth int) object {
	r.Unions++
	r.Lossy = r.Lossy || keyword == "oneOf"
	var branches []object
	for _, branch := range schema.Get(keyword).Array() {
		branches = append(branches, r.reduce(branch, depth+1))
	}
	return r.labelFromSiblings(object{{"anyOf", branches}}, schema, keyword)
}

func (r *reducer) enum(out *object, values []gjson.Result) {
	list := verbatimAll(values)
	for _, v := range values {
		r.Open = r.Open || v.Type == gjson.JSON // Strict modes list only scalars.
		r.Escapes = r.Escapes || strings.ContainsAny(v.Str, escaped)
	}
	r.EnumValues += len(list)
	if list != nil {
		out.add("enum", list)
	}
}

func (r *reducer) items(keywords map[string]gjson.Result, depth int) object {
	if keywords["prefixItems"].Exists() {
		return r.anything()
	}
	return r.reduce(keywords["items"], depth+1)
}

func (r *reducer) object(out *object, keywords map[string]gjson.Result, depth int) {
	declared, others := keywords["properties"].Map(), keywords["additionalProperties"]
	required := map[string]bool{}
	for _, name := range keywords["required"].Array() {
		required[name.Str] = true
	}
	properties, listed := object{}, []string{}
	for name, property := range keywords["properties"].ForEach {
		if property.Type == gjson.False {
			continue
		}
		properties.add(name.Str, r.reduce(property, depth+1))
		r.Escapes = r.Escapes || strings.ContainsAny(name.Str, escaped)
		if required[name.Str] {
			listed = append(listed, name.Str)
		}
	}
	r.Properties += len(properties)
	r.Optional += len(properties) - len(listed)
	out.add("properties", properties)
	out.add("required", listed)

	needsOthers := len(listed) < len(required) || keywords["patternProperties"].Exists() ||
		slices.ContainsFunc(conditions, func(keyword string) bool { return mayNameUndeclared(declared, keyword, keywords[keyword]) })
	switch {
	case needsOthers:
		out.add("additionalProperties", true)
	case others.IsObject():
		out.add("additionalProperties", r.reduce(others, depth+1))
	case others.Type == gjson.True, !others.Exists() && len(declared) == 0:
		out.add("additionalProperties", true)
	default:
		out.add("additionalProperties", false)
		return
	}
	r.Open, r.Lossy = true, true
}

// mayNameUndeclared reports whether the keyword's value v may name a property that is
// not declared. When in doubt it does.
func mayNameUndeclared(declared map[string]gjson.Result, keyword string, v gjson.Result) bool {
	if v.Type != gjson.JSON {
		return v.Exists() && (keyword == "$ref" || keyword == "$dynamicRef")
	}
	for key, item := range v.ForEach {
		var name gjson.Result
		switch {
		case keyword == "properties":
			name = key
		case v.IsArray() && keyword != "enum" && keyword != "type":
			name = item
		}
		if name.Type == gjson.String && !declared[name.Str].Exists() || mayNameUndeclared(declared, key.Str, item) {
			return true
		}
	}
	return false
}
