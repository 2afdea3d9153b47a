// Package document reads YAML 1.2 and JSON into a tree that remembers where
// each part was written, and in what order.
package document

import (
	"slices"
	"strconv"

	"github.com/pawl/pawl/internal/data/value"
)

// Pos is a position in a file, counted in characters from 1. The zero Pos means that it is not known.
type Pos struct {
	Line   int `json:"line,omitzero"`
	Column int `json:"column,omitzero"`
	// Included names the file, if it is not the one that is being loaded.
	Included string `json:"-"`
}

// Kind is what a [Node] holds.
type Kind int

// The kinds of node.
const (
	Scalar Kind = iota
	List
	Map
)

// Node is one value of a document. An alias shares its anchor's nodes, so a
// node is never changed: see [Node.With].
type Node struct {
	Pos
	Kind   Kind
	Scalar any // in the form of package value
	// Written is the scalar as the file has it, if that differs from its value's text, as 1.10 does.
	Written string
	Items   []*Node
	Fields  []Field
}

// Field is one entry of a map. Its Pos is the key's.
type Field struct {
	Pos
	Key   string
	Value *Node
}

// Get returns what a map holds under key. It returns nil if n is nil, is no
// map, or lacks the key.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for _, f := range n.Fields {
		if f.Key == key {
			return f.Value
		}
	}
	return nil
}

// With returns a copy of a map in which key holds v. A new key goes last.
func (n *Node) With(key string, v *Node) *Node {
	out := &Node{Pos: n.Pos, Kind: Map, Fields: append([]Field(nil), n.Fields...)}
	for i := range out.Fields {
		if out.Fields[i].Key == key {
			out.Fields[i].Value = v
			return out
		}
	}
	out.Fields = append(out.Fields, Field{Pos: v.Pos, Key: key, Value: v})
	return out
}

// Without returns a copy of a map that lacks some keys.
func (n *Node) Without(keys ...string) *Node {
	kept := slices.DeleteFunc(slices.Clone(n.Fields), func(f Field) bool { return slices.Contains(keys, f.Key) })
	return &Node{Pos: n.Pos, Kind: Map, Fields: kept}
}

// Find follows keys and list indexes from n, and gives the last node that it reaches.
func (n *Node) Find(path []string) *Node {
	for _, step := range path {
		next := n.Get(step)
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.Items) {
			next = n.Items[i]
		}
		if next == nil {
			break
		}
		n = next
	}
	return n
}

// Value gives n in the form of package value.
func (n *Node) Value() any {
	switch n.Kind {
	case List:
		list := make([]any, len(n.Items))
		for i, item := range n.Items {
			list[i] = item.Value()
		}
		return list
	case Map:
		object := make(map[string]any, len(n.Fields))
		for _, f := range n.Fields {
			object[f.Key] = f.Value.Value()
		}
		return object
	}
	return n.Scalar
}

// JSON gives n as compact JSON, with keys in the order written.
func (n *Node) JSON() []byte { return n.appendJSON(nil) }

func (n *Node) appendJSON(out []byte) []byte {
	switch n.Kind {
	case List:
		out = append(out, '[')
		for i, item := range n.Items {
			out = item.appendJSON(appendComma(out, i))
		}
		return append(out, ']')
	case Map:
		out = append(out, '{')
		for i, f := range n.Fields {
			out = append(appendComma(out, i), value.Canonical(f.Key)...)
			out = f.Value.appendJSON(append(out, ':'))
		}
		return append(out, '}')
	}
	return append(out, value.Canonical(n.Scalar)...)
}

func appendComma(out []byte, index int) []byte {
	if index > 0 {
		return append(out, ',')
	}
	return out
}

// Describe names what n is, for a message.
func (n *Node) Describe() string {
	switch {
	case n.Kind == List:
		return "a list"
	case n.Kind == Map:
		return "a map"
	case n.Scalar == nil:
		return "nothing"
	case value.TypeName(n.Scalar) == "string":
		return "a string"
	}
	return value.Text(n.Scalar)
}

// MarkFrom says of n, and of all within it, which file it was read from.
func (n *Node) MarkFrom(file string) {
	if n == nil || n.Included == file { // An alias leads to a node a second time.
		return
	}
	n.Included = file
	for i := range n.Fields {
		n.Fields[i].Included = file
		n.Fields[i].Value.MarkFrom(file)
	}
	for _, item := range n.Items {
		item.MarkFrom(file)
	}
}
