package expr

import (
	"strconv"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/pawl/pawl/internal/data/value"
)

// activationName is the name under which an activation offers itself.
const activationName = "@activation"

type shortcutKind int

const (
	narrows   shortcutKind = iota // any loop
	makesList                     // filter and map
	sums
	gathers  // fields
	searches // mentions and mentionsId
)

// shortcut is a quicker way through a series. See shortcuts.go.
type shortcut struct {
	kind    shortcutKind
	secrets *Secrets
	// A loop's item matters only if it passes the tests, and if each of its keys equals a value from
	// outside the loop. gives is what the loop then makes of it.
	item  string
	tests []partTest
	keys  []cel.Program
	gives cel.Program
	field types.String
	// signal is empty for `calls`.
	signal string
}

type partTest struct {
	program cel.Program
	wanted  types.Bool
}

// decorate replaces the calls that shortcuts.go has put in the tree.
func (s *shortcuts) decorate(i interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	if call, ok := i.(interpreter.InterpretableCall); ok {
		if name := call.Function(); name == shortcutName || name == handedName || name == seriesName {
			return &shortcutCall{call.ID(), name, call.Args(), s.byID[call.ID()]}, nil
		}
	}
	return i, nil
}

type shortcutCall struct {
	id   int64
	name string
	args []interpreter.InterpretableV2
	*shortcut
}

func (c *shortcutCall) ID() int64 { return c.id }

func (c *shortcutCall) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, c.Exec)
}

func (c *shortcutCall) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	found, _ := frame.ResolveName(activationName)
	a := found.(*activation)
	if c.name == handedName {
		return a.handed
	}
	list := c.args[0].Exec(frame)
	if c.name == seriesName {
		items, isList := list.Value().([]any)
		if !isList {
			return list
		}
		memory, _ := a.vars(MemoryName).(*Memory)
		return memory.seriesOf(c.signal, items)
	}
	keys := make([]ref.Val, len(c.args)-2)
	for i := range keys {
		keys[i] = c.args[2+i].Exec(frame)
	}
	if s := asSeries(list); s != nil {
		var done bool
		if list, done = c.take(s, keys, a); done {
			return list
		}
	}
	a.handed = list // The plain form reads this before all else.
	return c.args[1].Exec(frame)
}

// asSeries takes in a list that a plain form has made, and gives nil for an error.
func asSeries(v ref.Val) *series {
	switch v := v.(type) {
	case *series:
		return v
	case traits.Lister:
		var items []any
		for _, item := range elements(v) {
			items = append(items, item)
		}
		return newSeries(items, 0, &memo{})
	}
	return nil
}

// take gives the result or, unless it is done, the items that the plain form must go through.
func (c *shortcut) take(s *series, keys []ref.Val, a *activation) (_ ref.Val, done bool) {
	switch c.kind {
	case sums:
		if total := s.sum(); total != nil {
			return total, true
		}
	case gathers:
		found, exact := s.derive(c, func(to []any, item any) ([]any, bool) {
			v := adapter{}.NativeToValue(item)
			if c.doubtful(v) {
				return to, false
			}
			for _, part := range elements(fields(v, c.field).(traits.Lister)) {
				to = append(to, part)
			}
			return to, true
		})
		if exact {
			return found, true
		}
	case searches:
		switch sought := keys[0].(type) {
		case types.String:
			return s.mayMention(string(sought), c.doubtful), false
		case types.Int: // Each way to write it has its digits.
			return s.mayMention(strconv.FormatInt(int64(sought), 10), c.doubtful), false
		}
	case narrows, makesList:
		return c.loop(s, keys, a)
	}
	return s, false
}

// doubtful reports whether a value is too large to search, or has had a secret hidden in it.
func (c *shortcut) doubtful(v ref.Val) bool {
	marked := func(v ref.Val) bool {
		s, isText := v.(types.String)
		return isText && value.MarkedSecret(string(s), c.secrets.Variables) != ""
	}
	return searchCost(v, 1) > maxCost || c.secrets != nil && !walk(nil, v, func(key, part ref.Val) bool { return !marked(key) && !marked(part) })
}

func (c *shortcut) loop(s *series, keys []ref.Val, a *activation) (_ ref.Val, done bool) {
	exact := true
	if len(c.tests) > 0 {
		s, exact = s.derive(&c.tests, func(to []any, item any) ([]any, bool) {
			sure := true
			for _, test := range c.tests {
				result := c.of(item, test.program, a)
				if result == !test.wanted {
					return to, true
				}
				sure = sure && result == test.wanted
			}
			return append(to, item), sure
		})
	}
	for i, program := range c.keys {
		var group *series
		if key := keyOf(keys[i]); key != noKey {
			group = s.group(&c.keys[i], func(item any) string { return keyOf(c.of(item, program, a)) }, key)
		}
		if group == nil {
			exact = false
		} else {
			s = group
		}
	}
	if c.kind != makesList || !exact {
		return s, false
	}
	made, exact := s.derive(&c.gives, func(to []any, item any) ([]any, bool) {
		v := c.of(item, c.gives, a)
		return append(to, v), !types.IsError(v)
	})
	if !exact {
		return s, false
	}
	return made, true
}

// of evaluates a part of a loop for one item.
func (c *shortcut) of(item any, part cel.Program, outer *activation) ref.Val {
	names := &activation{vars: outer.vars, lets: outer.lets, itemName: c.item, item: item}
	if names.search.variables = outer.search.variables; len(names.lets) > 0 {
		names.cache = &letCache{values: map[string]ref.Val{}}
	}
	result, _, err := part.Eval(names)
	if err != nil {
		return types.WrapErr(err)
	}
	return result
}
