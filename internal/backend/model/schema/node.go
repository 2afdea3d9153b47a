package schema

import (
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// object is a JSON object under construction. Its members keep their order,
// which is the order in which a model writes a reply's fields.
type object []member

type member struct {
	name  string
	value any
}

func (o *object) add(name string, value any) { *o = append(*o, member{name, value}) }

func (o object) get(name string) any {
	if i := slices.IndexFunc(o, func(m member) bool { return m.name == name }); i >= 0 {
		return o[i].value
	}
	return nil
}

// MarshalJSONTo implements [json.MarshalerTo].
func (o object) MarshalJSONTo(enc *jsontext.Encoder) error {
	if err := enc.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for _, m := range o {
		if err := enc.WriteToken(jsontext.String(m.name)); err != nil {
			return err
		}
		if err := json.MarshalEncode(enc, m.value); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndObject)
}

// verbatim keeps a value's bytes, and so every digit of its numbers.
func verbatim(v gjson.Result) jsontext.Value { return jsontext.Value(v.Raw) }

func verbatimAll(values []gjson.Result) (list []jsontext.Value) {
	for _, v := range values {
		list = append(list, verbatim(v))
	}
	return list
}

// resolve follows a reference like "#/$defs/item". Any other kind finds nothing.
func resolve(root gjson.Result, ref string) gjson.Result {
	pointer, err := url.PathUnescape(strings.TrimPrefix(ref, "#"))
	if err != nil || !strings.HasPrefix(ref, "#/") {
		return gjson.Result{}
	}
	for token := range jsontext.Pointer(pointer).Tokens() {
		root = root.Get(gjson.Escape(token))
	}
	return root
}

// types lists the types that a schema states, or else those that it implies.
func types(keywords map[string]gjson.Result) []string {
	var names []string
	for _, name := range keywords["type"].Array() {
		names = append(names, name.Str)
	}
	switch {
	case names != nil:
		return names
	case keywords["properties"].Exists():
		return []string{"object"}
	case keywords["items"].Exists():
		return []string{"array"}
	}
	for _, v := range allowed(keywords) {
		if name := typeOf(v); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// allowed lists the values of a schema's const or enum.
func allowed(keywords map[string]gjson.Result) []gjson.Result {
	if only := keywords["const"]; only.Exists() {
		return []gjson.Result{only}
	}
	return keywords["enum"].Array()
}

func typeOf(v gjson.Result) string {
	switch {
	case v.IsObject():
		return "object"
	case v.IsArray():
		return "array"
	case v.IsBool():
		return "boolean"
	}
	return strings.ToLower(v.Type.String())
}
