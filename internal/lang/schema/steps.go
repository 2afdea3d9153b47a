package schema

import (
	"fmt"
	"regexp/syntax"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/pawl/pawl/internal/data/text"
)

// maxSteps bounds the library's work on one value. The library can't be stopped and keeps
// every fault, and a schema that refers to itself twice doubles its time and memory at each
// level of the value.
const maxSteps = 2_000_000

var errTooManySteps = &Violation{message: fmt.Sprintf(
	"checking it takes more than the limit of %d steps; give a smaller value, or a schema with fewer alternatives", maxSteps)}

// stepCounter counts each schema that may be applied to each part of a value. It takes every
// alternative, so that the count does not depend on the order of a map.
type stepCounter struct {
	taken          int
	countsPatterns bool
	// open are the schemas being applied, each with the depth of its part. Only another
	// program's schema can hold a loop.
	open map[application]bool
}

type application struct {
	schema *jsonschema.Schema
	depth  int
}

// match counts the steps of a pattern on a text, at the worst. It reports whether there is room for them.
func (c *stepCounter) match(pattern jsonschema.Regexp, s string) bool {
	const alwaysQuick = 64
	if !c.countsPatterns || pattern == nil || len(s) < alwaysQuick {
		return true
	}
	c.taken += len(s) * patternSize(pattern.String()) / 40
	return c.taken <= maxSteps
}

var patternSizes sync.Map

func patternSize(pattern string) int {
	size, known := patternSizes.Load(pattern)
	if !known {
		size = len(pattern) // A backtracker has a bound of its own.
		if tree, err := syntax.Parse(pattern, syntax.Perl); err == nil {
			size = text.PatternSize(tree)
		}
		patternSizes.Store(pattern, size)
	}
	return size.(int)
}

// apply takes what the library keeps under a keyword, and ignores it unless it is a schema.
func (c *stepCounter) apply(held, v any, depth int) {
	s, _ := held.(*jsonschema.Schema)
	if s == nil || c.taken > maxSteps {
		return
	}
	c.taken++
	c.follow(s.Ref, v, depth)
	c.follow(s.RecursiveRef, v, depth)
	if s.DynamicRef != nil {
		c.follow(s.DynamicRef.Ref, v, depth)
	}
	for _, group := range [][]*jsonschema.Schema{s.AllOf, s.AnyOf, s.OneOf, {s.Not, s.If, s.Then, s.Else}} {
		for _, part := range group {
			c.apply(part, v, depth)
		}
	}
	switch v := v.(type) {
	case string:
		c.match(s.Pattern, v)
	case []any:
		c.list(s, v, depth+1)
	case map[string]any:
		c.object(s, v, depth+1)
	}
}

func (c *stepCounter) follow(to *jsonschema.Schema, v any, depth int) {
	at := application{to, depth}
	if to == nil || c.open[at] {
		return
	} else if c.open == nil {
		c.open = map[application]bool{}
	}
	c.open[at] = true
	c.apply(to, v, depth)
	delete(c.open, at)
}

func (c *stepCounter) list(s *jsonschema.Schema, list []any, depth int) {
	first := s.PrefixItems
	if older, ok := s.Items.([]*jsonschema.Schema); ok {
		first = older
	}
	for i, item := range list[:min(len(list), len(first))] {
		c.apply(first[i], item, depth)
	}
	for _, held := range []any{s.Items2020, s.Items, s.AdditionalItems, s.Contains, s.UnevaluatedItems} {
		if each, _ := held.(*jsonschema.Schema); each != nil {
			for i := 0; i < len(list) && c.taken <= maxSteps; i++ {
				c.apply(each, list[i], depth)
			}
		}
	}
}

func (c *stepCounter) object(s *jsonschema.Schema, object map[string]any, depth int) {
	for name, v := range object {
		if c.taken > maxSteps {
			return
		}
		named := s.Properties[name]
		if c.apply(named, v, depth); named == nil {
			c.apply(s.AdditionalProperties, v, depth)
			c.apply(s.UnevaluatedProperties, v, depth)
		}
		for pattern, each := range s.PatternProperties {
			if c.match(pattern, name) && pattern.MatchString(name) {
				c.apply(each, v, depth)
			}
		}
		if s.PropertyNames != nil {
			c.apply(s.PropertyNames, name, depth)
		}
		c.apply(s.DependentSchemas[name], object, depth-1)
		c.apply(s.Dependencies[name], object, depth-1)
	}
}
