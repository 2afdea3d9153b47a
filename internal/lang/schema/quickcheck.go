package schema

import (
	"math"
	"slices"

	"github.com/pawl/pawl/internal/data/value"
)

// plain is a schema that uses only the commonest keywords, whose values can be passed
// without the library. It never refuses one: what it is not sure of, the library judges.
// A nil plain is sure of nothing.
type plain struct {
	// types is nil if any will do.
	types       []any
	least, most int64
	bounded     bool
	required    []any
	properties  map[string]*plain
	// others is for the properties that are not named.
	others, items *plain
}

var anything = func() *plain {
	p := &plain{}
	p.others, p.items = p, p
	return p
}()

// plainOf takes a schema that has compiled.
func plainOf(source any) *plain {
	keywords, isObject := source.(map[string]any)
	if source == true {
		return anything
	} else if !isObject {
		return nil
	}
	p := &plain{least: math.MinInt64, most: math.MaxInt64, others: anything, items: anything}
	for key, v := range keywords {
		n, whole := v.(int64)
		switch {
		case key == "default" || key == "description" || key == "title":
		case key == "type":
			if p.types, _ = v.([]any); p.types == nil {
				p.types = []any{v}
			}
		case key == "minimum" && whole:
			p.least, p.bounded = n, true
		case key == "maximum" && whole:
			p.most, p.bounded = n, true
		case key == "required":
			p.required, _ = v.([]any)
		case key == "properties":
			p.properties = map[string]*plain{}
			for name, property := range v.(map[string]any) {
				p.properties[name] = plainOf(property)
			}
		case key == "additionalProperties":
			p.others = plainOf(v)
		case key == "items":
			p.items = plainOf(v)
		default:
			return nil
		}
	}
	return p
}

// passes reports whether v is sure to fit.
func (p *plain) passes(v any) bool {
	if p == anything {
		return true
	} else if p == nil || p.types != nil && !slices.ContainsFunc(p.types, func(t any) bool { return t.(string) == value.TypeName(v) }) {
		return false
	}
	switch v := v.(type) {
	case int64:
		return !p.bounded || p.least <= v && v <= p.most
	case nil, bool, string:
		return true
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !p.items.passes(item) })
	case map[string]any:
		return p.passesObject(v)
	}
	return !p.bounded
}

func (p *plain) passesObject(object map[string]any) bool {
	for _, name := range p.required {
		if _, has := object[name.(string)]; !has {
			return false
		}
	}
	for name, v := range object {
		property, named := p.properties[name]
		if !named {
			property = p.others
		}
		if !property.passes(v) {
			return false
		}
	}
	return true
}
