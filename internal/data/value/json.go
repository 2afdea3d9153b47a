package value

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// SyntaxError says why and where bytes are not a value.
type SyntaxError struct {
	Offset int // in bytes
	Reason string
}

func (e *SyntaxError) Error() string { return e.Reason }

// ErrTooDeep reports nesting past [MaxDepth].
var ErrTooDeep = fmt.Errorf("nested more than %d levels deep; flatten it", MaxDepth)

// Decoders are reused, because making one costs more than reading most values.
var (
	decoders   = sync.Pool{New: func() any { return new(jsontext.Decoder) }}
	emptyInput = new(bytes.Buffer)
)

// Parse reads exactly one JSON value. It refuses repeated keys, text that is
// not Unicode, and what [Number] refuses. Every error is a [*SyntaxError].
func Parse(data []byte) (any, error) { return ParseWith(data, Number) }

// ParseWith is [Parse] with another way of reading numbers.
func ParseWith(data []byte, number func(literal string) (any, error)) (any, error) {
	return parser{number: number, maxDepth: MaxDepth}.parse(data)
}

type parser struct {
	number   func(literal string) (any, error)
	maxDepth int
}

func (p parser) parse(data []byte) (any, error) {
	dec := decoders.Get().(*jsontext.Decoder)
	defer func() {
		dec.Reset(emptyInput) // so that the pool does not keep data alive
		decoders.Put(dec)
	}()
	dec.Reset(bytes.NewBuffer(data))
	v, err := p.decode(dec, 0)
	if err != nil {
		return nil, syntaxError(data, err, int(dec.InputOffset()))
	}
	if rest := bytes.TrimLeft(data[dec.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return nil, &SyntaxError{len(data) - len(rest), "more follows the JSON value; give exactly one"}
	}
	return v, nil
}

func syntaxError(data []byte, err error, offset int) *SyntaxError {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.EOF):
		return &SyntaxError{offset, "there is no JSON value"}
	case !ok:
		return &SyntaxError{offset, err.Error()}
	case errors.Is(err, jsontext.ErrDuplicateName):
		return &SyntaxError{int(syntax.ByteOffset), fmt.Sprintf("the key %q is repeated; keep one", syntax.JSONPointer.LastToken())}
	case errors.Is(err, io.ErrUnexpectedEOF):
		return &SyntaxError{int(syntax.ByteOffset), "the JSON ends early; close every bracket and quote"}
	}
	return &SyntaxError{int(syntax.ByteOffset), "not valid JSON: " + faultAt(data, int(syntax.ByteOffset))}
}

// faultAt says what is wrong where the decoder stopped. The text may be recorded, so it is
// worked out from the bytes, and not taken from the library.
func faultAt(data []byte, offset int) string {
	offset = min(offset, len(data))
	before, rest := bytes.TrimRight(data[:offset], " \t\r\n"), data[offset:]
	r, size := utf8.DecodeRune(rest)
	switch {
	case r == utf8.RuneError && size <= 1:
		return "the text is not UTF-8"
	case surrogateEscape.Match(rest):
		return fmt.Sprintf("%s is half of a surrogate pair", rest[:len(`\ud800`)])
	case r == '\\':
		return `a backslash starts no escape that JSON has; write \\ for a backslash`
	case r < ' ':
		return fmt.Sprintf("the control character %U must be escaped, within a string", r)
	}
	found := fmt.Sprintf("unexpected %q", r)
	if r >= utf8.RuneSelf {
		found = fmt.Sprintf("unexpected character %U", r) // Go's quoting varies with its Unicode tables
	}
	switch {
	case r == ',' && trailingComma.Match(rest):
		return "a comma comes before a closing bracket; remove it"
	case len(before) == 0 || bytes.ContainsAny(before[len(before)-1:], ":["):
		return found + ", where a value should start"
	case before[len(before)-1] == '{':
		return found + ", where a key in double quotes should start"
	case before[len(before)-1] == ',':
		return found + ", where the next item, or key in double quotes, should start"
	}
	return found + "; look for a missing comma or colon, or a mistyped number, true, false or null"
}

var (
	surrogateEscape = regexp.MustCompile(`^\\u[dD][89a-fA-F][0-9a-fA-F]{2}`)
	trailingComma   = regexp.MustCompile(`^,\s*[\]}]`)
)

func (p parser) decode(dec *jsontext.Decoder, depth int) (any, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case 'n':
		return nil, nil
	case 't', 'f':
		return token.Bool(), nil
	case '"':
		return token.String(), nil
	case '0':
		return p.number(token.String())
	}
	if depth >= p.maxDepth {
		return nil, ErrTooDeep
	}
	if token.Kind() == '[' {
		return p.decodeList(dec, depth+1)
	}
	return p.decodeObject(dec, depth+1)
}

func (p parser) decodeList(dec *jsontext.Decoder, depth int) (any, error) {
	list := []any{}
	for dec.PeekKind() != ']' {
		item, err := p.decode(dec, depth)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err := dec.ReadToken()
	return list, err
}

func (p parser) decodeObject(dec *jsontext.Decoder, depth int) (any, error) {
	object := map[string]any{}
	for dec.PeekKind() != '}' {
		token, err := dec.ReadToken()
		if err != nil {
			return nil, err
		}
		key := token.String()
		if object[key], err = p.decode(dec, depth); err != nil {
			return nil, err
		}
	}
	_, err := dec.ReadToken()
	return object, err
}

// Text gives a string as it is, and any other value as JSON.
func Text(v any) string {
	if s, ok := v.(string); ok {
		return s
	}
	return string(Canonical(v))
}

var exactAny = json.WithUnmarshalers(json.UnmarshalFromFunc(func(dec *jsontext.Decoder, v *any) (err error) {
	*v, err = parser{number: Number, maxDepth: MaxDepth}.decode(dec, 0)
	return err
}))

// Unmarshal fills a Go value from JSON, with a value in each field of type any.
func Unmarshal(data []byte, into any, options ...json.Options) error {
	return json.Unmarshal(data, into, append(options, exactAny)...)
}

// From turns any Go value that encodes as JSON into a value.
func From(v any) (any, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("larger than the limit of %d MiB", MaxBytes>>20)
	}
	return Parse(data)
}
