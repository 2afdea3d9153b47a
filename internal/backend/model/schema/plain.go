package schema

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

var numberKeywords = []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}

// keywordsOf has the keywords that bear on one type alone.
var keywordsOf = map[string][]string{
	"object":  {"properties", "required", "additionalProperties"},
	"array":   {"items", "minItems", "maxItems"},
	"string":  {"minLength", "maxLength"},
	"number":  numberKeywords,
	"integer": numberKeywords,
}

// splitByType turns a schema with a list of types into a union with a branch for each.
func (o object) splitByType() object {
	kinds, several := o.get("type").([]string)
	if !several {
		return o
	}
	values, isEnum := o.get("enum").([]jsontext.Value)
	var branches []object
	for _, kind := range kinds {
		own := slices.DeleteFunc(slices.Clone(values), func(v jsontext.Value) bool {
			is := typeOf(gjson.ParseBytes(v))
			return is != kind && (is != "number" || kind != "integer")
		})
		if isEnum && len(own) == 0 {
			continue
		}
		branch := object{{"type", kind}}
		if isEnum && kind != "null" {
			branch.add("enum", own)
		}
		branches = append(branches, append(branch, o.only(keywordsOf[kind])...))
	}
	return append(object{{"anyOf", branches}}, o.only(annotations)...)
}

func (o object) only(names []string) object {
	return slices.DeleteFunc(slices.Clone(o), func(m member) bool { return !slices.Contains(names, m.name) })
}

// plain rewrites one level of a schema in the subset that Gemini takes, which has one type to a
// schema, and enums only of strings. It sets lossy if it leaves out what the model should know.
func (o object) plain(lossy *bool) object {
	o = o.splitByType()
	branches, _ := o.get("anyOf").([]object)
	for i := range branches {
		branches[i] = branches[i].plain(lossy)
	}
	return slices.DeleteFunc(o, func(m member) bool {
		refused := false
		switch m.name {
		case "enum":
			values, _ := m.value.([]jsontext.Value)
			refused = slices.ContainsFunc(values, func(v jsontext.Value) bool { return v.Kind() != '"' })
		case "additionalProperties":
			if allowed, isBool := m.value.(bool); isBool && !allowed { // A model writes no others unasked.
				return true
			}
			refused = true
		case "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
			refused = true
		}
		*lossy = *lossy || refused
		return refused
	})
}
