package schema

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/data/text"
)

// CheckCase returns a [*Violation] if an argument is not one of the shape's fields, but is one
// in other letter case. Many programs, such as those on Go's encoding/json, would take `BCC`
// for `bcc`, though a rule on `bcc` does not see it. Within an argument, an object that is
// open to other names is left alone, since those are often data.
func (s *Shape) CheckCase(args map[string]any) error {
	found := s.miscased(args)
	if found == nil {
		return nil
	}
	where := text.Clip(strings.Join(found.path, "."), maxFaultChars)
	return &Violation{Path: found.path, message: where + ": " + text.Clip(found.message, maxFaultChars), faults: []fault{*found}}
}

// miscased gives the fault that sorts first, or nil.
func (s *Shape) miscased(v any) (first *fault) {
	if s == nil {
		return nil
	}
	note := func(step string, f *fault) {
		if f == nil {
			return
		}
		f.path = slices.Insert(f.path, 0, step)
		if first == nil || slices.Compare(f.path, first.path) < 0 {
			first = f
		}
	}
	switch v := v.(type) {
	case []any:
		for i := 0; i < len(v) && s.Elem != nil && !s.Elem.Open; i++ {
			note(strconv.Itoa(i), s.Elem.miscased(v[i]))
		}
	case map[string]any:
		for name, member := range v {
			if field, named := s.Fields[name]; !named {
				note(name, s.lookalike(name))
			} else if field != nil && !field.Open {
				note(name, field.miscased(member))
			}
		}
	}
	return first
}

// lookalike gives a fault if a name is that of a field in other letter case.
func (s *Shape) lookalike(name string) *fault {
	var meant []string
	for field := range s.Fields {
		if strings.EqualFold(field, name) {
			meant = append(meant, field)
		}
	}
	if meant == nil {
		return nil
	}
	return &fault{message: "differs only in letter case from " + slices.Min(meant)}
}
