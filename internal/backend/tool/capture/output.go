// Package capture turns a tool's output and errors into the fields of a [tool.Result],
// in the same way for every kind of tool.
package capture

import (
	"bytes"
	"errors"
	"fmt"
	"io"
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
	data := o.withoutBOM()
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
	if meantAsJSON(data) || isTooDeep(err) {
		return nil, "the output is JSON that can't be kept: " + err.Error()
	}
	text, ended := strings.CutSuffix(string(data), "\n")
	if ended {
		text = strings.TrimSuffix(text, "\r")
	}
	return text, ""
}

func (o *Output) withoutBOM() []byte { return bytes.TrimPrefix(o.data, []byte("\uFEFF")) }

// Blank reports whether the output is no more than white space.
func (o *Output) Blank() bool { return !o.over && len(bytes.TrimSpace(o.withoutBOM())) == 0 }

// BrokenJSON reports whether the output begins as JSON and then stops or turns into
// something else. Plain text, such as OK, and a series of whole values are not broken.
func (o *Output) BrokenJSON() bool {
	data := bytes.TrimSpace(o.withoutBOM())
	if _, err := value.Parse(data); err == nil || isTooDeep(err) {
		return false
	}
	values := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var err error
	for err == nil {
		err = values.SkipValue()
	}
	return errors.Is(err, io.ErrUnexpectedEOF) || !errors.Is(err, io.EOF) && (data[0] == '{' || data[0] == '[')
}

func isTooDeep(err error) bool { return err.Error() == value.ErrTooDeep.Error() }

func meantAsJSON(data []byte) bool {
	return jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}
