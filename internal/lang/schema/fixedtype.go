package schema

import (
	"slices"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
)

// maxFixedSchemas is how many schemas FixesType looks at, which ends the search of a recursive one.
const maxFixedSchemas = 1000

// FixesType reports whether the schema allows only one type, apart from null, at a path of fields.
func (s *Schema) FixesType(path []string) bool {
	return s != nil && len((&typeFinder{root: s.Source}).types(s.Source, path)) == 1
}

type typeFinder struct {
	root *document.Node
	seen int
}

// anyType stands for all the types. It needs only to have more than one.
var anyType = []Type{String, Number}

// types lists the types, other than null, that n allows at a path. An integer counts as a number.
func (f *typeFinder) types(n *document.Node, path []string) []Type {
	if f.seen++; n == nil || f.seen > maxFixedSchemas {
		return anyType
	} else if n.Get("type") != nil && n.Get("type").Scalar == "null" {
		return nil
	}
	var fewest []Type
	if len(path) > 0 {
		fewest = f.types(n.Get("properties").Get(path[0]), path[1:])
	} else {
		fewest = statedTypes(n)
	}
	narrow := func(types []Type) {
		if types = slices.Compact(slices.Sorted(slices.Values(types))); len(types) < len(fewest) {
			fewest = types
		}
	}
	if target := follow(n, f.root); target != n {
		narrow(f.types(target, path))
	}
	for _, field := range n.Fields {
		switch field.Key {
		case "allOf":
			for _, part := range field.Value.Items {
				narrow(f.types(part, path))
			}
		case "anyOf", "oneOf":
			var either []Type
			for _, part := range field.Value.Items {
				either = append(either, f.types(part, path)...)
			}
			narrow(either)
		}
	}
	return fewest
}

func statedTypes(n *document.Node) (types []Type) {
	add := func(name string) {
		t := Type(name)
		if t == Integer {
			t = Number
		}
		if name != "null" && !slices.Contains(types, t) {
			types = append(types, t)
		}
	}
	switch kind := n.Get("type"); {
	case n.Get("const") != nil:
		add(value.TypeName(n.Get("const").Value()))
	case n.Get("enum") != nil:
		for _, item := range n.Get("enum").Items {
			add(value.TypeName(item.Value()))
		}
	case kind != nil && len(kind.Items) > 0:
		for _, item := range kind.Items {
			add(value.Text(item.Scalar))
		}
	case typeOf(n) != "":
		add(string(typeOf(n)))
	default:
		return anyType
	}
	return types
}
