package schema

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
)

// maxShapeRefs is how many references a shape follows in a row, which ends
// recursion and keeps shapes small.
const maxShapeRefs = 2

// Type is a type in JSON Schema's words, or Timestamp.
type Type string

// The types that a [Shape] can have.
const (
	Boolean   Type = "boolean"
	Integer   Type = "integer"
	Number    Type = "number"
	String    Type = "string"
	Array     Type = "array"
	Object    Type = "object"
	Timestamp Type = "timestamp"
)

// Shape is what is known of a value before a run. A nil Shape is dynamic.
type Shape struct {
	Type Type
	// Fields are an object's named fields. Unless Open, no other may be read.
	Fields map[string]*Shape
	Open   bool
	// Elem is the shape of an array's items.
	Elem *Shape
}

// Of gives the shape of a type, whose items or fields are dynamic.
func Of(t Type) *Shape { return &Shape{Type: t, Open: t == Object} }

// ArrayOf gives the shape of a list of elem.
func ArrayOf(elem *Shape) *Shape { return &Shape{Type: Array, Elem: elem} }

// ObjectOf gives the shape of an object with just these fields.
func ObjectOf(fields map[string]*Shape) *Shape { return &Shape{Type: Object, Fields: fields} }

// Item is the shape of a list's items, or nil.
func (s *Shape) Item() *Shape {
	if s == nil {
		return nil
	}
	return s.Elem
}

// Field gives the shape of a field, and whether there may be such a field.
func (s *Shape) Field(name string) (field *Shape, ok bool) {
	if s == nil {
		return nil, true
	}
	field, ok = s.Fields[name]
	return field, ok || s.Open
}

// Names lists an object's named fields.
func (s *Shape) Names() []string {
	if s == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.Fields))
}

// Admits reports whether a value of shape other could be of shape s.
func (s *Shape) Admits(other *Shape) bool {
	if s == nil || other == nil {
		return true
	}
	loose := map[Type]Type{Integer: Number, Timestamp: String}
	return s.Type == other.Type || loose[s.Type] == other.Type || loose[other.Type] == s.Type
}

// Join gives a shape that covers values of either.
func Join(a, b *Shape) *Shape { return joiner{}.join(a, b) }

// joiner joins each pair once, since shapes share what references point to.
type joiner map[[2]*Shape]*Shape

func (j joiner) join(a, b *Shape) *Shape {
	if a == nil || b == nil || a.Type != b.Type {
		return nil
	}
	if known := j[[2]*Shape{a, b}]; known != nil {
		return known
	}
	joined := &Shape{Type: a.Type, Open: a.Open || b.Open, Elem: j.join(a.Elem, b.Elem), Fields: map[string]*Shape{}}
	j[[2]*Shape{a, b}], j[[2]*Shape{b, a}] = joined, joined
	for _, pair := range [][2]*Shape{{a, b}, {b, a}} {
		for name, field := range pair[0].Fields {
			if other, shared := pair[1].Field(name); shared {
				field = j.join(field, other)
			}
			joined.Fields[name] = field
		}
	}
	return joined
}

// Assures reports whether every value that fits has something at a path of fields, and its
// type if the schema states one. root is the value's own type, if that is known otherwise.
func (s *Schema) Assures(root Type, path []string) (t Type, present bool) {
	var at *document.Node
	if s != nil {
		at = s.Source
	}
	stated := func() Type {
		if at.Get("type") == nil || at.Get("$ref") != nil {
			return ""
		}
		return typeOf(at)
	}
	t = cmp.Or(root, stated())
	for _, field := range path {
		if t != Object || at.Get("$ref") != nil || !requires(at, field) {
			return "", false
		}
		at = at.Get("properties").Get(field)
		t = stated()
	}
	return t, true
}

// FirstOptional cuts a path of fields after the first that is listed and is plainly not required. It gives nil if there is none.
func (s *Schema) FirstOptional(path []string) []string {
	at := s.Source
	for i, field := range path {
		mayRequire := func(keyword string) bool { return at.Get(keyword) != nil }
		if at.Get("properties").Get(field) == nil || slices.ContainsFunc([]string{"$ref", "allOf", "anyOf", "oneOf", "if", "minProperties"}, mayRequire) {
			return nil
		} else if !requires(at, field) {
			return path[:i+1]
		}
		at = at.Get("properties").Get(field)
	}
	return nil
}

func requires(object *document.Node, field string) bool {
	required := object.Get("required")
	return required != nil && slices.ContainsFunc(required.Items, func(name *document.Node) bool { return name.Scalar == field })
}

func shapeOf(root *document.Node) *Shape {
	return shapeFinder{root, map[reference]*Shape{}}.shape(root, 0)
}

// shapeFinder works out the shapes within one schema. All references to a schema
// share its shape, so that the work does not multiply.
type shapeFinder struct {
	root  *document.Node
	known map[reference]*Shape
}

// reference is a schema that was referred to, and how many references led to it.
type reference struct {
	schema *document.Node
	refs   int
}

func (sh shapeFinder) shape(n *document.Node, refs int) *Shape {
	if next := follow(n, sh.root); next != n {
		if refs == maxShapeRefs {
			return nil
		}
		key := reference{next, refs + 1}
		if _, done := sh.known[key]; !done {
			sh.known[key] = sh.shape(next, refs+1)
		}
		return sh.known[key]
	}
	switch t := typeOf(n); t {
	case Boolean, Integer, Number, String:
		return Of(t)
	case Array:
		if n.Get("prefixItems") != nil {
			return Of(Array)
		}
		return ArrayOf(sh.shape(n.Get("items"), refs))
	case Object:
		return sh.object(n, refs)
	}
	return nil
}

func typeOf(n *document.Node) Type {
	switch {
	case n.Get("type") != nil:
		name, _ := n.Get("type").Scalar.(string)
		return Type(name)
	case n.Get("properties") != nil:
		return Object
	case n.Get("enum") != nil && !slices.ContainsFunc(n.Get("enum").Items, func(item *document.Node) bool {
		return value.TypeName(item.Scalar) != string(String)
	}):
		return String
	}
	return ""
}

func (sh shapeFinder) object(n *document.Node, refs int) *Shape {
	properties := n.Get("properties")
	if properties == nil {
		return Of(Object)
	}
	s := ObjectOf(map[string]*Shape{})
	if required := n.Get("required"); required != nil {
		for _, name := range required.Items {
			s.Fields[value.Text(name.Scalar)] = nil
		}
	}
	for _, f := range properties.Fields {
		s.Fields[f.Key] = sh.shape(f.Value, refs)
	}
	for _, widens := range []string{"additionalProperties", "unevaluatedProperties", "patternProperties", "dependentSchemas", "allOf", "anyOf", "oneOf", "if", "$ref"} {
		if v := n.Get(widens); v != nil && v.Scalar != false {
			s.Open = true
		}
	}
	return s
}
