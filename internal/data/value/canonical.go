package value

import (
	"cmp"
	"encoding"
	"encoding/hex"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Every step writes canonical bytes, and verifying it writes them again. Going through the
// JSON library costs five times as much as writing them directly, so only unusual types do
// that. The tests compare both ways with the library's own canonical form.

// Marshal gives the canonical bytes of a value, or of a struct that holds
// values: RFC 8785, except that numbers keep every digit.
func Marshal(v any) ([]byte, error) { return Append(nil, v) }

// Canonical is [Marshal] for what is known to be a value.
func Canonical(v any) []byte {
	data, err := Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("value: %T is not a value: %v", v, err))
	}
	return data
}

// Append is [Marshal], onto the end of to.
func Append(to []byte, v any) (_ []byte, err error) {
	switch v := v.(type) {
	case nil:
		return append(to, "null"...), nil
	case string:
		return jsontext.AppendQuote(to, v)
	case bool:
		return strconv.AppendBool(to, v), nil
	case int64:
		return strconv.AppendInt(to, v, 10), nil
	case Big:
		return append(to, v...), nil
	case Decimal:
		return append(to, v...), nil
	case []any:
		to = append(to, '[')
		for i := 0; i < len(v) && err == nil; i++ {
			to, err = Append(appendComma(to), v[i])
		}
		return append(to, ']'), err
	case map[string]any:
		return appendObject(to, v)
	}
	return writerOf(reflect.TypeOf(v))(to, reflect.ValueOf(v))
}

// appendComma adds a comma, unless the next member is the first of its list or object.
func appendComma(to []byte) []byte {
	if last := to[len(to)-1]; last == '[' || last == '{' {
		return to
	}
	return append(to, ',')
}

func appendObject(to []byte, object map[string]any) (_ []byte, err error) {
	keys := make([]string, 0, 16)
	for key := range object {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, compareUTF16)
	to = append(to, '{')
	for i := 0; i < len(keys) && err == nil; i++ {
		if to, err = jsontext.AppendQuote(appendComma(to), keys[i]); err == nil {
			to, err = Append(append(to, ':'), object[keys[i]])
		}
	}
	return append(to, '}'), err
}

