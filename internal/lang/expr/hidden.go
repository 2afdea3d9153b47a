package expr

import (
	"fmt"
	"reflect"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/pawl/pawl/internal/data/value"
)

// Secrets are the variables whose values are replaced by a [value.SecretMark] before
// anything is recorded. An expression may pass on text that holds such a mark. Computing on
// it is an error, since the real value might have given another result.
type Secrets struct {
	// Variables are first read when an expression is evaluated, so they may be set after
	// it has been compiled.
	Variables []string
}

// Check gives an error if a secret was hidden anywhere in the value v, keys included.
func (s *Secrets) Check(v any) error {
	search := markSearch{variables: s.Variables}
	search.inValue(v)
	if search.found == "" {
		return nil
	}
	return hiddenError(search.found)
}

// hiddenError is the name of a variable that was hidden in a value.
type hiddenError string

func (name hiddenError) Error() string {
	return fmt.Sprintf("the secret %s was hidden in a value, which therefore can't be acted on; "+
		"if it is no secret, list it under env as {name: %[1]s, secret: false}", string(name))
}

// hiddenAt gives a variable that was hidden at one of the places which e reads by name, or "".
// It explains an error that no search was made for, as when 1 is added to a hidden number.
func (e *Expr) hiddenAt(vars Vars) string {
	if e.secrets == nil {
		return ""
	}
	search := markSearch{variables: e.secrets.Variables}
	for _, read := range e.Reads() {
		v := adapter{}.NativeToValue(vars(read.Path[0]))
		for _, field := range read.Path[1:] {
			search.inLookup(v, types.String(field))
			object, _ := v.Value().(map[string]any)
			v = adapter{}.NativeToValue(object[field])
		}
		search.inItself(v)
	}
	return search.found
}

// Shorter texts and smaller objects are quicker to search again than to remember.
const (
	minRememberedBytes = 1024
	minRememberedKeys  = 16
)

// markSearch looks for the marks of secrets. One serves a whole evaluation.
type markSearch struct {
	variables []string
	// found is the alphabetically first variable whose mark was seen, so that the error does
	// not depend on the order in which Go walks a map.
	found string
	// visited counts the parts of lists and maps that were searched.
	visited int
	// remembered keeps a loop from searching the same long text or large object each time.
	remembered map[identity]string
}

// identity tells one text or object from another without reading it.
type identity struct {
	address any
	length  int
}

func (s *markSearch) note(variable string) {
	if variable != "" && (s.found == "" || variable < s.found) {
		s.found = variable
	}
}

// once notes what search gives for a text or an object, and calls it only the first time.
func (s *markSearch) once(subject any, search func() string) {
	v := reflect.ValueOf(subject)
	id := identity{v.UnsafePointer(), v.Len()}
	variable, known := s.remembered[id]
	if !known {
		if s.remembered == nil {
			s.remembered = map[identity]string{}
		}
		variable = search()
		s.remembered[id] = variable
	}
	s.note(variable)
}

func (s *markSearch) inText(text string) {
	if len(text) < minRememberedBytes {
		s.note(value.MarkedSecret(text, s.variables))
		return
	}
	s.once(text, func() string { return value.MarkedSecret(text, s.variables) })
}

func (s *markSearch) inKeys(object map[string]any) {
	search := func() string {
		keys := markSearch{variables: s.variables}
		for key := range object {
			keys.note(value.MarkedSecret(key, s.variables))
		}
		return keys.found
	}
	if len(object) < minRememberedKeys {
		s.note(search())
		return
	}
	s.once(object, search)
}

// inValue searches all of a value of package value.
func (s *markSearch) inValue(v any) {
	s.visited++
	switch v := v.(type) {
	case string:
		s.inText(v)
	case []any:
		for _, item := range v {
			s.inValue(item)
		}
	case map[string]any:
		for key, item := range v {
			s.inText(key)
			s.inValue(item)
		}
	}
}

// inAllParts searches all of a value of CEL's. It gives up once it has visited maxCost parts.
func (s *markSearch) inAllParts(v ref.Val) {
	s.visited++
	switch v := v.(type) {
	case types.String:
		s.inText(string(v))
	case *types.Optional:
		if v.HasValue() {
			s.inAllParts(v.GetValue())
		}
	case traits.Lister:
		for it := v.Iterator(); s.visited <= maxCost && it.HasNext() == types.True; {
			s.inAllParts(it.Next())
		}
	case traits.Mapper:
		if object, isValue := v.Value().(map[string]any); isValue {
			s.inValue(object)
			return
		}
		// An expression built this map, so its keys have been checked.
		for it := v.Iterator(); s.visited <= maxCost && it.HasNext() == types.True; {
			s.inAllParts(v.Get(it.Next()))
		}
	}
}

// inLists searches text, and the text in lists and in lists of lists.
func (s *markSearch) inLists(v ref.Val) {
	s.visited++
	s.inItself(v)
	if list, ok := v.(traits.Lister); ok {
		for it := list.Iterator(); s.visited <= maxCost && it.HasNext() == types.True; {
			s.inLists(it.Next())
		}
	}
}

// inItself searches v if it is text. A secret number, list or object is text once hidden.
func (s *markSearch) inItself(v ref.Val) {
	if text, ok := v.(types.String); ok {
		s.inText(string(text))
	}
}

// inLookup searches what could change the answer when key is looked up in v: v itself, and
// its keys unless key is among them. A nil key stands for one that is not known.
func (s *markSearch) inLookup(v, key ref.Val) {
	if optional, ok := v.(*types.Optional); ok && optional.HasValue() {
		v = optional.GetValue()
	}
	s.inItself(v)
	if m, ok := v.(traits.Mapper); ok {
		object, _ := m.Value().(map[string]any)
		name, isText := key.(types.String)
		if _, present := object[string(name)]; !isText || !present {
			s.inKeys(object)
		}
	}
}

// inCollection searches the right side of `key in v`.
func (s *markSearch) inCollection(v, key ref.Val) {
	if _, isList := v.(traits.Lister); isList {
		s.inAllParts(v)
		return
	}
	s.inLookup(v, key)
}

// verdict gives the error for what was found since the last verdict, or nil.
func (s *markSearch) verdict() ref.Val {
	found := s.found
	s.found = ""
	switch {
	case s.visited > maxCost:
		return tooCostly("it")
	case found != "":
		return types.WrapErr(hiddenError(found))
	}
	return nil
}
