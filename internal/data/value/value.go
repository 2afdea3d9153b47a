// Package value holds JSON exactly: no digit, key or character is lost between
// a file, a rule, a tool and the journal.
//
// A value is nil, bool, string, int64, [Big], [Decimal], []any or map[string]any.
// A number is the decimal that was written, in the form that [Number] gives it, so
// a value equals what its bytes parse to. Values are shared freely and never changed.
package value

import (
	"maps"
	"reflect"
)

// Limits on any one value.
const (
	MaxBytes = 16 << 20
	MaxDepth = 100
)

// Equal reports whether two values have the same canonical bytes.
func Equal(a, b any) bool {
	if _, isText := a.(string); isText {
		return a == b
	}
	return reflect.DeepEqual(a, b)
}

// Merge gives base with the contents of over added. Objects merge key by key at every depth, and
// anything else replaces what was there.
func Merge(base, over any) any {
	into, baseIsObject := base.(map[string]any)
	from, overIsObject := over.(map[string]any)
	if !baseIsObject || !overIsObject {
		return over
	}
	merged := make(map[string]any, len(into)+len(from))
	maps.Copy(merged, into)
	for key, v := range from {
		merged[key] = Merge(into[key], v)
	}
	return merged
}

// Rewrite returns a copy of v with every scalar passed through change. Keys
// pass through it too, and must come back as strings.
func Rewrite(v any, change func(any) any) any {
	switch v := v.(type) {
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = Rewrite(item, change)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(v))
		for key, item := range v {
			object[change(key).(string)] = Rewrite(item, change)
		}
		return object
	}
	return change(v)
}

// TypeName gives v's type in JSON Schema's words.
func TypeName(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case string:
		return "string"
	case int64, Big:
		return "integer"
	case Decimal:
		return "number"
	case []any:
		return "array"
	}
	return "object"
}
