// Package capture turns a tool's output and errors into the fields of a [tool.Result],
// in the same way for every kind of tool.
package capture

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/backend/intake"
	"github.com/pawl/pawl/internal/backend/room"
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/schema"
)

// Output keeps a tool's output up to a limit. Past it, writes still succeed and
// are discarded, so that a tool is never cut short for saying too much.
type Output struct {
	maxBytes int
	data     []byte
	over     bool
	// file, unless nil, takes the whole output.
	file *intake.Buffer
}

// NewOutput keeps up to maxBytes, or [value.MaxBytes] if that is less or maxBytes is 0.
func NewOutput(maxBytes int) *Output {
	if maxBytes <= 0 || maxBytes > value.MaxBytes {
		maxBytes = value.MaxBytes
	}
	return &Output{maxBytes: maxBytes}
}

// For makes room for the files that a result's schema declares. The runner holds what is
// left, once they have been taken out, to the tool's own limit.
func (o *Output) For(result *schema.Schema) *Output {
	if result.IsFile() {
		o.maxBytes, o.file = file.MaxBytes, &intake.Buffer{}
	} else if result.HasFiles() {
		o.maxBytes += file.MaxBytes / 2 * 3 // base64, with room for its line breaks
	}
	return o
}

// MaxBytes is the limit in force.
func (o *Output) MaxBytes() int { return o.maxBytes }

func (o *Output) Write(p []byte) (int, error) {
	if o.file != nil {
		return o.file.Write(p)
	}
	if o.over || len(o.data)+len(p) > o.maxBytes {
		o.over, o.data = true, nil
	} else {
		o.data = append(o.data, p...)
	}
	return len(p), nil
}

// AwaitRoom returns once there is memory in which to decode the output.
func (o *Output) AwaitRoom(ctx context.Context) { room.TakeForResult(ctx, o.data) }

// Decode is [tool.ParseOutput]. Where no value would be faithful it gives none, and unfit says why.
func (o *Output) Decode() (v any, unfit string) {
	switch {
	case o.file != nil:
		f, err := o.file.File()
		if err != nil {
			return nil, "the output is no file: " + err.Error()
		}
		return f, ""
	case o.over:
		return nil, TooLarge(o.maxBytes)
	case !utf8.Valid(o.data):
		if mediaType, isFile := intake.MediaType(string(o.data)); isFile {
			return nil, "the output is not UTF-8 text, but " + mediaType + "; give the tool `result: {type: file}`"
		}
		return nil, "the output is not UTF-8 text"
	}
	if v, unfit = tool.ParseOutput(string(o.data)); unfit != "" {
		return nil, unfit
	}
	return v, ""
}

// Raw gives the output as it was written, or nil if it is empty, too large or not text.
func (o *Output) Raw() *tool.Raw {
	if len(o.data) == 0 || !utf8.Valid(o.data) {
		return nil
	}
	return &tool.Raw{Text: string(o.data)}
}

// TooLarge says why an output over a limit is not kept.
func TooLarge(maxBytes int) string {
	return fmt.Sprintf("the output is larger than the limit of %d bytes", maxBytes)
}

func (o *Output) withoutBOM() []byte { return bytes.TrimPrefix(o.data, []byte("\uFEFF")) }

// Blank reports whether the output is no more than white space.
func (o *Output) Blank() bool {
	return o.file == nil && !o.over && len(bytes.TrimSpace(o.withoutBOM())) == 0
}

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
