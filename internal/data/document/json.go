package document

import (
	"bytes"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/value"
)

const byteOrderMark = "\uFEFF"

// JSON reads a file of one JSON value. It returns nil if it reported a problem.
func JSON(data []byte, report *Report) *Node { return userFiles.JSON(data, report) }

// JSON is [JSON] in this dialect.
func (d Dialect) JSON(data []byte, report *Report) *Node {
	return d.jsonAt(bytes.TrimPrefix(data, []byte(byteOrderMark)), 1, report)
}

// JSONAt is [JSON] for a value that starts on the given line.
func JSONAt(data []byte, line int, report *Report) *Node { return userFiles.jsonAt(data, line, report) }

func (d Dialect) jsonAt(data []byte, line int, report *Report) *Node {
	if _, ok := d.jsonValue(data, line, report); !ok {
		return nil
	}
	return newJSONReader(data, line).node(d)
}

// JSONValue reads one JSON value that starts on the given line, without the
// cost of a tree.
func JSONValue(data []byte, line int, report *Report) (v any, ok bool) {
	return userFiles.jsonValue(data, line, report)
}

func (d Dialect) jsonValue(data []byte, line int, report *Report) (v any, ok bool) {
	v, err := value.ParseWith(data, d.Number)
	if syntax, failed := errors.AsType[*value.SyntaxError](err); failed {
		report.Addf(newJSONReader(data, line).advance(syntax.Offset), "%s", syntax.Reason)
	}
	return v, err == nil
}

// LocateJSON gives the place of the value that path leads to, in valid JSON
// that starts on the given line.
func LocateJSON(data []byte, line int, path []string) Pos {
	var want jsontext.Pointer
	for _, step := range path {
		want = want.AppendToken(step)
	}
	r := newJSONReader(data, line)
	for {
		at := r.nextPos()
		kind, length := r.dec.StackIndex(r.dec.StackDepth())
		isKey := kind == '{' && length%2 == 0
		if _, err := r.dec.ReadToken(); err != nil {
			return Pos{Line: line}
		}
		if !isKey && r.dec.StackPointer() == want {
			return at
		}
	}
}

// jsonReader walks JSON that is known to be valid.
type jsonReader struct {
	dec    *jsontext.Decoder
	data   []byte
	offset int // of pos
	pos    Pos
}

func newJSONReader(data []byte, line int) *jsonReader {
	return &jsonReader{dec: jsontext.NewDecoder(bytes.NewBuffer(data)), data: data, pos: Pos{Line: line, Column: 1}}
}

// nextPos gives the position of the next token.
func (r *jsonReader) nextPos() Pos {
	rest := bytes.TrimLeft(r.data[r.dec.InputOffset():], " \t\r\n,:")
	return r.advance(len(r.data) - len(rest))
}

func (r *jsonReader) advance(offset int) Pos {
	passed := r.data[r.offset:min(offset, len(r.data))]
	r.offset += len(passed)
	if i := bytes.LastIndexByte(passed, '\n'); i >= 0 {
		r.pos = Pos{Line: r.pos.Line + bytes.Count(passed, []byte{'\n'}), Column: 1}
		passed = passed[i+1:]
	}
	r.pos.Column += utf8.RuneCount(passed)
	return r.pos
}

func (r *jsonReader) node(d Dialect) *Node {
	n := &Node{Pos: r.nextPos()}
	if !slices.Contains([]jsontext.Kind{'[', '{'}, r.dec.PeekKind()) {
		raw, _ := r.dec.ReadValue()
		n.Scalar, _ = value.ParseWith(raw, d.Number)
		if canonical, isNumber := value.NumberText(n.Scalar); isNumber && canonical != string(raw) {
			n.Written = string(raw)
		}
		return n
	}
	n.Kind = Map
	if open, _ := r.dec.ReadToken(); open.Kind() == '[' {
		n.Kind = List
	}
	for r.dec.PeekKind() != ']' && r.dec.PeekKind() != '}' {
		item := r.node(d)
		if n.Kind == List {
			n.Items = append(n.Items, item)
			continue
		}
		n.Fields = append(n.Fields, Field{Pos: item.Pos, Key: item.Scalar.(string), Value: r.node(d)})
	}
	_, _ = r.dec.ReadToken()
	return n
}
