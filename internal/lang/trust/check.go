package trust

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/schema"
)

// Question asks whether a call meets a rule's `trusted`.
type Question struct {
	Guards []Guard
	// From, unless empty, names the only sources that count.
	From []string
	Args map[string]any
	// Shape is that of the tool's arguments, or nil.
	Shape *schema.Shape
	// Fixed has, by argument, the values that the machine's own file gives it.
	Fixed map[string][]any
	// Chosen is how long the log was when the arguments were chosen.
	Chosen int
}

// guarded is one value that must be trusted.
type guarded struct {
	guard Guard
	sought
}

// Trusted reports whether every guarded value came from a trusted place, tainted or not.
func (l *Labels) Trusted(q *Question) bool {
	return !slices.ContainsFunc(q.values(), func(v guarded) bool { return l.find(v.sought, q.From, never) == nil })
}

// values lists what the guards find in the arguments, each once.
func (q *Question) values() (all []guarded) {
	for _, g := range q.Guards {
		seen := map[string]bool{}
		add := func(text string, anySpelling bool) {
			if !seen[text] {
				seen[text], all = true, append(all, guarded{g, seek(text, anySpelling)})
			}
		}
		var fixed []any
		for name, values := range q.Fixed {
			if strings.EqualFold(name, g.Argument()) || strings.EqualFold(name, g.Path) {
				fixed = append(fixed, values...)
			}
		}
		follow(q.Args, q.Shape, g.Path, func(v any, shape *schema.Shape) {
			leaves(v, shape, fixed, func(leaf any) { g.Part.valuesIn(leaf, add) })
		})
	}
	return all
}

// follow visits what a path leads to. It ignores the case of names, as some tools do. If it
// comes to text where it expects fields, a tool may find them in that, so all of it is visited.
func follow(v any, shape *schema.Shape, path string, visit func(any, *schema.Shape)) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			follow(item, shape.Item(), path, visit)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			inner, _ := shape.Field(name)
			steps := strings.SplitN(path, ".", strings.Count(name, ".")+2)
			switch {
			case strings.EqualFold(name, path) || strings.HasPrefix(lower(name), lower(path)+"."):
				visit(v[name], inner)
			case strings.EqualFold(name, strings.Join(steps[:len(steps)-1], ".")):
				follow(v[name], inner, steps[len(steps)-1], visit)
			}
		}
	default:
		visit(v, shape)
	}
}

// usualFields are taken for the names of fields even if no schema lists them.
var usualFields = strings.Fields("address email emailAddress id name type url value")

// leaves visits the scalars in a value, but for those in fixed. The name of a field that the
// schema does not list is a value too, as in {"ann@example.com": "write"}.
func leaves(v any, shape *schema.Shape, fixed []any, visit func(any)) {
	if slices.ContainsFunc(fixed, func(own any) bool { return value.Equal(own, v) }) {
		return
	}
	switch v := v.(type) {
	case nil:
	case []any:
		for _, item := range v {
			leaves(item, shape.Item(), fixed, visit)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			if !slices.Contains(usualFields, name) && !slices.Contains(shape.Names(), name) {
				visit(name)
			}
			inner, _ := shape.Field(name)
			leaves(v[name], inner, fixed, visit)
		}
	default:
		visit(v)
	}
}

// valuesIn gives add each thing in a scalar that must be trusted.
func (p Part) valuesIn(leaf any, add func(text string, anySpelling bool)) {
	text, isText := leaf.(string)
	_, isNumber := value.NumberText(leaf)
	switch {
	case p == Links:
		for _, link := range linksIn(text) {
			add(link, true)
		}
	case !isText:
		add(value.Text(leaf), isNumber)
	case p == Words:
		for _, at := range split(text) {
			if word := at.of(text); strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPunct(r) }) {
				add(word, !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) }))
			}
		}
	default:
		for _, one := range addressesOr(text) {
			add(one, false)
		}
	}
}

// addressesOr gives the addresses in a text that lists nothing else, or else the text.
func addressesOr(text string) []string {
	listed := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || r == ' ' })
	if len(listed) < 2 || slices.ContainsFunc(listed, func(s string) bool { return !address().MatchString(s) }) {
		return []string{text}
	}
	return listed
}
