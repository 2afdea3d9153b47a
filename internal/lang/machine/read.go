package machine

import (
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

const (
	maxNameChars = document.MaxNameChars
	maxCount     = 1_000_000_000_000
	day          = 24 * time.Hour
)

// MaxDuration is the longest that a machine can wait, or allow for anything.
const MaxDuration = 10 * 365 * day

type node = document.Node

// reader reads plain values from nodes. Like the methods of its report, each of its own
// accepts a nil node, and gives a harmless value after it reports a problem.
type reader struct{ *document.Report }

func (r reader) entries(n *node, what string) []document.Field    { return r.Entries(n, what) }
func (r reader) isMap(n *node, what string) bool                  { return r.IsMap(n, what) }
func (r reader) keys(n *node, what string, allowed []string) bool { return r.Keys(n, what, allowed) }
func (r reader) need(n *node, key, what, example string) *node    { return r.Need(n, key, what, example) }
func (r reader) list(n *node, what string) []*node                { return r.List(n, what) }
func (r reader) text(n *node, what string) string                 { return r.Text(n, what) }
func (r reader) name(n *node, what string) string                 { return r.Name(n, what) }

func (r reader) word(n *node, what, fallback string, words ...string) string {
	return r.Word(n, what, fallback, words...)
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
	return d + rest, err == nil && rest >= 0 && rest <= MaxDuration-d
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
