// Package trust says where the values in a call came from.
//
// A run keeps a [Log] of what it has been given. [Labels] reads that log under a machine's
// declarations, once for each arrival and only when a rule asks. What it answers is part of the
// semantics, since stored runs are decided again.
//
// Only a match in trusted text makes a value trusted. Untrusted text is never searched for a
// decision, because an attacker can spell a value in any way.
package trust

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/data/value"
)

// Declared is what a machine trusts. The zero Declared trusts nothing.
type Declared struct {
	Input   Fields
	Signals []string
	Tools   map[string]Fields
}

// Any reports whether anything is trusted.
func (d *Declared) Any() bool { return len(d.Input)+len(d.Signals)+len(d.Tools) > 0 }

// InputName stands for the run's input among the names of signals and tools.
const InputName = "input"

// Whole is the entry of [Fields] that stands for all of a value.
const Whole = "*"

// Fields are the trusted parts of a value: [Whole], or paths from its top with dots between
// their steps. A path passes through lists.
type Fields []string

// Covers reports whether all that a path leads to is trusted.
func (f Fields) Covers(path string) bool {
	return slices.ContainsFunc(f, func(own string) bool { return own == Whole || strings.HasPrefix(path+".", own+".") })
}

// pick gives the trusted parts of a value, and reports whether it holds anything else. Text is
// read as JSON or YAML only at the top: inside a record it is often a stranger's, and must not
// pass for more records.
func (f Fields) pick(v any) (trusted []any, rest bool) {
	if len(f) == 0 {
		return nil, true
	} else if f.Covers(Whole) {
		return []any{v}, false
	}
	if source, isText := v.(string); isText {
		v, rest = decode(source)
	}
	var walk func(v any, at string)
	walk = func(v any, at string) {
		switch v := v.(type) {
		case nil:
		case []any:
			for _, item := range v {
				walk(item, at)
			}
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(v)) {
				switch path := at + name; {
				case strings.Contains(name, "."): // It would pass for a path.
					rest = true
				case f.Covers(path):
					trusted = append(trusted, v[name])
				case f.leadsInto(path):
					walk(v[name], path+".")
				default:
					rest = true
				}
			}
		default:
			rest = true
		}
	}
	// Many tools wrap their records in an object that has nothing else.
	if wrapper, _ := v.(map[string]any); len(wrapper) == 1 {
		for name, member := range wrapper {
			if _, isList := member.([]any); isList && !f.Covers(name) && !f.leadsInto(name) {
				v, rest = member, rest || !fieldName().MatchString(name)
			}
		}
	}
	walk(v, "")
	return trusted, rest
}

func (f Fields) leadsInto(path string) bool {
	return slices.ContainsFunc(f, func(own string) bool { return strings.HasPrefix(own, path+".") })
}

var fieldName = lazy.Regexp(`^[A-Za-z]{1,20}$`)

// decode reads text as JSON or YAML. lost says that the text may hold more than the value does.
func decode(source string) (v any, lost bool) {
	if parsed, err := value.Parse([]byte(source)); err == nil {
		return parsed, false
	}
	// Python prints a quote within quotes as \', where YAML would end the text and read on.
	if start := strings.TrimSpace(source); strings.Contains(source, `\'`) && strings.IndexAny(start, "[{") == 0 {
		return nil, true
	}
	var report document.Report
	root := document.YAML([]byte(source), &report)
	if report.Len() > 0 || root == nil {
		return nil, true
	}
	return root.Value(), strings.Contains(source, "#") // It may begin a comment.
}

// Part says what must be trusted in an argument.
type Part string

// The parts, as a rule writes them.
const (
	Values Part = ""      // each value, whole
	Links  Part = "links" // the links and addresses in free text
	Words  Part = "words" // each word of free text
)

// Guard is one entry of a rule's `trusted`.
type Guard struct {
	// Path is an argument's name, and then fields, with dots between them.
	Path string
	Part Part
}

var guardForm = lazy.Regexp(`^(?:(links|words)\(([^()]+)\)|([^()]+))$`)

// ParseGuard reads NAME, links(NAME) or words(NAME).
func ParseGuard(s string) (g Guard, ok bool) {
	match := guardForm().FindStringSubmatch(s)
	if match == nil {
		return g, false
	}
	g = Guard{Path: match[2] + match[3], Part: Part(match[1])}
	return g, ValidPath(g.Path)
}

var pathForm = lazy.Regexp(`^[^.*,\[\]\s]+(\.[^.*,\[\]\s]+)*$`)

// ValidPath reports whether s is names with dots between them.
func ValidPath(s string) bool { return pathForm().MatchString(s) }

// Argument is the name of the argument that the guard is about.
func (g Guard) Argument() string {
	name, _, _ := strings.Cut(g.Path, ".")
	return name
}

func (g Guard) String() string {
	if g.Part == Values {
		return g.Path
	}
	return fmt.Sprintf("%s(%s)", g.Part, g.Path)
}

// texts lists the strings and numbers in a value, and the names of its fields.
func texts(v any, all []string) []string {
	switch v := v.(type) {
	case nil, bool:
	case []any:
		for _, item := range v {
			all = texts(item, all)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			all = texts(v[name], append(all, name))
		}
	default:
		all = append(all, value.Text(v))
	}
	return all
}

// empty reports whether a value has no text and no number in it.
func empty(v any) bool {
	return !slices.ContainsFunc(texts(v, nil), func(s string) bool { return s != "" })
}
