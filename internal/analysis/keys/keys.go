// Package keys holds the one table of the keys that a machine file can have, with what
// diff, the prover and the simulator each do about them. Its purpose is that a new key
// can't be forgotten by any of the three.
//
// To add a key, give it a row in [Table], and use it in keystest/every_key.yaml with a
// value that is not its default. Tests then hold each column to what it says:
//
//   - The table has exactly the keys of machine.schema.json, which has the loader's.
//   - diff reports every edit of a key that it handles, and no edit of an irrelevant one.
//   - An edit of a key that is irrelevant to the prover changes none of its answers. A
//     key that it handles changes one, or is in the machines of its soundness test.
//   - The simulator's machines have exactly the keys that it handles.
package keys

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Key is one row of the table.
type Key struct {
	// Path leads to the key from the top of the file, with dots between its steps. The
	// step * stands for any name that the author chose, and for any item of a list.
	Path                    string
	Diff, Prover, Simulator Support
}

// Support says that a key is handled, or else why it is irrelevant.
type Support string

// Handled is the [Support] of a key that is taken into account.
const Handled Support = "handled"

// Place is a position in a machine file. The zero Place is the top of the file.
type Place struct {
	// Pattern is the position as the table would write it, and Path has the names and
	// indexes in place of each *.
	Pattern, Path string
}

// listed has the path of every key, and parents every pattern that has keys below it.
var listed, parents = func() (listed, parents map[string]bool) {
	listed, parents = map[string]bool{}, map[string]bool{"": true}
	for _, key := range Table {
		listed[key.Path] = true
		for i, r := range key.Path {
			if r == '.' {
				parents[key.Path[:i]] = true
			}
		}
	}
	return listed, parents
}()

// Child gives the place of a field or an item of the value at p.
func (p Place) Child(step string) Place {
	child := Place{join(p.Pattern, step), join(p.Path, step)}
	if wildcard := join(p.Pattern, "*"); parents[wildcard] {
		child.Pattern = wildcard
	}
	return child
}

func join(path, step string) string { return strings.TrimPrefix(path+"."+step, ".") }

// Listed reports whether p is a key of the table.
func (p Place) Listed() bool { return listed[p.Pattern] }

// HasKeys reports whether the table has keys below p. If it has none, the value there
// is the author's own, such as a schema or a template.
func (p Place) HasKeys() bool { return parents[p.Pattern] }

// Parts gives the fields of a map, or the items of a list by their indexes.
func Parts(v any) map[string]any {
	items, isList := v.([]any)
	if !isList {
		fields, _ := v.(map[string]any)
		return fields
	}
	parts := make(map[string]any, len(items))
	for i, item := range items {
		parts[strconv.Itoa(i)] = item
	}
	return parts
}

// Unlisted gives the value of each key of a definition that the table lacks, by its path.
func Unlisted(definition any) map[string]any {
	found := map[string]any{}
	Walk(definition, func(p Place, v any) {
		if !p.Listed() && !p.HasKeys() {
			found[p.Path] = v
		}
	})
	return found
}

// Walk visits each value of a definition, down to those that have no keys below them.
func Walk(definition any, visit func(Place, any)) { Place{}.walk(definition, visit) }

func (p Place) walk(v any, visit func(Place, any)) {
	visit(p, v)
	if !p.HasKeys() {
		return
	}
	parts := Parts(v)
	for _, step := range slices.Sorted(maps.Keys(parts)) {
		p.Child(step).walk(parts[step], visit)
	}
}
