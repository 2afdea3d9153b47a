package document

import (
	"slices"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

// These methods read Go values from nodes. Each accepts a nil node, which stands for a
// missing key. After reporting a problem it returns a harmless value, so that loading
// can go on and find the other problems.

// MaxNameChars is the length of the longest name.
const MaxNameChars = 100

// Entries gives the fields of a map whose keys are names that the author chose.
func (r *Report) Entries(n *Node, what string) []Field {
	if !r.IsMap(n, what) {
		return nil
	}
	for _, f := range n.Fields {
		r.CheckName(f.Key, f.Pos)
	}
	return n.Fields
}

// IsMap reports whether n is a map.
func (r *Report) IsMap(n *Node, what string) bool {
	if n != nil && n.Kind != Map {
		r.Addf(n.Pos, "%s must be a map of keys and values, not %s", what, n.Describe())
	}
	return n != nil && n.Kind == Map
}

// Keys says whether n is a map, and reports each key in it that is not allowed.
func (r *Report) Keys(n *Node, what string, allowed []string) bool {
	if !r.IsMap(n, what) {
		return false
	}
	for _, f := range n.Fields {
		//plant:lab invalid_definition false
		if !slices.Contains(allowed, f.Key) && !r.Full() {
			r.Addf(f.Pos, "unknown key %q in %s%s", text.Clip(f.Key, MaxNameChars), what, text.Hint(f.Key, allowed))
		}
	}
	return true
}

// Need gives n.Get(key), and reports a problem if the key is missing.
func (r *Report) Need(n *Node, key, what, example string) *Node {
	v := n.Get(key)
	if v == nil {
		r.Addf(n.Pos, "%s lacks %q; add, for example, `%s: %s`", what, key, key, example)
	}
	return v
}

// List gives the items of a list, which may not be empty.
func (r *Report) List(n *Node, what string) []*Node {
	switch {
	case n == nil:
		return nil
	case n.Kind != List:
		r.Addf(n.Pos, "%s must be a list, such as [a, b], not %s", what, n.Describe())
	case len(n.Items) == 0:
		r.Addf(n.Pos, "%s is empty; list at least one", what)
	}
	return n.Items
}

// Text reads a scalar as the author wrote it.
func (r *Report) Text(n *Node, what string) string {
	switch {
	case n == nil:
	case n.Kind != Scalar || n.Scalar == nil:
		r.Addf(n.Pos, "%s must be text, not %s", what, n.Describe())
	case n.Written != "":
		r.Addf(n.Pos, "%s would be read as %s; put it in quotes", n.Written, n.Describe())
	default:
		return value.Text(n.Scalar)
	}
	return ""
}

// Name reads text that can be a name.
func (r *Report) Name(n *Node, what string) string {
	name := r.Text(n, what)
	if n != nil && n.Scalar == name {
		r.CheckName(name, n.Pos)
	}
	return name
}

// CheckName reports text that can't be a name.
func (r *Report) CheckName(name string, at Pos) {
	if name == "" || name == "*" || utf8.RuneCountInString(name) > MaxNameChars || text.Inert(name) != name {
		r.Addf(at, "%q can't be a name; use 1 to %d printable characters", text.Clip(name, MaxNameChars), MaxNameChars)
	}
}

// Word reads one of a few words, or gives fallback.
func (r *Report) Word(n *Node, what, fallback string, words ...string) string {
	word := r.Text(n, what)
	if slices.Contains(words, word) {
		return word
	}
	if n != nil && (word != "" || n.Scalar == "") {
		r.Addf(n.Pos, "%s can't be %q%s", what, text.Clip(word, MaxNameChars), text.Hint(word, words))
	}
	return fallback
}
