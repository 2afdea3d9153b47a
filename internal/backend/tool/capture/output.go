// Package capture turns what a tool gives off into the fields of a [tool.Result],
// in the same way for every kind of tool.
package capture

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/value"
)

// Output keeps a tool's output up to a limit. Past it, writes still succeed and
// are discarded, so that a tool is never cut short for saying too much.
type Output struct {
	maxBytes int
	data     []byte
	over     bool
}

// NewOutput keeps up to maxBytes, or [value.MaxBytes] if that is less or maxBytes is 0.
func NewOutput(maxBytes int) *Output {
	if maxBytes <= 0 || maxBytes > value.MaxBytes {
		maxBytes = value.MaxBytes
	}
	return &Output{maxBytes: maxBytes}
}

// MaxBytes is the limit in force.
func (o *Output) MaxBytes() int { return o.maxBytes }

func (o *Output) Write(p []byte) (int, error) {
	if o.over || len(o.data)+len(p) > o.maxBytes {
		o.over, o.data = true, nil
	} else {
		o.data = append(o.data, p...)
	}
	return len(p), nil
}

// Decode reads the output as exactly one JSON value, or else as text without its
// final newline. No output is null. When neither would be faithful, unfit says why.
func (o *Output) Decode() (v any, unfit string) {
	data := bytes.TrimPrefix(o.data, []byte("\uFEFF"))
	switch {
	case o.over:
		return nil, fmt.Sprintf("the output is larger than the limit of %d bytes", o.maxBytes)
	case len(data) == 0:
		return nil, ""
	case !utf8.Valid(data):
		return nil, "the output is not UTF-8 text"
	}
	v, err := value.Parse(data)
	if err == nil {
		return v, ""
	}
	if meantAsJSON(data) || err.Error() == value.ErrTooDeep.Error() {
		return nil, "the output is JSON that can't be kept: " + err.Error()
	}
	text, ended := strings.CutSuffix(string(data), "\n")
	if ended {
		text = strings.TrimSuffix(text, "\r")
	}
	return text, ""
}

func meantAsJSON(data []byte) bool {
	return jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}
