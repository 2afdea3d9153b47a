package schema

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
)

// maxApplied is how many schemas one reference may apply to a single value.
const maxApplied = 10_000

// inPlace are the keywords whose schemas apply to the same value as their parent.
var inPlace = strings.Fields("allOf anyOf oneOf not if then else dependentSchemas")

// reference checks a $ref, and the schema that it points to, wherever that lies.
func (l *linter) reference(ref *document.Node) {
	to := target(ref, l.root)
	if to == nil {
		l.addf(ref.Pos, `$ref must point into this schema, as "#/$defs/NAME" does; share a schema with a YAML anchor`)
		return
	}
	if l.clean && l.applied(to, ref) > maxApplied {
		l.addf(ref.Pos, "references multiply past the limit of %d schemas for one value; nest fewer of them", maxApplied)
	}
	l.schema(to)
}

// applied counts the schemas that n applies to one value, and reports a loop at
// via, the last reference followed.
func (l *linter) applied(n, via *document.Node) int {
	const counting = 0
	if count, seen := l.counts[n]; seen {
		if count == counting {
			l.addf(via.Pos, "this $ref leads back to itself; recur only under properties or items")
		}
		return count
	}
	l.counts[n] = counting
	count := 1
	for _, f := range n.Fields {
		if f.Key == "$ref" && target(f.Value, l.root) != nil {
			count += l.applied(target(f.Value, l.root), f.Value)
		} else if slices.Contains(inPlace, f.Key) {
			for _, part := range subschemas(f) {
				count += l.applied(part, via)
			}
		}
	}
	l.counts[n] = min(count, maxApplied+1)
	return l.counts[n]
}

// target is the schema that a $ref points to, or nil.
func target(ref, root *document.Node) *document.Node {
	pointer, _ := ref.Scalar.(string)
	steps, isLocal := pointerSteps(pointer)
	if !isLocal {
		return nil
	}
	for _, step := range steps {
		root = root.Get(step)
	}
	return root
}

// pointerSteps gives the keys along a reference, if it points into its own schema.
func pointerSteps(pointer string) (steps []string, isLocal bool) {
	steps = strings.Split(pointer, "/")
	for i, step := range steps {
		steps[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(step)
	}
	return steps[1:], steps[0] == "#"
}

// follow gives the schema that n refers to, or else n.
func follow(n, root *document.Node) *document.Node {
	if ref := n.Get("$ref"); ref != nil && n.Get("type") == nil && n.Get("properties") == nil {
		return target(ref, root)
	}
	return n
}
