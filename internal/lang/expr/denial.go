package expr

import (
	"maps"
	"slices"
	"strings"
)

// Denial is the name by which [Vars] is asked for `last.denial`. It is no part of the value of
// `last`: only an expression that names it has it, so `see: last` tells a model nothing of rules.
const Denial = "last.denial"

// namesDenial looks at the source first, which spares nearly every expression a second parse.
func (e *Expr) namesDenial() bool {
	mentioned := strings.Contains(e.Source, "denial")
	for _, let := range e.lets {
		mentioned = mentioned || let.hasDenial
	}
	return mentioned && slices.ContainsFunc(e.Reads(), func(read Read) bool { return read.Path.Within(Path{"last", "denial"}) })
}

func withDenial(vars Vars) Vars {
	return func(name string) any {
		v := vars(name)
		last, isObject := v.(map[string]any)
		if name != "last" || !isObject {
			return v
		}
		last = maps.Clone(last)
		last["denial"] = vars(Denial)
		return last
	}
}
