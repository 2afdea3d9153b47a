package machine

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/document"
	"github.com/pawl/pawl/internal/model"
	"github.com/pawl/pawl/internal/text"
	"github.com/pawl/pawl/internal/value"
)

const (
	maxNameChars = 100
	maxCount     = 1_000_000_000_000
	maxDuration  = 10 * 365 * day
	day          = 24 * time.Hour
)

type node = document.Node

// reader takes plain values out of nodes. Each method accepts a nil node, which
// is a key left out, and returns a harmless value after reporting a problem, so
// that loading can go on to find the rest.
type reader struct{ *document.Report }

// entries gives the fields of a map whose keys are names of the author's.
func (r reader) entries(n *node, what string) []document.Field {
	if !r.isMap(n, what) {
		return nil
	}
	for _, f := range n.Fields {
		r.checkName(f.Key, f.Pos)
	}
	return n.Fields
}

func (r reader) isMap(n *node, what string) bool {
	if n != nil && n.Kind != document.Map {
		r.Addf(n.Pos, "%s must be a map of keys and values, not %s", what, n.Describe())
	}
	return n != nil && n.Kind == document.Map
}

// keys reports whether n is a map, and any key in it that is not allowed.
func (r reader) keys(n *node, what string, allowed []string) bool {
	if !r.isMap(n, what) {
		return false
	}
	for _, f := range n.Fields {
		if !slices.Contains(allowed, f.Key) && !r.Full() {
			r.Addf(f.Pos, "unknown key %q in %s%s", text.Clip(f.Key, maxNameChars), what, text.Hint(f.Key, allowed))
		}
	}
	return true
}

// need is n.Get for a key that must be there.
func (r reader) need(n *node, key, what, example string) *node {
	v := n.Get(key)
	if v == nil {
		r.Addf(n.Pos, "%s lacks %q; add, for example, `%s: %s`", what, key, key, example)
	}
	return v
}

func (r reader) list(n *node, what string) []*node {
	switch {
	case n == nil:
		return nil
	case n.Kind != document.List:
		r.Addf(n.Pos, "%s must be a list, such as [a, b], not %s", what, n.Describe())
	case len(n.Items) == 0:
		r.Addf(n.Pos, "%s is empty; list at least one", what)
	}
	return n.Items
}

// text reads a scalar as the author wrote it.
func (r reader) text(n *node, what string) string {
	switch {
	case n == nil:
	case n.Kind != document.Scalar || n.Scalar == nil:
		r.Addf(n.Pos, "%s must be text, not %s", what, n.Describe())
	case n.Written != "":
		r.Addf(n.Pos, "YAML reads %s as %s; put it in quotes", n.Written, n.Describe())
	default:
		return value.Text(n.Scalar)
	}
	return ""
}

func (r reader) name(n *node, what string) string {
	name := r.text(n, what)
	if n != nil && n.Scalar == name {
		r.checkName(name, n.Pos)
	}
	return name
}

func (r reader) checkName(name string, at document.Pos) {
	if name == "" || name == "*" || utf8.RuneCountInString(name) > maxNameChars || text.Inert(name) != name {
		r.Addf(at, "%q can't be a name; use 1 to %d printable characters", text.Clip(name, maxNameChars), maxNameChars)
	}
}

// word reads one of a few words, or gives fallback.
func (r reader) word(n *node, what, fallback string, words ...string) string {
	word := r.text(n, what)
	if slices.Contains(words, word) {
		return word
	}
	if n != nil && (word != "" || n.Scalar == "") {
		r.Addf(n.Pos, "%s can't be %q%s", what, text.Clip(word, maxNameChars), text.Hint(word, words))
	}
	return fallback
}

func (r reader) flag(n *node, what string, fallback bool) bool {
	if n == nil {
		return fallback
	}
	b, ok := n.Scalar.(bool)
	if !ok {
		r.Addf(n.Pos, "%s must be true or false, not %s", what, n.Describe())
	}
	return b
}

func (r reader) count(n *node, what string, fallback, least, most int64) int64 {
	if n == nil {
		return fallback
	}
	count, ok := n.Scalar.(int64)
	if !ok || count < least || count > most {
		r.Addf(n.Pos, "%s must be a whole number from %d to %d, not %s", what, least, most, n.Describe())
		return fallback
	}
	return count
}

func (r reader) duration(n *node, what string, fallback, least time.Duration) time.Duration {
	if n == nil {
		return fallback
	}
	d, ok := ParseDuration(value.Text(n.Scalar))
	if !ok || d < least {
		r.Addf(n.Pos, "%s must be a length of time from %s to 3650d, such as 500ms, 30s, 1h30m or 7d", what, least)
		return fallback
	}
	return d
}

// ParseDuration reads Go's durations, with days before them.
func ParseDuration(s string) (d time.Duration, ok bool) {
	if days, rest, found := strings.Cut(s, "d"); found {
		n, err := strconv.ParseUint(days, 10, 12)
		if err != nil {
			return 0, false
		}
		d, s = time.Duration(n)*day, "0s"+rest
	}
	rest, err := time.ParseDuration(s)
	return d + rest, err == nil && rest >= 0 && rest <= maxDuration-d
}

func (r reader) model(n *node) string {
	name := r.text(n, "model")
	if _, _, err := model.Split(name); err != nil && n != nil && n.Scalar != nil {
		r.Addf(n.Pos, "%v", err)
	}
	return name
}

// find looks up what a name refers to, and gives nil after reporting a miss.
func find[T any](r reader, n *node, kind string, among map[string]*T) *T {
	name := r.text(n, "the name of a "+kind)
	found, ok := among[name]
	if !ok && n != nil && (name != "" || n.Scalar == "") {
		r.missing(n.Pos, kind, name, names(among))
	}
	return found
}

func (r reader) missing(at document.Pos, kind, name string, known func() []string) {
	if r.Full() {
		return
	}
	hint := text.Hint(name, known())
	if hint == "" {
		hint = "; declare it first"
	}
	r.Addf(at, "no %s %q%s", kind, text.Clip(name, maxNameChars), hint)
}

func names[T any](among map[string]T) func() []string {
	return func() (list []string) {
		for name := range among {
			list = append(list, name)
		}
		return list
	}
}
