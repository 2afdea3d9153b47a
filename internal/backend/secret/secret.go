// Package secret takes known secrets out of what is about to be recorded or shown.
//
// It guards against accidents, such as an error that echoes a key. A program
// that means to leak a secret can always find a form that is not recognised.
package secret

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/data/value"
)

// minBytes is the length below which a value is too likely to occur by chance.
const minBytes = 6

// Set hides some secrets. It is safe for concurrent use, and a nil Set hides nothing.
type Set struct {
	forms     []form
	documents []document
}

// document is a secret that is a JSON object or list, which a tool's echo of it
// is parsed into.
type document struct {
	value any
	mark  string
}

// span is where a secret lies in a text, in bytes.
type span struct {
	start, end int
	mark       string
}

// New makes a Set from variable names and their values. A value of under 6 bytes
// is not hidden.
func New(values map[string]string) *Set {
	s := &Set{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		mark := value.SecretMark(name)
		s.add(values[name], mark)
		s.add(strings.TrimSpace(values[name]), mark)
		switch parsed, _ := value.Parse([]byte(values[name])); parsed.(type) {
		case map[string]any, []any:
			if canonical := value.Text(parsed); len(canonical) >= minBytes {
				s.add(canonical, mark)
				s.documents = append(s.documents, document{parsed, mark})
			}
		}
	}
	return s
}

// With gives a set that also hides the secrets of others.
func (s *Set) With(others ...*Set) *Set {
	all := s
	for _, other := range others {
		if all == nil {
			all = other
		} else if other != nil {
			all = &Set{slices.Concat(all.forms, other.forms), slices.Concat(all.documents, other.documents)}
		}
	}
	return all
}

func (s *Set) add(secret, mark string) {
	for _, f := range formsOf(secret) {
		known := slices.ContainsFunc(s.forms, func(other form) bool { return other.text == f.text })
		if len(secret) >= minBytes && len(f.text) >= minBytes && !known {
			f.mark = mark
			s.forms = append(s.forms, f)
		}
	}
}

// Text replaces each secret in text with its [value.SecretMark]. It also finds one that
// is trimmed, in hex, anywhere within base64, broken across lines, or escaped for
// JSON, a URL or HTML. Shorten a text only afterwards: half a secret is not found.
func (s *Set) Text(text string) string {
	if s == nil || len(s.forms) == 0 {
		return text
	}
	spans := s.find(text, maxEscapeLayers)
	if len(spans) == 0 {
		return text
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	var out strings.Builder
	done := 0
	for _, found := range spans {
		if found.end <= done {
			continue
		}
		out.WriteString(text[done:max(done, found.start)])
		out.WriteString(found.mark)
		done = found.end
	}
	out.WriteString(text[done:])
	if utf8.ValidString(text) {
		// A secret that is not UTF-8 can match part of a character.
		return strings.ToValidUTF8(out.String(), "")
	}
	return out.String()
}

// find lists the secrets in text, looking under so many layers of escaping.
func (s *Set) find(text string, layers int) []span {
	if len(text) < minBytes {
		return nil
	}
	var spans []span
	for _, f := range s.forms {
		spans = f.appendSpans(spans, text)
	}
	if layers == 0 {
		return spans
	}
	for _, e := range escapings {
		plain, escapes := e.undo(text)
		if len(escapes) == 0 {
			continue
		}
		for _, found := range s.find(plain, layers-1) {
			spans = append(spans, escapes.locate(found))
		}
	}
	return spans
}

// Value is [Set.Text] for every string, key and number of a value, which it does
// not change. A number that holds a secret becomes a string, as does an object
// or list that is one. Keys that would become equal are kept apart with a "'".
func (s *Set) Value(v any) any {
	if s == nil || len(s.forms) == 0 {
		return v
	}
	for _, d := range s.documents {
		if value.Equal(v, d.value) {
			return d.mark
		}
	}
	switch v := v.(type) {
	case nil, bool:
		return v
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = s.Value(item)
		}
		return list
	case map[string]any:
		return s.object(v)
	}
	text := value.Text(v)
	if hidden := s.Text(text); hidden != text {
		return hidden
	}
	return v
}

func (s *Set) object(from map[string]any) map[string]any {
	object := make(map[string]any, len(from))
	for _, key := range slices.Sorted(maps.Keys(from)) {
		hidden := s.Text(key)
		for _, taken := object[hidden]; taken; _, taken = object[hidden] {
			hidden += "'"
		}
		object[hidden] = s.Value(from[key])
	}
	return object
}
