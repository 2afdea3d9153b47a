package schema

import (
	"math"
	"slices"

	"github.com/pawl/pawl/internal/data/value"
)

// quickCheck accepts values without the library, for a schema that uses only the commonest
// keywords. It never refuses a value: the library checks each that it does not accept.
// A nil quickCheck accepts none.
type quickCheck struct {
	// types is nil if every type is allowed.
	types       []any
	least, most int64
	bounded     bool
	required    []any
	properties  map[string]*quickCheck
	// others is for the properties that are not named.
	others, items *quickCheck
}

var acceptsAll = func() *quickCheck {
	p := &quickCheck{}
	p.others, p.items = p, p
	return p
}()

// quickCheckOf takes a schema that has compiled. It gives nil if that has another keyword.
func quickCheckOf(source any) *quickCheck {
	keywords, isObject := source.(map[string]any)
	if source == true {
		return acceptsAll
	} else if !isObject {
		return nil
	}
	p := &quickCheck{least: math.MinInt64, most: math.MaxInt64, others: acceptsAll, items: acceptsAll}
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
			p.properties = map[string]*quickCheck{}
			for name, property := range v.(map[string]any) {
				p.properties[name] = quickCheckOf(property)
			}
		case key == "additionalProperties":
			p.others = quickCheckOf(v)
		case key == "items":
			p.items = quickCheckOf(v)
		default:
			return nil
		}
	}
	return p
}

// passes reports whether v is sure to fit.
func (p *quickCheck) passes(v any) bool {
	if p == acceptsAll {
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

func (p *quickCheck) passesObject(object map[string]any) bool {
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
