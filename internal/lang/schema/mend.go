package schema

import (
	"bytes"
	"net/url"
	"slices"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// Clients pass a server's schema on without compiling it, so servers list many that no
// validator takes: drafts are mixed, `required` is a flag, a reference leads nowhere.

// nullable is how OpenAPI 3.0 allows null. JSON Schema ignores it.
var nullable = lazy.Regexp(`"nullable"\s*:\s*true`)

// Mend gives a server's schema in a form that compiles. One that does already is returned as
// it is, unless it has `nullable`. Any other is written in draft 2020-12, without the keywords that are at fault.
func Mend(source string) string {
	s, err := ForeignAsListed(source)
	if err != nil {
		return `{"type":"object"}`
	} else if s.compiled != nil && !nullable().MatchString(source) || countPossibleSchemas(s.Source) > maxSchemas {
		return source
	}
	// A reference may lead to something that the first pass moves or drops.
	once := mender{s.Source}.schema(s.Source)
	return string(mender{once}.schema(once).JSON())
}

// ForStrictClients gives the schema of an object as the official clients require it of a tool.
// They refuse a whole list in which one has a property whose schema is true or false.
func ForStrictClients(source string) string {
	root := semantics.Present.Dialect().JSON([]byte(source), &document.Report{})
	properties := root.Get("properties")
	if properties == nil {
		return source
	}
	for _, f := range properties.Fields {
		if f.Value.Kind == document.Map {
			continue
		}
		object := &document.Node{Kind: document.Map}
		if f.Value.Scalar == false {
			object = object.With("not", object)
		}
		properties = properties.With(f.Key, object)
	}
	return string(root.With("properties", properties).JSON())
}

type mender struct{ root *document.Node }

func isSchema(n *document.Node) bool {
	return n.Kind == document.Map || n.Scalar == true || n.Scalar == false
}

func (m mender) schema(n *document.Node) *document.Node {
	mended := &document.Node{Kind: document.Map}
	if n.Kind != document.Map && isSchema(n) {
		return n
	}
	for _, f := range inPresentDraft(n).Fields {
		v := m.keyword(f)
		if v == nil {
			continue
		}
		// With less in it, one of these could refuse what the server takes.
		if slices.Contains([]string{"not", "if", "oneOf"}, f.Key) && !bytes.Equal(v.JSON(), f.Value.JSON()) {
			if f.Key != "oneOf" || n.Get("anyOf") != nil {
				continue
			}
			f.Key = "anyOf"
		}
		mended.Fields = append(mended.Fields, document.Field{Key: f.Key, Value: v})
	}
	return mended
}

// inPresentDraft rewrites the keywords whose form has changed since earlier drafts.
func inPresentDraft(n *document.Node) *document.Node {
	if tuple := n.Get("items"); tuple != nil && tuple.Kind == document.List {
		others := n.Get("additionalItems")
		n = n.Without("items", "additionalItems").With("prefixItems", tuple)
		if others != nil {
			n = n.With("items", others)
		}
	}
	for _, keys := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		if flag, bound := n.Get(keys[0]), n.Get(keys[1]); flag != nil && flag.Scalar == true && bound != nil {
			n = n.Without(keys[1]).With(keys[0], bound)
		}
	}
	if flag := n.Get("nullable"); flag != nil && flag.Scalar == true {
		if kind := n.Get("type"); kind != nil && kind.Kind == document.Scalar && kind.Scalar != "null" {
			n = n.With("type", &document.Node{Kind: document.List, Items: []*document.Node{kind, {Scalar: "null"}}})
		}
		n = n.Without("nullable")
	}
	return n.Without("$schema", "$id", "$anchor")
}

// keyword gives a keyword's mended value, or nil if it must go.
func (m mender) keyword(f document.Field) *document.Node {
	v := &document.Node{Kind: f.Value.Kind}
	switch {
	case slices.Contains(holdSchema, f.Key) && isSchema(f.Value):
		return m.schema(f.Value)
	case slices.Contains(holdSchemaList, f.Key) && len(f.Value.Items) > 0:
		for _, item := range f.Value.Items {
			v.Items = append(v.Items, m.schema(item))
		}
	case slices.Contains(holdSchemaMap, f.Key) && v.Kind == document.Map:
		for _, entry := range f.Value.Fields {
			if f.Key == "patternProperties" && !compiles("pattern", &document.Node{Scalar: entry.Key}) {
				entry.Key, entry.Value = "", &document.Node{Kind: document.Map} // It may have allowed any name.
				v = v.Without("")
			}
			v.Fields = append(v.Fields, document.Field{Key: entry.Key, Value: m.schema(entry.Value)})
		}
	case f.Key == "$ref":
		if to := pointedTo(f.Value, m.root); to == nil || !isSchema(to) {
			return nil
		}
		return f.Value
	case compiles(f.Key, f.Value):
		return f.Value
	default:
		return nil
	}
	return v
}

// compiles reports whether a schema with only this keyword does.
func compiles(key string, v *document.Node) bool {
	_, err := compileForeign((&document.Node{Kind: document.Map}).With(key, v), compileECMAScript)
	return err == nil
}

// pointedTo is [target] for a reference that may also lead into a list.
func pointedTo(ref, root *document.Node) *document.Node {
	pointer, _ := url.PathUnescape(value.Text(ref.Scalar))
	steps, isLocal := pointerSteps(pointer)
	if !isLocal || len(steps) > 0 && root.Find(steps) == root.Find(steps[:len(steps)-1]) {
		return nil
	}
	return root.Find(steps)
}