// compareUTF16 orders keys as RFC 8785 does, by their UTF-16 code units. That differs from
// the order of their bytes only from U+E000 up.
func compareUTF16(a, b string) int {
	for i := range min(len(a), len(b)) {
		if a[i] >= 0xee && b[i] >= 0xee {
			return slices.Compare(utf16.Encode([]rune(a[i:])), utf16.Encode([]rune(b[i:])))
		} else if a[i] != b[i] {
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}

type writer func(to []byte, v reflect.Value) ([]byte, error)

var writers sync.Map // by reflect.Type

func writerOf(t reflect.Type) writer {
	if w, ok := writers.Load(t); ok {
		return w.(writer)
	}
	w := newWriter(t)
	writers.Store(t, w)
	return w
}

// lazyWriter looks a writer up when it is first used, so that a type can refer to itself.
func lazyWriter(t reflect.Type) func() writer {
	return sync.OnceValue(func() writer { return writerOf(t) })
}

func newWriter(t reflect.Type) writer {
	if t == reflect.TypeFor[Digest]() {
		return func(to []byte, v reflect.Value) ([]byte, error) {
			digest, _ := reflect.TypeAssert[Digest](v)
			return append(hex.AppendEncode(append(to, '"'), digest[:]), '"'), nil
		}
	} else if hasOwnEncoding(t) {
		return writeWithLibrary
	}
	switch t.Kind() {
	case reflect.String:
		return func(to []byte, v reflect.Value) ([]byte, error) { return jsontext.AppendQuote(to, v.String()) }
	case reflect.Bool:
		return func(to []byte, v reflect.Value) ([]byte, error) { return strconv.AppendBool(to, v.Bool()), nil }
	case reflect.Int, reflect.Int64:
		return func(to []byte, v reflect.Value) ([]byte, error) { return strconv.AppendInt(to, v.Int(), 10), nil }
	case reflect.Interface, reflect.Map:
		if t == reflect.TypeFor[any]() || t == reflect.TypeFor[map[string]any]() {
			return func(to []byte, v reflect.Value) ([]byte, error) { return Append(to, v.Interface()) }
		}
	case reflect.Pointer:
		target := lazyWriter(t.Elem())
		return func(to []byte, v reflect.Value) ([]byte, error) {
			if v.IsNil() {
				return Append(to, nil)
			}
			return target()(to, v.Elem())
		}
	case reflect.Slice:
		if t.Elem().Kind() != reflect.Uint8 {
			return listWriter(lazyWriter(t.Elem()))
		}
	case reflect.Struct:
		if fields, plain := fieldsOf(t); plain {
			return structWriter(fields)
		}
	default:
	}
	return writeWithLibrary
}

// hasOwnEncoding reports whether the library writes a type by a method or a special rule, and not by its kind.
func hasOwnEncoding(t reflect.Type) bool {
	return t.PkgPath() == "time" || implements(t, reflect.TypeFor[json.MarshalerTo](), reflect.TypeFor[json.Marshaler](),
		reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextAppender]())
}

func implements(t reflect.Type, anyOf ...reflect.Type) bool {
	return slices.ContainsFunc(anyOf, func(i reflect.Type) bool { return t.Implements(i) || reflect.PointerTo(t).Implements(i) })
}

// writeWithLibrary does not use the library's canonical form, which rounds numbers to doubles.
func writeWithLibrary(to []byte, v reflect.Value) ([]byte, error) {
	data, err := json.Marshal(v.Interface())
	if err != nil {
		return to, err
	}
	parsed, err := parser{number: Number, maxDepth: math.MaxInt}.parse(data)
	if err != nil {
		return to, err
	}
	return Append(to, parsed)
}

func listWriter(item func() writer) writer {
	return func(to []byte, v reflect.Value) (_ []byte, err error) {
		to = append(to, '[')
		for i := 0; i < v.Len() && err == nil; i++ {
			to, err = item()(appendComma(to), v.Index(i))
		}
		return append(to, ']'), err
	}
}

type field struct {
	index    []int
	name     string // with its quotes and colon
	omitZero bool
	write    func() writer
}

// fieldsOf lists a struct's fields in the order of their names, if the struct is plain. In a plain
// struct each exported field is an embedded plain struct, or has a unique JSON name of lower-case letters
// and underscores, with no option but omitzero.
func fieldsOf(t reflect.Type) (fields []field, plain bool) {
	for f := range t.Fields() {
		if !f.IsExported() && !f.Anonymous && f.Tag == "" {
			continue
		} else if f.Anonymous && f.Tag == "" && f.IsExported() && f.Type.Kind() == reflect.Struct && !hasOwnEncoding(f.Type) {
			inner, plain := fieldsOf(f.Type)
			if !plain {
				return nil, false
			}
			for _, member := range inner {
				member.index = slices.Concat(f.Index, member.index)
				fields = append(fields, member)
			}
			continue
		}
		name, omitZero := strings.CutSuffix(f.Tag.Get("json"), ",omitzero")
		ownZero := implements(f.Type, reflect.TypeFor[interface{ IsZero() bool }]())
		if name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_") != "" || !f.IsExported() || f.Anonymous || ownZero {
			return nil, false
		}
		fields = append(fields, field{f.Index, `"` + name + `":`, omitZero, lazyWriter(f.Type)})
	}
	slices.SortFunc(fields, func(a, b field) int { return cmp.Compare(a.name, b.name) })
	count := len(fields)
	return fields, len(slices.CompactFunc(fields, func(a, b field) bool { return a.name == b.name })) == count && count > 0
}

func structWriter(fields []field) writer {
	return func(to []byte, v reflect.Value) (_ []byte, err error) {
		to = append(to, '{')
		for i := 0; i < len(fields) && err == nil; i++ {
			f := &fields[i]
			member := v.Field(f.index[0])
			if len(f.index) > 1 {
				member = member.FieldByIndex(f.index[1:])
			}
			// Most omitted fields are empty strings, and their length is quicker to test than IsZero.
			if f.omitZero && (member.Kind() == reflect.String && member.Len() == 0 || member.IsZero()) {
				continue
			}
			to, err = f.write()(append(appendComma(to), f.name...), member)
		}
		return append(to, '}'), err
	}
}
