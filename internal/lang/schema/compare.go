package schema

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/value"
)

// These group the keywords by how two schemas are compared on them.
var (
	unordered   = strings.Fields("required enum type")
	annotations = strings.Fields("title description default examples deprecated readOnly writeOnly $comment $schema")
	upperBounds = strings.Fields("maximum exclusiveMaximum maxLength maxItems maxProperties")
	lowerBounds = strings.Fields("minimum exclusiveMinimum minLength minItems minProperties")
	// onlyRestricting keywords never let a value in, whatever other keywords the schema has.
	onlyRestricting = slices.Concat(upperBounds, lowerBounds, unordered, strings.Fields("const pattern format multipleOf uniqueItems not allOf anyOf oneOf propertyNames dependentRequired"))
)

// Normalize gives a schema, as a value, in a form that does not depend on the order in which
// its sets are written. Unless annotated is set, it drops titles, descriptions and their like.
func Normalize(source any, annotated bool) any {
	object, ok := source.(map[string]any)
	if source == nil || source == true {
		return map[string]any{}
	} else if !ok {
		return source
	}
	out := map[string]any{}
	for key, v := range object {
		named, isMap := v.(map[string]any)
		list, isList := v.([]any)
		switch {
		case !annotated && (slices.Contains(annotations, key) || strings.HasPrefix(key, "x-")):
			continue
		case slices.Contains(holdSchema, key):
			v = Normalize(v, annotated)
		case slices.Contains(holdSchemaMap, key) && isMap:
			named = maps.Clone(named)
			for name, sub := range named {
				named[name] = Normalize(sub, annotated)
			}
			v = named
		case slices.Contains(holdSchemaList, key) && isList:
			list = slices.Clone(list)
			for i, sub := range list {
				list[i] = Normalize(sub, annotated)
			}
			v = list
		case slices.Contains(unordered, key) && isList:
			v = slices.SortedFunc(slices.Values(list), func(a, b any) int { return bytes.Compare(value.Canonical(a), value.Canonical(b)) })
		case key == "type":
			v = []any{v}
		}
		out[key] = v
	}
	return out
}

// Within reports whether every value that fits the schema inner fits outer too. Both
// are given as values, and nil accepts everything. It gives false when in doubt.
func Within(inner, outer any) bool {
	a, b := value.Canonical(Normalize(inner, false)), value.Canonical(Normalize(outer, false))
	// These make one part of a schema depend on another, so parts can't be compared alone.
	for _, keyword := range []string{`"$ref"`, `"$dynamicRef"`, `"unevaluated`} {
		if bytes.Contains(a, []byte(keyword)) || bytes.Contains(b, []byte(keyword)) {
			return bytes.Equal(a, b) || string(b) == "{}"
		}
	}
	return within(Normalize(inner, false), Normalize(outer, false))
}

func within(inner, outer any) bool {
	if inner == false || outer == false {
		return inner == false
	}
	a, _ := inner.(map[string]any)
	b, _ := outer.(map[string]any)
	if len(b) == 0 {
		return true
	}
	for _, key := range slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b))) {
		was, inB := b[key]
		is, inA := a[key]
		switch {
		case key == "properties" || key == "additionalProperties" || key == "items":
		case inA && inB && (value.Equal(is, was) || tighter(key, is, was)):
		case inB || !slices.Contains(onlyRestricting, key):
			return false
		}
	}
	named, namedBefore := field(a, "properties"), field(b, "properties")
	for name := range named {
		if namedBefore[name] == nil && !within(named[name], b["additionalProperties"]) {
			return false
		}
	}
	for name, was := range namedBefore {
		is := named[name]
		if is == nil && a["patternProperties"] == nil {
			is = a["additionalProperties"]
		}
		if !within(is, was) {
			return false
		}
	}
	return within(a["additionalProperties"], b["additionalProperties"]) && within(a["items"], b["items"])
}

func field(object map[string]any, key string) map[string]any {
	v, _ := object[key].(map[string]any)
	return v
}

func tighter(key string, is, was any) bool {
	subset := func(fewer, more any) bool {
		items, _ := fewer.([]any)
		all, _ := more.([]any)
		return !slices.ContainsFunc(items, func(item any) bool {
			return !slices.ContainsFunc(all, func(v any) bool { return value.Equal(v, item) || key == "type" && item == "integer" && v == "number" })
		})
	}
	switch key {
	case "required":
		return subset(was, is)
	case "enum", "type":
		return subset(is, was)
	}
	a, b := value.Rat(is), value.Rat(was)
	return a != nil && b != nil && (slices.Contains(upperBounds, key) && a.Cmp(b) < 0 || slices.Contains(lowerBounds, key) && a.Cmp(b) > 0)
}
