package mcptool

import (
	"bytes"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
)

// The functions here take parts of a message, which are known to be JSON.

func isPresent(v jsontext.Value) bool { return len(v) > 0 && v.Kind() != 'n' }

// isList counts an absent or null list as an empty one.
func isList(v jsontext.Value) bool { return !isPresent(v) || v.Kind() == '[' }

// elements yields a list's elements, each valid until the next. Decoded all at
// once, many small ones would take far more memory than their text.
func elements(list jsontext.Value) iter.Seq[jsontext.Value] {
	return func(yield func(jsontext.Value) bool) {
		decoder := jsontext.NewDecoder(bytes.NewBuffer(list), lenient)
		if _, err := decoder.ReadToken(); err != nil {
			return
		}
		for decoder.PeekKind() != ']' {
			if element, err := decoder.ReadValue(); err != nil || !yield(element) {
				return
			}
		}
	}
}
