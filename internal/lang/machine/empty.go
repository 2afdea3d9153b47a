package machine

import (
	"fmt"
	"maps"
	"slices"
)

// An argument with nothing in it leaves no trace in a query or a command. If it was a
// filter, the call that goes out is far wider than the one that the rules saw.

// checkOmitted fails if t can't do without one of these arguments, which are all empty.
// A write can do without only those that its schema declares and makes optional.
func (t *Tool) checkOmitted(args map[string]any, names ...string) error {
	if len(names) == 0 || t.semantics.ActsOnDamagedValues() {
		return nil
	}
	left := maps.Clone(args)
	for _, name := range names {
		delete(left, name)
		declared := t.Args.Shape() != nil && slices.Contains(t.Args.Shape().Names(), name)
		if slices.Contains(t.Bound, name) || t.Args.Check(left) != nil || t.Effect != Read && !declared {
			return errEmpty(name)
		}
	}
	return nil
}

// DropsIfEmpty reports whether an argument with nothing in it would leave no trace in a call.
func (t *Tool) DropsIfEmpty(name string) bool {
	if t.HTTP != nil {
		return t.HTTP.Form || slices.Contains(bodyless, t.HTTP.Method)
	}
	return slices.ContainsFunc(t.Exec, func(w Word) bool { return w.Splice && w.Arg == name })
}

// isBlank reports whether v is an empty string that the schema does not list as a choice.
func (t *Tool) isBlank(name string, v any) bool {
	return v == "" && !t.semantics.ActsOnDamagedValues() && !t.Args.Enumerates(name, v)
}

// checkQuery fails if an argument that belongs in the query would say nothing there.
func (t *Tool) checkQuery(args map[string]any, names []string) error {
	var empty []string
	for _, name := range names {
		// Many servers take "id=" for no id at all.
		saysNothing := func(v any) bool { return v == nil || t.Effect != Read && t.isBlank(name, v) }
		list, isList := args[name].([]any)
		switch {
		case isList && len(list) == 0 && t.Effect != Read && !t.semantics.ActsOnDamagedValues():
			return errEmpty(name) // It means none, and would be taken for all.
		case saysNothing(args[name]), isList && !slices.ContainsFunc(list, func(v any) bool { return !saysNothing(v) }):
			empty = append(empty, name)
		}
	}
	return t.checkOmitted(args, empty...)
}

func errEmpty(name string) error {
	return fmt.Errorf("%s: is null or empty, so the call would go out without it", name)
}
